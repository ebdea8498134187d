"""Convolutions: each input that is not 0 adds its weights to the outputs around it.

Inputs come line by line, so only the few lines of the output that they reach are kept, in a ring
that stays in the nearest cache. A finished line goes to the output, or straight to the neurons.
"""

from collections.abc import Callable
from itertools import product

from nircli.model.blocks import Shape
from nircli.model.shape_rules import Window
from nircli.model.tensor import Array
from nircli.simulate.compiled.code import Code, Variable, split
from nircli.simulate.compiled.convolution_layout import (
    Layout,
    arranged_weights,
    layout_of,
    tap_table,
)
from nircli.simulate.compiled.dense_convolution import DenseLines
from nircli.simulate.compiled.events import EventReader, Events
from nircli.simulate.compiled.loading import Call, load
from nircli.simulate.compiled.neurons import NeuronKind, NeuronState, NeuronWriter
from nircli.simulate.compiled.processor import aligned_copy, aligned_empty, lanes_of
from nircli.simulate.compiled.values import Pointer, Value

# With more additions than this for one input, the channels are a loop and not written out.
_MOST_UNROLLED = 64
# A dense product is quicker above this share of active inputs, with this many channels or more.
_DENSE_ABOVE, _DENSE_CHANNELS = 0.3, 4


class ConvolutionWeights:
    def __init__(self, weight: Array, bias: Array | None, window: Window, taken: Shape) -> None:
        self.layout = layout = layout_of(weight, bias is not None, window, taken)
        self._weights = arranged_weights(weight, window, layout)
        self._taps = tap_table(window, layout)
        line = layout.across.outputs, layout.out_channels
        self._bias = aligned_copy(0 if bias is None else bias, line, layout.dtype)

    def into_array(self, events: Events, x: Array | None, out: Array) -> Call:
        """Return the call that fills `out`. `x` is the input as an array, if there is one."""
        x_dtype, arguments = self._arguments(events, x, out.shape[1])
        return load(convolving, self.layout, x_dtype).bind(*arguments, out)

    def into_neurons(self, events: Events, x: Array | None, neurons: NeuronState) -> Call:
        """Return the call that also steps the neurons, so that no output is ever stored."""
        x_dtype, arguments = self._arguments(events, x, len(neurons.v))
        kernel = load(convolving_into_neurons, self.layout, x_dtype, neurons.kind)
        return kernel.bind(*arguments, *neurons.arguments)

    def _arguments(
        self, events: Events, x: Array | None, samples: int
    ) -> tuple[str | None, list[Array | int]]:
        """Return the dtype that a dense product reads, if there is one, and the arguments."""
        ring = aligned_empty(self.layout.ring_shape, self.layout.dtype)
        arguments: list[Array | int] = [samples, self._weights, self._bias, ring, *events]
        if x is None or self.layout.groups > 1 or self.layout.channels < _DENSE_CHANNELS:
            return None, arguments
        return x.dtype.name, [*arguments, x, self._taps, len(self._taps)]


def convolving(code: Code, layout: Layout, x_dtype: str | None) -> None:
    writer, out = _Writer(code, layout, x_dtype), code.array(layout.dtype)
    size = layout.down.outputs * layout.across.outputs * layout.out_channels
    writer.convolve(lambda x, _, row, index: out.store(row * size + index, x))


def convolving_into_neurons(
    code: Code, layout: Layout, x_dtype: str | None, kind: NeuronKind
) -> None:
    writer = _Writer(code, layout, x_dtype)
    writer.convolve(NeuronWriter(code, kind).step)


# Takes a vector of outputs, its sample, its row (step × samples + sample) and its first index.
_Receiver = Callable[[Value, Value, Value, Value], None]


class _Writer:
    """Declares the arguments of a convolution, and writes it."""

    def __init__(self, code: Code, layout: Layout, x_dtype: str | None) -> None:
        self._code = code
        self._layout = layout
        self._samples = code.number()
        self._weights, self._bias, self._ring = (code.array(layout.dtype) for _ in range(3))
        self._events = EventReader(code, layout.dtype)
        self._dense = DenseLines(code, layout, x_dtype, self._weights) if x_dtype else None

    def convolve(self, receive: _Receiver) -> None:
        code, samples = self._code, self._samples
        for sample in code.range(0, samples):
            for step in code.steps():
                self._convolve_row(sample, step * samples + sample, receive)

    def _convolve_row(self, sample: Value, row: Value, receive: _Receiver) -> None:
        code, layout = self._code, self._layout
        down, across = layout.down, layout.across
        ring_lines, ring_width = layout.ring_shape
        width = across.outputs * layout.out_channels
        start, stop = self._events.starts.load(row), self._events.starts.load(row + 1)
        is_busy = stop - start > int(down.inputs * across.inputs * layout.channels * _DENSE_ABOVE)
        event = code.variable(is_busy.select(stop, start) if self._dense else start)
        self._clear(self._ring, ring_lines * ring_width)
        for place in code.range(0, down.outputs + down.margin):
            lines = [
                self._ring + (place + (down.margin - back)) % ring_lines * ring_width
                for back in down.reach
            ]
            self._scatter_place(place, event, stop, lines)
            line, finished = place - down.margin, lines[-1] + across.margin * layout.out_channels
            with code.when(line >= 0):
                if self._dense:
                    with code.when(is_busy):
                        self._dense.add_line(row, line, finished)
                for index, lanes in code.vectors(width, layout.dtype):
                    x = finished.load(index, lanes)
                    if layout.has_bias:
                        x += self._bias.load(index, lanes)
                    receive(x, sample, row, line * width + index)
            self._clear(lines[-1], ring_width)

    def _scatter_place(
        self, place: Value, event: Variable, stop: Value, lines: list[Pointer]
    ) -> None:
        """Scatter the events from `event` on, as far as they are in the input lines of `place`."""
        down, across, channels, *_ = self._layout
        limit = ((place + 1) * down.stride - down.before) * (across.inputs * channels)

        def is_at_place() -> Value:
            index = self._events.indexes.load(event.get()).astype("int64")
            return (event.get() < stop) & (index < limit)

        with self._code.as_long_as(is_at_place):
            self._scatter(event.get(), lines)
            event.set(event.get() + 1)

    def _scatter(self, event: Value, lines: list[Pointer]) -> None:
        """Add one input's weights, times its value, to each line that it reaches."""
        down, across, channels, out_channels, groups, dtype, _ = self._layout
        per_group, per_channel = self._layout.per_group, self._layout.per_channel
        index, value = self._events.indexes.load(event), self._events.values.load(event)
        pixel, channel = index // channels, index % channels
        y, x = pixel // across.inputs + down.before, pixel % across.inputs + across.before
        phase = y % down.stride * across.stride + x % across.stride
        weights = self._weights + (phase * channels + channel).astype("int64") * per_channel
        first = (x // across.stride).astype("int64") * out_channels
        if groups > 1:
            first += (channel // (channels // groups) * per_group).astype("int64")
        targets = [
            line + first + (across.margin - back) * out_channels
            for line, back in product(lines, across.reach)
        ]

        def add(start: Value | int, lanes: int) -> None:
            for tap, sums in enumerate(targets):
                weight = (weights + tap * per_group).load(start, lanes)
                sums.store(start, sums.load(start, lanes).plus_product(weight, value))

        parts = split(per_group, lanes_of(dtype))
        is_short = len(targets) * len(parts) <= _MOST_UNROLLED
        for start, lanes in parts if is_short else self._code.vectors(per_group, dtype):
            add(start, lanes)

    def _clear(self, sums: Pointer, size: int) -> None:
        for index, lanes in self._code.vectors(size, self._layout.dtype):
            sums.store(index, self._code.constant(0, self._layout.dtype, lanes))
