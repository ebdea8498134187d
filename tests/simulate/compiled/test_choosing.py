"""When the compiled back end is chosen, and that commands say the same with it."""

import subprocess
import sys
import threading

import numpy as np
import pytest

import nircli
from nircli import progress
from nircli.simulate import choosing, drive
from nircli.simulate.compiled.backend import CompiledBackend
from nircli.simulate.numpy_backend import NumpyBackend
from tests.support import spiking
from tests.support.backends import Everything, program, samples_of
from tests.support.command import run_json
from tests.support.memory import build
from tests.support.models import chain, fixture, write

WITHOUT_THE_EXTRA = """
import sys
sys.modules["llvmlite"] = None
from nircli.simulate import choosing
choosing._LONG_RUN = choosing._START_UP = choosing._KERNEL = 0
"""


def python(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=True)


def layer(size):
    rng = np.random.default_rng(0)
    return chain(size, w=spiking.weights(rng, size, size), n=spiking.neuron(rng, "LIF", (size,)))


def test_a_small_run_does_not_import_the_compiler():
    script = "import sys, nircli; nircli.run(sys.argv[1]); print('llvmlite' in sys.modules)"
    assert python(script, fixture("digits")).stdout == "False\n"


def test_programs_that_are_compared_get_the_same_kind():
    small, large = program(layer(4)), program(layer(500))
    samples = samples_of(small, np.zeros((200, 1000, 4), bool))
    for programs, kind in ([small], NumpyBackend), ([small, large], CompiledBackend):
        assert {type(each) for each in choosing.backends_for(programs, samples)} == {kind}


def test_without_the_extra_the_command_gives_one_tip_and_the_library_none():
    model = fixture("digits")
    command = WITHOUT_THE_EXTRA + "from nircli.cli.main import main; main()"
    done = python(command, "diff", model, model, "--run", "--format", "json")
    assert done.stderr.count("[fast]") == 1 and "fast" not in done.stdout
    assert python(WITHOUT_THE_EXTRA + "import nircli; nircli.run(sys.argv[1])", model).stderr == ""


def test_a_short_run_gets_no_tip(monkeypatch):
    tips = []
    monkeypatch.setattr(choosing, "_can_compile", lambda: False)
    monkeypatch.setattr(progress, "on_tip", tips.append)
    assert not choosing.is_worth_compiling(1) and not tips


@pytest.mark.parametrize("like", ["nir", "snntorch", "norse"])
@pytest.mark.parametrize("seed", range(4))
def test_a_diff_with_blame_is_the_same_on_both_back_ends(seed, like, monkeypatch):
    tree = spiking.network(seed, like)
    write("a.nir", tree)
    for name, node in tree["nodes"].items():
        if "weight" in node and name != "w0":
            node["weight"] = node["weight"] * np.float32(1.3)
    tree["nodes"]["n0"].get("v_threshold", np.ones(1))[...] *= np.float32(0.9)
    write("b.nir", tree)
    command = "diff", "a.nir", "b.nir", "--run", "--blame", "--like", like, "--dt", spiking.DT[like]
    expected = run_json(*command, expect=1)
    assert expected["behaviour"]["blame"]
    monkeypatch.setattr(choosing, "is_worth_compiling", lambda *_: True)
    assert run_json(*command, expect=1) == expected


def test_the_search_finds_the_reset_of_a_recording(request):
    model = build(spiking.network(0, "snntorch"))
    x = spiking.spikes(spiking.network(0, "snntorch"))
    recording = nircli.run(model, x, trained_in="snntorch", reset="zero").output
    request.getfixturevalue("always_compiled")
    right = nircli.run(model, x, trained_in="snntorch", reset="zero", expect=recording).expect
    assert right.first is None
    found = nircli.run(model, x, trained_in="snntorch", expect=recording).expect
    assert found.first is not None and found.flags


def test_an_interrupt_stops_the_other_blocks_at_their_next_stretch(monkeypatch):
    """The first block is interrupted at once. The others wait until that is known."""
    monkeypatch.setattr(drive, "CORES", 2)
    has_ended, seen = threading.Event(), []
    monkeypatch.setattr(drive, "Event", lambda: has_ended)

    class Interrupted(Everything):
        def for_block(self, samples):
            return Interrupted(samples.start)

        def add(self, steps, stretches):
            if self.job == 0:
                raise KeyboardInterrupt
            seen.append(steps.start)
            assert has_ended.wait(60)

    ran = program(layer(4))
    samples = samples_of(ran, np.ones((100, 2000, 4), bool))
    with pytest.raises(KeyboardInterrupt):
        drive.drive([drive.Job(CompiledBackend(ran))], samples, [Interrupted(None)], 1)
    assert set(seen) <= {0}
