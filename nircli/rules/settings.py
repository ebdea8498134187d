"""What a check is asked to do beyond the defaults."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from nircli.rules.finding import Level

if TYPE_CHECKING:
    from nircli.frameworks.reading import ReadingOptions
    from nircli.rules.chips.target import Target


@dataclass(frozen=True)
class Exemption:
    """Findings of `rule` at the nodes that the selector `node` matches are left out."""

    rule: str
    node: str | None = None


@dataclass(frozen=True)
class Settings:
    """What a check should do, beyond the defaults.

    `allow_types` is None where any type is allowed.

    `training` is what the user says about the model's training. `target_file` is the path of a
    target that is not built in, for advice that names it.
    """

    levels: Mapping[str, Level] = field(default_factory=dict)
    exemptions: tuple[Exemption, ...] = ()
    strict: bool = False
    target: "Target | None" = None
    allow_types: tuple[str, ...] | None = None
    forbid: tuple[str, ...] = ()
    require: tuple[str, ...] = ()
    training: "ReadingOptions | None" = None
    target_file: str | None = None


def training_options(
    trained_in: str | None, dt: float | str | None, reset: str | Sequence[str] | None
) -> "ReadingOptions | None":
    """Return what the user says about the model's training; None if they say nothing."""
    if trained_in is None and dt is None and not reset:
        return None
    from nircli.frameworks.reading import ReadingOptions

    return ReadingOptions(trained_in=trained_in, dt=dt, reset=reset)


def target_file(name: str | PathLike[str] | None, folder: Path = Path()) -> str | None:
    """Return the path of a target that the user gives as a file."""
    is_file = name is not None and Path(name).suffix.lower() == ".toml"
    return str(folder / name) if name and is_file else None
