"""Linear and Affine layers: for each input that is not 0, add its column of the weights.

Where many inputs are active, a dense product is quicker. Both ways add the terms in the order of
the inputs, and a term of 0 changes nothing, so they give the same bits.
"""

from collections.abc import Sequence
from typing import NamedTuple

from nircli.model.tensor import Array
from nircli.simulate.compiled.code import Code, Variable, split
from nircli.simulate.compiled.events import EventReader, Events
from nircli.simulate.compiled.loading import Call, load
from nircli.simulate.compiled.processor import aligned_copy, lanes_of, processor
from nircli.simulate.compiled.values import Pointer, Value

# The share of active inputs above which the dense product is quicker.
_DENSE_ABOVE = 0.45
DENSE_ROWS = 4
_TILE_VECTORS = 8


class Layout(NamedTuple):
    """The outputs are cut into tiles of `tile` values, whose sums fit the registers."""

    inputs: int
    outputs: int
    tile: int
    dtype: str
    has_bias: bool


class DenseWeights:
    """Weights as tiles × inputs × tile, so that one tile's stay in the cache for many rows."""

    def __init__(self, weight: Array, bias: Array | None) -> None:
        (outputs, inputs), dtype = weight.shape, weight.dtype.name
        lanes = lanes_of(dtype)
        tile = min(_TILE_VECTORS, -(-outputs // lanes)) * lanes
        tiles = -(-outputs // tile)
        self.layout = Layout(inputs, outputs, tile, dtype, bias is not None)
        self._tiles = aligned_copy(0, (tiles, inputs, tile), dtype)
        for number, start in enumerate(range(0, outputs, tile)):
            part = weight[start : start + tile]
            self._tiles[number, :, : len(part)] = part.T
        self._bias = aligned_copy(0 if bias is None else bias, (outputs,), dtype)

    def product(self, events: Events, signal: Array | None, out: Array) -> Call:
        """Return the call that fills `out`. `signal` is the input as an array, if there is one."""
        arguments = out.shape[1], self._tiles, self._bias, out, *events
        if signal is None:
            return load(product, self.layout, None).bind(*arguments)
        return load(product, self.layout, signal.dtype.name).bind(*arguments, signal)


def product(code: Code, layout: Layout, signal_dtype: str | None) -> None:
    samples, writer = code.number(), _Writer(code, layout)
    events = EventReader(code, layout.dtype)
    first, stop = code.variable(code.first * samples), code.stop * samples
    if signal_dtype is not None:
        signal, rows = code.array(signal_dtype), stop - first.get()
        active = events.starts.load(stop) - events.starts.load(first.get())
        with code.when(active > rows * int(layout.inputs * _DENSE_ABOVE)):
            last = stop - rows % DENSE_ROWS
            writer.dense_product(signal, first.get(), last)
            first.set(last)
    writer.sparse_product(events, first.get(), stop)


class _Writer:
    """Declares the weights, the bias and the output, and writes the two products."""

    def __init__(self, code: Code, layout: Layout) -> None:
        self._code = code
        self._layout = layout
        self._lanes = lanes_of(layout.dtype)
        self._weights, self._bias, self._out = (code.array(layout.dtype) for _ in range(3))

    def sparse_product(self, events: EventReader, first: Value, stop: Value) -> None:
        code, tile = self._code, self._layout.tile
        for start, width in code.groups(self._layout.outputs, tile):
            weights = self._weights_from(start)
            for row in code.range(first, stop):
                sums = self._new_sums(width)
                for event in code.range(events.starts.load(row), events.starts.load(row + 1)):
                    column = weights + events.indexes.load(event).astype("int64") * tile
                    self._add(sums, self._load(column, width), events.values.load(event))
                self._store(sums, row, start, width)

    def dense_product(self, signal: Pointer, first: Value, stop: Value) -> None:
        """Take several rows at once, so that a weight is loaded once for all of them."""
        code, (inputs, _, tile, dtype, _) = self._code, self._layout
        for start, width in code.groups(
            self._layout.outputs, min(tile, dense_vectors() * self._lanes)
        ):
            weights = self._weights_from(start)
            for row in code.range(first, stop, DENSE_ROWS):
                rows = [self._new_sums(width) for _ in range(DENSE_ROWS)]
                for index in code.range(0, inputs):
                    column = self._load(weights + index * tile, width)
                    x = signal + (row * inputs + index)
                    for number, sums in enumerate(rows):
                        self._add(sums, column, x.load(number * inputs).astype(dtype))
                for number, sums in enumerate(rows):
                    self._store(sums, row + number, start, width)

    def _weights_from(self, output: Value) -> Pointer:
        inputs, _, tile, *_ = self._layout
        return self._weights + (output // tile * (tile * inputs) + output % tile)

    def _new_sums(self, width: int) -> list[Variable]:
        zero = self._code.constant(0, self._layout.dtype, self._lanes)
        return [self._code.variable(zero) for _ in range(0, width, self._lanes)]

    def _load(self, column: Pointer, width: int) -> list[Value]:
        return [column.load(index, self._lanes) for index in range(0, width, self._lanes)]

    def _add(self, sums: Sequence[Variable], column: Sequence[Value], x: Value) -> None:
        x = x.repeated(self._lanes)
        for total, weights in zip(sums, column, strict=True):
            total.set(total.get().plus_product(weights, x))

    def _store(self, sums: Sequence[Variable], row: Value, start: Value, width: int) -> None:
        out, bias = self._out + (row * self._layout.outputs + start), self._bias + start
        for index, lanes in split(width, self._lanes):
            value = sums[index // self._lanes].get().part(index % self._lanes, lanes)
            if self._layout.has_bias:
                value += bias.load(index, lanes)
            out.store(index, value)


def dense_vectors() -> int:
    """Return how many vectors of sums the dense product keeps for each of its rows."""
    return processor().registers // 2 // DENSE_ROWS
