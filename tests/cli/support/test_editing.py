"""What all edit commands share: where the result goes, and that a failure loses nothing."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

from nircli.cli.registry import SECTIONS
from tests.support.command import NIR, run, run_process
from tests.support.edits import field
from tests.support.models import chain, fixture, linear, write
from tests.support.system import not_on_windows, symlink

BASE = fixture("snn_base")
EDIT = ("replace", "m.nir", "--node", "1", "--set", "v_threshold=0.5")


@pytest.fixture
def model():
    return Path(shutil.copyfile(BASE, "m.nir"))


def assert_untouched(model, data=None):
    assert model.read_bytes() == (data or BASE.read_bytes())
    assert [path.name for path in Path().iterdir()] == [model.name]


def log(path="log.jsonl"):
    entries = map(json.loads, Path(path).read_text().splitlines())
    return {(entry["user"], entry["before"], entry["after"]) for entry in entries}


@pytest.mark.parametrize("name", SECTIONS["Edit"])
def test_help_has_the_shared_flags_and_examples(name):
    text = run(name, "--help").stdout
    assert all(part in text for part in ("--in-place", "--dry-run", "--log", f"  nir {name} "))
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize("flags", ["", "-o o.nir --in-place", "--in-place --dry-run", "-o -"])
def test_it_needs_one_destination(model, flags):
    assert "-o OUT" in run(*EDIT, *flags.split(), expect=2).stderr
    assert_untouched(model)


def test_a_dry_run_prints_the_same_diff_and_writes_nothing(model):
    *diff, outcome = run(*EDIT, "--dry-run", "--log", "log.jsonl").stdout.splitlines()
    assert "v_threshold  1 → 0.5" in diff[1] and "nothing was written" in outcome
    assert_untouched(model)
    assert run(*EDIT, "--in-place").stdout.splitlines() == [*diff, "wrote m.nir"]


def test_the_printed_diff_is_exact_whatever_is_configured(model):
    Path("nir.toml").write_text('[diff]\natol = 1\nignore = ["values"]\n')
    assert "1 → 0.5" in run(*EDIT, "--dry-run").stdout


@pytest.mark.parametrize(
    "command",
    [
        "replace --node 1 --set v_threshold=1",
        "rename --node 1 --to 1",
        "flatten",
        "replace --node 1 --from m.nir",
    ],
)
def test_an_edit_that_changes_nothing_leaves_the_file_alone(model, command):
    name, *flags = command.split()
    inode = model.stat().st_ino
    assert "left alone" in run(name, model, *flags, "--in-place").stdout
    assert model.stat().st_ino == inode
    assert "wrote a copy" in run(name, model, *flags, "-o", "copy.nir").stdout
    run("diff", model, "copy.nir")


def test_a_default_that_is_asked_for_is_written():
    old = shutil.copyfile(fixture("v1.0.4_mlp"), "m.nir")
    run("replace", old, "--node", "lif", "--set", "v_reset=0", "--in-place")
    assert not field(old, "lif", "v_reset").any()


def test_in_place_follows_a_link_keeps_the_mode_and_refuses_a_read_only_file(model):
    model.chmod(0o640)
    symlink("link.nir", model)
    run("rename", "link.nir", "--node", "1", "--to", "x", "--in-place")
    assert Path("link.nir").is_symlink() and model.stat().st_mode & 0o777 == 0o640
    model.chmod(0o440)
    assert "read-only" in run("remove", model, "--node", "x", "--in-place", expect=2).stderr
    assert field(model, "x", "r").size == 16


def test_untouched_chunks_are_copied_as_stored():
    weight = np.random.default_rng(0).normal(size=(64, 64))
    write("m.nir", chain(64, w=linear(weight)), compression="lzf", shuffle=True, chunks=(8, 8))
    run("rename", "m.nir", "--node", "w", "--to", "x", "-o", "out.nir")
    with h5py.File("m.nir") as old, h5py.File("out.nir") as new:
        a, b = old["node/nodes/w/weight"].id, new["node/nodes/x/weight"].id
        assert a.read_direct_chunk((8, 8)) == b.read_direct_chunk((8, 8))


def test_the_log(model):
    flags = ("--in-place", "--log", "log.jsonl")
    run("insert", model, "--after=1", "--name=n", "--type=Scale", "--set=scale=2", *flags)
    assert log() == {("n", None, "1"), ("2", "1", "n")}
    run("rename", model, "--node=n", "--to=s", *flags)
    assert log() == {("2", "n", "s")}
    run("nest", model, "--node=s", "--name=g", *flags)
    assert log() == {
        ("g", None, "1"),
        ("g/s", "1", "g/input"),
        ("g/output", None, "g/s"),
        ("2", "s", "g"),
    }
    run("remove", model, "--node=g", *flags)
    assert log() == {("2", "g", "1"), ("g", "1", None)}
    run(*EDIT, *flags)
    assert log() == set()


@pytest.mark.parametrize("path", ["m.nir", "./out.nir", "absent/log.jsonl", "."])
def test_a_log_that_cannot_be_written_stops_the_edit(model, path):
    assert "the log" in run(*EDIT, "-o", "out.nir", "--log", path, expect=2).stderr
    assert_untouched(model)


@pytest.mark.parametrize(
    "command",
    [
        "replace --node 1 --set tau=[1,2]",
        "replace --node 3 --from m.nir --from-node 5",
        "insert --after 1 --name 2 --type Scale --set scale=1",
        "rename --node 1 --to a/b",
        "remove --node 0",
        "compose m.nir",
    ],
)
def test_a_refused_edit_names_the_file_and_loses_nothing(model, command):
    name, *flags = command.split()
    done = run(name, model, *flags, "--in-place", "--log", "log.jsonl", expect=2)
    assert "m.nir" in done.stderr and "try: " in done.stderr and not done.stdout
    assert_untouched(model)


def test_force_writes_what_the_guard_refuses(model):
    run("replace", model, "--node=1", "--set=tau=[1,2]", "--in-place", "--force")
    assert field(model, "1", "tau").tolist() == [1, 2]


@not_on_windows("limit on the size of a file")
def test_a_full_disk(model):
    import resource

    def cap_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))

    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    flags = ("--in-place", "--log", "log.jsonl")
    done = run_process(*EDIT, *flags, expect=2, preexec_fn=cap_file_size, env=env)
    assert "no room" in done.stderr and "nothing was changed" in done.stderr and not done.stdout
    assert_untouched(model)


@not_on_windows("signals")
def test_an_interrupt_while_writing():
    model = Path(write("m.nir", chain(1 << 28)))
    data = model.read_bytes()
    slow = "insert m.nir --after input --name s --type Scale --set scale=2 --force --in-place"
    with subprocess.Popen(
        [*NIR, *slow.split()],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not any(Path().glob(".nir-*")):
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.01)
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == -signal.SIGINT
    assert_untouched(model, data)
