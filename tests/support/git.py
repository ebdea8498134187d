"""A real repository in the test's folder."""

import os
import subprocess
from pathlib import Path

from tests.support.models import fixture
from tests.support.system import program

MODEL = "my model.nir"


def git(*args, expect=0, environment=None, **options):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    done = subprocess.run(
        [program("git"), *identity, *args],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=300,
        env={**os.environ, **(environment or {})},
        **options,
    )
    assert done.returncode == expect and "Traceback" not in done.stdout, done.stdout
    return done.stdout


def init(*, lfs=False):
    git("init", "-b", "main")
    Path(".git/info").mkdir(exist_ok=True)
    Path(".git/info/exclude").write_text(".gitconfig\n")
    if lfs:
        track_with_lfs()


def track_with_lfs():
    program("git-lfs")
    git("lfs", "install", "--local")
    git("lfs", "track", "*.nir")


def put(version, path=MODEL):
    """`version` is a fixture's name, or the file's bytes."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(version if isinstance(version, bytes) else fixture(version).read_bytes())


def commit(version, path=MODEL):
    put(version, path)
    git("add", ".")
    git("commit", "-m", "change")


def diverge(ours, theirs, path=MODEL):
    """Commit one version on the branch `theirs`, and the other on this branch."""
    git("checkout", "-b", "theirs")
    commit(theirs, path)
    git("checkout", "-")
    commit(ours, path)
