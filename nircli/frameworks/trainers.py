"""What each framework computes in training: the files `data/NAME.trained.toml`.

Such a file has the keys of any framework's file, and these:

    resets        the kinds of `--reset` that the framework can train with, its default first
    late-zero     the types, or "loops", in which a reset to zero comes a step late
    other-choice  for a type of neuron, the flag for the likeliest choice besides its default
    loses         what its exporter leaves out of a file
    [options.X]   `about`, and `neurons` with the keys that `--trained-in NAME+X` changes

A type of neuron that it does not describe follows the format's equations.
"""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from nircli.errors import NirError, listing, suggest
from nircli.frameworks.framework import Framework, load_framework, parse_framework

FORMAT = "nir"
_HOME = Path(__file__).parent / "data"
_SUFFIX = ".trained.toml"


class Choice(NamedTuple):
    """An option: what it stands for in the framework, and the types of neuron that it changes."""

    about: str
    types: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Trainer:
    """A framework with some of its options chosen. `choices` has all of its options."""

    name: str
    options: tuple[str, ...]
    framework: Framework
    choices: Mapping[str, Choice]
    resets: tuple[str, ...] = ()
    late_zero: tuple[str, ...] = ()
    other_choices: Mapping[str, str] = field(default_factory=dict)
    loses: tuple[str, ...] = ()

    @property
    def full_name(self) -> str:
        """The name as `--trained-in` takes it."""
        return "+".join((self.name, *self.options))


@cache
def trainer_names() -> list[str]:
    return sorted(path.name.removesuffix(_SUFFIX) for path in _HOME.glob(f"*{_SUFFIX}"))


@cache
def load_trainer(full_name: str) -> Trainer:
    """Return a trainer by a name such as "sinabs+from-model". "nir" is the format itself."""
    name, *options = full_name.lower().split("+")
    if full_name.lower() == FORMAT:
        return Trainer(FORMAT, (), load_framework(FORMAT), {})
    if name not in trainer_names():
        hint = f"one of {listing(trainer_names())}, or {FORMAT} for the format's equations"
        raise NirError(f"there is no training framework '{name}'", hint=hint)
    document = dict(_document(name))
    tables = document.pop("options", {})
    neurons = {kind: dict(table) for kind, table in document["neurons"].items()}
    changed_by: dict[tuple[str, str], str] = {}
    for option in options:
        if option not in tables:
            hint = suggest("", [name, *(f"{name}+{known}" for known in tables)])
            raise NirError(f"{document['title']} has no option '{option}'", hint=hint)
        for kind, changes in tables[option]["neurons"].items():
            neurons[kind] |= changes
            for key in changes:
                if (other := changed_by.setdefault((kind, key), option)) != option:
                    raise NirError(f"{other} and {option} exclude each other", hint="one of them")
    resets = tuple(document.pop("resets"))
    late_zero = tuple(document.pop("late-zero", ()))
    other_choices = document.pop("other-choice", {})
    loses = tuple(document.pop("loses"))
    framework = parse_framework(document | {"neurons": neurons}, name)
    plain = load_trainer(FORMAT).framework
    framework = replace(
        framework, types=plain.types, neurons={**plain.neurons, **framework.neurons}
    )
    choices = {
        option: Choice(table["about"], tuple(table["neurons"])) for option, table in tables.items()
    }
    chosen = tuple(option for option in tables if option in options)
    return Trainer(name, chosen, framework, choices, resets, late_zero, other_choices, loses)


@cache
def _document(name: str) -> dict[str, Any]:
    return tomllib.loads((_HOME / f"{name}{_SUFFIX}").read_text(encoding="utf-8"))
