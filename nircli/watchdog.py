"""Tells the supervisor what the worker process is doing inside libhdf5.

A damaged file can make libhdf5 crash or loop forever, and Python can catch neither. So each call
gets an allowance of CPU time, which every step forward renews. A slow disk or a suspended job uses
no CPU time, and is not taken for a loop. In the library nobody supervises, and this does nothing.
"""

import itertools
import mmap
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

STALL_SECONDS = 4.0
_SLOWEST_BYTES_PER_SECOND = 20e6

# The board is memory that both processes share. These are the offsets of its notes.
_TEXT_BYTES = 8192
_FILE = 0
_TEMPORARY = _TEXT_BYTES
_STEP = 2 * _TEXT_BYTES
_IS_GIT_DRIVER = 3 * _TEXT_BYTES
_HAS_FINISHED = _IS_GIT_DRIVER + 1
_BOARD_BYTES = _HAS_FINISHED + 1

_board: mmap.mmap | None = None
_lock = threading.Lock()
_calls_under_way = 0
_step_numbers = itertools.count()


def enable(name: str = "") -> None:
    """Make the board. A forked worker inherits it; on Windows, both processes give its name."""
    global _board
    if sys.platform == "win32":
        _board = mmap.mmap(-1, _BOARD_BYTES, tagname=name)
    else:
        _board = mmap.mmap(-1, _BOARD_BYTES)


@contextmanager
def watching(file: str, nbytes: int = 0) -> Iterator[None]:
    """Mark calls into libhdf5 that work on `file` and move about `nbytes`."""
    global _calls_under_way
    if _board is None:
        yield
        return
    with _lock:
        _calls_under_way += 1
        _write_text(_FILE, file)
        beat(nbytes)
    try:
        yield
    finally:
        with _lock:
            _calls_under_way -= 1
            if not _calls_under_way:
                _allow(0)


def beat(nbytes: int = 0) -> None:
    """Report a step forward from inside `watching`. The next step moves about `nbytes`."""
    if _board is not None and _calls_under_way:
        _allow(STALL_SECONDS + nbytes / _SLOWEST_BYTES_PER_SECOND)


def _allow(seconds: float) -> None:
    """Have this process killed after that much more CPU time, or never if it is 0."""
    if sys.platform == "win32":
        # Windows has no CPU timer, so the supervisor measures each step itself.
        _write_text(_STEP, f"{next(_step_numbers)} {seconds}" if seconds else "")
    else:
        signal.setitimer(signal.ITIMER_PROF, seconds)


def current_step() -> str:
    """Return a note that differs for each step inside libhdf5, and is "" outside it."""
    return _read_text(_STEP)


def allowance(step: str) -> float:
    """Return the CPU seconds that a step may take."""
    return float(step.split()[1])


def last_file() -> str:
    return _read_text(_FILE)


def note_temporary(path: str) -> None:
    """Name the file that the supervisor should remove if this process dies; "" for none."""
    _write_text(_TEMPORARY, path)


def remove_temporary() -> None:
    """Remove the file that a dead worker left half written, if there is one."""
    if temporary := _read_text(_TEMPORARY):
        with suppress(OSError):
            os.unlink(temporary)  # noqa: PTH108 - importing pathlib would slow every start


def note_git_driver() -> None:
    """Say that the command is one of git's drivers, which must answer even after a crash."""
    if _board is not None:
        _board[_IS_GIT_DRIVER] = True


def is_git_driver() -> bool:
    return _board is not None and bool(_board[_IS_GIT_DRIVER])


def note_finished() -> None:
    """Say that the exit status is the worker's own. On Windows, a killed one exits with 1."""
    if _board is not None:
        _board[_HAS_FINISHED] = True


def has_finished() -> bool:
    return _board is not None and bool(_board[_HAS_FINISHED])


def _write_text(offset: int, text: str) -> None:
    if _board is not None:
        data = os.fsencode(text)[: _TEXT_BYTES - 1] + b"\0"
        _board[offset : offset + len(data)] = data


def _read_text(offset: int) -> str:
    if _board is None:
        return ""
    return os.fsdecode(_board[offset : offset + _TEXT_BYTES].partition(b"\0")[0])
