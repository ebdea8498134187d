"""The entry point: run the command in a child process, and explain it if libhdf5 kills that."""

import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

from nircli import watchdog


def main() -> NoReturn:
    # numpy would start a BLAS thread for each core, but our own threads already fill them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _fill_closed_streams()
    if not hasattr(os, "fork"):
        _work()
    # Forking before the heavy imports makes supervision cost about a millisecond.
    watchdog.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    stopping = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT}
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, stopping)
    supervisor, (lifeline, held) = os.getpid(), os.pipe()
    worker = os.fork()
    for number in stopping:
        if worker and signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda received, _: _stop(worker, received))
    if not worker:
        # The supervisor stops the worker and cleans up after it, even inside libhdf5.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        os.close(held)
        _die_with(supervisor, lifeline)
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    if not worker:
        _work()
    os._exit(_supervise(worker))


def _fill_closed_streams() -> None:
    """Or the next file to be opened would take a stream's number, and be printed into."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: PTH123, SIM115 - it stays open


def _die_with(supervisor: int, lifeline: int) -> None:
    """The pipe closes however the supervisor ends, even by SIGKILL, and that raises SIGIO here."""
    import fcntl

    def give_up(*_: object) -> None:
        watchdog.remove_temporary()
        os._exit(2)

    signal.signal(signal.SIGIO, give_up)
    with suppress(OSError):
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    if os.getppid() != supervisor:
        give_up()


def _work() -> NoReturn:
    from nircli.cli import output, progress_bar
    from nircli.cli.app import run

    _tune()
    output.prepare_streams()
    if sys.stderr.isatty():
        progress_bar.start()
    status = 2
    with suppress(OSError):
        status = run(sys.argv[1:])
        progress_bar.hide()
        sys.stdout.flush()
        sys.stderr.flush()
    if scratch := sys.modules.get("nircli.storage.scratch"):
        scratch.remove_left_over()
    # Everything is written and closed; freeing it all object by object would only take time.
    os._exit(status)


def _tune() -> None:
    """Settings that only a program, never a library, may choose for its process."""
    import gc

    from nircli.storage import forking

    # A large model is millions of objects with no cycles; scanning them again is wasted time.
    gc.set_threshold(200_000, 50, 100)
    sys.setrecursionlimit(10_000)
    # Once glibc has freed a block this large it reuses smaller ones, instead of asking the kernel
    # for fresh pages for every block of a tensor. The pages of this one are never touched.
    bytes(16 << 20)
    if hasattr(os, "fork"):
        forking.processes = min(4, os.cpu_count() or 1)


def _stop(worker: int, received: int) -> None:
    """End as that signal would have ended us, once nothing is left half written."""
    with suppress(OSError):
        os.kill(worker, signal.SIGKILL)
        os.waitpid(worker, 0)
    _clean_up()
    signal.signal(received, signal.SIG_DFL)
    os.kill(os.getpid(), received)


def _supervise(worker: int) -> int:
    status = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
    if status >= 0:
        return status
    _clean_up()
    from nircli.cli.failures import explain_death
    from nircli.cli.output import prepare_streams, print_error

    prepare_streams()
    print_error(explain_death(-status))
    return 2


def _clean_up() -> None:
    watchdog.remove_temporary()
    with suppress(OSError):
        if sys.stderr.isatty():
            os.write(sys.stderr.fileno(), b"\r\x1b[K")
