"""The sizes of a convolution, and its weights in the order in which the kernels read them."""

from itertools import product
from typing import NamedTuple

import numpy as np

from nircli.model.blocks import Shape
from nircli.model.shape_rules import Window
from nircli.model.tensor import Array
from nircli.simulate.compiled.processor import aligned_copy, lanes_of
from nircli.simulate.windows import in_two_axes, taps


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
    def per_group(self) -> int:
        return self.out_channels // self.groups

    @property
    def per_channel(self) -> int:
        """The number of weights that one input meets."""
        return len(self.down.reach) * len(self.across.reach) * self.per_group

    @property
    def ring_shape(self) -> tuple[int, int]:
        """Lines × values. Each line has room for the sums that fall outside the output."""
        across = self.across
        places = max(across.outputs, (across.inputs - 1 + across.before) // across.stride + 1)
        lanes = lanes_of(self.dtype)
        values = (across.margin + places) * self.out_channels
        return self.down.margin + 1, -(-values // lanes) * lanes


def layout_of(weight: Array, has_bias: bool, window: Window, taken: Shape) -> Layout:
    """A convolution over one axis is laid out as one over a map that is 1 high."""
    window, extent = in_two_axes(window), (1, *taken[1:])[-2:]
    places = window.places(extent) or ()

    def axis(n: int) -> Axis:
        stride, gap = window.stride[n], window.dilation[n]
        reach = sorted({tap * gap // stride for tap in range(window.kernel[n])})
        return Axis(extent[n], places[n], stride, window.before[n], tuple(reach))

    dtype = weight.dtype.name
    return Layout(axis(0), axis(1), taken[0], len(weight), window.groups, dtype, has_bias)


def arranged_weights(weight: Array, window: Window, layout: Layout) -> Array:
    """Return them as phase down × phase across × channel × reach down × reach across × output."""
    window = in_two_axes(window)
    grouped = weight.reshape(layout.groups, layout.per_group, -1, *window.kernel)
    by_channel = grouped.swapaxes(1, 2).reshape(layout.channels, -1, *window.kernel)
    arranged = aligned_copy(0, _weights_shape(layout), layout.dtype)
    for y, x in np.ndindex(*window.kernel):
        phase_y, phase_x, _, down, across, _ = _first_weight(window, layout, y, x)
        arranged[phase_y, phase_x, :, down, across] = by_channel[:, :, y, x]
    return arranged


def tap_table(window: Window, layout: Layout) -> Array:
    """Return a row for each place in the kernel, for the dense product.

    It has the distance down to its input line, its first weight, the first input and output pixels
    that it joins in a line, and how many such pairs there are.
    """
    window, extent = in_two_axes(window), (layout.down.inputs, layout.across.inputs)
    rows = []
    for y, (x, outputs, inputs) in product(range(window.kernel[0]), taps(window, extent, 1)):
        shift = y * window.dilation[0] - window.before[0]
        weight = np.ravel_multi_index(_first_weight(window, layout, y, x), _weights_shape(layout))
        rows.append((shift, weight, inputs.start, outputs.start, outputs.stop - outputs.start))
    return np.array(rows, np.int64)


def _weights_shape(layout: Layout) -> Shape:
    down, across = layout.down, layout.across
    reach = len(down.reach), len(across.reach)
    return down.stride, across.stride, layout.channels, *reach, layout.per_group


def _first_weight(window: Window, layout: Layout, y: int, x: int) -> Shape:
    """Return the index, in the arranged weights, of the first at one place in the kernel."""
    back_y, phase_y = divmod(y * window.dilation[0], layout.down.stride)
    back_x, phase_x = divmod(x * window.dilation[1], layout.across.stride)
    down, across = layout.down.reach.index(back_y), layout.across.reach.index(back_x)
    return phase_y, phase_x, 0, down, across, 0
