import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from nircli.errors import NirError
from nircli.git.revisions import open_model
from tests.support.command import run
from tests.support.git import MODEL, commit, git, init, put
from tests.support.models import fixture
from tests.support.system import not_on_windows, program, symlink


def assert_is(spec, version):
    run("diff", spec, fixture(version), "--by", "name")


@pytest.mark.parametrize("lfs", [False, True])
def test_commits_and_the_index_need_no_install(lfs):
    init(lfs=lfs)
    commit("snn_base"), commit("snn_pruned"), put("snn_trained"), git("add", ".")
    assert_is(f"HEAD~1:{MODEL}", "snn_base")
    assert_is(f"main^{{/change|a:b}}:{MODEL}", "snn_pruned")
    assert_is(f":{MODEL}", "snn_trained")
    assert_is(f":0:{MODEL}", "snn_trained")
    assert f"--- HEAD:{MODEL}" in run("diff", f"HEAD:{MODEL}", MODEL, expect=1).stdout


def test_paths_from_a_subdirectory(monkeypatch):
    init()
    put("snn_pruned", "sub/m.nir"), put("snn_trained", "sub/only.nir")
    symlink("link.nir", "sub/only.nir")
    commit("snn_base", "m.nir")
    monkeypatch.chdir("sub")
    assert_is("HEAD:m.nir", "snn_base")
    assert_is("HEAD:../m.nir", "snn_base")
    assert_is("HEAD:./m.nir", "snn_pruned")
    assert_is("HEAD:only.nir", "snn_trained")
    assert_is("HEAD:link.nir", "snn_trained")


@not_on_windows("colons in file names")
def test_an_existing_file_wins():
    init()
    commit("snn_base", "m.nir"), put("snn_pruned", "HEAD:m.nir")
    assert_is("HEAD:m.nir", "snn_pruned")


def test_a_pointer_is_followed_after_lfs_is_no_longer_tracking():
    init(lfs=True)
    commit("snn_base")
    Path(".gitattributes").unlink()
    assert_is(f"HEAD:{MODEL}", "snn_base")
    shutil.rmtree(".git/lfs/objects")
    assert "Git LFS" in run("show", f"HEAD:{MODEL}", expect=2).stderr


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ("nosuch:sub/m.nir", "no revision 'nosuch'"),
        ("HEAD~3:sub/m.nir", "no revision 'HEAD~3'"),
        ("HEAD:sub/n.nir", "try: HEAD:sub/m.nir"),
        (":2:sub/m.nir", "stage 2"),
        ("HEAD:sub", "a directory"),
        ("HEAD:../m.nir", "outside the repository"),
        ("HEAD:notes.txt", "not HDF5"),
        ("./run 10:30.nir", "no such file"),
    ],
)
def test_what_cannot_be_found_is_named(spec, said):
    init()
    put(b"some notes", "notes.txt"), commit("snn_base", "sub/m.nir")
    error = run("show", spec, expect=2).stderr
    assert f"cannot read {spec}\n" in error and said in error


def test_no_repository(tmp_path, monkeypatch):
    program("git")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    assert "no git repository" in run("show", "HEAD:m.nir", expect=2).stderr


def test_no_git(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "cannot run git" in run("show", "HEAD:m.nir", expect=2).stderr


@not_on_windows("way to remove an open file")
def test_the_copy_has_no_name_once_it_is_open(tmp_path, monkeypatch):
    init()
    put(b"text", "bad.nir"), commit("snn_base")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with pytest.raises(NirError):
        open_model("HEAD:bad.nir")
    with open_model(f"HEAD:{MODEL}") as graph:
        assert not list(scratch.iterdir())
        assert graph["2"].fields["weight"].read().any()


def test_a_path_loads_nothing_of_git():
    script = (
        "import sys, nircli.storage.reader; before = set(sys.modules);"
        "from nircli.git.revisions import open_model; open_model(sys.argv[1]);"
        "print(*sorted(m for m in set(sys.modules) - before if not m.startswith('encodings')))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, fixture("snn_base")], text=True)
    assert loaded.split() == ["nircli.git", "nircli.git.revisions"]
