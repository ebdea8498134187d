"""HDF5 files of data. Arrays are copied out of them, so that libhdf5 plays no part in a run."""

from collections.abc import Iterator
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from h5py import h5d, h5l, h5o

from nircli import ledger, progress, watchdog
from nircli.errors import NirError
from nircli.model.blocks import Shape, whole
from nircli.model.tensor import Array, Tensor
from nircli.storage.arrays import DiskArray, scratch_array
from nircli.storage.datasets import Datasets
from nircli.storage.source import Source, decode, encode

MOST_DATA_OBJECTS = 100_000
_PIECE_VALUES = 1 << 21


class StoredArray(NamedTuple):
    """A dataset. If it is ragged, each element is a list of numbers of this dtype."""

    shape: Shape
    dtype: np.dtype[Any]
    is_ragged: bool


def is_hdf5(path: Path) -> bool:
    with watchdog.watching(str(path)):
        try:
            return bool(h5py.is_hdf5(path))
        except OSError:
            return False


class DataFile(Source):
    """An open HDF5 file of data. Nothing outside the file is ever read."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, str(path))
        ledger.note_input(path)
        self._datasets = Datasets(self)

    def refusal(self, *cause: str, hint: str | None = "save or download it again") -> NirError:
        return super().refusal(*cause, hint=hint)

    def unreasonable(self, cause: str) -> NirError:
        return self.refusal(cause, hint="the data alone, in a .npy file")

    def is_recording(self) -> bool:
        """Return whether `nir.write_data` wrote the file."""
        with self.reading(b"/"):
            marker = self.file.attrs.get("__type__")
        return isinstance(marker, str | bytes) and marker in ("NIRGraphData", b"NIRGraphData")

    def arrays(self) -> dict[str, StoredArray]:
        """Return every dataset by its path, without reading any values."""
        places: list[bytes] = []

        def note(place: bytes, link: h5l.LinkInfo) -> bool | None:
            watchdog.beat()
            if link.type == h5l.TYPE_HARD:
                places.append(place)
            return True if len(places) > MOST_DATA_OBJECTS else None

        with self.reading(b"/"):
            self.file.id.links.visit(note, info=True)
        if len(places) > MOST_DATA_OBJECTS:
            raise self.unreasonable(f"it holds more than {MOST_DATA_OBJECTS:,} objects")
        found = {decode(place): self._described(place) for place in places}
        return {name: stored for name, stored in found.items() if stored}

    def _described(self, place: bytes) -> StoredArray | None:
        with self.reading(place):
            dataset = h5o.open(self.file.id, place)
            if not isinstance(dataset, h5d.DatasetID):
                return None
            # Layout first: even asking for the shape of a virtual dataset opens the other file.
            creation = dataset.get_create_plist()
            if creation.get_layout() == h5d.VIRTUAL or creation.get_external_count():
                raise self.outside(place, "kept in another file")
            shape = (0,) if dataset.shape is None else dataset.shape
            element = h5py.check_vlen_dtype(dataset.dtype)
            if isinstance(element, np.dtype):
                return StoredArray(shape, element, is_ragged=True)
            return StoredArray(shape, dataset.dtype, is_ragged=False)

    def numbers(self, name: str) -> Array | DiskArray:
        """Return a dataset of real numbers."""
        place = encode(name)
        with self.reading(place):
            tensor = self._datasets.tensor(h5d.open(self.file.id, place), place)
        if not tensor.is_numeric:
            raise self.refusal(f"{name} holds {tensor.dtype}", hint="booleans, integers or floats")
        return self.copied(tensor)

    def rows(self, name: str, rows: slice) -> Array:
        """Return a range of a dataset with one axis, such as a ragged one."""
        with self.reading(encode(name), self.size):
            dataset = self.recent(name, lambda: h5py.Dataset(h5d.open(self.file.id, encode(name))))
            values: Array = dataset[rows]
        return values

    def copied(self, tensor: Tensor) -> Array | DiskArray:
        """Return the values of a tensor in this file. Many go to a temporary file."""
        if tensor.ndim < 2 or tensor.size <= _PIECE_VALUES:
            return tensor.read()
        array = scratch_array(tensor.shape, tensor.dtype)
        with progress.task(f"Reading {self.label}", tensor.nbytes):
            for piece in pieces(tensor.shape, tensor.chunks):
                array[piece] = tensor.read((*piece, *whole(tensor.shape[2:])))
        return array


def pieces(shape: Shape, chunks: Shape | None) -> Iterator[tuple[slice, slice]]:
    """Yield small ranges of the first two axes, which do not cut through a chunk."""
    rows, columns = (*(chunks or ()), 1, 1)[:2]
    rest = max(1, prod(shape[2:]))
    columns *= max(1, _PIECE_VALUES // (rows * columns * rest))
    rows *= max(1, _PIECE_VALUES // (rows * max(1, min(columns, shape[1])) * rest))
    for row, column in product(range(0, shape[0], rows), range(0, shape[1], columns)):
        yield slice(row, min(row + rows, shape[0])), slice(column, min(column + columns, shape[1]))
