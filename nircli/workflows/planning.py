"""What the user asks of a comparison by behaviour."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nircli.compare.behaviour import Gate
from nircli.data.options import DataOptions
from nircli.data.samples import Samples
from nircli.errors import NirError
from nircli.frameworks.reading import TRAINED, ReadingOptions
from nircli.quantities import accuracy_drop, fraction


@dataclass(frozen=True, eq=False)
class RunPlan:
    """How two models are to be run, each under its own reading."""

    data: DataOptions
    readings: tuple[ReadingOptions, ReadingOptions]
    gate: Gate
    readout: str | None = None
    decode: str | None = None
    blames: bool = False


def gate_of(max_drop: Any, min_agreement: Any) -> Gate:
    return Gate(accuracy_drop(max_drop), fraction("--min-agreement", min_agreement))


def check_gate(gate: Gate, samples: Samples) -> None:
    """Refuse a limit on accuracy for data with no labels."""
    if gate.max_drop is not None and samples.labels is None:
        hint = "--labels Y.npy, or --min-agreement, which needs none"
        raise NirError("--max-drop needs the right answers", hint=hint)


def readings_of(
    like: Any, trained_in: Any, dt: Any, reset: Any, scaling: str | None, folder: Path = Path()
) -> tuple[ReadingOptions, ReadingOptions]:
    """Return the reading options of A and of B.

    `like`, `trained_in` and `dt` are each one value, or two: a pair, or text with a comma.
    """

    def both(given: Any, flag: str) -> list[Any]:
        if isinstance(given, str) and not (folder / given).is_file():
            values = [part.strip() or None for part in given.split(",")]
        else:
            values = list(given) if isinstance(given, list | tuple) else [given]
        if len(values) not in (1, 2):
            raise NirError(f"{flag} takes one value, or A's and B's", hint=f"{flag} A,B")
        return [values[0], values[-1]]

    sides = zip(
        both(like, "--like"), both(trained_in, "--trained-in"), both(dt, "--dt"), strict=True
    )
    a, b = (
        ReadingOptions(like or TRAINED, trainer, step, reset, scaling, folder)
        for like, trainer, step in sides
    )
    return a, b
