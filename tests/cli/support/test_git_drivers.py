"""Real git, calling the installed drivers."""

import shlex
import shutil
from pathlib import Path

import nir
import numpy as np
import pytest

from tests.support.command import run
from tests.support.git import MODEL, commit, diverge, git, init, put, track_with_lfs
from tests.support.models import chain, fixture, scale, write
from tests.support.system import symlink
from tests.support.trouble import CRASH, HANG, while_opening

with_and_without_lfs = pytest.mark.parametrize("lfs", [False, True], ids=["plain", "lfs"])


def start(version="snn_base", path=MODEL, *, lfs=False):
    init(lfs=lfs)
    run("git", "install")
    commit(version, path)


def scales(*values):
    model = chain(1, **{f"s{place}": scale(value) for place, value in enumerate(values)})
    return write(Path(".git/scratch.nir"), model).read_bytes()


def assert_has_threshold_and_pruning(path=MODEL):
    nodes = nir.read(path).nodes
    assert np.allclose(nodes["1"].v_threshold, 0.8) and (nodes["2"].weight == 0).sum() == 128


@with_and_without_lfs
def test_diff_and_log_whatever_the_configuration(lfs):
    start(lfs=lfs)
    Path("nir.toml").write_text('[diff]\nignore = ["values"]\n[oops')
    put("snn_threshold")
    said = git("diff")
    assert f"--- a/{MODEL}" in said and "1 → 0.8" in said and "\x1b" not in said
    git("commit", "-am", "lower")
    shown = git("show", "-U0")
    assert "@@ 1  LIF" in shown
    lines = [line.split()[:3] for line in shown.splitlines() if "v_threshold" in line]
    assert ["-1", "v_threshold", "1"] in lines and ["+1", "v_threshold", "0.8"] in lines


def test_added_deleted_renamed_and_linked_files():
    start(path="-old.nir")
    commit("sinabs_cnn", "gone.nir")
    git("mv", "--", "-old.nir", "new name.nir"), git("rm", "gone.nir")
    put(scales(2), "added.nir"), symlink("link.nir", "added.nir"), git("add", ".")
    added, deleted, link, renamed = git("diff", "--cached").split("diff --nir ")[1:]
    assert "new file" in added and "+ s0" in added
    assert "deleted file" in deleted and "Conv2d" in deleted
    assert "+ a link to added.nir" in link
    assert "rename from -old.nir" in renamed and "same" in renamed


def test_colour_follows_git():
    start()
    put("snn_threshold")
    paged = {"GIT_PAGER_IN_USE": "true"}
    assert "\x1b[" in git("diff", environment=paged)
    assert "\x1b[" not in git("-c", "color.diff=never", "diff", environment=paged)


def test_damaged_files_abort_neither_log_nor_diff():
    start(b"not a model")
    commit(fixture("snn_base").read_bytes()[:3000]), commit(b"nor this"), commit("snn_base")
    log = git("log", "-p")
    assert log.count("diff --git") == 4 and "not HDF5" in log and "incomplete" in log
    assert f"cannot read a/{MODEL}" in git("diff", "HEAD~1")


def test_a_model_that_lfs_has_lost_aborts_nothing_if_git_leaves_it_to_the_driver():
    start(lfs=True)
    shutil.rmtree(".git/lfs/objects")
    assert "could not supply" in git("show", environment={"GIT_LFS_SKIP_SMUDGE": "1"})


def test_a_file_that_crashes_or_hangs_libhdf5_aborts_nothing():
    start("snn_base", "a.nir")
    git("config", "diff.nir.command", shlex.join(while_opening(CRASH, "git", "diff-driver")))
    git("config", "diff.nir.textconv", shlex.join(while_opening(HANG, "git", "textconv")))
    put(b"the file after it", "z.txt"), commit("snn_pruned", "a.nir")
    for said in (git("diff", "HEAD~1"), git("show")):
        assert "it is damaged" in said and "the file after it" in said


@with_and_without_lfs
def test_merge(lfs):
    start(lfs=lfs)
    diverge("snn_threshold", "snn_pruned")
    assert "1 from ours, 1 from theirs" in git("merge", "theirs", "-m", "merge")
    assert_has_threshold_and_pruning()
    assert (int(git("cat-file", "-s", f"HEAD:{MODEL}")) < 200) == lfs
    assert not git("status", "--short")


def test_merge_with_a_side_that_moved_to_lfs():
    start()
    git("checkout", "-b", "theirs"), track_with_lfs(), commit("snn_pruned")
    git("checkout", "main"), commit("snn_threshold")
    git("merge", "theirs", "-m", "merge")
    assert int(git("cat-file", "-s", f"HEAD:{MODEL}")) < 200
    run("diff", f"HEAD:{MODEL}", fixture("snn_pruned"), "--ignore-field", "v_threshold")


@with_and_without_lfs
def test_a_conflict_leaves_our_side_and_prints_the_command_that_settles_it(lfs, monkeypatch):
    start(path=f"sub/{MODEL}", lfs=lfs)
    monkeypatch.chdir("sub")
    diverge("snn_trained", "snn_pruned")
    said = git("merge", "theirs", expect=1)
    assert "both changed weight of 2" in said
    assert Path(MODEL).read_bytes() == fixture("snn_trained").read_bytes()
    assert "Unmerged path" in git("diff", "--cached")
    (command,) = (line for line in said.splitlines() if "nir merge" in line)
    run(*shlex.split(command)[1:], "--prefer", "theirs")
    run("diff", MODEL, fixture("snn_pruned"), "--ignore-field", "bias", "--ignore-node", "4")


def test_a_damaged_side_leaves_ours():
    start()
    diverge("snn_trained", b"not a model")
    assert f"cannot read {MODEL} (theirs)" in git("merge", "theirs", expect=1)
    assert Path(MODEL).read_bytes() == fixture("snn_trained").read_bytes()


def test_a_file_that_both_branches_added():
    start(path="other.nir")
    diverge("snn_trained", "snn_pruned")
    assert "no base" in git("merge", "theirs", expect=1)
    assert Path(MODEL).read_bytes() == fixture("snn_trained").read_bytes()


def test_branches_that_settled_one_conflict_in_opposite_ways_conflict_again():
    start()
    commit(scales(1, 10)), diverge(scales(2, 10), scales(3, 10))
    git("tag", "ours")
    git("merge", "-s", "ours", "theirs", "-m", "keep 2")
    git("checkout", "theirs"), git("merge", "-s", "ours", "ours", "-m", "keep 3")
    assert "both changed scale of s0" in git("merge", "main", expect=1)
