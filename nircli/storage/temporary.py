"""Keeping data in temporary files, and saying so when there is no room for it."""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, NamedTuple

import numpy as np

from nircli.errors import NirError
from nircli.model.tensor import Array

MOST_TEMPORARY_BYTES = 64 << 30
_IN_MEMORY_BYTES = 16 << 20
_HINT = "TMPDIR=FOLDER, with a folder that has room; or fewer samples"


@contextmanager
def writing_temporary(what: str) -> Iterator[None]:
    """Report a failure to write `what` to a temporary file as the lack of room that it is."""
    try:
        yield
    except OSError as error:
        cause = f"writing it to a temporary file failed: {error.strerror or error}"
        raise NirError(f"there is no room for {what}", cause, hint=_HINT) from None


def require_room(nbytes: int, what: str) -> None:
    """Refuse at once what would not fit into a temporary file."""
    _require_within_limit(nbytes, what)
    with writing_temporary(what):
        folder = tempfile.gettempdir()
        free = shutil.disk_usage(folder).free
    if nbytes > free:
        cause = f"it takes {nbytes / 2**20:,.1f} MiB, and {folder} has {free / 2**20:,.1f} MiB free"
        raise NirError(f"there is no room for {what}", cause, hint=_HINT)


def _require_within_limit(nbytes: int, what: str) -> None:
    if nbytes > MOST_TEMPORARY_BYTES:
        raise NirError(
            f"{what} takes {nbytes / 2**30:,.1f} GiB",
            f"the limit for a temporary file is {MOST_TEMPORARY_BYTES >> 30} GiB",
            hint="fewer samples; a plain .npy is read in place, whatever its size",
        )


def close_quietly(file: IO[bytes]) -> None:
    """Close a file whose contents are no longer needed. A failed write would fail again here."""
    with suppress(OSError):
        file.close()


class Spooled(NamedTuple):
    """Where a `Spool` keeps one array."""

    offset: int
    length: int
    dtype: np.dtype[Any]


class Spool:
    """Flat arrays that are written once and read often, by any thread.

    They stay in memory while they are few, and then move to a temporary file.
    """

    def __init__(self, what: str) -> None:
        self._what = what
        self._size = 0
        self._lock = threading.Lock()
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115 - closed below
        weakref.finalize(self, close_quietly, self._file)

    def append(self, array: Array) -> Spooled:
        place = Spooled(self._size, len(array), array.dtype)
        self._size += array.nbytes
        _require_within_limit(self._size, self._what)
        with self._lock, writing_temporary(self._what):
            self._file.seek(place.offset)
            self._file.write(np.ascontiguousarray(array).data)
            self._file.flush()
        return place

    def read(self, place: Spooled, start: int, stop: int) -> Array:
        """Return a range of an array."""
        with self._lock:
            self._file.seek(place.offset + start * place.dtype.itemsize)
            stored = self._file.read((stop - start) * place.dtype.itemsize)
        return np.frombuffer(stored, place.dtype)
