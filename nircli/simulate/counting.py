"""Counting the values of a signal that are not 0."""

from typing import Any, Protocol

import numpy as np

from nircli.model.tensor import Array


class NonZeros:
    """For each element, how often it was not 0. It counts in bytes, which are fastest."""

    def __init__(self) -> None:
        self._total: Any = 0
        self._recent: Any = 0
        self._steps = 0

    def add(self, signal: Array) -> None:
        if self._steps + len(signal) > 255:
            self.total()
        flags = signal if signal.dtype == bool else signal != 0
        self._recent += np.add.reduce(flags.view(np.uint8), axis=0, dtype=np.uint8)
        self._steps += len(signal)

    def total(self) -> Array:
        if self._steps:
            self._total += self._recent.sum(axis=-1, dtype=np.int64)
            self._recent = self._steps = 0
        return np.asarray(self._total)


def step_totals(signal: Array) -> Array:
    """Return the sum of the magnitudes at each step."""
    if signal.dtype == bool:
        return np.array([np.count_nonzero(step) for step in signal], np.float64)
    return np.asarray(np.abs(signal).sum(axis=tuple(range(1, signal.ndim))), np.float64)


class Counter(Protocol):
    """Counts one layer's output in one block of samples. It is made from the first stretch."""

    def add(self, signal: Array) -> Array:
        """Count the next steps, and return their `step_totals`."""

    def add_up(self, signal: Array) -> float:
        """Return the sum of the magnitudes, if that is all that is wanted of this counter."""

    def total(self) -> Array:
        """Return, for each element, how often it was not 0."""


class NumpyCounter:
    def __init__(self, first: Array) -> None:
        self._fired = NonZeros()
        self.total = self._fired.total

    def add(self, signal: Array) -> Array:
        self._fired.add(signal)
        return step_totals(signal)

    def add_up(self, signal: Array) -> float:
        return float(step_totals(signal).sum())
