"""Lets a git driver answer in its own way when its work fails, even if libhdf5 crashes.

Git gives up on a whole log if one call of a driver fails, so exit status 2 will not do.
"""

from collections.abc import Callable
from typing import TypeVar

from nircli import watchdog
from nircli.cli.failures import explain_exception
from nircli.errors import NirError

_Result = TypeVar("_Result")

# After the worker has died, the supervisor puts the cause here and runs the driver again.
worker_death: NirError | None = None


def shielded(work: Callable[[], _Result], on_failure: Callable[[NirError], _Result]) -> _Result:
    """Return what `work` does. If it raises, crashes or hangs, call `on_failure` with the cause."""
    if worker_death is not None:
        return on_failure(worker_death)
    watchdog.note_git_driver()
    try:
        return work()
    except Exception as error:
        return on_failure(explain_exception(error))
