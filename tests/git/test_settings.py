from pathlib import Path

import pytest

from tests.support.command import run
from tests.support.git import commit, git, init
from tests.support.system import program

ATTRIBUTES = Path(".git/info/attributes")


def drivers(**options):
    answers = git("check-attr", "diff", "merge", "filter", "--", "m.nir", **options)
    return [answer.rpartition(" ")[2] for answer in answers.splitlines()]


@pytest.mark.parametrize("others", [None, b"*.png binary\n", b"# caf\xe9\r\n*.png binary\r\n"])
def test_twice_is_harmless_and_uninstall_restores_every_byte(others):
    init()
    git("config", "diff.other.command", "other")
    if others:
        ATTRIBUTES.write_bytes(others)
    config = Path(".git/config")
    before = config.read_bytes()
    run("git", "install")
    installed = config.read_bytes(), ATTRIBUTES.read_bytes()
    assert "already" in run("git", "install").stdout
    assert (config.read_bytes(), ATTRIBUTES.read_bytes()) == installed
    assert drivers() == ["nir", "nir", "unspecified"] and not git("status", "--short")
    run("git", "uninstall")
    assert config.read_bytes() == before
    assert (ATTRIBUTES.read_bytes() if ATTRIBUTES.exists() else None) == others
    assert "not installed" in run("git", "uninstall").stdout


def test_a_last_line_without_an_end_stays_its_own():
    init()
    ATTRIBUTES.write_text("*.png binary")
    run("git", "install")
    assert ATTRIBUTES.read_text().splitlines() == ["*.png binary", "*.nir diff=nir merge=nir"]


def test_from_a_subdirectory_of_a_linked_worktree(monkeypatch):
    init()
    commit("snn_base", "sub/m.nir")
    git("worktree", "add", "other")
    monkeypatch.chdir("other/sub")
    run("git", "install")
    assert drivers()[:2] == ["nir", "nir"]


@pytest.mark.parametrize("own_file", [False, True])
def test_global(tmp_path, monkeypatch, own_file):
    program("git")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    if own_file:
        git("config", "--global", "core.attributesFile", "~/mine")
    run("git", "install", "--global")
    assert Path("mine" if own_file else ".config/git/attributes").exists()
    init()
    assert drivers()[:2] == ["nir", "nir"] and "nircli" in git("config", "diff.nir.command")
    run("git", "uninstall", "--global")
    assert drivers() == ["unspecified"] * 3 and "nir" not in Path(".gitconfig").read_text()


def test_an_lfs_line_beats_a_global_install_but_not_a_local_one(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    init(lfs=True)
    assert "without --global" in run("git", "install", "--global").stderr
    assert not run("git", "install").stderr
    assert drivers() == ["nir", "nir", "lfs"]


def test_outside_a_repository(tmp_path, monkeypatch):
    program("git")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    error = run("git", "install", expect=2).stderr
    assert "no git repository" in error and "--global" in error


def test_help_hides_the_drivers():
    text = run("git", "--help").stdout
    assert "uninstall" in text and "Examples" in text and "textconv" not in text
