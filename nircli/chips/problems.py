"""What keeps a model, or a part of it, from reaching a chip."""

from enum import Enum, auto
from typing import NamedTuple

from nircli.frameworks.reading import ReadingOptions
from nircli.printable import shell_word


class Outcome(Enum):
    """REFUSED: the model cannot run. DAMAGED: it runs, but a part of it is dropped or ruined."""

    REFUSED = auto()
    DAMAGED = auto()
    WARNING = auto()


class Problem(NamedTuple):
    """Something that a chip cannot take as it is.

    `node` is a path, or "" for the whole model. Without a `hint`, `nir convert` fixes it.
    """

    node: str
    message: str
    hint: str | None = None
    outcome: Outcome = Outcome.REFUSED
    field: str | None = None
    edge: tuple[str, str] | None = None


def refusals(problems: list[Problem]) -> list[Problem]:
    return [problem for problem in problems if problem.outcome is Outcome.REFUSED]


def convert_advice(file: str, chip: str, options: ReadingOptions | None = None) -> str:
    """Return the command that ports a file, with what the user has said about its training."""
    words = ["nir", "convert", file, "--to", chip]
    if options is not None:
        if options.trained_in:
            words += ["--trained-in", options.trained_in]
        if options.dt:
            words += ["--dt", f"{options.dt:g}"]
        for reset in options.reset:
            words += ["--reset", reset]
    return f"`{' '.join(map(shell_word, words))} -o chip.nir`"
