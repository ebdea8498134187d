"""What the user says about the data."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

from nircli.errors import NirError
from nircli.quantities import fraction

MOST_STEPS, MOST_SAMPLES = 10_000_000, 10_000_000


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

    def __post_init__(self) -> None:
        counts = {
            "steps": (self.steps, MOST_STEPS),
            "samples": (self.samples, MOST_SAMPLES),
            "hold": (self.hold, MOST_STEPS),
        }
        for name, (value, most) in counts.items():
            if value is not None and not (isinstance(value, Integral) and 0 < value <= most):
                raise NirError(
                    f"--{name} cannot be {value}", hint=f"a whole number from 1 to {most:,}"
                )
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise NirError(f"--seed cannot be {self.seed}", hint="a whole number from 0 up")
        object.__setattr__(self, "rate", fraction("--rate", self.rate))
        needing = {
            "batch-first": self.batch_first,
            "hold": self.hold,
            "labels": self.labels is not None,
        }
        for name, is_given in needing.items():
            if is_given and self.input is None:
                raise NirError(f"--{name} has no meaning for random spikes", hint="--input X.npy")
