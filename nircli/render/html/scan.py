"""The numbers behind histograms and heat maps, gathered in one pass, block by block."""

import threading
from collections.abc import Sequence
from math import ceil, inf, isqrt, prod
from typing import NamedTuple

import numpy as np

from nircli.compare.options import EXACT, Tolerance
from nircli.compare.tensors.values import shared_boxes, unequal
from nircli.model.blocks import Shape, Slices, box_shape, in_parallel
from nircli.model.summary import Summary, block_summary, combined
from nircli.model.tensor import Array, Tensor
from nircli.render.html.limits import FILE_LIMITS

_FEWEST_BINS, _MOST_BINS = 12, 64
_MOST_BINNED = 1 << 16
_MOST_WATCHED = 60


class Values(NamedTuple):
    """A tensor's summary, and its finite values: all of them, or an even sample if it is large."""

    summary: Summary
    sample: Array


class Histogram(NamedTuple):
    """Counts of each tensor's sample, in equal bins from `low` to `high`."""

    low: float
    high: float
    counts: list[Array]
    summaries: list[Summary]
    is_sampled: bool


class HeatMap(NamedTuple):
    """A tensor as a matrix: its first axis down, and the others across.

    A cell has the greatest magnitude among its values; infinity where one is not finite.
    """

    rows: int
    columns: int
    cells: Array


class Scan:
    """Maps one tensor's values, or the change between two of one shape.

    A cell of a change is above zero exactly where the diff counts a value in it as changed. The
    map is up to twice as wide as high.
    """

    def __init__(
        self, tensors: Sequence[Tensor], most_rows: int, tolerance: Tolerance = EXACT
    ) -> None:
        self._tensors = tensors
        self._tolerance = tolerance
        shape = tensors[0].shape
        self._down = shape[:1] if len(shape) > 1 else ()
        self._across = shape[len(self._down) :]
        height, width = min(prod(self._down), most_rows), min(prod(self._across), 2 * most_rows)
        self._cells, self._lock = np.zeros((height, width)), threading.Lock()
        self._parts: dict[tuple[int, ...], list[Values]] = {}

    def add(self, box: Slices, *blocks: Array) -> None:
        """Take in one of the boxes in which a comparison reads the tensors, from any thread."""
        (height, width), split = self._cells.shape, len(self._down)
        ys, y_starts = _cells_of(box[:split], self._down, height)
        xs, x_starts = _cells_of(box[split:], self._across, width)
        sizes = _magnitudes(blocks, self._tolerance).reshape(prod(box_shape(box[:split])), -1)
        with np.errstate(invalid="ignore"):
            bands = np.stack([band.max(axis=0) for band in np.split(sizes, y_starts[1:])])
            greatest = np.maximum.reduceat(bands, x_starts, axis=1)
        # An even stride would always hit the same columns where a row's length is a power of two.
        stride = ceil(self._tensors[0].size / _MOST_BINNED) | 1
        values = [Values(block_summary(each), each.ravel()[::stride].copy()) for each in blocks]
        with self._lock:
            self._cells[np.ix_(ys, xs)] = np.maximum(self._cells[np.ix_(ys, xs)], greatest)
            self._parts[_corner(box)] = values

    def finished(self) -> tuple[list[Values], HeatMap]:
        """Read whatever has not been added."""
        tensors = self._tensors
        rest = [x for x in shared_boxes(tensors[0], tensors[-1]) if _corner(x) not in self._parts]
        list(in_parallel(lambda box: self.add(box, *(each.read(box) for each in tensors)), rest))
        parts = zip(*(self._parts[corner] for corner in sorted(self._parts)), strict=True)
        cells = np.where(np.isnan(self._cells), inf, self._cells)
        return [*map(_joined, parts)], HeatMap(prod(self._down), prod(self._across), cells)


class Scans:
    """Watches a comparison, so that its largest tensors need not be read again for their plots."""

    def __init__(self, tolerance: Tolerance) -> None:
        self.begun: dict[tuple[Tensor, ...], Scan] = {}
        self._tolerance = tolerance

    def __call__(self, old: Tensor, new: Tensor, box: Slices, before: Array, after: Array) -> None:
        has_room = (old, new) in self.begun or len(self.begun) < _MOST_WATCHED
        if has_room and old.size > _MOST_BINNED and old.is_numeric and new.is_numeric:
            new_scan = Scan((old, new), FILE_LIMITS.heat_map_rows, self._tolerance)
            scan = self.begun.setdefault((old, new), new_scan)
            scan.add(box, before, after)


def _corner(box: Slices) -> tuple[int, ...]:
    return tuple(side.start for side in box)


def _joined(parts: Sequence[Values]) -> Values:
    summary = combined(part.summary for part in parts)
    sample = np.concatenate([part.sample for part in parts])
    if sample.size < summary.size and summary.low is not None:
        sample = np.append(sample, [summary.low, summary.high])  # so that outliers show
    return Values(summary, sample[np.isfinite(sample)])


def _magnitudes(blocks: Sequence[Array], tolerance: Tolerance) -> Array:
    """Return |value| of one block, or |new − old| of two."""
    before, after = blocks[0], blocks[-1]
    is_narrow = before.dtype == after.dtype == np.float32
    if len(blocks) == 1:
        return np.asarray(np.abs(before, dtype=np.float32 if is_narrow else np.float64))
    with np.errstate(all="ignore"):
        if is_narrow and not tolerance and np.isfinite((gaps := np.abs(after - before)).max()):
            return np.asarray(gaps)
        found: Array = np.subtract(after, before, dtype=np.float64)
    # Two large integers can differ and still be one float.
    least = 0 if "f" in (before.dtype.kind, after.dtype.kind) else 1
    np.maximum(np.abs(found, out=found), least, out=found)
    found[~unequal(before, after, tolerance)] = 0
    return found


def histogram(tensors: Sequence[Values]) -> Histogram | None:
    """Count the values of all tensors in the same bins. Return None if no value is finite."""
    summaries = [each.summary for each in tensors]
    ends = [end for each in summaries for end in (each.low, each.high) if end is not None]
    if not ends:
        return None
    low = min(ends)
    high = max(ends)
    size = max(each.size for each in summaries)
    most = min(max(_FEWEST_BINS, isqrt(2 * size)), _MOST_BINS)
    is_whole = not any(each.sample.dtype.kind == "f" for each in tensors)
    # Everything is halved, since `high - low` can overflow in float64.
    if is_whole:
        # Each bin holds equally many integers. Otherwise the bars would look like a comb.
        bin_width = ceil((high - low + 1) / most)
        bins = ceil((high - low + 1) / bin_width)
        half_low, half_range = low / 2 - 0.25, bins * bin_width / 2
    else:
        bins = most if low < high else 1
        half_low, half_range = low / 2, high / 2 - low / 2

    def count(values: Array) -> Array:
        places = (np.multiply(values, 0.5, dtype=float) - half_low) / (half_range or 1) * bins
        return np.bincount(np.minimum(places, bins - 1).astype(np.uint8), minlength=bins)

    counts = [count(each.sample) for each in tensors]
    return Histogram(low, high, counts, summaries, size > _MOST_BINNED)


def _cells_of(box: Slices, shape: Shape, cells: int) -> tuple[Array, Array]:
    """Return the cells that a box covers, and where each starts in the flattened box."""
    flat = np.zeros(1, np.int64)
    for side, length in zip(box, shape, strict=True):
        flat = np.add.outer(flat * length, np.arange(side.start, side.stop)).ravel()
    cell = flat * cells // prod(shape)
    starts = np.flatnonzero(np.diff(cell, prepend=-1))
    return cell[starts], starts
