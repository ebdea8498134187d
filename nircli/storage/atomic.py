"""Replacing a file all at once, or not at all."""

import os
import secrets
import shutil
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from nircli import ledger, watchdog
from nircli.errors import NirError
from nircli.storage.source import close_readers

_TRIES_FOR_A_TURN = 200


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` if the block ends well, and vanishes if not.

    A symlink is followed, and the old file's mode, owner and extended attributes are kept. Refused
    are a read-only file, an input of the command, and a model that changed since it was read.
    """
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".nir-{secrets.token_hex(6)}.tmp")
    try:
        _refuse_unfit(target, path)
        watchdog.note_temporary(str(temporary))
        try:
            with temporary.open("x+b") as file:
                if target.exists():
                    _inherit(target, temporary)
                yield file
                file.flush()
                os.fsync(file.fileno())
            with _taking_turns(target.parent):
                ledger.check_write(Path(path))
                _move(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)
            watchdog.note_temporary("")
    except OSError as error:
        raise NirError(
            f"cannot write {path}",
            error.strerror or str(error),
            "nothing was changed",
            hint="check that its folder exists, is writable and has room",
        ) from None


def _refuse_unfit(target: Path, path: str | os.PathLike[str]) -> None:
    if not target.exists():
        return
    ledger.check_write(Path(path))
    mode = target.stat().st_mode
    if not stat.S_ISREG(mode):
        raise NirError(f"cannot write {path}", "it is not a regular file", hint="a file's name")
    # The mode is read as well, because root may write to anything.
    if not mode & 0o222 or not os.access(target, os.W_OK):
        raise NirError(f"cannot write {path}", "it is read-only", hint="`chmod u+w`, or -o OTHER")


def _inherit(old: Path, new: Path) -> None:
    """Only root may give a file away, but anyone may keep a group that they are in."""
    status = old.stat()
    for owner in (status.st_uid, -1) if hasattr(os, "chown") else ():
        with suppress(OSError):
            os.chown(new, owner, status.st_gid)
            break
    shutil.copystat(old, new)
    os.utime(new)


@contextmanager
def _taking_turns(folder: Path) -> Iterator[None]:
    """Lock the folder, where the system can: libhdf5 has its own locks on the file."""
    with ExitStack() as held:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                descriptor = os.open(folder, os.O_RDONLY)
                held.callback(os.close, descriptor)
                # Not for ever: whoever started us may hold it, as `flock . nir ...` does.
                for _ in range(_TRIES_FOR_A_TURN):
                    with suppress(BlockingIOError):
                        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        break
                    time.sleep(0.01)
        yield


def _move(temporary: Path, target: Path) -> None:
    try:
        temporary.replace(target)
    except PermissionError:
        # Windows replaces no file that is open, and an edit in place is still reading this one.
        close_readers(target)
        temporary.replace(target)
