"""No edit is lost, no input is overwritten, and exit 2 means that nothing changed."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np
import pytest

import nircli
from nircli.storage import scratch, writer
from tests.support.command import NIR, run, run_process
from tests.support.git import commit, git, init
from tests.support.models import chain, fixture, linear, scale, write
from tests.support.system import not_on_windows, symlink

EDIT = ["replace", "m.nir", "--node", "1", "--set", "v_threshold=2", "--in-place"]


@pytest.fixture
def model():
    return Path(shutil.copyfile(fixture("snn_base"), "m.nir"))


def field(node, name):
    with nircli.load("m.nir") as graph:
        return graph[node].fields[name].read().flat[0]


@not_on_windows("way to replace a file that another edit has open")
@pytest.mark.usefixtures("model")
def test_an_edit_that_another_overtook_says_so(monkeypatch):
    replacing = writer.replacing

    def overtaken(path):
        run_process("replace", "m.nir", "--node", "3", "--set", "v_threshold=3", "--in-place")
        return replacing(path)

    monkeypatch.setattr(writer, "replacing", overtaken)
    assert "something else changed it" in run(*EDIT, expect=2).stderr
    assert (field("1", "v_threshold"), field("3", "v_threshold")) == (1, 3)


def test_of_many_edits_at_once_exactly_those_that_exit_0_land():
    names = "abcdef"
    write("m.nir", chain(1, **{name: scale(1) for name in names}))
    edits = [
        subprocess.Popen([*NIR, "replace", "m.nir", "--node", n, "--set", "scale=2", "--in-place"])
        for n in names
    ]
    statuses = [edit.wait() for edit in edits]
    assert 0 in statuses and statuses == [0 if field(n, "scale") == 2 else 2 for n in names]


@not_on_windows("signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGQUIT"])
def test_a_worker_ends_with_its_command(name):
    weight = np.random.default_rng(0).random((2500, 2500), "f4")
    before = Path(write("m.nir", chain(2500, fc=linear(weight)))).read_bytes()
    line = [*NIR, "replace", "m.nir", "--node", "fc", "--set", "weight*=2", "--in-place"]
    hears_quit = lambda: signal.signal(signal.SIGQUIT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(line, stdout=subprocess.PIPE, preexec_fn=hears_quit) as edit:
        while not list(Path().glob(".nir-*")) and edit.poll() is None:
            time.sleep(0.005)
        edit.send_signal(getattr(signal, name))
        edit.stdout.read()  # which ends when the worker has
    assert Path("m.nir").read_bytes() == before and not list(Path().glob(".nir-*"))


def assert_refused(line):
    before = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}
    assert "cannot write" in run(*line.split(), expect=2).stderr
    assert before == {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "show m.nir -o other.h5",
        "check m.nir -o nir.toml",
        "check m.nir w.npy -o w.npy",
        "run m.nir --steps 2 --save other.h5",
        "replace m.nir --node 0 --set weight=@w.npy -o w.npy",
        "replace m.nir --node 0 --set weight=@w.npy --log same.npy --in-place",
        "replace m.nir --node 0 --set bias=0 --log other.h5 --in-place",
    ],
)
def test_no_output_takes_the_place_of_a_model_or_an_input(model, line):
    shutil.copyfile(model, "other.h5")
    np.save("w.npy", np.ones((16, 12), "f4"))
    os.link("w.npy", "same.npy")
    Path("nir.toml").write_text("[check]\n")
    assert_refused(line)


def test_a_report_on_a_revision_does_not_replace_the_working_copy(model):
    init()
    commit(model.read_bytes(), "model.nir")
    assert_refused("diff HEAD:model.nir m.nir -o model.nir")


def test_a_log_does_not_replace_an_input_through_a_symlink(model):
    np.save("w.npy", np.ones((16, 12), "f4"))
    symlink("link", "w.npy")
    assert_refused("replace m.nir --node 0 --set weight=@w.npy --log link --in-place")


def test_a_recording_may_be_saved_again(model):
    for _ in range(2):
        assert "r.h5" in run("run", model, "--steps", 2, "--save", "r.h5").stdout


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full")
def test_a_full_output_does_not_undo_the_status_of_an_edit(model):
    before = model.read_bytes()
    run_process("remove", model, "--node", "1", "--log", "/dev/full", "--in-place", expect=2)
    assert model.read_bytes() == before
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*NIR, *EDIT], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, field("1", "v_threshold")) == (0, 2) and "is written" in done.stderr


@not_on_windows("sh")
@pytest.mark.parametrize(("other", "status"), [("snn_base", 0), ("snn_trained", 1)])
def test_the_verdict_needs_no_streams(model, other, status):
    line = ["sh", "-c", '"$@" <&- >&- 2>&-', "sh", *NIR, "diff", model, fixture(other)]
    assert subprocess.run(line).returncode == status


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid(), reason="it needs root on Linux")
def test_an_edit_keeps_owner_mode_and_extended_attributes(model):
    os.chown(model, 1234, 2345)
    model.chmod(0o640)
    os.utime(model, (0, 0))
    with suppress(OSError):
        os.setxattr(model, "user.origin", b"run 7")
    attributes = os.listxattr(model)
    run(*EDIT)
    status = model.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (1234, 2345, 0o640)
    assert os.listxattr(model) == attributes and status.st_mtime > 0


def test_a_file_that_is_being_written_is_called_that(model):
    with h5py.File(model, "a"):
        assert "open for writing" in run_process("show", model, expect=2).stderr


@pytest.mark.parametrize("size", [4, 40_000])
def test_a_missing_filter_is_named(size):
    with h5py.File(write("m.nir", chain(size, s={"type": "Scale"})), "a") as file:
        options = {"chunks": (size,), "compression": 400, "allow_unknown_filter": True}
        dataset = file["node/nodes/s"].create_dataset("scale", (size,), "f4", **options)
        dataset.id.write_direct_chunk((0,), bytes(4 * size))
    assert "filter 400" in run("hash", "m.nir", expect=2).stderr


def test_a_graph_outlives_the_file_that_it_replaces(tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    weight = np.random.default_rng(0).random((300, 300), "f4")
    write("m.nir", chain(300, fc=linear(weight)))
    with nircli.load("m.nir") as old:
        nircli.save(fixture("snn_base"), "m.nir")
        assert np.array_equal(old["fc"].fields["weight"].read(), weight)
    assert field("1", "v_threshold") == 1
    scratch.remove_left_over()
    assert not list(temporary.iterdir())


def test_a_merge_into_one_of_its_inputs(model):
    run(*EDIT)
    run("replace", fixture("snn_base"), "--node", "3", "--set", "v_threshold=3", "-o", "theirs.nir")
    assert not run_process("merge", fixture("snn_base"), model, "theirs.nir", "-o", model).stderr
    assert (field("1", "v_threshold"), field("3", "v_threshold")) == (2, 3)


def test_a_wildcard_that_the_shell_left_alone(model):
    assert "2 files" in run("check", "*.nir", shutil.copyfile(model, "b.h5")).stdout


def test_a_submodule_is_no_model(model):
    init()
    commit(model.read_bytes(), "model.nir")
    run("git", "install")
    git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},x.nir")
    git("commit", "-m", "a submodule")
    assert "cannot read" not in git("diff", "HEAD~1", "HEAD")
    assert "submodule" in run("show", "HEAD:x.nir", expect=2).stderr
    assert "2 files: 2 same" in run("diff", "HEAD~1:", "HEAD:").stdout
