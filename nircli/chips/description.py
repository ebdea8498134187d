"""The description of a chip: reading its file, and refusing any mistake in it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from nircli.chips.features import FEATURES
from nircli.chips.measures import MEASURES
from nircli.chips.names import FOLDER
from nircli.frameworks.framework import Framework, built_in_frameworks, load_framework
from nircli.model.primitives import PRIMITIVES
from nircli.toml_files import SchemaError, load_data_file, table_of, text_of, texts_of

_RULE_KEYS = ("importer", "mapper", "types", "without", "edges", "limits", "warnings", "cores")
_KEYS = ("name", "sources", "not-checked", "mapper-quirks", *_RULE_KEYS)
MAPPERS = ("xylo", "speck")
# docs/targets.md says what each means.
MAPPER_QUIRKS = ("refuses-short-tau", "readout-sources-last", "needs-two-hidden-layers")

# The most that is allowed, or each value that is.
Limit = int | tuple[int, ...]


class Core(NamedTuple):
    kernel_memory: int
    neuron_memory: int


@dataclass(frozen=True)
class Chip:
    """A chip, as its TOML file describes it.

    `edges` maps a type to those that may follow it; any may follow a type that it leaves out.

    `mapper` names the vendor's steps from a file to the chip's integers, if they are known.
    """

    name: str
    not_checked: tuple[str, ...]
    types: tuple[str, ...] | None
    without: tuple[str, ...]
    edges: Mapping[str, tuple[str, ...]]
    limits: Mapping[str, Limit]
    warnings: Mapping[str, Limit]
    cores: tuple[Core, ...]
    importer: Framework | None
    mapper: str | None
    mapper_quirks: tuple[str, ...]

    def most(self, measure: str) -> int | None:
        """Return the most that the chip allows of a measure, if it sets a limit."""
        limit = self.limits.get(measure)
        return max(limit) if isinstance(limit, tuple) else limit


@cache
def load_chip(name: str) -> Chip:
    """Return a built-in chip."""
    return load_data_file(name, Path(), FOLDER, "chip", parse_chip)


def parse_chip(document: dict[str, Any], stem: str) -> Chip:
    top = _table(document, "the file", _KEYS)
    name = top.get("name", stem)
    if not isinstance(name, str) or not name.strip():
        raise SchemaError(f"name is {name!r}", 'text, such as name = "my-chip"')
    texts_of(top.get("sources", []), "sources")
    edges = _table(top.get("edges", {}), "[edges]", PRIMITIVES)
    importer = None
    if "importer" in top:
        importer = load_framework(text_of(top["importer"], "importer", built_in_frameworks()))
    chip = Chip(
        name,
        texts_of(top.get("not-checked", []), "not-checked"),
        texts_of(top["types"], "types", PRIMITIVES) if "types" in top else None,
        texts_of(top.get("without", []), "without", FEATURES),
        {kind: texts_of(after, f"{kind} in [edges]", PRIMITIVES) for kind, after in edges.items()},
        _limits(top.get("limits", {}), "[limits]"),
        _limits(top.get("warnings", {}), "[warnings]"),
        _cores(top.get("cores", [])),
        importer,
        text_of(top["mapper"], "mapper", MAPPERS) if "mapper" in top else None,
        texts_of(top.get("mapper-quirks", []), "mapper-quirks", MAPPER_QUIRKS),
    )
    if not any(top.get(key) for key in _RULE_KEYS):
        raise SchemaError("it sets no limit, so every model would pass", "a [limits] table")
    return chip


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
