"""When two numbers count as equal. Each has its own limit, so a large one hides no other."""

from dataclasses import dataclass
from math import inf

import numpy as np

from nircli.model.tensor import Array

DEFAULT_RTOL = 1e-5
# A few roundings: of each term of a sum, and of the sum itself.
FLOAT32_ROUNDING, FLOAT64_ROUNDING = 4e-7, 1e-14


@dataclass(frozen=True)
class Tolerance:
    """Two numbers may differ by `rtol` of their size, plus the rounding of the sums that made them.

    That rounding matters only where the terms of a sum cancel, so each sum comes with the amount
    that `cancelled`: the total size of its terms, less its own size.

    If it `is_widened` by the user, weights also get the `room` that `LayerPair.room` explains.
    """

    rtol: float = DEFAULT_RTOL
    is_float64: bool = False
    is_widened: bool = False

    def rounding(self, cancelled: Array | float) -> Array | float:
        """Return the error that rounding may leave, with that of numbers near underflow."""
        if self.is_float64:
            return FLOAT64_ROUNDING * cancelled + 1e-300
        return FLOAT32_ROUNDING * cancelled + 1e-38

    def apart(
        self, a: Array, b: Array, cancelled: Array | float = 0, room: Array | float = 0
    ) -> Array:
        """Return where two arrays differ. `cancelled` is the total of both sides."""
        with np.errstate(invalid="ignore"):
            limit = self.rtol * np.maximum(np.abs(a), np.abs(b))
            limit = limit + (self.rounding(cancelled) + room)
            return np.asarray((a != b) & ~((np.abs(a - b) <= limit) & (limit < inf)))

    def floor(self, cancelled: float, room: float = 0) -> float:
        """Return the size above which rounding and room are under half the relative tolerance."""
        return float(2 * (self.rounding(cancelled) + room) / self.rtol)


@dataclass(frozen=True, eq=False)
class Sums:
    """Flat values, and for each the amount that cancelled while it was added up."""

    values: Array
    cancelled: Array

    @classmethod
    def exact(cls, values: Array) -> "Sums":
        return cls(values, np.broadcast_to(0.0, values.shape))

    @classmethod
    def of_terms(cls, values: Array, terms: Array) -> "Sums":
        return cls(values, cancelled_in(values, terms))

    @property
    def terms(self) -> Array:
        """The total size of the terms of each sum."""
        return np.asarray(np.abs(self.values) + self.cancelled)

    def __add__(self, other: "Sums") -> "Sums":
        return Sums.of_terms(self.values + other.values, self.terms + other.terms)

    def times(self, factors: Array) -> "Sums":
        return Sums(self.values * factors, self.cancelled * np.abs(factors))


def cancelled_in(values: Array, terms: Array) -> Array:
    """Return how much cancelled in sums whose terms have these total sizes."""
    return np.asarray(np.maximum(terms - np.abs(values), 0))
