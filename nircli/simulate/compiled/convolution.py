"""Convolutions: each input that is not 0 adds its weights to the outputs around it.

Inputs come line by line, so only the few lines of the output that they reach are kept, in a ring
that stays in the nearest cache. A finished line goes to the output, or straight to the neurons.
"""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from nircli.model.blocks import Shape
from nircli.model.shape_rules import Window
from nircli.model.tensor import Array
from nircli.simulate.compiled.code import Code, split
from nircli.simulate.compiled.events import EventReader, Events
from nircli.simulate.compiled.loading import Call, load
from nircli.simulate.compiled.neurons import NeuronKind, NeuronState, NeuronWriter
from nircli.simulate.compiled.processor import aligned_copy, aligned_empty, lanes_of
from nircli.simulate.compiled.values import Pointer, Value
from nircli.simulate.windows import in_two_axes

# With more additions than this for one input, the channels are a loop and not written out.
_MOST_UNROLLED = 64


class Axis(NamedTuple):
    """One axis of a convolution.

    Let (place, phase) = divmod(input + before, stride). For each `back` in `reach`, that input
    adds to the output place − back, with the weight at phase + back × stride of the dilated kernel.
    """

    inputs: int
    outputs: int
    stride: int
    before: int
    reach: tuple[int, ...]

    @property
    def margin(self) -> int:
        return self.reach[-1]


class Layout(NamedTuple):
    down: Axis
    across: Axis
    channels: int
    out_channels: int
    groups: int
    dtype: str
    has_bias: bool

    @property
    def ring_shape(self) -> tuple[int, int]:
        """Lines × values. Each line has room for the sums that fall outside the output."""
        across = self.across
        places = max(across.outputs, (across.inputs - 1 + across.before) // across.stride + 1)
        lanes = lanes_of(self.dtype)
        values = (across.margin + places) * self.out_channels
        return self.down.margin + 1, -(-values // lanes) * lanes


def axes_of(window: Window, taken: Shape) -> tuple[Axis, Axis]:
    """Return the two axes of a convolution. One over a single axis is 1 high."""
    window, extent = in_two_axes(window), (1, *taken[1:])[-2:]
    places = window.places(extent) or ()

    def axis(n: int) -> Axis:
        stride, gap = window.stride[n], window.dilation[n]
        reach = sorted({tap * gap // stride for tap in range(window.kernel[n])})
        return Axis(extent[n], places[n], stride, window.before[n], tuple(reach))

    return axis(0), axis(1)


class ConvolutionWeights:
    """Weights as phase down × phase across × channel × reach down × reach across × out channel."""

    def __init__(self, weight: Array, bias: Array | None, window: Window, taken: Shape) -> None:
        (down, across), window = axes_of(window, taken), in_two_axes(window)
        dtype = weight.dtype.name
        channels = taken[0]
        groups = window.groups
        self.layout = Layout(down, across, channels, len(weight), groups, dtype, bias is not None)
        per_group = len(weight) // groups
        grouped = weight.reshape(groups, per_group, -1, *window.kernel)
        by_channel = grouped.swapaxes(1, 2).reshape(channels, per_group, *window.kernel)
        shape = down.stride, across.stride, channels, len(down.reach), len(across.reach), per_group
        self._weights = aligned_copy(0, shape, dtype)
        for y, x in np.ndindex(*window.kernel):
            back_y, phase_y = divmod(y * window.dilation[0], down.stride)
            back_x, phase_x = divmod(x * window.dilation[1], across.stride)
            tap = down.reach.index(back_y), across.reach.index(back_x)
            self._weights[phase_y, phase_x, :, *tap] = by_channel[:, :, y, x]
        line = across.outputs, len(weight)
        self._bias = aligned_copy(0 if bias is None else bias, line, dtype)

    def into_array(self, events: Events, out: Array) -> Call:
        return load(convolving, self.layout).bind(*self._arguments(events, out.shape[1]), out)

    def into_neurons(self, events: Events, neurons: NeuronState) -> Call:
        """Return the call that also steps the neurons, so that no output is ever stored."""
        kernel = load(convolving_into_neurons, self.layout, neurons.kind)
        return kernel.bind(*self._arguments(events, len(neurons.v)), *neurons.arguments)

    def _arguments(self, events: Events, samples: int) -> tuple[Array | int, ...]:
        ring = aligned_empty(self.layout.ring_shape, self.layout.dtype)
        return samples, self._weights, self._bias, ring, *events


def convolving(code: Code, layout: Layout) -> None:
    writer, out = _Writer(code, layout), code.array(layout.dtype)
    size = layout.down.outputs * layout.across.outputs * layout.out_channels
    writer.convolve(lambda x, _, row, index: out.store(row * size + index, x))


def convolving_into_neurons(code: Code, layout: Layout, kind: NeuronKind) -> None:
    writer = _Writer(code, layout)
    writer.convolve(NeuronWriter(code, kind).step)


# Takes a vector of outputs, its sample, its row (step × samples + sample) and its first index.
_Receiver = Callable[[Value, Value, Value, Value], None]


class _Writer:
    def __init__(self, code: Code, layout: Layout) -> None:
        self._code = code
        self._layout = layout
        self._samples = code.number()
        self._weights, self._bias, self._ring = (code.array(layout.dtype) for _ in range(3))
        self._events = EventReader(code, layout.dtype)

    def convolve(self, receive: _Receiver) -> None:
        code, samples = self._code, self._samples
        for sample in code.range(0, samples):
            for step in code.steps():
                self._convolve_row(sample, step * samples + sample, receive)

    def _convolve_row(self, sample: Value, row: Value, receive: _Receiver) -> None:
        code = self._code
        layout = self._layout
        events = self._events
        down = layout.down
        across = layout.across
        (ring_lines, ring_width) = layout.ring_shape
        width = across.outputs * layout.out_channels
        event, stop = code.variable(events.starts.load(row)), events.starts.load(row + 1)
        self._clear(self._ring, ring_lines * ring_width)
        for place in code.range(0, down.outputs + down.margin):
            lines = [
                self._ring + (place + (down.margin - back)) % ring_lines * ring_width
                for back in down.reach
            ]
            limit = ((place + 1) * down.stride - down.before) * (across.inputs * layout.channels)

            def is_at_place(limit: Value = limit) -> Value:
                return (event.get() < stop) & (
                    events.indexes.load(event.get()).astype("int64") < limit
                )

            with code.as_long_as(is_at_place):
                self._scatter(event.get(), lines)
                event.set(event.get() + 1)
            finished = lines[-1] + across.margin * layout.out_channels
            with code.when(place >= down.margin):
                for index, lanes in code.vectors(width, layout.dtype):
                    x = finished.load(index, lanes)
                    if layout.has_bias:
                        x += self._bias.load(index, lanes)
                    receive(x, sample, row, (place - down.margin) * width + index)
            self._clear(lines[-1], ring_width)

    def _scatter(self, event: Value, lines: list[Pointer]) -> None:
        """Add one input's weights, times its value, to each line that it reaches."""
        down, across, channels, out_channels, groups, dtype, _ = self._layout
        per_group, taps = out_channels // groups, len(down.reach) * len(across.reach)
        index, value = self._events.indexes.load(event), self._events.values.load(event)
        pixel, channel = index // channels, index % channels
        y, x = pixel // across.inputs + down.before, pixel % across.inputs + across.before
        phase = y % down.stride * across.stride + x % across.stride
        weights = self._weights + (phase * channels + channel).astype("int64") * (taps * per_group)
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
        is_short = taps * len(parts) <= _MOST_UNROLLED
        for start, lanes in parts if is_short else self._code.vectors(per_group, dtype):
            add(start, lanes)

    def _clear(self, sums: Pointer, size: int) -> None:
        for index, lanes in self._code.vectors(size, self._layout.dtype):
            sums.store(index, self._code.constant(0, self._layout.dtype, lanes))
