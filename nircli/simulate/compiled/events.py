"""Listing the values of a signal that are not 0, which are all that a weight layer works on."""

from typing import NamedTuple

import numpy as np

from nircli.model.tensor import Array
from nircli.simulate.compiled.code import Code
from nircli.simulate.compiled.loading import Call, load
from nircli.simulate.compiled.values import Pointer, Value

_WORD = 64
# Indexes are written this many at a time, needed or not: that is quicker than a test for each.
_BATCH = 4


class Events(NamedTuple):
    """A list for each row, where row = step × samples + sample.

    The list of a row is at `starts[row]:starts[row + 1]` of `indexes` and `values`, and its indexes
    rise. `totals` has, for each index, how many lists it has been in.
    """

    starts: Array
    indexes: Array
    values: Array
    totals: Array

    @classmethod
    def empty(cls, rows: int, size: int, dtype: str) -> "Events":
        """Make room for every value. Memory that is never written costs nothing."""
        room = rows * size + _BATCH
        starts, totals = np.zeros(rows + 1, np.int64), np.zeros(size, np.int64)
        return cls(starts, np.empty(room, np.uint32), np.empty(room, dtype), totals)


class EventReader:
    """Declares `Events` as the next arguments of a kernel."""

    def __init__(self, code: Code, dtype: str) -> None:
        self.starts, self.indexes = code.array("int64"), code.array("uint32")
        self.values, self.totals = code.array(dtype), code.array("int64")


def list_events(signal: Array, events: Events) -> Call:
    """Return the call that fills `events` from a signal of steps × samples × size."""
    _, samples, size = signal.shape
    kernel = load(listing, size, signal.dtype.name, events.values.dtype.name)
    return kernel.bind(samples, signal, *events)


def listing(code: Code, size: int, signal_dtype: str, dtype: str) -> None:
    samples = code.number()
    signal = code.array(signal_dtype)
    events = EventReader(code, dtype)
    count = code.variable(events.starts.load(code.first * samples))
    for row in code.range(code.first * samples, code.stop * samples):
        x, start = signal + row * size, count.get()
        for index, lanes in code.pieces(size, _WORD):
            is_active = x.load(index, lanes).astype("bool")
            found = _write_indexes(code, is_active.bits(), index, events.indexes + count.get())
            count.set(count.get() + found)
        events.starts.store(row + 1, count.get())
        for event in code.range(start, count.get()):
            index = events.indexes.load(event)
            events.values.store(event, x.load(index))
            events.totals.store(index, events.totals.load(index) + 1)


def _write_indexes(code: Code, bits: Value, offset: Value, out: Pointer) -> Value:
    """Write the place of each bit that is set, plus `offset`. Return how many there are."""
    left, found = code.variable(bits), bits.bit_count().astype("int64")

    def write_batch(out: Pointer) -> None:
        for place in range(_BATCH):
            out.store(place, left.get().trailing_zeros().astype("int64") + offset)
            left.set(left.get() & (left.get() - 1))

    write_batch(out)
    for written in code.range(_BATCH, found, _BATCH):
        write_batch(out + written)
    return found
