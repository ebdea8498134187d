"""Turns any failure into an error for the user, in the same words for a command and a driver."""

import signal

from nircli import watchdog
from nircli.errors import NirError
from nircli.storage.room import is_out_of_room

_CRASH_SIGNALS = ("SIGSEGV", "SIGBUS", "SIGABRT", "SIGFPE", "SIGILL")
_STALL_SIGNAL = "SIGPROF"
# On Windows, a crash ends a process with the code of its exception, and abort() with 3.
_EXCEPTION_CODES = range(0xC000_0000, 0xD000_0000)
_ABORT_STATUS = 3


def explain_exception(error: Exception) -> NirError:
    if isinstance(error, NirError):
        return error
    if isinstance(error, OSError):
        cause = error.strerror or str(error)
        if is_out_of_room(error):
            place = error.filename or "the output, or for a temporary file"
            hint = "free some space; TMPDIR names the folder for temporary files"
            return NirError(f"there is no room for {place}", cause, hint=hint)
        return NirError(f"cannot use {error.filename or 'the output'}", cause)
    if isinstance(error, MemoryError):
        return NirError("out of memory", hint="a machine with more memory, or a higher limit")
    hint = "report it, with the traceback that NIR_DEBUG=1 prints"
    return NirError("this is a bug in nir", f"{type(error).__name__}: {error}", hint=hint)


def explain_signal(number: int) -> NirError:
    """Say why this signal killed the worker."""
    # Real-time signals have no name.
    name = {each.value: each.name for each in signal.Signals}.get(number, f"signal {number}")
    if watchdog.last_file() and name == _STALL_SIGNAL:
        return explain_stall()
    if watchdog.last_file() and name in _CRASH_SIGNALS:
        return _damage("crashed")
    hint = "again, with more memory" if name == "SIGKILL" else "again"
    return _killed(f"by {name}", hint)


def explain_windows_status(status: int) -> NirError:
    """Say why the worker ended with this status before it had finished."""
    if watchdog.last_file() and (status in _EXCEPTION_CODES or status == _ABORT_STATUS):
        return _damage("crashed")
    return _killed(f"with status {status:#x}", "again")


def explain_stall() -> NirError:
    return _damage("stopped making progress")


def _damage(what_happened: str) -> NirError:
    return NirError(
        f"cannot read {watchdog.last_file()}",
        f"it is damaged: the HDF5 library {what_happened} on it",
        hint="export the model again, or restore the file from version control",
    )


def _killed(how: str, hint: str) -> NirError:
    file = watchdog.last_file()
    cause = f"the last file read was {file}" if file else "no file had been read"
    return NirError(f"the work was killed {how}", cause, hint=hint)
