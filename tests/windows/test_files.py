"""Files as Windows has them: drive letters, backslashes, and no change to one that is open."""

import io
import os
import shutil
import tempfile
import threading
from pathlib import Path

import pytest

import nircli
from nircli.git.revisions import in_git
from nircli.storage import atomic
from tests.support.command import run, run_process
from tests.support.models import fixture

EDIT = ["replace", "m.nir", "--node", "1", "--set", "v_threshold=0.8", "--in-place"]


@pytest.fixture
def model():
    return Path(shutil.copyfile(fixture("snn_base"), "m.nir"))


def test_a_file_that_another_program_has_open_is_left_alone(model, monkeypatch):
    monkeypatch.setattr(atomic, "WAIT_SECONDS", 0.05)
    with model.open("rb"):
        assert "another program has it open" in run(*EDIT, expect=2).stderr
    assert model.read_bytes() == fixture("snn_base").read_bytes()
    assert list(Path().iterdir()) == [model]


def test_an_edit_waits_for_a_short_look_such_as_a_virus_scan(model, monkeypatch):
    monkeypatch.setattr(atomic, "WAIT_SECONDS", 60)
    threading.Timer(1, model.open("rb").close).start()
    run(*EDIT)
    run("diff", model, fixture("snn_threshold"))


def test_an_edit_waits_for_the_lock_and_sees_what_its_holder_did(model, monkeypatch):
    monkeypatch.setattr(atomic, "WAIT_SECONDS", 60)
    lock = os.open(".nir-lock", os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
    is_busy, is_waiting = atomic._is_busy, threading.Event()

    def noticed(*arguments):
        is_waiting.set()
        return is_busy(*arguments)

    def other_edit():
        is_waiting.wait()
        Path(shutil.copyfile(fixture("snn_pruned"), "other.nir")).replace(model)
        os.close(lock)

    monkeypatch.setattr(atomic, "_is_busy", noticed)
    threading.Thread(target=other_edit, daemon=True).start()
    assert "something else changed it" in run(*EDIT, expect=2).stderr
    assert model.read_bytes() == fixture("snn_pruned").read_bytes()
    assert list(Path().iterdir()) == [model]


def test_a_save_that_is_refused_keeps_the_graph(model, monkeypatch):
    monkeypatch.setattr(atomic, "WAIT_SECONDS", 0.05)
    with nircli.load(model) as graph:
        with model.open("rb"), pytest.raises(nircli.NirError, match="has it open"):
            nircli.save(graph, model)
        nircli.save(graph, "other.nir")
    run("diff", "other.nir", model)


def test_a_graph_that_is_closed_or_dropped_frees_its_file(model):
    nircli.load(model).close()
    assert nircli.diff(model, model).same
    model.unlink()


def test_scratch_files_do_not_pile_up(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for _ in range(5):
        nircli.load(io.BytesIO(fixture("snn_base").read_bytes())).close()
    assert len(list(tmp_path.iterdir())) == 1


def test_a_read_only_file_gets_advice_for_windows(model):
    model.chmod(0o444)
    assert "attrib -r" in run(*EDIT, expect=2).stderr


@pytest.mark.parametrize("spec", ["C:\\x.nir", "c:/x.nir", "\\\\?\\C:\\x.nir", ".\\a:b.nir"])
def test_a_path_is_no_revision(spec):
    assert in_git(spec) is None


def test_a_revision_takes_backslashes():
    assert in_git("HEAD~1:models\\a.nir") == ("HEAD~1", "models/a.nir")
    assert in_git("HEAD:.\\a.nir") == ("HEAD", "./a.nir")


def test_a_drive_letter_and_a_name_outside_the_code_page(model):
    (folder := Path("моделі 模型").resolve()).mkdir()
    run_process(*EDIT[:-1], "-o", folder / "ü.nir")
    printed = run_process("diff", f"{folder.drive}m.nir", folder / "Ü.NIR", expect=1).stdout
    assert str(folder) in printed and "1 → 0.8" in printed


def test_an_input_is_known_in_any_spelling(model):
    Path("nir.toml").write_text("[check]\n")
    assert "one of the inputs" in run("check", model, "-o", "NIR.TOML", expect=2).stderr


def test_nul_is_no_base(model):
    run("merge", "NUL", model, model, "-o", "out.nir")
    run("diff", "out.nir", model)
