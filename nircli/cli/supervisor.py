"""Forks the worker process and watches it, on Linux and macOS."""

import os
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from nircli import watchdog

if TYPE_CHECKING:
    from nircli.errors import NirError


def supervise() -> "NirError | None":
    """Start the worker, and return None in it.

    The supervisor exits as the worker does. If the worker dies, the supervisor returns the cause.
    """
    watchdog.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    stop_signals = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT}
    # Hold them back until each process has its handlers.
    old_mask = signal.pthread_sigmask(signal.SIG_BLOCK, stop_signals)
    supervisor = os.getpid()
    worker_end, supervisor_end = os.pipe()
    worker = os.fork()
    if worker == 0:
        # The supervisor stops the worker and cleans up after it, even inside libhdf5.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        os.close(supervisor_end)
        _die_with(supervisor, worker_end)
        signal.pthread_sigmask(signal.SIG_SETMASK, old_mask)
        return None

    handled = [each for each in stop_signals if signal.getsignal(each) is not signal.SIG_IGN]
    for number in handled:
        signal.signal(number, lambda received, _: _stop(worker, received))
    signal.pthread_sigmask(signal.SIG_SETMASK, old_mask)
    status = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
    if status >= 0:
        os._exit(status)
    _clean_up()
    for number in handled:
        signal.signal(number, signal.SIG_DFL)
    from nircli.cli.failures import explain_signal

    return explain_signal(-status)


def _die_with(supervisor: int, pipe: int) -> None:
    """End this process when the supervisor ends, even by SIGKILL: the pipe then raises SIGIO."""
    import fcntl

    def give_up(*_: object) -> None:
        watchdog.remove_temporary()
        os._exit(2)

    signal.signal(signal.SIGIO, give_up)
    with suppress(OSError):
        fcntl.fcntl(pipe, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)
    if os.getppid() != supervisor:
        give_up()


def _stop(worker: int, received: int) -> None:
    """Kill the worker, remove what it left half written, and die of the signal."""
    with suppress(OSError):
        os.kill(worker, signal.SIGKILL)
        os.waitpid(worker, 0)
    _clean_up()
    signal.signal(received, signal.SIG_DFL)
    os.kill(os.getpid(), received)


def _clean_up() -> None:
    """Remove a dead worker's temporary file and its progress bar."""
    watchdog.remove_temporary()
    with suppress(OSError):
        if sys.stderr.isatty():
            os.write(sys.stderr.fileno(), b"\r\x1b[K")
