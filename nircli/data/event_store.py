"""Binned events, kept in a few bytes each, and handed out in blocks."""

from bisect import bisect_right
from collections.abc import Callable
from math import prod
from typing import NamedTuple

import numpy as np

from nircli.data.sparse import SparseSignal
from nircli.model.blocks import Shape
from nircli.model.tensor import Array
from nircli.storage.temporary import Spool, Spooled

_MOST_IN_A_BYTE = 255


class _Chunk(NamedTuple):
    """Some samples. `starts` has the place of each one's first event, and then the end."""

    starts: Array
    keys: Spooled
    values: Spooled | None


class EventStore:
    """The events of all samples for one Input.

    An event is one whole number, its key: the step in the high bits, and the index in the low.
    Each sample's keys are sorted. So a range of steps is a range of keys, and events that add up
    are neighbours.
    """

    def __init__(self, label: str, shape: Shape, clip: int | None) -> None:
        self.samples = 0
        self._shape = shape
        self._size = prod(shape)
        self._clip = clip
        self._bits = (self._size - 1).bit_length()
        self._spool = Spool(f"the events of {label}")
        self._chunks: list[_Chunk] = []
        self._first_samples: list[int] = []
        self._dense_dtype = "uint8"

    def add(self, lengths: Array, steps: Array, indexes: Array, values: Array | None) -> None:
        """Add samples with this many events each."""
        key_bits = int(steps.max(initial=0)).bit_length() + self._bits
        keys: Array = steps.astype(np.uint32 if key_bits <= 32 else np.int64)
        keys <<= self._bits
        keys |= indexes.astype(keys.dtype)
        starts = np.concatenate([[0], np.cumsum(lengths)])
        if values is None:
            for sample in range(len(lengths)):
                keys[starts[sample] : starts[sample + 1]].sort()
            stored_values = None
            if self._may_overflow_a_byte(keys):
                self._dense_dtype = "int32"
        else:
            order = np.lexsort((keys, np.repeat(np.arange(len(lengths)), lengths)))
            keys, stored_values = keys[order], self._spool.append(values[order])
            self._dense_dtype = "float64"
        self._chunks.append(_Chunk(starts, self._spool.append(keys), stored_values))
        self._first_samples.append(self.samples)
        self.samples += len(lengths)

    def _may_overflow_a_byte(self, keys: Array) -> bool:
        if self._clip is not None and self._clip <= _MOST_IN_A_BYTE:
            return False
        # Equal keys are neighbours, so a count above 255 has the same key at both of its ends.
        return bool((keys[_MOST_IN_A_BYTE:] == keys[:-_MOST_IN_A_BYTE]).any())

    def sparse_reader(
        self, steps: int, samples: slice, dtype: str
    ) -> Callable[[slice], SparseSignal]:
        """Return the reader of a block. No sample has more than `steps` steps."""
        count, counted = samples.stop - samples.start, self._counter(steps, samples)

        def read(asked: slice) -> SparseSignal:
            keys, counts = counted(asked)
            rows = (np.arange(count)[:, None] * steps + np.arange(asked.start, asked.stop)).ravel()
            starts = np.append(np.searchsorted(keys, rows << self._bits), len(keys))
            indexes = keys.astype(np.int32)
            indexes &= (1 << self._bits) - 1
            length = asked.stop - asked.start
            return SparseSignal(count, length, self._size, starts, indexes, counts.astype(dtype))

        return read

    def dense_reader(self, steps: int, samples: slice) -> Callable[[slice], Array]:
        """Return a reader of steps × samples × shape for a block."""
        count, counted = samples.stop - samples.start, self._counter(steps, samples)

        def read(asked: slice) -> Array:
            keys, counts = counted(asked)
            rows = keys >> self._bits
            sample = rows // steps
            step = rows - sample * steps - asked.start
            places = (step * count + sample) * self._size + (keys & ((1 << self._bits) - 1))
            dense = np.zeros((asked.stop - asked.start, count, *self._shape), self._dense_dtype)
            dense.reshape(-1)[places] = counts
            return dense

        return read

    def _counter(self, steps: int, samples: slice) -> Callable[[slice], tuple[Array, Array]]:
        """Return a function from a range of steps to a block's distinct keys, and their counts."""
        keys, values = self._block(steps, samples)
        first_rows = np.arange(samples.stop - samples.start) * steps

        def counted(asked: slice) -> tuple[Array, Array]:
            inside: slice | Array = slice(None)
            if asked.stop - asked.start < steps:
                starts = np.searchsorted(keys, (first_rows + asked.start) << self._bits)
                stops = np.searchsorted(keys, (first_rows + asked.stop) << self._bits)
                inside = _joined_ranges(starts, stops)
            found, counts = _added_up(keys[inside], None if values is None else values[inside])
            if self._clip is not None:
                np.minimum(counts, self._clip, out=counts)
            return found, counts

        return counted

    def _block(self, steps: int, samples: slice) -> tuple[Array, Array | None]:
        """Return a block's keys and values. Here the high bits hold sample × steps + step."""
        parts = []
        sample = samples.start
        while sample < samples.stop:
            number = bisect_right(self._first_samples, sample) - 1
            chunk, first = self._chunks[number], self._first_samples[number]
            starts = chunk.starts[sample - first : samples.stop - first + 1]
            parts.append((chunk, sample - samples.start, starts))
            sample += len(starts) - 1
        keys = np.empty(sum(starts[-1] - starts[0] for _, _, starts in parts), np.int64)
        values, filled = [], 0
        for chunk, first, starts in parts:
            start, stop = int(starts[0]), int(starts[-1])
            offsets = (np.arange(first, first + len(starts) - 1) * steps) << self._bits
            part = keys[filled : filled + stop - start]
            part[:] = self._spool.read(chunk.keys, start, stop)
            part += offsets if len(offsets) == 1 else np.repeat(offsets, np.diff(starts))
            filled += stop - start
            if chunk.values:
                values.append(self._spool.read(chunk.values, start, stop))
        return keys, np.concatenate(values, dtype=np.float64) if values else None


def _joined_ranges(starts: Array, stops: Array) -> Array:
    """Return the numbers of all these ranges, one range after another."""
    lengths = stops - starts
    places = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    places += np.arange(len(places))
    return places


def _added_up(keys: Array, values: Array | None) -> tuple[Array, Array]:
    """Return each of the sorted keys once, with its count or the sum of its values."""
    is_first = np.ones(len(keys) + 1, bool)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:-1])
    firsts = np.flatnonzero(is_first)
    distinct = keys[firsts[:-1]]
    if values is None:
        return distinct, np.subtract(firsts[1:], firsts[:-1], dtype=np.int32)
    sums = np.add.reduceat(values, firsts[:-1])
    return distinct[sums != 0], sums[sums != 0]
