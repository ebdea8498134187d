"""What the user says about the data."""

import re
from dataclasses import dataclass, field
from fractions import Fraction
from numbers import Integral
from typing import Any

from nircli.errors import NirError
from nircli.quantities import fraction

MOST_STEPS, MOST_SAMPLES = 10_000_000, 10_000_000
MOST_INPUT_VALUES = 10**12
MOST_EVENTS_IN_A_SAMPLE = 50_000_000
_MOST = {
    "steps": MOST_STEPS,
    "samples": MOST_SAMPLES,
    "hold": MOST_STEPS,
    "clip": MOST_EVENTS_IN_A_SAMPLE,
}

_SECONDS_IN = {"s": Fraction(1), "ms": Fraction(1, 10**3), "us": Fraction(1, 10**6)}
_LENGTH_OF_TIME = re.compile(r"(\d{1,20}\.?\d{0,20}|\.\d{1,20})(e[-+]?\d{1,2})? ?(s|ms|us|)")


def exact_bin(given: Any) -> Fraction:
    """Return the seconds in a bin such as "10ms", with no rounding."""
    text = str(given).strip()
    # The micro sign and the Greek letter look alike.
    match = _LENGTH_OF_TIME.fullmatch(text.lower().replace("\u00b5", "u").replace("\u03bc", "u"))
    if not match:
        raise NirError(f"--bin cannot be {text}", hint="a time with its unit: 10ms, 500us or 0.01s")
    digits, exponent, unit = match.groups("")
    if not Fraction(digits):
        raise NirError(f"--bin cannot be {text}", hint="a time above 0, such as 10ms")
    if not unit:
        raise NirError(f"--bin {text} has no unit", hint=f"--bin {text}ms, {text}us or {text}s")
    return Fraction(digits + exponent) * _SECONDS_IN[unit]


def bin_seconds(given: Any) -> float:
    """Return the seconds in a bin such as "10ms", or refuse it."""
    return float(exact_bin(given))


@dataclass(frozen=True, eq=False)
class DataOptions:
    """The data flags. `input` is a path, data in memory, or None for random spikes."""

    input: Any = None
    labels: Any = None
    batch_first: bool = False
    time_first: bool = False
    hold: int | None = None
    bin: str | None = None
    clip: int | None = None
    steps: int | None = None
    samples: int = 16
    rate: Any = 0.2
    seed: int = 0
    # What `load_samples` last made of these options.
    loaded: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        for name, most in _MOST.items():
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, _whole_number(name, given, 1, most))
        object.__setattr__(self, "seed", _whole_number("seed", self.seed, 0, None))
        if self.bin is not None:
            exact_bin(self.bin)
        object.__setattr__(self, "rate", fraction("--rate", self.rate))
        if self.batch_first and self.time_first:
            raise NirError(
                "--batch-first and --time-first contradict each other", hint="one of them"
            )
        needing = {
            "time-first": self.time_first,
            "batch-first": self.batch_first,
            "hold": self.hold,
            "labels": self.labels is not None,
        }
        for name, is_given in needing.items():
            if is_given and self.input is None:
                raise NirError(f"--{name} has no meaning for random spikes", hint="--input X.npy")


def _whole_number(name: str, given: Any, least: int, most: int | None) -> int:
    """Return a number in a range, from itself or from its text."""
    is_digits = isinstance(given, str) and re.fullmatch(r"[0-9]{1,100}", given)
    if isinstance(given, Integral) or is_digits:
        number = int(given)
        if least <= number and (most is None or number <= most):
            return number
    end = "up" if most is None else f"to {most:,}"
    raise NirError(f"--{name} cannot be {given}", hint=f"a whole number from {least} {end}")
