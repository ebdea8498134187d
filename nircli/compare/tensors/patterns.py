"""Naming the one rule that explains a whole tensor's change.

Each rule is first tried on the small sample that `measure` kept, so a retrained tensor is not read
again. A rule that fits the sample is then verified on every value.
"""

from collections.abc import Callable, Iterator
from math import inf

import numpy as np

from nircli.compare.report import ValuePattern
from nircli.compare.tensors.grid import GridTensor
from nircli.compare.tensors.rearrangements import is_broadcast, is_permuted, is_transposed
from nircli.compare.tensors.values import Measured, paired_blocks, unequal
from nircli.model.blocks import BLOCK_SIZE
from nircli.model.tensor import Array, Tensor

_MOST_LEVELS = 1 << 16
_MOST_GRID_DIVISIONS = 64
_FEWEST_WHOLE_NUMBERS = 12
_Bounds = Callable[[Array, Array], tuple[Array, Array]]


def reshaping_pattern(old: Tensor, new: Tensor) -> ValuePattern | None:
    if not (old.is_numeric and new.is_numeric and old.size and new.size):
        return None
    if is_broadcast(old, new):
        return ValuePattern("broadcast")
    return ValuePattern("transposed") if is_transposed(old, new) else None


def value_pattern(old: Tensor, new: Tensor, measured: Measured) -> ValuePattern | None:
    if not (old.is_numeric and new.is_numeric):
        return None
    if isinstance(new, GridTensor) and new.source is old and new.size > BLOCK_SIZE:
        # Proving what is known would read a large tensor twice more.
        figure = ("factor", 1 / new.step) if new.is_whole else ("step", new.step)
        return ValuePattern("quantised", figure)
    if measured.balanced and is_transposed(old, new):
        return ValuePattern("transposed")
    if measured.all_became_zero:
        return ValuePattern("pruned")
    change = _Change(old, new, measured)
    with np.errstate(all="ignore"):
        if pattern := change.scaled() or change.shifted():
            return pattern
        if measured.balanced and is_permuted(old, new):
            return ValuePattern("permuted")
        if pattern := change.rounded() or change.quantised() or change.whole_numbers():
            return pattern
        return _after_pruning(old, new, measured)


def _after_pruning(old: Tensor, new: Tensor, measured: Measured) -> ValuePattern | None:
    if not ((measured.sample[1] == 0) & (measured.sample[0] != 0)).any():
        return None
    remaining = _Change(old, new, measured, is_pruned=True)
    pattern = remaining.quantised() or remaining.whole_numbers()
    return pattern and pattern._replace(follows_pruning=True)


class _Change:
    """The tests of each pattern. With `is_pruned`, a value that is now 0 counts as unchanged."""

    def __init__(
        self, old: Tensor, new: Tensor, measured: Measured, is_pruned: bool = False
    ) -> None:
        self.old = old
        self.new = new
        self.sample = measured.sample
        self.is_pruned = is_pruned
        self.max_abs = measured.statistics.max_abs
        floats = [np.finfo(tensor.dtype) for tensor in (old, new) if tensor.is_float]
        coarsest = max(floats, key=lambda info: info.eps, default=np.finfo(np.float64))
        self.eps, self.tiny = float(coarsest.eps), float(coarsest.smallest_subnormal)
        self.to_integer = 0.5 if old.is_float and not new.is_float else 0.0

    def _finite_blocks(self) -> Iterator[tuple[Array, Array]]:
        """Yield the finite values of the sample, and then of every block."""

        def finite(old: Array, new: Array) -> tuple[Array, Array]:
            kept = np.isfinite(old)
            old = np.where(new == 0, 0, old) if self.is_pruned else old
            return old[kept].astype(np.float64), new[kept].astype(np.float64)

        yield finite(*self.sample)
        yield from (finite(*blocks) for blocks in paired_blocks(self.old, self.new))

    def _slack(self, magnitude: Array | float) -> Array:
        """Return how far rounding to the coarser dtype may have moved a value."""
        return np.asarray(2 * self.eps * np.abs(magnitude) + self.tiny)

    def scaled(self) -> ValuePattern | None:
        factor = self._factor(self.to_integer)
        return ValuePattern("scaled", ("factor", factor)) if factor else None

    def whole_numbers(self) -> ValuePattern | None:
        """Test for values that were scaled and rounded. It takes enough to rule out chance."""
        non_zeros = 0
        for _, new in self._finite_blocks():
            if (new != np.rint(new)).any():
                return None
            non_zeros = max(non_zeros, int(np.count_nonzero(new)))
        factor = self._factor(0.5) if non_zeros >= _FEWEST_WHOLE_NUMBERS else None
        return ValuePattern("quantised", ("factor", factor)) if factor and factor > 0 else None

    def _factor(self, rounding: float) -> float | None:
        def factors(old: Array, new: Array) -> tuple[Array, Array]:
            slack = self._slack(new) + rounding
            one, other = (new - slack) / old, (new + slack) / old
            free = np.where(np.abs(new) <= slack, inf, -inf)
            zero = old == 0
            low, high = np.minimum(one, other), np.maximum(one, other)
            return np.where(zero, -free, low), np.where(zero, free, high)

        return self._common_number(factors, neutral=1)

    def shifted(self) -> ValuePattern | None:
        def offsets(old: Array, new: Array) -> tuple[Array, Array]:
            slack = self._slack(np.maximum(np.abs(old), np.abs(new))) + self.to_integer
            return new - old - slack, new - old + slack

        offset = self._common_number(offsets, neutral=0)
        return ValuePattern("shifted", ("offset", offset)) if offset else None

    def _common_number(self, bounds: _Bounds, neutral: float) -> float | None:
        """Return the shortest number within every value's bounds, unless `neutral` is too."""
        if self.max_abs is None:
            return None
        low, high = -inf, inf
        for blocks in self._finite_blocks():
            lows, highs = bounds(*blocks)
            low, high = max(low, lows.max(initial=-inf)), min(high, highs.min(initial=inf))
            if not low <= high:
                return None
        middle = low / 2 + high / 2
        if low <= neutral <= high or not np.isfinite(middle):
            return None
        return next(
            x for digits in range(17) if low <= (x := float(f"{middle:.{digits}e}")) <= high
        )

    def rounded(self) -> ValuePattern | None:
        for bits, name, narrow in _NARROWER_FLOATS:
            is_narrower = self.old.is_float and bits < 8 * np.dtype(self.old.dtype).itemsize
            if is_narrower and self._is_cast(narrow):
                return ValuePattern("rounded", ("precision", name))
        for places in range(16):
            if self.max_abs is None or self.max_abs > 0.6 * 10.0**-places:
                break
            if self._moved_to_grid(10.0**-places, 0):
                return ValuePattern("rounded", ("places", places))
        return None

    def _is_cast(self, narrow: Callable[[Array], Array]) -> bool:
        if unequal(narrow(self.sample[0]), self.sample[1]).any():
            return False
        blocks = paired_blocks(self.old, self.new)
        return not any(unequal(narrow(old), new).any() for old, new in blocks)

    def _moved_to_grid(self, step: float, origin: float, reach: float = 0) -> bool:
        """Return whether each value moved to the nearest point. `reach` is the grid's extent."""
        for old, new in self._finite_blocks():
            slack = self._slack(np.maximum(np.abs(new), reach))
            off_grid = np.abs(new - origin - np.rint((new - origin) / step) * step)
            # A grid about as fine as the dtype would fit anything.
            fits = (
                (off_grid <= slack) & (np.abs(new - old) <= step / 2 + slack) & (step > 2 * slack)
            )
            if not fits.all():
                return False
        return True

    def quantised(self) -> ValuePattern | None:
        if self.max_abs is None or (found := self._levels()) is None:
            return None
        levels, merged, farthest = found
        gaps, reach = np.diff(levels), float(np.abs(levels).max())
        slack = float(self._slack(reach))
        # Few values may use no two neighbouring points, so the step can be a fraction of any gap.
        for divisions in range(1, _MOST_GRID_DIVISIONS + 1):
            step = float(gaps.sum() / np.rint(gaps / gaps.min() * divisions).sum())
            if not 0 < step < inf:  # levels too far apart for a float to count the steps between
                break
            by_chance = divisions * min(1, 2 * slack / step) ** (levels.size - 2)
            if step / 2 + slack < farthest or (by_chance > 1e-4 and not merged):
                break
            places = (levels - levels[0]) / step
            if np.abs(places - np.rint(places)).max() * step <= slack and self._moved_to_grid(
                step, float(levels[0]), reach
            ):
                return ValuePattern("quantised", ("step", float(f"{step:.6g}")))
        return None

    def _levels(self) -> tuple[Array, bool, float] | None:
        """Return the new values, whether there were many more old ones, and the largest move.

        Return None if the new values are too many, or too near each other, for a grid.
        """
        levels = np.empty(0)
        merged = False
        farthest = 0.0
        for old, new in self._finite_blocks():
            levels = np.union1d(levels, new)
            gap = np.diff(levels).min(initial=inf)
            farthest = max(farthest, float(np.abs(new - old).max(initial=0)))
            if levels.size > _MOST_LEVELS or gap / 2 + self._slack(levels).max() < farthest:
                return None
            merged = merged or np.unique(old).size >= 2 * np.unique(new).size
        return (levels, merged, farthest) if levels.size > 1 else None


def _to_bfloat16(values: Array) -> Array:
    bits = values.astype(np.float32).view(np.uint32)
    to_even = np.uint32(0x7FFF) + ((bits >> np.uint32(16)) & np.uint32(1))
    return np.asarray(((bits + to_even) & np.uint32(0xFFFF0000)).view(np.float32))


_NARROWER_FLOATS: tuple[tuple[int, str, Callable[[Array], Array]], ...] = (
    (32, "float32", lambda values: values.astype(np.float32)),
    (16, "float16", lambda values: values.astype(np.float16)),
    (16, "bfloat16", _to_bfloat16),
)
