"""How the signal of an Input, or of a node that another model runs, gets into a plan."""

import numpy as np

from nircli.data.sparse import SparseSignal
from nircli.model.blocks import Shape
from nircli.model.tensor import Array
from nircli.simulate.compiled.buffer import Buffer, Order, order_of
from nircli.simulate.compiled.events import Events


class Inlet:
    """Arrays are copied to `buffer`. Events go straight to the `lists` of the weight layers.

    They are written out in `buffer` only for a node that `needs_array`, or by `make_dense`.
    """

    def __init__(self, first: Array | SparseSignal, shape: Shape, dtype: str) -> None:
        self.lists: dict[Order, Events] = {}
        self.needs_array = False
        self._events: SparseSignal | None = None
        self.has_events = isinstance(first, SparseSignal)
        if isinstance(first, SparseSignal):
            self.buffer = Buffer.empty(first.steps, first.samples, Order(shape), dtype)
        else:
            dtype = first.dtype.name if first.dtype in (bool, np.uint8) else dtype
            order = order_of(first) if first.shape[1:-1] == shape else Order(shape)
            self.buffer = Buffer.empty(len(first), first.shape[-1], order, dtype)

    def fill(self, signal: Array | SparseSignal) -> None:
        if not isinstance(signal, SparseSignal):
            target = self.buffer.view()[: len(signal)]
            np.copyto(target, signal.reshape(target.shape))
            return
        self._events = signal
        for order, events in self.lists.items():
            _fill_lists(events, signal, order)
        if self.needs_array:
            self.make_dense()

    def make_dense(self) -> None:
        if (signal := self._events) is not None:
            values = self.buffer.values[: signal.steps]
            values.fill(0)
            values.reshape(-1, signal.size)[_rows(signal), signal.indexes] = signal.counts
            self._events = None


def _rows(signal: SparseSignal) -> Array:
    """Return the row of each event in our order of rows, in which the steps come first."""
    rows = np.arange(signal.steps * signal.samples).reshape(signal.steps, signal.samples)
    return np.repeat(rows.T.ravel(), np.diff(signal.starts))


def _fill_lists(events: Events, signal: SparseSignal, order: Order) -> None:
    indexes, count = signal.indexes, len(signal.indexes)
    lengths = np.diff(signal.starts).reshape(signal.samples, signal.steps).T.ravel()
    ends = np.cumsum(lengths, out=events.starts[1 : len(lengths) + 1])
    if order.is_channels_last:
        channel, pixel = np.divmod(indexes, signal.size // order.shape[0])
        indexes = pixel * order.shape[0] + channel
        chosen = np.argsort(_rows(signal) * signal.size + indexes, kind="stable")
    else:
        old_starts = signal.starts[:-1].reshape(signal.samples, signal.steps).T.ravel()
        chosen = np.arange(count) + np.repeat(old_starts - (ends - lengths), lengths)
    events.indexes[:count] = indexes[chosen]
    events.values[:count] = signal.counts[chosen]
    np.add(events.totals, np.bincount(indexes, minlength=signal.size), out=events.totals)
