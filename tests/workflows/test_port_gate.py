"""`convert` writes no result that it has measured as ruined, or could not measure."""

from pathlib import Path

import numpy as np
import pytest

import nircli
from tests.support.command import run, run_json
from tests.support.models import FIXTURES, chain, fixture, lif, linear, write

DATA = {"input": FIXTURES / "x_test.npz", "labels": FIXTURES / "y_test.npy"}


def two_neurons(gain):
    return write(
        "m.nir", chain(2, w=linear(np.eye(2, dtype="f4") * gain), n=lif(2, tau=0.01, r=10))
    )


def burst():
    """Input with one burst, which only Sinabs turns into many spikes."""
    x = np.zeros((20, 40, 2), "f4")
    x[:, :20, 0] = x[:, 20:, 1] = 0.6
    x[0, :20, 1] = x[0, 20:, 0] = 50
    np.save("x.npy", x)
    np.save("y.npy", np.arange(40) // 20)
    return "--input", "x.npy"


@pytest.mark.parametrize(
    ("flags", "said", "looser"),
    [
        (("--labels", "y.npy"), "accuracy fell 100.0 points, over 2%", ("--max-drop", "100%")),
        ((), "0.0% of answers agree, under 90%", ("--min-agreement", 0)),
    ],
)
def test_a_ruined_port_is_not_written(flags, said, looser):
    before = Path(two_neurons(1)).read_bytes()
    command = "convert", "m.nir", "--to", "sinabs", *burst(), *flags, "--in-place"
    text = " ".join(run(*command, expect=1).stdout.split())
    assert said in text and "goes wrong at n" in text and Path("m.nir").read_bytes() == before
    run(*command, *looser)
    assert Path("m.nir").read_bytes() != before


def test_a_tenfold_rate_on_random_spikes_fails_unless_forced():
    model = two_neurons(40)
    with pytest.raises(nircli.NirError, match="rate changes 10 times"):
        nircli.convert(model, "sinabs")
    assert nircli.convert(model, "sinabs", force=True)["w"].type == "Affine"


@pytest.mark.parametrize(
    ("gain", "target", "status"), [(1e-3, "norse", 0), (1e-3, "sinabs", 2), (0.13, "sinabs", 0)]
)
def test_silence_is_enough_only_for_a_port_that_loses_nothing(gain, target, status):
    assert not nircli.run(two_neurons(gain)).output.any()
    done = run("convert", "m.nir", "--to", target, "-o", "out.nir", expect=status)
    assert Path("out.nir").exists() == (status == 0)
    assert ("at rate 0.2" in done.stdout) == (target == "norse")


@pytest.mark.parametrize("target", ["snntorch", "norse", "rockpool", "spikingjelly", "nir"])
def test_the_result_runs_by_default_as_its_target_does(target):
    source = nircli.origin(fixture("classifiers/spikingjelly"), reset="v_reset")
    result = nircli.convert(source, target, force=True)
    default, like = (nircli.run(result, like=each, **DATA).output for each in ("trained", target))
    assert np.array_equal(default, like)


def test_a_port_for_a_file_of_ones_own_is_not_run_by_a_guess():
    built_in = Path(nircli.__file__).parent / "frameworks/data/norse.toml"
    Path("mine.toml").write_text(
        built_in.read_text("utf-8").replace("dt = 1e-3", "dt = 1e-2"), "utf-8"
    )
    run("convert", two_neurons(0.7), "--to", "mine.toml", "-o", "out.nir")
    assert "--like" in run("run", "out.nir", expect=2).stderr
    assert (
        run_json("run", "out.nir", "--like", "mine.toml")["nodes"]
        == run_json("run", "m.nir")["nodes"]
    )


def test_events_fall_into_the_same_steps_after_a_port():
    events = np.array([(500, 0), (2500, 1), (7500, 1)], [("t", "i8"), ("x", "i2")])
    np.save("events.npy", events)
    source = nircli.origin(two_neurons(1), dt=1e-3)
    assert nircli.run(nircli.convert(source, "snntorch"), "events.npy").to_dict()["steps"] == 8
    with pytest.raises(nircli.NirError, match="--bin"):
        nircli.run(nircli.convert("m.nir", "nir"), "events.npy")


def test_a_port_does_not_lose_the_layer_that_is_scored():
    tree = chain(2, w=linear(np.eye(2, dtype="f4") * 0.7), n=lif(2, tau=0.01, r=10))
    tree["nodes"]["monitor"] = lif(2, tau=0.01, r=10)
    tree["edges"].append(("n", "monitor"))
    with pytest.raises(nircli.NirError, match="monitor"):
        nircli.convert(nircli.origin(write("m.nir", tree), readout="monitor:v"), "norse")


@pytest.mark.parametrize("target", ["norse", "snntorch", "rockpool", "nir"])
def test_a_membrane_with_no_reset_is_not_reset_after_a_port(target):
    model = fixture("classifiers/snntorch_membrane")
    scoring = {"reset": "3=none", "readout": "3:v", "decode": "max"}
    before = nircli.run(model, **scoring, **DATA).accuracy
    assert nircli.run(nircli.convert(model, target, **scoring), **DATA).accuracy > before - 0.03
