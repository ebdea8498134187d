"""Starts the worker process and watches it, on Windows.

There is no fork, so the worker is the same command line, run again. There is no CPU timer either,
so the supervisor reads the worker's CPU time itself.
"""

import os
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from nircli import watchdog

if TYPE_CHECKING:
    from subprocess import Popen

    from nircli.errors import NirError

# This variable tells a process that it is the worker, and names the watchdog's board.
_BOARD_VARIABLE = "NIR_WORKER_BOARD"
_POLL_SECONDS = 0.2
_INTERRUPTED = 128 + signal.SIGINT


def supervise() -> "NirError | None":
    """Start the worker, and return None in it.

    The supervisor exits as the worker does. If the worker dies, the supervisor returns the cause.
    """
    if board := os.environ.pop(_BOARD_VARIABLE, None):
        # The console sends Ctrl-C to both. The supervisor stops the worker, even inside libhdf5.
        _on_interrupt(signal.SIG_IGN)
        watchdog.enable(board)
        return None

    _on_interrupt(signal.default_int_handler)
    board = f"nir-{os.urandom(12).hex()}"
    watchdog.enable(board)
    worker = _start_worker(board)
    try:
        status = _wait(worker)
    except KeyboardInterrupt:
        _on_interrupt(signal.SIG_IGN)
        _stop(worker)
        os._exit(_INTERRUPTED)
    if status is not None and watchdog.has_finished():
        os._exit(status)
    _stop(worker)
    from nircli.cli.failures import explain_stall, explain_windows_status

    return explain_stall() if status is None else explain_windows_status(status)


def _on_interrupt(handler: "signal._HANDLER") -> None:
    """Set what Ctrl-C and Ctrl-Break do."""
    signal.signal(signal.SIGINT, handler)
    if sys.platform == "win32":
        signal.signal(signal.SIGBREAK, handler)


def _start_worker(board: str) -> "Popen[bytes]":
    import subprocess

    from nircli.cli import windows

    environment = {**os.environ, _BOARD_VARIABLE: board}
    # A virtual environment's python.exe only starts the real one, which is the process to watch.
    # multiprocessing goes around it in the same way.
    python = getattr(sys, "_base_executable", sys.executable)
    if python != sys.executable:
        environment["__PYVENV_LAUNCHER__"] = sys.executable
    windows.hide_crash_dialogs()
    command = [python, *sys.orig_argv[1:]]
    return subprocess.Popen(
        command, stdin=sys.stdin, stdout=sys.stdout, stderr=sys.stderr, env=environment
    )


def _wait(worker: "Popen[bytes]") -> int | None:
    """Return the worker's exit status, or None if it stops making progress."""
    from subprocess import TimeoutExpired

    from nircli.cli import windows

    windows.end_with_us(worker.pid)
    step, cpu_at_start = "", None
    while True:
        with suppress(TimeoutExpired):
            return worker.wait(_POLL_SECONDS)
        previous_step, step = step, watchdog.current_step()
        if not step or step != previous_step:
            cpu_at_start = None
        elif cpu_at_start is None:
            cpu_at_start = windows.cpu_seconds(worker.pid)
        elif windows.cpu_seconds(worker.pid) - cpu_at_start > watchdog.allowance(step):
            return None


def _stop(worker: "Popen[bytes]") -> None:
    """Kill the worker if it still runs, and remove its temporary files and its progress bar."""
    import tempfile
    from pathlib import Path

    from nircli.cli import windows

    worker.kill()
    worker.wait()
    watchdog.remove_temporary()
    with suppress(OSError):
        # Windows does not let storage/scratch.py remove these while they are open.
        for scratch_file in Path(tempfile.gettempdir()).glob(f"nir-{worker.pid}-*.nir"):
            scratch_file.unlink()
        if windows.enable_escape_codes(sys.stderr):
            os.write(sys.stderr.fileno(), b"\r\x1b[K")
