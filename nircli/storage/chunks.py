"""The fast paths: reading values straight from the file, and comparing or inflating gzip chunks.

They take only a standard number type, stored plain or in gzip chunks that were all written.
Anything else (shuffle, checksums, other filters, fill values) is left to libhdf5. Here it only says
where the bytes are, and we read them ourselves: threads that wait for h5py's lock are slower than
one thread.
"""

import os
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

import deflate
import h5py
import numpy as np

from nircli.model.blocks import Shape, Slices, box_shape
from nircli.model.tensor import Array

_LARGEST_CHUNK_BYTES = 64 << 20
_MOST_CHUNKS = 200_000
_GAP_TO_READ_THROUGH = 8192
# Windows has no pread, so there a seek and its read must stay together.
_seeking = threading.Lock()

Corner = tuple[int, ...]
# The offset and the size of each chunk in the file.
Place = tuple[int, int]
ChunkIndex = Mapping[Corner, Place]
# Bytes from the file, and where in them a chunk starts and ends.
Stored = tuple[bytes, int, int]


@dataclass(frozen=True)
class GzipLayout:
    """How a dataset is cut into chunks. Equal chunks mean equal values only in equal layouts."""

    dtype: np.dtype[Any]
    shape: Shape
    chunks: Shape

    @property
    def chunk_bytes(self) -> int:
        return prod(self.chunks) * self.dtype.itemsize

    def _starts(self, box: Slices) -> list[range]:
        sides = zip(box, self.chunks, strict=True)
        return [range(side.start - side.start % step, side.stop, step) for side, step in sides]

    def corners(self, box: Slices) -> Iterator[Corner]:
        return product(*self._starts(box))

    def inflate(self, box: Slices, stored: Sequence[Stored]) -> Array:
        """Return the values in `box`, from its chunks in the order of `corners`."""
        nbytes = self.chunk_bytes
        try:
            raw = b"".join(
                [deflate.zlib_decompress(memoryview(run)[a:b], nbytes) for run, a, b in stored]
            )
        except deflate.DeflateError:
            raise ValueError("a compressed chunk does not inflate") from None
        if len(raw) != nbytes * len(stored):  # libdeflate accepts short output
            raise ValueError("a compressed chunk inflates to the wrong size")
        starts, axes = self._starts(box), len(box)
        tiles: Array = np.ndarray((*map(len, starts), *self.chunks), self.dtype, raw)
        interleaved = tiles.transpose([n for axis in range(axes) for n in (axis, axes + axis)])
        padded = interleaved.reshape([len(each) * each.step for each in starts])
        inside = tuple(
            slice(side.start - each.start, side.stop - each.start)
            for side, each in zip(box, starts, strict=True)
        )
        return np.ascontiguousarray(padded[inside], self.dtype.newbyteorder("="))


@dataclass(frozen=True)
class PlainLayout:
    """Values in row-major order, from `offset` in the file."""

    dtype: np.dtype[Any]
    shape: Shape
    offset: int

    def read(self, descriptor: int, box: Slices) -> Array | None:
        """Return the values in `box`; None unless they lie side by side."""
        sides = box_shape(box)
        first = int(np.ravel_multi_index([side.start for side in box], self.shape))
        last = int(np.ravel_multi_index([side.stop - 1 for side in box], self.shape))
        if (
            last - first + 1 != prod(sides)
            or prod(sides) * self.dtype.itemsize > _LARGEST_CHUNK_BYTES
        ):
            return None
        size = self.dtype.itemsize
        data = _bytes_at(descriptor, self.offset + first * size, prod(sides) * size)
        values: Array = np.ndarray(sides, self.dtype, data)
        return values.astype(self.dtype.newbyteorder("="), copy=False)


def plain_layout(dataset: h5py.h5d.DatasetID, file: h5py.File) -> PlainLayout | None:
    is_plain = dataset.get_create_plist().get_layout() == h5py.h5d.CONTIGUOUS
    if not (is_plain and _is_standard(dataset)) or file.userblock_size:
        return None
    offset, nbytes = dataset.get_offset(), prod(dataset.shape) * dataset.dtype.itemsize
    is_whole = offset and dataset.get_storage_size() == nbytes
    return PlainLayout(dataset.dtype, dataset.shape, offset) if is_whole else None


def _is_standard(dataset: h5py.h5d.DatasetID) -> bool:
    dtype = dataset.dtype
    is_number = dtype.kind in "iuf" and not h5py.check_enum_dtype(dtype)
    return bool(is_number and dataset.get_type().equal(h5py.h5t.py_create(dtype)))


def gzip_layout(dataset: h5py.h5d.DatasetID, file: h5py.File) -> GzipLayout | None:
    creation = dataset.get_create_plist()
    dtype = dataset.dtype
    space = dataset.get_space()
    if creation.get_layout() != h5py.h5d.CHUNKED or creation.get_nfilters() != 1:
        return None
    if creation.get_filter(0)[0] != h5py.h5z.FILTER_DEFLATE:
        return None
    if not _is_standard(dataset):
        return None
    # Where chunks lie is not trusted behind a user block, or in a dataset that can grow: libhdf5
    # keeps other kinds of index for those, and counts offsets from elsewhere.
    if file.userblock_size or space.get_simple_extent_dims(True) != dataset.shape:
        return None
    layout = GzipLayout(dtype, dataset.shape, creation.get_chunk())
    if len(layout.chunks) != dataset.rank or not 0 < layout.chunk_bytes <= _LARGEST_CHUNK_BYTES:
        return None
    count = prod(-(-n // step) for n, step in zip(layout.shape, layout.chunks, strict=True))
    return layout if hasattr(dataset, "chunk_iter") and count <= _MOST_CHUNKS else None


def chunk_index(dataset: h5py.h5d.DatasetID, layout: GzipLayout) -> ChunkIndex:
    """Return where each plain gzip chunk is; nothing if the file's index is damaged."""
    found: list[Any] = []

    def note(info: Any) -> bool | None:
        found.append(info)
        return True if len(found) > _MOST_CHUNKS else None

    dataset.chunk_iter(note)
    if len({info.chunk_offset for info in found}) < len(found):
        return {}
    nbytes = layout.chunk_bytes
    return {
        info.chunk_offset: (info.byte_offset, info.size)
        for info in found
        # HDF5 has an option to store edge chunks raw, which shows only in their size.
        if not info.filter_mask and info.size != nbytes and info.size <= 2 * nbytes + 64
    }


def read_chunks(descriptor: int, places: Sequence[Place]) -> list[Stored]:
    """Return the stored bytes of each chunk. Neighbours are fetched in one read."""
    runs: list[list[Place]] = []
    end = -_GAP_TO_READ_THROUGH - 1
    for place in places:
        if not 0 <= place[0] - end <= _GAP_TO_READ_THROUGH:
            runs.append([])
        runs[-1].append(place)
        end = place[0] + place[1]
    chunks = []
    for run in runs:
        start = run[0][0]
        data = _bytes_at(descriptor, start, sum(run[-1]) - start)
        chunks += [(data, offset - start, offset - start + size) for offset, size in run]
    return chunks


def are_alike(ours: Sequence[Stored], theirs: Sequence[Stored]) -> bool:
    """Compare chunks of equal sizes. `startswith` does it without making a copy."""
    pairs = zip(ours, theirs, strict=True)
    return all(run.startswith(memoryview(other)[a:b], at) for (run, at, _), (other, a, b) in pairs)


def _bytes_at(descriptor: int, offset: int, length: int) -> bytes:
    if sys.platform == "win32":
        with _seeking:
            os.lseek(descriptor, offset, os.SEEK_SET)
            data = os.read(descriptor, length)
    else:
        data = os.pread(descriptor, length, offset)
    if len(data) != length:
        raise ValueError("its values lie past the end of the file")
    return data
