"""The three kinds of linear map that all others are made of. Signals are flat, in row order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from nircli.model.blocks import Shape
from nircli.model.primitives import Family
from nircli.model.resolve import Resolved
from nircli.model.shape_rules import Window
from nircli.model.tensor import Array
from nircli.simulate.layers import loaded
from nircli.simulate.windows import Convolution, in_two_axes, sum_pool

_BLOCK_VALUES = 1 << 18
# Gains that differ by no more than float32's rounding are one gain.
_ROUNDING = 4e-7


@dataclass(frozen=True, eq=False)
class Diagonal:
    values: Array

    def split(self, channels: int) -> tuple[Array, tuple["Diagonal", ...]]:
        """Return a gain for each channel, and a Diagonal of whatever varies within them."""
        grid = self.values.reshape(channels, -1)
        if (grid == grid[:, :1]).all():
            return grid[:, 0], ()
        sizes = np.sort(np.abs(grid), axis=1)
        middle = sizes[:, sizes.shape[1] // 2]
        signs = np.sign(grid[np.arange(channels), (grid != 0).argmax(axis=1)])
        gains = signs * np.where(middle > 0, middle, sizes[:, -1])
        rest = np.divide(grid, gains[:, None], np.ones_like(grid), where=gains[:, None] != 0)
        return gains, () if (np.abs(rest - 1) <= _ROUNDING).all() else (Diagonal(rest.ravel()),)


@dataclass(frozen=True, eq=False)
class Pool:
    """A sum over each window. `taken` and `given` are channels × height × width."""

    window: Window
    taken: Shape
    given: Shape


@dataclass(frozen=True, eq=False)
class Kernel:
    """A matrix, or with a `window` a convolution over two axes, in one group.

    Gains on its `rows` and `columns` are kept apart, so that large weights are never copied.
    """

    weight: Array
    rows: Array
    columns: Array
    window: Window | None
    taken: Shape
    given: Shape

    def block(self, rows: Array | slice = slice(None)) -> Array:
        """Return those rows in float64, as rows × columns × places in the window."""
        part = self.weight[rows]
        values = part.reshape(*part.shape[:2], -1) * self.rows[rows, None, None]
        if (self.columns != 1).any():
            values *= self.columns[:, None]
        return np.asarray(values)

    def whole(self) -> Array:
        return self.block().reshape(self.weight.shape)

    def row_ranges(self) -> Iterator[slice]:
        step = max(1, _BLOCK_VALUES * len(self.weight) // self.weight.size)
        return (slice(start, start + step) for start in range(0, len(self.weight), step))

    @cached_property
    def row_sizes(self) -> Array:
        """The greatest magnitude in each row."""
        return np.concatenate([np.abs(self.block(r)).max(axis=(1, 2)) for r in self.row_ranges()])


Factor = Diagonal | Pool | Kernel


def kernel_of(
    weight: Array, window: Window | None = None, taken: Shape = (), given: Shape = ()
) -> Kernel:
    rows, columns = weight.shape[:2]
    return Kernel(
        weight, np.ones(rows), np.ones(columns), window, taken or (columns,), given or (rows,)
    )


def form_of(factor: Pool | Kernel) -> tuple[object, ...]:
    """Return what two factors share if they can be compared number by number."""
    return (
        isinstance(factor, Pool),
        factor.taken,
        factor.given,
        factor.window[:4] if factor.window else (),
    )


def applied(factor: Factor, x: Array) -> Array:
    """Return the factor's result for each column of `x`."""
    if isinstance(factor, Diagonal):
        return np.asarray(factor.values[:, None] * x)
    maps = x.reshape(1, *factor.taken, -1)
    if isinstance(factor, Pool):
        return sum_pool(maps, factor.window, "float64").reshape(-1, x.shape[1])
    if factor.window is None:
        return np.vstack([factor.block(rows)[..., 0] @ x for rows in factor.row_ranges()])
    convolve = Convolution(factor.whole(), factor.window, factor.taken)
    return convolve(maps, np.zeros((1, *convolve.unrolled_shape, x.shape[1]))).reshape(
        -1, x.shape[1]
    )


def undilated(factor: Pool | Kernel) -> Kernel:
    """Return a pool or a convolution as a convolution with no gaps."""
    assert factor.window is not None
    window = factor.window
    if isinstance(factor, Pool):
        weight = np.multiply.outer(np.eye(factor.taken[0]), np.ones(window.kernel))
    else:
        span = tuple(d * (k - 1) + 1 for k, d in zip(window.kernel, window.dilation, strict=True))
        weight = np.zeros((*factor.weight.shape[:2], *span))
        weight[:, :, :: window.dilation[0], :: window.dilation[1]] = factor.whole()
    window = window._replace(kernel=weight.shape[2:], dilation=(1, 1))
    return kernel_of(weight, window, factor.taken, factor.given)


def product_of(first: Kernel, second: Kernel, most: int) -> Kernel | None:
    """Return one kernel for both in turn, if there is one of at most that many weights."""
    if first.window is None and second.window is None:
        if len(second.rows) * len(first.columns) > most:
            return None
        return kernel_of(second.whole() @ first.whole())
    if first.window is None or second.window is None or first.given != second.taken:
        return None
    first, second = undilated(first), undilated(second)
    assert first.window and second.window
    k1, s1, _, before1, _ = map(np.array, first.window[:5])
    k2, s2, _, before2, _ = map(np.array, second.window[:5])
    taken, middle, given = (
        np.array(shape[1:]) for shape in (first.taken, first.given, second.given)
    )
    # The second's padding is 0, so the first must give 0 there too: lie wholly on its own padding.
    reaches_past = (given - 1) * s2 + k2 - before2 > middle
    if ((before2 > 0) & (k1 - s1 > before1)).any() or (
        reaches_past & (middle * s1 - before1 < taken)
    ).any():
        return None
    kernel, stride, before = k1 + (k2 - 1) * s1, s1 * s2, before1 + before2 * s1
    if len(second.rows) * len(first.columns) * kernel.prod() > most:
        return None
    weight = np.zeros((len(second.rows), len(first.columns), *kernel))
    for i, j in np.ndindex(*k2):
        place = np.s_[:, :, i * s1[0] : i * s1[0] + k1[0], j * s1[1] : j * s1[1] + k1[1]]
        weight[place] += np.tensordot(second.weight[:, :, i, j], first.weight, 1)
    return _framed(weight, stride, before, first.taken, second.given)


def _framed(weight: Array, stride: Array, before: Array, taken: Shape, given: Shape) -> Kernel:
    """Return a convolution with as much padding after the input as its output needs."""
    after = np.maximum(
        (np.array(given[1:]) - 1) * stride + weight.shape[2:] - before - taken[1:], 0
    )
    steps, ahead, behind = (tuple(each.tolist()) for each in (stride, before, after))
    return kernel_of(
        weight, Window(weight.shape[2:], steps, (1, 1), ahead, behind, 1), taken, given
    )


def in_one_frame(kernels: Sequence[Kernel]) -> list[Kernel] | None:
    """Return undilated convolutions, widened with zeros to one window, if their strides agree."""
    windows = [each.window for each in kernels if each.window]
    if len({(k.taken, k.given, w.stride) for k, w in zip(kernels, windows, strict=True)}) > 1:
        return None
    before = np.max([window.before for window in windows], axis=0)
    reach = np.max([np.subtract(window.kernel, window.before) for window in windows], axis=0)
    framed = []
    for each, window in zip(kernels, windows, strict=True):
        margins = zip(before - window.before, reach + window.before - window.kernel, strict=True)
        weight = np.pad(each.weight, [(0, 0), (0, 0), *margins])
        framed.append(_framed(weight, np.array(window.stride), before, each.taken, each.given))
    return framed


def factors_of(resolved: Resolved) -> list[Factor]:
    """Return a linear node without its bias."""
    node, window = resolved.node, resolved.window
    if "scale" in node.specs:
        return [Diagonal(loaded(resolved["scale"], "float64").ravel())]
    if not node.is_a(Family.WEIGHTS):
        if window is None:
            return []
        taken, given = (
            (prod(shape[:-2]), *shape[-2:]) for shape in (resolved.input, resolved.output)
        )
        area = prod(window.kernel) if node.type == "AvgPool2d" else 1
        return [Pool(window, taken, given), Diagonal(np.full(prod(given), 1 / area))]
    stored = resolved["weight"]
    weight = loaded(stored, np.result_type(stored.dtype, np.float32).name)
    if window is None:
        return [kernel_of(weight)]
    window = in_two_axes(window)
    weight = weight.reshape(window.groups, len(weight) // window.groups, -1, *window.kernel)
    joined = np.einsum("goi...,gh->gohi...", weight, np.eye(window.groups, dtype=weight.dtype))
    taken, given = (
        (shape[0], *(1, *shape[1:])[-2:]) for shape in (resolved.input, resolved.output)
    )
    joined = joined.reshape(given[0], taken[0], *window.kernel)
    return [kernel_of(joined, window._replace(groups=1), taken, given)]


def bias_of(resolved: Resolved) -> Array:
    """Return what a node adds to each of its outputs."""
    bias = loaded(resolved["bias"], "float64") if "bias" in resolved.node.specs else np.zeros(1)
    return np.repeat(bias, prod(resolved.output) // bias.size)
