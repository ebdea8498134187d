"""Running git."""

import os
import subprocess
from collections.abc import Mapping
from typing import IO

from nircli.errors import NirError


class GitError(NirError):
    """Git ran and failed. `details` holds what it said."""

    def __init__(self, command: str, status: int, stderr: str) -> None:
        said = [line.removeprefix("fatal: ") for line in stderr.splitlines() if line.strip()]
        super().__init__(f"`git {command}` failed", *said[:4])
        self.status = status


def git(
    *args: str,
    stdin: str | IO[bytes] = "",
    stdout: IO[bytes] | None = None,
    environment: Mapping[str, str] | None = None,
) -> str:
    """Run git, and return its output without the last line end. With `stdout`, write it there."""
    try:
        done = subprocess.run(
            ["git", *args],
            input=os.fsencode(stdin) if isinstance(stdin, str) else None,
            stdin=None if isinstance(stdin, str) else stdin,
            stdout=stdout or subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, **(environment or {})},
        )
    except OSError as error:
        raise NirError(
            "cannot run git", str(error.strerror), hint="install git, and put it on the PATH"
        ) from None
    if done.returncode:
        raise GitError(args[0], done.returncode, os.fsdecode(done.stderr))
    return os.fsdecode(done.stdout or b"").removesuffix("\n")
