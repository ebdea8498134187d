"""The numbers behind histograms and heat maps, gathered block by block."""

from collections.abc import Callable, Sequence
from math import ceil, isqrt, prod
from typing import NamedTuple

import numpy as np

from nircli.compare.options import Tolerance
from nircli.compare.tensors.values import unequal
from nircli.model.blocks import Shape, Slices, box_shape, boxes, in_parallel
from nircli.model.summary import Summary, summarise
from nircli.model.tensor import Array, Tensor

_FEWEST_BINS, _MOST_BINS = 12, 64


class Histogram(NamedTuple):
    """Counts of each tensor's finite values, in equal bins from `low` to `high`."""

    low: float
    high: float
    counts: list[Array]
    summaries: list[Summary]


class HeatMap(NamedTuple):
    """A tensor as a matrix: its first axis down, and the others across.

    A cell has the greatest magnitude among its values; infinity where one is not finite.
    """

    rows: int
    columns: int
    cells: Array


def histogram(tensors: Sequence[Tensor]) -> Histogram | None:
    """None where there is no finite value."""
    summaries = [summarise(tensor) for tensor in tensors]
    ends = [end for each in summaries for end in (each.low, each.high) if end is not None]
    if not ends:
        return None
    low, high = min(ends), max(ends)
    most = min(max(_FEWEST_BINS, isqrt(2 * max(tensor.size for tensor in tensors))), _MOST_BINS)
    is_whole = not any(tensor.is_float for tensor in tensors)
    # Bins that held unequal numbers of integers would draw a comb.
    step = ceil((high - low + 1) / most) if is_whole else None
    bins = ceil((high - low + 1) / step) if step else most if low < high else 1
    # Halves, since the whole range of float64 overflows.
    half_low, half_range = low / 2, high / 2 - low / 2
    if step:
        half_low, half_range = half_low - 0.25, bins * step / 2

    def count(tensor: Tensor, box: Slices) -> Array:
        values = tensor.read(box).ravel()
        is_finite = np.isfinite(values)
        places = np.multiply(values if is_finite.all() else values[is_finite], 0.5, dtype=float)
        places -= half_low
        places /= half_range or 1
        places *= bins
        np.minimum(places, bins - 1, out=places)
        return np.bincount(places.astype(np.uint8), minlength=bins)

    def total(tensor: Tensor) -> Array:
        parts = in_parallel(lambda box: count(tensor, box), boxes(tensor.shape, tensor.chunks))
        return sum(parts, np.zeros(bins, np.int64))

    return Histogram(low, high, [total(tensor) for tensor in tensors], summaries)


def value_map(tensor: Tensor, most_rows: int) -> HeatMap:
    return _heat_map(tensor, lambda box: np.abs(tensor.read(box), dtype=np.float64), most_rows)


def change_map(old: Tensor, new: Tensor, tolerance: Tolerance, most_rows: int) -> HeatMap:
    """A cell is above zero exactly where the diff counts a value in it as changed."""

    def gaps(box: Slices) -> Array:
        before, after = old.read(box), new.read(box)
        with np.errstate(all="ignore"):
            found: Array = np.subtract(after, before, dtype=np.float64)
        # Two large integers can differ and still be one float.
        least = 0 if old.is_float or new.is_float else 1
        np.maximum(np.abs(found, out=found), least, out=found)
        found[~unequal(before, after, tolerance)] = 0
        return found

    return _heat_map(new, gaps, most_rows)


def _heat_map(tensor: Tensor, magnitudes: Callable[[Slices], Array], most_rows: int) -> HeatMap:
    """`magnitudes` gives one for each value in a box. The map is up to twice as wide as high."""
    shape = tensor.shape
    down = shape[:1] if len(shape) > 1 else ()
    across = shape[len(down) :]
    rows, columns = prod(down), prod(across)
    height, width = min(rows, most_rows), min(columns, 2 * most_rows)

    def reduce(box: Slices) -> tuple[Array, Array, Array]:
        ys, y_starts = _cells_of(box[: len(down)], down, height)
        xs, x_starts = _cells_of(box[len(down) :], across, width)
        values = magnitudes(box).reshape(prod(box_shape(box[: len(down)])), -1)
        with np.errstate(invalid="ignore"):
            narrowed = np.maximum.reduceat(values, x_starts, axis=1)
            return ys, xs, np.maximum.reduceat(narrowed, y_starts, axis=0)

    cells = np.zeros((height, width))
    for ys, xs, greatest in in_parallel(reduce, boxes(shape, tensor.chunks)):
        cells[np.ix_(ys, xs)] = np.maximum(cells[np.ix_(ys, xs)], greatest)
    cells[np.isnan(cells)] = np.inf
    return HeatMap(rows, columns, cells)


def _cells_of(box: Slices, shape: Shape, cells: int) -> tuple[Array, Array]:
    """The cells that a box's values fall in, flattened, and where in the box each begins."""
    flat = np.zeros(1, np.int64)
    for side, length in zip(box, shape, strict=True):
        flat = np.add.outer(flat * length, np.arange(side.start, side.stop)).ravel()
    cell = flat * cells // prod(shape)
    starts = np.flatnonzero(np.diff(cell, prepend=-1))
    return cell[starts], starts
