"""Sharing the walk of a large file among processes, since h5py runs one thread at a time."""

import io
import os
import pickle
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn, TypeVar

from nircli import watchdog

_Result = TypeVar("_Result")

# One, unless the command line raises it: forking is not safe inside someone else's program.
processes = 1


@contextmanager
def forked(
    jobs: Sequence[Callable[[], _Result]], shared: object
) -> Iterator[list[Callable[[], _Result | None]]]:
    """Start each job in a process, and yield a function for each that waits for its result.

    A result is None if the job failed in any way: the caller then does it again itself, and can
    report the error. Results refer to `shared` rather than holding a copy.
    """
    with ExitStack() as children:
        yield [children.enter_context(_child(job, shared)) for job in jobs]


@contextmanager
def _child(job: Callable[[], _Result], shared: object) -> Iterator[Callable[[], _Result | None]]:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, _: Any) -> object:
            watchdog.beat()
            return shared

    def result() -> _Result | None:
        try:
            found: _Result = Unpickler(io.BytesIO(pipe.read())).load()
        except (EOFError, pickle.UnpicklingError):
            return None
        return found

    reading, writing = os.pipe()
    try:
        child: int | None = os.fork()
    except OSError:
        child = None
    if child == 0:
        os.close(reading)
        _work(job, shared, writing)
    os.close(writing)
    try:
        with os.fdopen(reading, "rb") as pipe:
            yield result
    finally:
        if child:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def _work(job: Callable[[], object], shared: object, writing: int) -> NoReturn:
    class Pickler(pickle.Pickler):
        def persistent_id(self, item: object) -> int | None:
            if item is not shared:
                return None
            watchdog.beat()
            return 0

    try:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        # Whoever reads our output must not wait for this process, should it be left behind.
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        Pickler(data := io.BytesIO()).dump(job())
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(data.getbuffer())
    finally:
        os._exit(0)
