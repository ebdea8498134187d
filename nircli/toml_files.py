"""Reading the TOML that users write: a target, a framework, or the configuration."""

import tomllib
from collections.abc import Callable, Collection, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from nircli import ledger
from nircli.errors import NirError, suggest

_Parsed = TypeVar("_Parsed")


class SchemaError(Exception):
    """Something wrong in a file's contents. Its arguments are the cause and the hint."""


def read_toml(path: Path, role: str, remedy: str = "fix that line") -> dict[str, Any]:
    """Read a TOML file. In errors, `role` says what it is; `remedy` is the hint for syntax."""
    ledger.note_input(path)
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        cause, hint = str(error.strerror), "check the path"
    except UnicodeDecodeError:
        cause, hint = "it is not UTF-8, which TOML must be", "save it as UTF-8"
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        cause, hint = f"it is not valid TOML: {error}", remedy
    raise unusable(path, role, cause, hint=hint)


def unusable(path: Path, role: str, *cause: str, hint: str | None) -> NirError:
    """The error for a TOML file that cannot be used."""
    return NirError(f"cannot use the {role} {path}", *cause, hint=hint)


def built_in_names(home: Path) -> list[str]:
    """Return the names that users give. A file such as `norse.trained.toml` has none."""
    return sorted(path.stem for path in home.glob("*.toml") if "." not in path.stem)


def load_data_file(
    name: str | PathLike[str],
    folder: Path,
    home: Path,
    role: str,
    parse: Callable[[dict[str, Any], str], _Parsed],
    other_names: Collection[str] = (),
) -> _Parsed:
    """Parse a built-in file in `home` by its name, or a user's file by its path from `folder`."""
    if not isinstance(name, str | PathLike):
        raise NirError(f"there is no {role} {name!r}", hint=suggest("", built_in_names(home)))
    path = home / f"{name}.toml" if name in built_in_names(home) else folder / name
    if path.suffix.lower() != ".toml" and not path.is_file():
        known = suggest(str(name), [*built_in_names(home), *other_names])
        hint = f"{known}, or the path of a .toml file"
        raise NirError(f"there is no {role} '{name}'", hint=hint)
    try:
        return parse(read_toml(path, role), path.stem)
    except SchemaError as error:
        cause, hint = error.args
        raise unusable(path, role, cause, hint=hint) from None


def table_of(
    value: object, place: str, keys: Collection[str], hints: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """Check that a value is a table with no other keys than `keys`, and return it.

    `_` may be written for `-` in a key. `hints` has advice for some keys that are not allowed.
    """
    if not isinstance(value, dict):
        raise SchemaError(
            f"{place} must be a table, not {value!r}", "a line such as key = value in it"
        )
    table: dict[str, Any] = {}
    for written, entry in value.items():
        key = written if written in keys else written.replace("_", "-")
        if key not in keys:
            hint = (hints or {}).get(key) or suggest(key, keys)
            raise SchemaError(f"'{written}' in {place} is an unknown key", hint)
        if key in table:
            raise SchemaError(f"'{key}' in {place} is given twice, with - and with _", "keep one")
        table[key] = entry
    return table


def texts_of(value: object, place: str, choices: Collection[str] | None = None) -> tuple[str, ...]:
    """Check that a value is a list of strings, each among the `choices` if there are any."""
    if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
        raise SchemaError(
            f"{place} takes a list of text, not {value!r}", 'a list such as ["a", "b"]'
        )
    return tuple(text_of(each, place, choices) for each in value)


def text_of(value: object, place: str, choices: Collection[str] | None = None) -> str:
    """Check that a value is a string, and among the `choices` if there are any."""
    if not isinstance(value, str):
        raise SchemaError(f"{place} takes text, not {value!r}", "text in quotes")
    if choices is not None and value not in choices:
        raise SchemaError(f"'{value}' in {place} is not known", suggest(value, choices))
    return value
