"""The few calls into Windows that Python does not wrap."""

import ctypes
import sys
from ctypes import wintypes
from functools import cache
from typing import Any, TextIO

_SEM_NOGPFAULTERRORBOX = 0x2
_ENABLE_VIRTUAL_TERMINAL_PROCESSING = 0x4
_PROCESS_TERMINATE = 0x1
_PROCESS_SET_QUOTA = 0x100
_THREAD_QUERY_INFORMATION = 0x40
_TH32CS_SNAPTHREAD = 0x4
_JOB_OBJECT_EXTENDED_LIMIT_INFORMATION = 9
_JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK = 0x1000
_JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE = 0x2000
_TICKS_PER_SECOND = 10_000_000


class _JobLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION on 64 bits, of which only the flags are used."""

    _fields_ = (
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", ctypes.c_uint32),
        ("other_limits", ctypes.c_byte * 124),
    )


class _ThreadEntry(ctypes.Structure):
    """THREADENTRY32."""

    _fields_ = (
        ("size", ctypes.c_uint32),
        ("usage", ctypes.c_uint32),
        ("id", ctypes.c_uint32),
        ("pid", ctypes.c_uint32),
        ("unused", ctypes.c_uint32 * 3),
    )


def cpu_seconds(pid: int) -> float:
    """Return the CPU time of a process's running threads.

    GetProcessTimes would be shorter, but cannot be tested: Wine 8 answers it for the caller.
    """
    snapshot = wintypes.HANDLE(_kernel32().CreateToolhelp32Snapshot(_TH32CS_SNAPTHREAD, 0))
    entry, total = _ThreadEntry(size=ctypes.sizeof(_ThreadEntry)), 0.0
    found = _kernel32().Thread32First(snapshot, ctypes.byref(entry))
    while found:
        if entry.pid == pid:
            total += _thread_seconds(entry.id)
        found = _kernel32().Thread32Next(snapshot, ctypes.byref(entry))
    _kernel32().CloseHandle(snapshot)
    return total


def _thread_seconds(thread_id: int) -> float:
    thread = wintypes.HANDLE(_kernel32().OpenThread(_THREAD_QUERY_INFORMATION, False, thread_id))
    created, exited, kernel, user = (ctypes.c_uint64() for _ in range(4))
    _kernel32().GetThreadTimes(thread, *map(ctypes.byref, (created, exited, kernel, user)))
    _kernel32().CloseHandle(thread)
    return (kernel.value + user.value) / _TICKS_PER_SECOND


def end_with_us(pid: int) -> None:
    """Have Windows kill a process when ours ends. What it starts, such as git, is left alone."""
    # Windows closes the job's handle when we end.
    job = wintypes.HANDLE(_kernel32().CreateJobObjectW(None, None))
    flags = _JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | _JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK
    limits = _JobLimits(flags=flags)
    _kernel32().SetInformationJobObject(
        job, _JOB_OBJECT_EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
    )
    access = _PROCESS_TERMINATE | _PROCESS_SET_QUOTA
    process = wintypes.HANDLE(_kernel32().OpenProcess(access, False, pid))
    _kernel32().AssignProcessToJobObject(job, process)
    _kernel32().CloseHandle(process)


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
    for name in ("OpenProcess", "OpenThread", "CreateJobObjectW", "CreateToolhelp32Snapshot"):
        getattr(library, name).restype = wintypes.HANDLE
    return library
