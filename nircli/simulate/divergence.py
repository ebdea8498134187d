"""Where two signals first differ: spikes exactly, and other values to a share of their largest."""

from typing import NamedTuple

import numpy as np

from nircli.model.tensor import Array

TOLERANCE = 1e-4
# A gate that is met exactly must not fail on how its fractions round.
ROUNDING = 1e-9


class Moment(NamedTuple):
    step: int
    sample: int


class Divergence:
    """The largest value is known only at the end, so this keeps each gap that broke the record."""

    def __init__(self, is_exact: bool) -> None:
        self._tolerance = 0 if is_exact else TOLERANCE
        self._largest = self._record = 0.0
        self._gaps: list[tuple[Moment, float, int]] = []

    def add(self, a: Array, b: Array, steps: slice, samples: slice) -> None:
        """Take the next stretch of one block."""
        if a is b or (self._gaps and not self._tolerance):
            return
        if self._tolerance:
            largest = max(float(np.abs(each).max()) for each in (a, b))
            self._largest = max(self._largest, largest)
        if np.array_equal(a, b):
            return
        with np.errstate(all="ignore"):
            gaps = np.abs(np.subtract(a, b, dtype=np.result_type(a, b, np.float32)))
        width = a.shape[-1]
        each_neuron = gaps.reshape(len(a), -1, width)
        gaps = each_neuron.max(axis=1).ravel()
        floor = max(self._record, self._tolerance * self._largest)
        for place in np.flatnonzero(gaps > np.maximum.accumulate(np.r_[floor, gaps[:-1]])).tolist():
            self._record = float(gaps[place])
            step, sample = divmod(place, width)
            moment = Moment(steps.start + step, samples.start + sample)
            self._gaps.append((moment, self._record, int(each_neuron[step, :, sample].argmax())))

    def take_over(self, other: "Divergence") -> None:
        """Add what another block found."""
        self._largest = max(self._largest, other._largest)
        kept, record = [], self._tolerance * self._largest
        for moment, gap, neuron in sorted(self._gaps + other._gaps):
            if gap > record:
                kept.append((moment, record := gap, neuron))
        self._gaps = kept

    @property
    def first(self) -> Moment | None:
        return self.place()[0]

    def place(self) -> tuple[Moment | None, int]:
        """Return the first moment that differs, and the neuron that differs most at it."""
        limit = self._tolerance * self._largest
        return next(((at, neuron) for at, gap, neuron in self._gaps if gap > limit), (None, 0))
