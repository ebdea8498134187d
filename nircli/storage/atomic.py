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
from nircli.storage.room import is_out_of_room
from nircli.storage.scratch import scratch_file
from nircli.storage.source import readers_of

# How long to wait for another process to unlock the folder, or on Windows to close the file.
WAIT_SECONDS = 2.0
_RETRY_SECONDS = 0.01


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a new file that replaces `path` if the block ends well, and is removed if not.

    A symlink is followed, and the old file's mode, owner and extended attributes are kept. This
    refuses a read-only file, and whatever the ledger refuses.
    """
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".nir-{secrets.token_hex(6)}.tmp")
    try:
        ledger.check_write(Path(path))
        _check_writable(target, path)
        watchdog.note_temporary(str(temporary))
        try:
            with temporary.open("x+b") as file:
                if target.exists():
                    _copy_owner_and_mode(target, temporary)
                yield file
                file.flush()
                os.fsync(file.fileno())
            if sys.platform == "win32":
                _move_when_closed(temporary, target, path)
            else:
                _move(temporary, target, path)
        finally:
            temporary.unlink(missing_ok=True)
            watchdog.note_temporary("")
    except OSError as error:
        cause, hint = error.strerror or str(error), "check that its folder exists and is writable"
        if is_out_of_room(error):
            cause, hint = f"there is no room for it: {cause}", "free some space, or another disk"
        raise NirError(f"cannot write {path}", cause, "nothing was changed", hint=hint) from None


def _check_writable(target: Path, name: str | os.PathLike[str]) -> None:
    if not target.exists():
        return
    mode = target.stat().st_mode
    if not stat.S_ISREG(mode):
        raise NirError(f"cannot write {name}", "it is not a regular file", hint="a file's name")
    # The mode is read as well, because root may write to anything.
    if not mode & 0o222 or not os.access(target, os.W_OK):
        command = "attrib -r" if sys.platform == "win32" else "chmod u+w"
        raise NirError(f"cannot write {name}", "it is read-only", hint=f"`{command}`, or -o OTHER")


def _copy_owner_and_mode(old: Path, new: Path) -> None:
    if sys.platform != "win32":
        status = old.stat()
        try:
            os.chown(new, status.st_uid, status.st_gid)
        except OSError:
            # Only root may give a file away, but anyone may keep a group that they are in.
            with suppress(OSError):
                os.chown(new, -1, status.st_gid)
    shutil.copystat(old, new)
    os.utime(new)


def _move(temporary: Path, target: Path, name: str | os.PathLike[str]) -> None:
    """Put the new file in place. The lock keeps other edits out between the check and the move."""
    with ExitStack() as lock:
        # Go on without the lock in the end: our caller may hold it, as `flock . nir ...` does.
        for _ in _attempts():
            if not _is_busy(target.parent, lock):
                break
        ledger.check_write(Path(name))
        temporary.replace(target)


def _is_busy(folder: Path, lock: ExitStack) -> bool:
    """Try to lock the folder until `lock` is closed, and return whether another process has it.

    The file itself cannot be locked, because libhdf5 has its own locks on it.
    """
    try:
        if sys.platform == "win32":
            # Windows removes this file when it is closed, even if the process is killed.
            flags = os.O_CREAT | os.O_EXCL | os.O_TEMPORARY
            lock.callback(os.close, os.open(folder / ".nir-lock", flags))
        else:
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY)
            lock.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, FileExistsError):
        return True
    except PermissionError:
        # On Windows, this means that the lock file is just being removed.
        return sys.platform == "win32"
    except OSError:
        # This file system has no locks.
        return False
    return False


def _move_when_closed(temporary: Path, target: Path, name: str | os.PathLike[str]) -> None:
    """Move the new file as soon as nobody has the old one open, which Windows requires."""
    # Graphs that were read from the old file go on with a copy, so they stay usable.
    for source in readers_of(target):
        with scratch_file() as copy:
            shutil.copyfile(target, copy)
            source.switch_to(copy)
    watchdog.note_temporary(str(temporary))
    for _ in _attempts():
        with suppress(PermissionError):
            _move(temporary, target, name)
            return
    raise NirError(
        f"cannot write {name}",
        "another program has it open, or you may not replace it",
        "nothing was changed",
        hint="close it there (in a notebook, `graph.close()`), or -o OTHER",
    )


def _attempts() -> Iterator[None]:
    """Yield at once, and then after each short pause, until the time to wait is over."""
    end = time.monotonic() + WAIT_SECONDS
    yield
    while time.monotonic() < end:
        time.sleep(_RETRY_SECONDS)
        yield
