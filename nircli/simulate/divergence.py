"""Where two signals first differ: spikes exactly, and other values each on its own scale."""

from typing import Any, NamedTuple

import numpy as np

from nircli.model.tensor import Array

TOLERANCE = 1e-4
# A gate that is met exactly must not fail on how its fractions round.
ROUNDING = 1e-9
_NEVER = np.iinfo(np.int64).max
# More than the samples of any run, so that a step and a sample fit in one number.
_SAMPLES = 1 << 31


class Moment(NamedTuple):
    step: int
    sample: int


class Divergence:
    """Compares two signals, a stretch at a time.

    An element that does not spike differs if its largest gap is over `TOLERANCE` of its largest
    value. It first differs where a gap is over that share of its largest value so far in that
    sample, so the moment does not depend on how the run was cut into blocks.
    """

    def __init__(self, is_exact: bool) -> None:
        self.is_exact = is_exact
        self._first_spike: tuple[Moment, int] | None = None
        # For each element, and in one block for each element and sample.
        self._largest: Any = 0.0
        self._so_far: Any = 0.0
        self._largest_gap: Any = 0.0
        self._first: Any = _NEVER

    def add(self, a: Array, b: Array, steps: slice, samples: slice) -> None:
        """Take the next stretch of one block."""
        if a is b:
            return
        if not self.is_exact:
            self._add_values(a, b, steps, samples)
        elif self._first_spike is None and not np.array_equal(a, b):
            differs = (a != b).reshape(len(a), -1, a.shape[-1])
            step, sample = divmod(int(differs.any(axis=1).argmax()), a.shape[-1])
            moment = Moment(steps.start + step, samples.start + sample)
            self._first_spike = moment, int(differs[step, :, sample].argmax())

    def merge(self, block: "Divergence") -> None:
        """Add what another block found."""
        found = [each for each in (self._first_spike, block._first_spike) if each]
        self._first_spike = min(found, default=None)
        self._largest = np.maximum(self._largest, block._largest)
        self._largest_gap = np.maximum(self._largest_gap, block._largest_gap)
        self._first = np.minimum(self._first, block._first)

    @property
    def first(self) -> Moment | None:
        return self.place()[0]

    def place(self) -> tuple[Moment | None, int]:
        """Return the first moment that differs, and the first neuron that differs at it."""
        if self.is_exact:
            return self._first_spike or (None, 0)
        differs = np.atleast_1d(self._largest_gap > TOLERANCE * self._largest)
        if not differs.any():
            return None, 0
        moments = np.where(differs, self._first, _NEVER)
        return Moment(*divmod(int(moments.min()), _SAMPLES)), int(moments.argmin())

    def _add_values(self, a: Array, b: Array, steps: slice, samples: slice) -> None:
        width, dtype = a.shape[-1], np.result_type(a, b, np.float32)
        a, b = (each.astype(dtype, copy=False).reshape(len(each), -1, width) for each in (a, b))
        sizes = np.maximum(np.abs(a), np.abs(b))
        before, self._so_far = self._so_far, np.maximum(self._so_far, sizes.max(axis=0))
        self._largest = self._so_far.max(axis=1)
        if np.array_equal(a, b):
            return
        with np.errstate(all="ignore"):
            gaps = np.abs(a - b)
        self._largest_gap = np.maximum(self._largest_gap, gaps.max(axis=(0, 2)))
        if np.all(self._first != _NEVER):
            return
        scales = np.maximum(np.maximum.accumulate(sizes, axis=0), before)
        is_over = np.moveaxis(gaps > TOLERANCE * scales, 1, 0).reshape(a.shape[1], -1)
        step, sample = np.divmod(is_over.argmax(axis=1), width)
        moments = (steps.start + step) * _SAMPLES + samples.start + sample
        self._first = np.minimum(self._first, np.where(is_over.any(axis=1), moments, _NEVER))
