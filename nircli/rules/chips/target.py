"""Reading a target's file, and refusing any mistake in it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from nircli.frameworks.framework import (
    Framework,
    built_in_frameworks,
    is_framework_file,
    load_framework,
    parse_framework,
)
from nircli.model.primitives import PRIMITIVES
from nircli.rules.chips.features import FEATURES
from nircli.rules.chips.measures import MEASURES
from nircli.toml_files import (
    SchemaError,
    built_in_names,
    load_data_file,
    table_of,
    text_of,
    texts_of,
)

_FOLDER = Path(__file__).parent / "targets"
_KEYS = (
    "name",
    "sources",
    "not-checked",
    "importer",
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
    """`edges` maps a type to those that may follow it; any may follow a type that it leaves out.

    A framework is a target that has only its `importer`.
    """

    name: str
    not_checked: tuple[str, ...]
    types: tuple[str, ...] | None
    without: tuple[str, ...]
    edges: Mapping[str, tuple[str, ...]]
    limits: Mapping[str, Limit]
    warnings: Mapping[str, Limit]
    cores: tuple[Core, ...]
    importer: Framework | None = None
    is_chip: bool = True


def built_in_targets() -> list[str]:
    return built_in_names(_FOLDER)


def load_target(name: str | PathLike[str], folder: Path = Path()) -> Target:
    """A built-in target by its name, or a file, whose path is relative to `folder`."""
    if name in built_in_frameworks():
        return _of_framework(load_framework(name))
    return load_data_file(name, folder, _FOLDER, "target", _target, built_in_frameworks())


def _of_framework(framework: Framework) -> Target:
    return Target(framework.name, (), None, (), {}, {}, {}, (), framework, is_chip=False)


def _target(document: dict[str, Any], stem: str) -> Target:
    if is_framework_file(document):
        return _of_framework(parse_framework(document, stem))
    top = _table(document, "the file", _KEYS)
    name = top.get("name", stem)
    if not isinstance(name, str) or not name.strip():
        raise SchemaError(f"name is {name!r}", 'text, such as name = "my-chip"')
    texts_of(top.get("sources", []), "sources")
    types = texts_of(top["types"], "types", PRIMITIVES) if "types" in top else None
    edges = _table(top.get("edges", {}), "[edges]", PRIMITIVES)
    target = Target(
        name,
        texts_of(top.get("not-checked", []), "not-checked"),
        types,
        texts_of(top.get("without", []), "without", FEATURES),
        {kind: texts_of(after, f"{kind} in [edges]", PRIMITIVES) for kind, after in edges.items()},
        _limits(top.get("limits", {}), "[limits]"),
        _limits(top.get("warnings", {}), "[warnings]"),
        _cores(top.get("cores", [])),
        load_framework(text_of(top["importer"], "importer", built_in_frameworks()))
        if "importer" in top
        else None,
    )
    if not any(top.get(key) for key in _KEYS[3:]):
        raise SchemaError("it sets no limit, so every model would pass", "a [limits] table")
    return target


def _table(value: object, place: str, keys: Collection[str]) -> dict[str, Any]:
    misplaced = dict.fromkeys(_KEYS, "move it above the first table")
    misplaced |= dict.fromkeys(MEASURES if keys == _KEYS else (), "put it under [limits]")
    return table_of(value, place, keys, misplaced)


def _count(value: object, place: str) -> int:
    if type(value) is not int or value < 0:
        raise SchemaError(
            f"{place} takes a whole number from 0 up, not {value!r}", "one such as 16"
        )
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
        raise SchemaError(f"cores takes a list with a table for each core, not {value!r}", hint)
    cores = []
    for number, entry in enumerate(value):
        table = _table(entry, f"core {number}", keys)
        for key in keys:
            if key not in table:
                raise SchemaError(f"core {number} has no {key}", f"add {key} = 16384, or the like")
        cores.append(Core(*(_count(table[key], f"{key} of core {number}") for key in keys)))
    return tuple(cores)
