"""Reading a target's file, and refusing any mistake in it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from nircli.errors import NirError, suggest
from nircli.model.primitives import PRIMITIVES
from nircli.rules.chips.features import FEATURES
from nircli.rules.chips.measures import MEASURES
from nircli.toml_files import read_toml, unusable

_FOLDER = Path(__file__).parent / "targets"
_KEYS = (
    "name",
    "sources",
    "not-checked",
    "types",
    "without",
    "edges",
    "limits",
    "warnings",
    "cores",
)

# The most that is allowed, or each value that is.
Limit = int | tuple[int, ...]


class Core(NamedTuple):
    kernel_memory: int
    neuron_memory: int


@dataclass(frozen=True)
class Target:
    """`edges` maps a type to those that may follow it; any may follow a type that it leaves out."""

    name: str
    not_checked: tuple[str, ...]
    types: tuple[str, ...] | None
    without: tuple[str, ...]
    edges: Mapping[str, tuple[str, ...]]
    limits: Mapping[str, Limit]
    warnings: Mapping[str, Limit]
    cores: tuple[Core, ...]


class _Mistake(Exception):
    """Its arguments are the cause and the hint."""


def built_in_targets() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def load_target(name: str | PathLike[str], folder: Path = Path()) -> Target:
    """A built-in target by its name, or a file, whose path is relative to `folder`."""
    path = _FOLDER / f"{name}.toml" if name in built_in_targets() else folder / name
    if path.suffix.lower() != ".toml" and not path.is_file():
        hint = f"{suggest(str(name), built_in_targets())}, or the path of a .toml file"
        raise NirError(f"there is no target '{name}'", hint=hint)
    try:
        return _target(read_toml(path, "target"), path.stem)
    except _Mistake as mistake:
        cause, hint = mistake.args
        raise unusable(path, "target", cause, hint=hint) from None


def _target(document: dict[str, Any], stem: str) -> Target:
    top = _table(document, "the file", _KEYS)
    name = top.get("name", stem)
    if not isinstance(name, str) or not name.strip():
        raise _Mistake(f"name is {name!r}", 'text, such as name = "my-chip"')
    _texts(top.get("sources", []), "sources")
    types = _texts(top["types"], "types", PRIMITIVES) if "types" in top else None
    edges = _table(top.get("edges", {}), "[edges]", PRIMITIVES)
    target = Target(
        name,
        _texts(top.get("not-checked", []), "not-checked"),
        types,
        _texts(top.get("without", []), "without", FEATURES),
        {kind: _texts(after, f"{kind} in [edges]", PRIMITIVES) for kind, after in edges.items()},
        _limits(top.get("limits", {}), "[limits]"),
        _limits(top.get("warnings", {}), "[warnings]"),
        _cores(top.get("cores", [])),
    )
    if not any(top.get(key) for key in _KEYS[3:]):
        raise _Mistake("it sets no limit, so every model would pass", "a [limits] table")
    return target


def _table(value: object, place: str, keys: Collection[str]) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _Mistake(
            f"{place} must be a table, not {value!r}", "a line such as key = value in it"
        )
    table: dict[str, Any] = {}
    for written, entry in value.items():
        key = written.replace("_", "-")
        if key not in keys:
            hint = suggest(key, keys)
            if key in _KEYS:
                hint = "move it above the first table"
            elif key in MEASURES and keys == _KEYS:
                hint = "put it under [limits]"
            raise _Mistake(f"'{written}' in {place} is an unknown key", hint)
        if key in table:
            raise _Mistake(f"'{key}' in {place} is given twice, with - and with _", "keep one")
        table[key] = entry
    return table


def _texts(value: object, place: str, choices: Collection[str] | None = None) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
        raise _Mistake(f"{place} takes a list of text, not {value!r}", 'a list such as ["a", "b"]')
    for each in value:
        if choices is not None and each not in choices:
            raise _Mistake(f"'{each}' in {place} is not known", suggest(each, choices))
    return tuple(value)


def _count(value: object, place: str) -> int:
    if type(value) is not int or value < 0:
        raise _Mistake(f"{place} takes a whole number from 0 up, not {value!r}", "one such as 16")
    return value


def _limits(value: object, place: str) -> dict[str, Limit]:
    return {
        key: tuple(_count(each, f"{key} in {place}") for each in limit)
        if isinstance(limit, list) and limit and not MEASURES[key].is_minimum
        else _count(limit, f"{key} in {place}")
        for key, limit in _table(value, place, MEASURES).items()
    }


def _cores(value: object) -> tuple[Core, ...]:
    keys = ("kernel-memory", "neuron-memory")
    if not isinstance(value, list):
        hint = "cores = [{ kernel-memory = 16384, neuron-memory = 65536 }]"
        raise _Mistake(f"cores takes a list with a table for each core, not {value!r}", hint)
    cores = []
    for number, entry in enumerate(value):
        table = _table(entry, f"core {number}", keys)
        for key in keys:
            if key not in table:
                raise _Mistake(f"core {number} has no {key}", f"add {key} = 16384, or the like")
        cores.append(Core(*(_count(table[key], f"{key} of core {number}") for key in keys)))
    return tuple(cores)
