"""The three kinds of linear map that all others are made of, and the factors of each node type.

Signals are flat, in row order.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, inf, prod

import numpy as np

from nircli.equivalence.tolerance import FLOAT32_ROUNDING, cancelled_in
from nircli.frameworks.trainers import FORMAT, load_trainer
from nircli.model.blocks import Shape
from nircli.model.node import Node
from nircli.model.primitives import INPUT, OUTPUT
from nircli.model.resolve import Resolved
from nircli.model.shape_rules import Window
from nircli.model.tensor import Array
from nircli.simulate.layers import loaded
from nircli.simulate.windows import Convolution, in_two_axes, sum_pool

_BLOCK_VALUES, _SAMPLE_SIZE = 1 << 18, 1 << 14


@dataclass(frozen=True, eq=False)
class Diagonal:
    """A gain for each element."""

    values: Array

    def terms(self) -> "Diagonal":
        return Diagonal(np.abs(self.values))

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
        if (np.abs(rest - 1) <= FLOAT32_ROUNDING).all():
            return gains, ()
        return gains, (Diagonal(rest.ravel()),)


@dataclass(frozen=True, eq=False)
class Pool:
    """A sum over each window. `taken` and `given` are channels × height × width."""

    window: Window
    taken: Shape
    given: Shape

    def terms(self) -> "Pool":
        return self


@dataclass(frozen=True, eq=False)
class Kernel:
    """A matrix, or with a `window` a convolution over two axes, in one group.

    Gains on its `rows` and `columns` are kept apart, so that large weights are never copied.
    If the weights are sums, `cancelled` says for each how much cancelled in it (see `Tolerance`).
    """

    weight: Array
    rows: Array
    columns: Array
    window: Window | None
    taken: Shape
    given: Shape
    cancelled: Array | None = None

    def block(self, rows: Array | slice = slice(None)) -> Array:
        """Return those rows in float64, as rows × columns × places in the window."""
        return self._with_gains(self.weight, rows)

    def cancelled_block(self, rows: Array | slice = slice(None)) -> Array:
        """Return what cancelled in each weight of `block(rows)`."""
        if self.cancelled is None:
            shape = len(self.rows[rows]), len(self.columns), prod(self.weight.shape[2:])
            return np.broadcast_to(0.0, shape)
        return np.abs(self._with_gains(self.cancelled, rows))

    def _with_gains(self, stored: Array, rows: Array | slice) -> Array:
        part = stored[rows]
        values = part.reshape(*part.shape[:2], -1) * self.rows[rows, None, None]
        if (self.columns != 1).any():
            values *= self.columns[:, None]
        return np.asarray(values)

    def whole(self) -> Array:
        return self.block().reshape(self.weight.shape)

    def terms(self) -> "Kernel":
        """Return a kernel in which each weight is the total size of the terms that made it."""
        sizes = np.abs(self.weight)
        if self.cancelled is not None:
            sizes = sizes + self.cancelled
        rows, columns = np.abs(self.rows), np.abs(self.columns)
        return Kernel(sizes, rows, columns, self.window, self.taken, self.given)

    def with_sums(self, weight: Array, terms: Array) -> "Kernel":
        """Return a kernel of this form with other weights, which are sums of such terms."""
        kernel = kernel_of(weight, self.window, self.taken, self.given)
        return replace(kernel, cancelled=cancelled_in(weight, terms))

    def rearranged(self, move: Callable[[Array], Array], window: Window) -> "Kernel":
        """Return the same convolution in another window. `move` puts each weight in its place."""
        kernel = kernel_of(move(self.whole()), window, self.taken, self.given)
        if self.cancelled is None:
            return kernel
        return replace(kernel, cancelled=move(self.cancelled_block().reshape(self.weight.shape)))

    def row_ranges(self) -> Iterator[slice]:
        step = max(1, _BLOCK_VALUES * len(self.weight) // self.weight.size)
        return (slice(start, start + step) for start in range(0, len(self.weight), step))

    @cached_property
    def row_sizes(self) -> Array:
        """The size of the largest weight in each row."""
        return np.concatenate([np.abs(self.block(r)).max(axis=(1, 2)) for r in self.row_ranges()])

    def size_quantile(self, share: float) -> float:
        """Return a quantile of the sizes of the weights that are not 0, judged by a few rows."""
        rows = self.block(slice(None, None, ceil(self.weight.size / _SAMPLE_SIZE)))
        if not rows.any():
            return inf
        return float(np.quantile(np.abs(rows[rows != 0]), share, method="lower"))

    @cached_property
    def most_cancelled(self) -> float:
        if self.cancelled is None:
            return 0.0
        return max(float(self.cancelled_block(rows).max()) for rows in self.row_ranges())


Factor = Diagonal | Pool | Kernel


def kernel_of(
    weight: Array, window: Window | None = None, taken: Shape = (), given: Shape = ()
) -> Kernel:
    rows, columns = weight.shape[:2]
    return Kernel(
        weight, np.ones(rows), np.ones(columns), window, taken or (columns,), given or (rows,)
    )


def form_of(factor: Pool | Kernel) -> tuple[object, ...]:
    """Return what two factors must share to be compared number by number."""
    window = factor.window[:4] if factor.window else ()
    return isinstance(factor, Pool), factor.taken, factor.given, window


def applied(factor: Factor, x: Array) -> Array:
    """Return the factor's result for each column of `x`."""
    if isinstance(factor, Diagonal):
        return np.asarray(factor.values[:, None] * x)
    count = x.shape[1]
    maps = x.reshape(1, *factor.taken, count)
    if isinstance(factor, Pool):
        return sum_pool(maps, factor.window, "float64").reshape(-1, count)
    if factor.window is None:
        return np.vstack([factor.block(rows)[..., 0] @ x for rows in factor.row_ranges()])
    convolve = Convolution(factor.whole(), factor.window, factor.taken)
    return convolve(maps, np.zeros((1, *convolve.unrolled_shape, count))).reshape(-1, count)


def _no_factors(resolved: Resolved) -> list[Factor]:
    return []


def _scale(resolved: Resolved) -> list[Factor]:
    return [Diagonal(loaded(resolved["scale"], "float64").ravel())]


def _sum_pool(resolved: Resolved) -> list[Factor]:
    assert resolved.window is not None
    taken, given = ((prod(s[:-2]), *s[-2:]) for s in (resolved.input, resolved.output))
    return [Pool(resolved.window, taken, given), Diagonal(np.ones(prod(given)))]


def _average_pool(resolved: Resolved) -> list[Factor]:
    assert resolved.window is not None
    area = prod(resolved.window.kernel)
    return [*_sum_pool(resolved), Diagonal(np.full(prod(resolved.output), 1 / area))]


def _weight_of(resolved: Resolved) -> Array:
    stored = resolved["weight"]
    return loaded(stored, np.result_type(stored.dtype, np.float32).name)


def _matrix(resolved: Resolved) -> list[Factor]:
    return [kernel_of(_weight_of(resolved))]


def _convolution(resolved: Resolved) -> list[Factor]:
    """Return it over two axes and in one group, with zeros between the groups that it has."""
    assert resolved.window is not None
    weight, window = _weight_of(resolved), in_two_axes(resolved.window)
    weight = weight.reshape(window.groups, len(weight) // window.groups, -1, *window.kernel)
    joined = np.einsum("goi...,gh->gohi...", weight, np.eye(window.groups, dtype=weight.dtype))
    taken, given = ((s[0], *(1, *s[1:])[-2:]) for s in (resolved.input, resolved.output))
    joined = joined.reshape(given[0], taken[0], *window.kernel)
    return [kernel_of(joined, window._replace(groups=1), taken, given)]


# What each type does to its input, apart from a bias or a delay. None stands for a type that is
# not linear. Neurons are not listed, since a framework's file says what they compute.
LINEAR_FACTORS: dict[str, Callable[[Resolved], list[Factor]] | None] = {
    INPUT: _no_factors,
    OUTPUT: _no_factors,
    "Flatten": _no_factors,
    "Delay": _no_factors,
    "Scale": _scale,
    "SumPool2d": _sum_pool,
    "AvgPool2d": _average_pool,
    "Linear": _matrix,
    "Affine": _matrix,
    "Conv1d": _convolution,
    "Conv2d": _convolution,
    "Threshold": None,
}


def is_linear(node: Node) -> bool:
    return LINEAR_FACTORS.get(node.type) is not None


def lacks_an_entry(node: Node) -> bool:
    """Return whether this is a primitive that neither the table nor the format's file has."""
    is_listed = node.type in LINEAR_FACTORS or node.type in load_trainer(FORMAT).framework.neurons
    return node.primitive is not None and not is_listed


def factors_of(resolved: Resolved) -> list[Factor]:
    """Return the factors of a linear node, in the order in which a signal meets them."""
    entry = LINEAR_FACTORS[resolved.node.type]
    assert entry is not None
    return entry(resolved)


def bias_of(resolved: Resolved) -> Array:
    """Return what a node adds to each of its outputs."""
    bias = loaded(resolved["bias"], "float64") if "bias" in resolved.node.specs else np.zeros(1)
    return np.repeat(bias, prod(resolved.output) // bias.size)
