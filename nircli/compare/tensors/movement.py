"""How far a tensor moved as a whole, from figures that are gathered block by block."""

from collections.abc import Sequence
from math import hypot, isfinite, sqrt
from typing import NamedTuple

import numpy as np

from nircli.model.tensor import Array

# Within these, a sum of squares in float32 has neither overflowed nor lost its small terms.
_SAFE_LOW, _SAFE_HIGH = 1e-24, 1e36
_LEAST_FOR_FLOAT32 = 1 << 16


class Lengths(NamedTuple):
    """The Euclidean lengths of a block's old values, new values and gaps, and its cosine."""

    old: float
    new: float
    gap: float
    cosine: float


def block_lengths(old: Array, new: Array, gaps: Array) -> Lengths:
    """Return the lengths of one block. All three arrays are flat."""
    with np.errstate(all="ignore"):
        if old.dtype == new.dtype == gaps.dtype == np.float32 and old.size >= _LEAST_FOR_FLOAT32:
            squares = [float(each @ each) for each in (old, new, gaps)]
            if all(_SAFE_LOW < square < _SAFE_HIGH for square in squares):
                a, b, gap = map(sqrt, squares)
                return Lengths(a, b, gap, float(old @ new) / a / b)
        (a, along_a), (b, along_b), (gap, _) = map(_length_and_direction, (old, new, gaps))
        return Lengths(a, b, gap, float(along_a @ along_b))


def resting_lengths(values: Array) -> Lengths:
    with np.errstate(all="ignore"):
        length = _length_and_direction(values)[0]
    return Lengths(length, length, 0.0, 1.0)


def _length_and_direction(values: Array) -> tuple[float, Array]:
    """Return both, scaling the values first so that no square overflows."""
    values = values.astype(np.float64)
    if not (largest := float(np.abs(values).max())):
        return 0.0, values
    values /= largest
    length = sqrt(values @ values)
    return largest * length, values / length


def movement(blocks: Sequence[Lengths]) -> tuple[float | None, float | None]:
    """Return ‖new − old‖ / ‖old‖ and the cosine, each None where it has no meaning."""
    old, new, gap = (hypot(*lengths) for lengths in list(zip(*blocks, strict=True))[:3])
    if not (old and all(map(isfinite, (old, new, gap, gap / old)))):
        return None, None
    relative = float(f"{gap / old:.5g}")
    if not new:
        return relative, None
    cosine = sum(each.cosine * (each.old / old) * (each.new / new) for each in blocks)
    return relative, round(max(-1.0, min(1.0, cosine)), 5) + 0.0
