"""The entry point: run the command in a worker process, and explain it if libhdf5 kills that."""

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

from nircli import watchdog

if sys.platform == "win32":
    from nircli.cli.windows_supervisor import supervise
else:
    from nircli.cli.supervisor import supervise

if TYPE_CHECKING:
    from nircli.errors import NirError


def main() -> NoReturn:
    # numpy would start a BLAS thread for each core, but our own threads already fill them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _fill_closed_streams()
    # This comes before the heavy imports, so that only the worker pays for them.
    death = supervise()
    status = _work() if death is None else _report(death)
    watchdog.note_finished()
    # Everything is written and closed. Freeing it object by object would only take time.
    os._exit(status)


def _fill_closed_streams() -> None:
    """Open the null device for a closed stream, or the next file would take its number."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: PTH123, SIM115 - it stays open


def _work() -> int:
    """Run the command line, and return its exit status."""
    from nircli import progress
    from nircli.cli import output, progress_bar
    from nircli.cli.app import run

    _tune()
    output.prepare_streams()
    progress.on_tip = output.tip
    if output.is_terminal(sys.stderr):
        progress_bar.start()
    status = 2
    with suppress(OSError):
        status = run(sys.argv[1:])
        progress_bar.hide()
        sys.stdout.flush()
        sys.stderr.flush()
    if scratch := sys.modules.get("nircli.storage.scratch"):
        scratch.remove_left_over()
    return status


def _report(death: "NirError") -> int:
    """Say why the worker died, and return the exit status."""
    from nircli.cli import output
    from nircli.cli.support import git_shield

    if watchdog.is_git_driver():
        # Run the driver again. It skips its work, and tells git in its own way.
        git_shield.worker_death = death
        return _work()
    output.prepare_streams()
    output.print_error(death)
    return 2


def _tune() -> None:
    """Choose the settings that a program may change for its process, and a library may not."""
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
