"""Comparing the values of two tensors of one shape, a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf, isfinite

import numpy as np

from nircli.compare.options import EXACT, Tolerance, Watcher
from nircli.compare.report import Element, Statistics
from nircli.compare.tensors.movement import Lengths, block_lengths, movement, resting_lengths
from nircli.model.blocks import Slices, boxes, in_parallel
from nircli.model.tensor import Array, Tensor

CLOSE_RTOL = {"float16": 1e-3, "float32": 1e-5, "float64": 1e-14}
_WORST_KEPT = 5
_SAMPLE_SIZE = 256


@dataclass(frozen=True)
class Measured:
    """Statistics, and facts from the same pass that rule out most patterns quickly.

    `sample` holds a few old and new values. `balanced` is false if the sums clearly differ.
    """

    statistics: Statistics
    all_became_zero: bool
    balanced: bool
    sample: tuple[Array, Array]


def unequal(old: Array, new: Array, tolerance: Tolerance = EXACT) -> Array:
    """Return where two blocks differ. NaN equals NaN, 0 equals -0, and inf equals only itself."""
    old, new = np.atleast_1d(old, new)
    kinds = {old.dtype.kind, new.dtype.kind}
    if "O" in kinds:
        return np.asarray(old.astype(object) != new.astype(object))
    if "f" not in kinds:
        return np.asarray(old != new)
    wide = _wide_type(old, new)
    with np.errstate(all="ignore"):
        mask: Array = old != new
        if np.result_type(old, new) == np.float64:
            # They were compared as float64, and no float equals an integer that float64 rounds.
            for block, other in ((old, new), (new, old)):
                if _is_long(block) and other.dtype.kind == "f":
                    mask = mask | _is_rounded_by_float64(block)
        if not mask.any():
            return mask
        if (missing := np.isnan(old)).any():
            mask &= ~(missing & np.isnan(new))
        if tolerance:
            rtol, atol = tolerance.rtol, tolerance.atol
            if tolerance.close:
                floats = [block.dtype for block in (old, new) if block.dtype.kind == "f"]
                rtol = max(CLOSE_RTOL.get(dtype.name, 0) for dtype in floats)
                # Below its least normal number, a float's values are evenly spaced.
                atol += max(float(np.finfo(dtype).smallest_subnormal) for dtype in floats) / 2
            old, new = old.astype(wide), new.astype(wide)
            largest = np.maximum(np.abs(old), np.abs(new))
            gap, allowed = np.abs(old - new), atol + rtol * largest
            if (overflowed := gap == inf).any():
                gap[overflowed] = np.abs(old / 2 - new / 2)[overflowed]
                allowed[overflowed] = (atol / 2 + rtol * (largest / 2))[overflowed]
            mask &= ~((gap <= allowed) & (largest < inf))
    return mask


def _is_long(block: Array) -> bool:
    return block.dtype.kind in "iu" and block.itemsize == 8


def _is_rounded_by_float64(integers: Array) -> Array:
    rounded = integers.astype(np.float64)
    is_too_large = rounded >= float(np.iinfo(integers.dtype).max)
    return np.asarray(is_too_large | (rounded.astype(integers.dtype) != integers))


def _wide_type(old: Array, new: Array) -> type:
    """Return the float type in which to apply a tolerance. On Windows, both are 64 bits wide."""
    return np.longdouble if _is_long(old) or _is_long(new) else np.float64


def provably_equal(old: Tensor, new: Tensor) -> bool:
    return old is new or ((key := old.content_key) is not None and key == new.content_key)


def values_equal(old: Tensor, new: Tensor, tolerance: Tolerance = EXACT) -> bool:
    """Return whether all values are equal. This stops at the first block that differs."""

    def agree(box: Slices) -> bool:
        if old.stored_alike(new, box):
            return True
        return not unequal(old.read(box), new.read(box), tolerance).any()

    return provably_equal(old, new) or all(in_parallel(agree, shared_boxes(old, new)))


def tensors_equal(old: Tensor | None, new: Tensor | None) -> bool:
    """Return whether both exist, with the same dtype, shape and values."""
    if old is None or new is None or (old.dtype, old.shape) != (new.dtype, new.shape):
        return False
    return values_equal(old, new)


def paired_blocks(old: Tensor, new: Tensor) -> Iterator[tuple[Array, Array]]:
    return in_parallel(
        lambda box: (old.read(box).ravel(), new.read(box).ravel()), shared_boxes(old, new)
    )


def shared_boxes(old: Tensor, new: Tensor) -> Iterator[Slices]:
    """Return boxes that follow the larger chunks, since those cost the most to inflate twice."""
    layouts = [chunks for chunks in (old.chunks, new.chunks) if chunks]
    return boxes(old.shape, max(layouts, key=np.prod, default=None))


@dataclass(frozen=True)
class _Block:
    """The changes in one block. `net` is their sum, and `gross` the sum of their sizes."""

    count: int
    worst: list[tuple[float, Element]]
    all_became_zero: bool
    net: float
    gross: float
    sample: tuple[Array, Array]
    lengths: Lengths | None


def measure(
    old: Tensor, new: Tensor, tolerance: Tolerance, watcher: Watcher | None = None
) -> Measured | None:
    """Return how two tensors differ, or None. Equal blocks are measured only if others differ."""

    def examine(box: Slices) -> _Block | Slices:
        if old.stored_alike(new, box):
            return box
        before, after = old.read(box), new.read(box)
        if (found := _examine(before, after, box, tolerance)) and watcher:
            watcher(old, new, box, before, after)
        return found or box

    def unchanged_lengths(box: Slices) -> Lengths:
        before = old.read(box).ravel()
        if not tolerance:
            return resting_lengths(before)
        after = new.read(box).ravel()
        with np.errstate(all="ignore"):
            return block_lengths(before, after, np.subtract(after, before, dtype=np.float64))

    if provably_equal(old, new):
        return None
    count = 0
    net = 0.0
    gross = 0.0
    all_became_zero = True
    sample = None
    worst: list[tuple[float, Element]] = []
    lengths: list[Lengths] = []
    unchanged: list[Slices] = []
    for block in in_parallel(examine, shared_boxes(old, new)):
        if not isinstance(block, _Block):
            unchanged.append(block)
        else:
            if block.lengths:
                lengths.append(block.lengths)
            count += block.count
            net += block.net
            gross += block.gross
            all_became_zero &= block.all_became_zero
            worst = sorted(worst + block.worst, key=lambda w: (-w[0], w[1].position))[:_WORST_KEPT]
            sample = sample or block.sample
    if sample is None:
        return None
    max_abs = worst[0][0] if isfinite(worst[0][0]) else None
    moved: tuple[float | None, float | None] = None, None
    if max_abs:
        moved = movement([*lengths, *in_parallel(unchanged_lengths, unchanged)])
    statistics = Statistics(count, old.size, max_abs, tuple(each for _, each in worst), *moved)
    return Measured(statistics, all_became_zero, not abs(net) > 1e-5 * gross, sample)


def _examine(old: Array, new: Array, box: Slices, tolerance: Tolerance) -> _Block | None:
    shape = old.shape
    old = old.ravel()
    new = new.ravel()
    mask = unequal(old, new, tolerance)
    if not (count := int(np.count_nonzero(mask))):
        return None
    net = gross = 0.0
    lengths = None
    if "O" in (old.dtype.kind, new.dtype.kind):
        gaps = np.where(mask, inf, -1.0)
    else:
        with np.errstate(all="ignore"):
            # float32 is enough to find the largest gaps, unless something overflows.
            quick = [np.float32] if old.dtype == new.dtype == np.float32 else []
            for dtype in (*quick, _wide_type(old, new)):
                gaps = np.subtract(new, old, dtype=dtype)
                net, gross = float(gaps.sum()), float(np.abs(gaps, out=gaps).sum())
                if isfinite(gross):
                    break
        lengths = block_lengths(old, new, gaps)
        if not isfinite(gross):
            gaps[np.isnan(gaps)] = inf
        if tolerance or not isfinite(gross):
            gaps[~mask] = -1
    worst, places = [], []
    for _ in range(min(count, _WORST_KEPT)):
        places.append(place := int(gaps.argmax()))
        inside = np.unravel_index(place, shape) if shape else ()
        position = tuple(side.start + int(i) for side, i in zip(box, inside, strict=True))
        was, now = old.item(place), new.item(place)
        gap = abs(now - was) if isfinite(gaps[place]) else inf
        worst.append((gap, Element(position, was, now)))
        gaps[place] = -1
    all_became_zero = new.item(places[0]) == 0 and not (mask & (new != 0)).any()
    chosen = np.r_[places, 0 : old.size : max(1, old.size // _SAMPLE_SIZE)]
    return _Block(count, worst, all_became_zero, net, gross, (old[chosen], new[chosen]), lengths)
