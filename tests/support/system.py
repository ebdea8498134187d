"""For tests that need a system program, the package index, or a certain kind of system."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

WINDOWS = sys.platform == "win32"


def not_on_windows(what):
    """Mark a test that needs something that Windows does not have."""
    return pytest.mark.skipif(WINDOWS, reason=f"Windows has no {what}")


def symlink(name, target):
    """Make a symbolic link, or skip the test: Windows needs a privilege, and Wine makes none."""
    with suppress(OSError):
        Path(name).symlink_to(target)
    if not Path(name).is_symlink():
        unavailable("symbolic links cannot be made here")


def unavailable(reason):
    """Skip the test; or fail it where NIR_TEST_ALL says that every test must run."""
    (pytest.fail if os.environ.get("NIR_TEST_ALL") else pytest.skip)(reason)


def program(name):
    return shutil.which(name) or unavailable(f"{name} is not installed")


def install(command, what, **options):
    """Run a command that needs the package index; `options` go to `subprocess.run`."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    if done.returncode:
        unavailable(f"cannot install {what}: {(done.stdout + done.stderr)[-500:]}")
