"""The drivers, called with the arguments that git gives them. These need no git."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.command import run, run_process
from tests.support.models import fixture
from tests.support.trouble import CRASH, HANG, while_opening


def versions(base, ours, theirs):
    """Copy three fixtures to files named as git names them."""
    names = {"base": base, "ours": ours, "theirs": theirs}
    return [Path(shutil.copyfile(fixture(v), f".merge_file_{n}")) for n, v in names.items()]


def test_a_merge_replaces_ours():
    base, ours, theirs = versions("snn_base", "snn_threshold", "snn_pruned")
    done = run_process("git", "merge-driver", "--", base, ours, theirs, "m.nir")
    assert "1 from ours, 1 from theirs" in done.stdout
    run("diff", ours, theirs, "--ignore-field", "v_threshold")
    run("diff", ours, fixture("snn_threshold"), "--ignore-field", "weight")
    assert set(Path().iterdir()) == {base, ours, theirs}


@pytest.mark.parametrize("statement", [CRASH, HANG])
def test_the_text_of_a_version_that_kills_libhdf5_is_the_error(statement):
    command = while_opening(statement, "git", "textconv", "--", fixture("snn_base"))
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    assert "it is damaged" in done.stdout and "sha256" in done.stdout


@pytest.mark.parametrize(("flags", "kept"), [([], "snn_trained"), (["--ancestors"], "snn_base")])
def test_a_crash_in_a_merge_hides_no_change(flags, kept):
    base, ours, theirs = versions("snn_base", "snn_trained", "snn_pruned")
    command = while_opening(CRASH, "git", "merge-driver", *flags, "--", base, ours, theirs, "m.nir")
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 2 and "it is damaged" in done.stderr
    assert ours.read_bytes() == fixture(kept).read_bytes()
