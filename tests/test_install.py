"""Installed as a user would, outside the checkout, on the oldest and newest Python to be found."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.git import git
from tests.support.models import FIXTURES, fixture
from tests.support.system import WINDOWS, install

SOURCES = ("nircli", "pyproject.toml", "README.md", "LICENSE")
SCRIPTS = Path("env", "Scripts" if WINDOWS else "bin")
DIFF = ("diff", fixture("before"), fixture("after"))


@pytest.fixture
def project():
    folder = Path("project").resolve()
    folder.mkdir()
    for name in SOURCES:
        source = FIXTURES.parent / name
        (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / name)
    return folder


def pythons():
    """Oldest first. A name on the path may be a version manager's stub that does not run."""
    names = [shutil.which(f"python3.{minor}") for minor in range(11, 20)]
    working = [
        n for n in names if n and not subprocess.run([n, "-V"], capture_output=True).returncode
    ]
    return working or [sys.executable]


def installed(python, requirement):
    install([python, "-m", "venv", "env"], "a virtual environment")
    install([SCRIPTS / "pip", "install", "-q", "--no-compile", requirement], requirement)
    options = {"capture_output": True, "encoding": "utf-8"}
    return lambda *args: subprocess.run([SCRIPTS / "nir", *args], **options)


def test_from_a_wheel(project):
    install([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", project], "hatchling")
    nir = installed(pythons()[-1], f"{next(Path().glob('*.whl'))}[draw]")
    assert "a change of units?" in nir(*DIFF).stdout
    assert "<svg" in nir(*DIFF, "--format", "html").stdout
    assert "cores" in nir("check", fixture("sinabs_cnn"), "--target", "speck").stdout
    assert list(Path("env").glob("**/site-packages/nircli/py.typed"))


def test_from_a_git_url_without_the_extra(project):
    for command in ("init -q", "add .", "commit -qm release"):
        git(*command.split(), cwd=project)
    nir = installed(pythons()[0], f"git+{project.as_uri()}")
    done = nir(*DIFF)
    assert done.returncode == 1 and "a change of units?" in done.stdout
    done = nir(*DIFF, "--format", "svg")
    assert done.returncode == 2 and "draw" in done.stderr
