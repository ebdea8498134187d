"""From the time of an event to its step, ⌊time / bin⌋, with no harm from rounding."""

from fractions import Fraction
from math import ceil

import numpy as np

from nircli.model.tensor import Array

# Any later step counts as this one, which is past every limit and still fits an int32.
LAST_STEP = 2**30
_ROUNDING_OF_FLOAT32, _ROUNDING_OF_FLOAT64 = 2.0**-24, 2.0**-50
_MOST_SLACK = 0.01


def steps_of(times: Array, width: Fraction) -> Array:
    """Return the step of each time, which is finite and not negative. `width` is in their unit.

    Whole numbers are divided exactly. A float on the edge of a step may have been rounded down,
    as 0.03 is, and still counts in the step that starts there.
    """
    if times.dtype.kind != "f":
        latest = int(times.max(initial=0))
        if max(latest * width.denominator, width.numerator, width.denominator) < 2**63:
            scaled = times.astype(np.int64, copy=False)
            if width.denominator > 1:
                scaled = scaled * width.denominator
            steps: Array = scaled // width.numerator
            return steps if latest < LAST_STEP * width else np.minimum(steps, LAST_STEP)
    # A float16 is too coarse to tell an edge from its neighbours, so it counts as it stands.
    is_float32 = times.dtype.kind == "f" and times.dtype.itemsize == 4
    rounding = _ROUNDING_OF_FLOAT32 if is_float32 else _ROUNDING_OF_FLOAT64
    return _rounded_down(times, (1 + rounding) / float(width))


def steps_of_recorded(seconds: Array, width: Fraction) -> Array:
    """Return the step of each time in a file of `nir.write_data`.

    Such times are often worked out as step × dt, with a dt or a product in float32. So one that
    is that near to an edge counts as on it, unless it is a whole number of microseconds.
    """
    steps = steps_of(seconds, width)
    if seconds.dtype.kind != "f":
        return steps
    times, edges = seconds.astype(np.float64), (steps + 1) * float(width)
    gaps = edges - times
    slack = np.minimum(4 * _ROUNDING_OF_FLOAT32 * edges, _MOST_SLACK * float(width))
    near = np.flatnonzero(gaps <= slack)
    is_whole = np.round(times[near], 6).astype(seconds.dtype) == seconds[near]
    # Late in a recording, a float32 is so coarse that every one looks like whole microseconds.
    is_whole &= gaps[near] > np.finfo(seconds.dtype).eps * edges[near]
    steps[near[~is_whole]] += 1
    return steps


def steps_in(seconds: float, width: Fraction) -> int:
    """Return the number of steps that cover a length of time."""
    steps = min(seconds / float(width), 1e18)
    return ceil(steps - min(1e-6 * steps, _MOST_SLACK))


def exact_seconds(dt: float) -> Fraction:
    """Return a time step as the decimal that was meant, even if it was stored as a float32."""
    with np.errstate(over="ignore"):
        short = np.float32(dt)
    return Fraction(str(short) if float(short) == dt else repr(float(dt)))


def time_text(seconds: Fraction | float) -> str:
    """Return a length of time as people write it, such as 10 ms."""
    size = abs(float(seconds))
    if size >= 1 or size == 0:
        return f"{float(seconds):.7g} s"
    if size * 1000 >= 1:
        return f"{float(seconds * 1000):.7g} ms"
    return f"{float(seconds * 10**6):.7g} us"


def _rounded_down(times: Array, factor: float) -> Array:
    with np.errstate(over="ignore"):
        steps = np.multiply(times, factor, dtype=np.float64)
    return np.asarray(np.minimum(steps, LAST_STEP, out=steps), np.int64)
