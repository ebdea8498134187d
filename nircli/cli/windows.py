"""The few calls into Windows that Python does not wrap."""

import ctypes
import sys
from ctypes import wintypes
from functools import cache
from typing import Any, TextIO

_SEM_NOGPFAULTERRORBOX = 0x2
_ENABLE_VIRTUAL_TERMINAL_PROCESSING = 0x4
_PROCESS_TERMINATE, _PROCESS_SET_QUOTA, _PROCESS_QUERY_INFORMATION = 0x1, 0x100, 0x400
_JOB_OBJECT_EXTENDED_LIMIT_INFORMATION = 9
_JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK, _JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE = 0x1000, 0x2000
_TICKS_PER_SECOND = 10_000_000


class _JobLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION on 64 bits, of which only the flags are used."""

    _fields_ = (
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", ctypes.c_uint32),
        ("other_limits", ctypes.c_byte * 124),
    )


class Process:
    """A running process. Its handle stays open for as long as ours runs."""

    def __init__(self, pid: int) -> None:
        access = _PROCESS_TERMINATE | _PROCESS_SET_QUOTA | _PROCESS_QUERY_INFORMATION
        self._handle = wintypes.HANDLE(_kernel32().OpenProcess(access, False, pid))

    def cpu_seconds(self) -> float:
        created, exited, kernel, user = (ctypes.c_uint64() for _ in range(4))
        _kernel32().GetProcessTimes(
            self._handle, *map(ctypes.byref, (created, exited, kernel, user))
        )
        return (kernel.value + user.value) / _TICKS_PER_SECOND

    def end_with_us(self) -> None:
        """Have Windows kill it when our process ends. What it starts, such as git, is spared."""
        job = wintypes.HANDLE(_kernel32().CreateJobObjectW(None, None))
        flags = _JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | _JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK
        limits = _JobLimits(flags=flags)
        _kernel32().SetInformationJobObject(
            job, _JOB_OBJECT_EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
        )
        _kernel32().AssignProcessToJobObject(job, self._handle)


def hide_crash_dialogs() -> None:
    """Let this process, and those that it starts, crash without waiting for a click."""
    _kernel32().SetErrorMode(_kernel32().GetErrorMode() | _SEM_NOGPFAULTERRORBOX)


def enable_escape_codes(stream: TextIO) -> bool:
    """Ask the console behind `stream` to obey escape codes, and return whether it will."""
    if sys.platform != "win32":
        return True
    import msvcrt

    console, mode = wintypes.HANDLE(msvcrt.get_osfhandle(stream.fileno())), wintypes.DWORD()
    if not _kernel32().GetConsoleMode(console, ctypes.byref(mode)):
        return False
    wanted = mode.value | _ENABLE_VIRTUAL_TERMINAL_PROCESSING
    return bool(_kernel32().SetConsoleMode(console, wanted))


@cache
def _kernel32() -> Any:
    if sys.platform != "win32":
        raise OSError("kernel32 is a part of Windows")
    library = ctypes.WinDLL("kernel32")
    library.OpenProcess.restype = library.CreateJobObjectW.restype = wintypes.HANDLE
    return library
