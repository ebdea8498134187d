"""Patterns in which the values stay and their places change."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from nircli.compare.tensors.hashing import canonical_bytes
from nircli.compare.tensors.values import paired_blocks, unequal
from nircli.model.blocks import Slices, boxes
from nircli.model.tensor import Array, Tensor

_MOST_AXES_TO_REORDER = 5
_CORNER, _TILE = 4, 256


def is_broadcast(old: Tensor, new: Tensor) -> bool:
    """Return whether the values were only reshaped, or repeated along axes as numpy would."""
    if old.size == new.size:
        return not any(_differ(*blocks) for blocks in _in_step(old, new))
    small, large = sorted((old, new), key=lambda tensor: tensor.size)
    rank = max(small.ndim, large.ndim)
    short, long = ((1,) * (rank - t.ndim) + t.shape for t in (small, large))
    if not small.size or any(s not in (1, n) for s, n in zip(short, long, strict=True)):
        return False

    def source(box: Slices) -> Array:
        sides = ((slice(0, 1),) * rank + box)[len(box) :]
        kept = [side if n > 1 else slice(0, 1) for side, n in zip(sides, short, strict=True)]
        return small.read(tuple(kept[rank - small.ndim :]))

    return not any(_differ(source(b), large.read(b)) for b in boxes(large.shape, large.chunks))


def is_transposed(old: Tensor, new: Tensor) -> bool:
    """Return whether some other order of the old axes gives the new tensor."""
    if not 2 <= old.ndim == new.ndim <= _MOST_AXES_TO_REORDER:
        return False

    def agrees(order: tuple[int, ...], box: Slices) -> bool:
        source = tuple(box[order.index(axis)] for axis in range(old.ndim))
        return not _differ(old.read(source).transpose(order), new.read(box))

    corner = tuple(slice(0, min(length, _CORNER)) for length in new.shape)
    tile = (1,) * (new.ndim - 2) + (_TILE, _TILE)
    return any(
        tuple(old.shape[axis] for axis in order) == new.shape
        and agrees(order, corner)
        and all(agrees(order, box) for box in boxes(new.shape, tile))
        for order in list(permutations(range(old.ndim)))[1:]
    )


def is_permuted(old: Tensor, new: Tensor) -> bool:
    """Return whether both hold the same values, in any order.

    Sorting would need all values at once, so this compares sums of their 64-bit hashes.
    """
    gap = 0
    for before, after in paired_blocks(old, new):
        before, after = _at_coarser_precision(before, after)
        gap += _hash_sum(before) - _hash_sum(after)
    return gap % 2**64 == 0


def _hash_sum(values: Array) -> int:
    is_long = values.dtype.kind in "iu" and values.itemsize == 8
    bits = np.frombuffer(canonical_bytes(values if is_long else values.astype("f8")), np.uint64)
    for multiplier in (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93, 0xA0761D6478BD642F):
        bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(multiplier)
    return int((bits ^ (bits >> np.uint64(29))).sum())


def _differ(old: Array, new: Array) -> bool:
    return bool(unequal(*_at_coarser_precision(old, new)).any())


def _at_coarser_precision(old: Array, new: Array) -> tuple[Array, Array]:
    if old.dtype == new.dtype:
        return old, new
    both_float = old.dtype.kind == new.dtype.kind == "f"
    shared = min(old.dtype, new.dtype, key=lambda dtype: dtype.itemsize) if both_float else "f8"
    with np.errstate(over="ignore"):
        return old.astype(shared), new.astype(shared)


def _in_step(old: Tensor, new: Tensor) -> Iterator[tuple[Array, Array]]:
    """Yield parts of equal length from both tensors in row order, however each is stored."""
    blocks, waiting = new.row_major_blocks(), np.empty(0)
    for block in old.row_major_blocks():
        while block.size:
            waiting = waiting if waiting.size else next(blocks)
            length = min(block.size, waiting.size)
            yield block[:length], waiting[:length]
            block, waiting = block[length:], waiting[length:]
