"""Convolutions and pools, over signals with samples last."""

from collections.abc import Iterator
from itertools import product
from math import prod

import numpy as np
from numpy.lib.stride_tricks import as_strided

from nircli.model.blocks import Shape
from nircli.model.shape_rules import Window
from nircli.model.tensor import Array


def in_two_axes(window: Window) -> Window:
    """Return a window over one axis as one over a map that is 1 high."""
    if len(window.kernel) == 2:
        return window
    kernel, stride, dilation, before, after, groups = window
    return Window((1, *kernel), (1, *stride), (1, *dilation), (0, *before), (0, *after), groups)


def taps(window: Window, extent: Shape, axis: int) -> Iterator[tuple[int, slice, slice]]:
    """Yield each place in the kernel along an axis, the outputs for which it is not on padding,
    and the inputs that it then lies on."""
    count, step = (window.places(extent) or ())[axis], window.stride[axis]
    for tap in range(window.kernel[axis]):
        shift = tap * window.dilation[axis] - window.before[axis]
        first, stop = max(0, -(shift // step)), min(count, (extent[axis] - 1 - shift) // step + 1)
        if first < stop:
            inputs = slice(first * step + shift, (stop - 1) * step + shift + 1, step)
            yield tap, slice(first, stop), inputs


class Convolution:
    """Lays the input out so that each row of the output is one matrix product.

    Only the kernel's width is unrolled, which copies far less than unrolling all of it: the rows
    that a kernel covers then lie next to each other in memory.
    """

    def __init__(self, weight: Array, window: Window, taken: Shape) -> None:
        self._window = window = in_two_axes(window)
        self._extent = extent = (1, *taken[1:])[-2:]
        self._places = window.places(extent) or ()
        self._columns = list(taps(window, extent, 1))
        groups, (height, width) = window.groups, window.kernel
        weight = weight.reshape(groups, len(weight) // groups, -1, height, width)
        # Zeros fill the rows that a dilated kernel skips.
        self._span = window.dilation[0] * (height - 1) + 1
        spread = np.zeros((*weight.shape[:2], self._span, weight.shape[2], width), weight.dtype)
        spread[:, :, :: window.dilation[0]] = weight.swapaxes(2, 3)
        self._matrix = spread.reshape(groups, 1, weight.shape[1], -1)
        rows = extent[0] + window.before[0] + window.after[0]
        self.unrolled_shape = groups, rows, weight.shape[2], width, self._places[1]

    def __call__(self, x: Array, unrolled: Array) -> Array:
        """Convolve `x`. `unrolled` is scratch of `unrolled_shape` for each step, at first all 0."""
        (steps, *_, samples) = x.shape
        window = self._window
        (height, width) = self._places
        maps = np.ascontiguousarray(x, unrolled.dtype)
        maps = maps.reshape(steps, window.groups, -1, *self._extent, samples).swapaxes(2, 3)
        inside = unrolled[:, :, window.before[0] : window.before[0] + self._extent[0]]
        for tap, outputs, inputs in self._columns:
            inside[..., tap, outputs, :] = maps[..., inputs, :]
        step, group, row, _, column, _, item = unrolled.strides
        patches = as_strided(
            unrolled,
            (steps, window.groups, height, self._matrix.shape[-1], width * samples),
            (step, group, row * window.stride[0], column, item),
        )
        shape = steps, window.groups, self._matrix.shape[2], height, width * samples
        out = np.empty(shape, unrolled.dtype)
        np.matmul(self._matrix, patches, out=out.swapaxes(2, 3))
        return out.reshape(steps, -1, height, width, samples)


def fan_out(weight: Array, window: Window, taken: Shape) -> Array:
    """Return how many non-zero weights of a convolution each of its inputs meets."""
    window, extent = in_two_axes(window), (1, *taken[1:])[-2:]
    grouped = weight.reshape(window.groups, len(weight) // window.groups, -1, *window.kernel)
    counts = np.count_nonzero(grouped, axis=1).reshape(-1, *window.kernel)
    total = np.zeros((taken[0], *extent), np.int64)
    for (i, _, rows), (j, _, columns) in product(taps(window, extent, 0), taps(window, extent, 1)):
        total[:, rows, columns] += counts[:, i, j, None, None]
    return total.reshape(taken)


def sum_pool(x: Array, window: Window, dtype: str) -> Array:
    """Return the sum under the window, one axis after the other."""
    extent = x.shape[-3:-1]
    places = window.places(extent) or ()
    # A few single spikes add up faster as bytes.
    summed = "uint8" if x.dtype == bool and prod(window.kernel) < 256 else dtype
    x = x.view(np.uint8) if x.dtype == bool else x
    for axis in range(2):
        shape = list(x.shape)
        shape[axis - 3] = places[axis]
        out = np.zeros(shape, summed)
        for _, outputs, inputs in taps(window, extent, axis):
            out.swapaxes(0, axis - 3)[outputs] += x.swapaxes(0, axis - 3)[inputs]
        x = out
    return x.astype(dtype, copy=False)
