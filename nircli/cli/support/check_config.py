"""The levels and exceptions in the `[check]` table, which `nir fix` follows too."""

import os
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from nircli.config import Config
from nircli.errors import NirError, suggest
from nircli.rules.engine import known_level, known_rule
from nircli.rules.finding import Level
from nircli.rules.settings import Exemption, Settings

_EXCEPTION_KEYS = ("rule", "node", "file", "reason")


@dataclass(frozen=True)
class CheckConfig:
    """Each exception comes with the glob of the files that it is for, relative to `folder`."""

    folder: Path
    levels: dict[str, Level]
    exceptions: list[tuple[str, Exemption]]

    def applied(self, settings: Settings, file: str) -> Settings:
        try:
            path = Path(os.path.relpath(file or ".", self.folder)).as_posix()
        except ValueError:
            # On Windows, no relative path leads to another drive.
            path = Path(file).as_posix()
        exemptions = tuple(
            exemption
            for glob, exemption in self.exceptions
            if path == glob or fnmatchcase(path, glob)
        )
        return replace(settings, levels=self.levels, exemptions=exemptions)


def check_config(config: Config | None) -> CheckConfig:
    if config is None:
        return CheckConfig(Path(), {}, [])
    table = config.tables.get("check", {})
    try:
        levels, exceptions = table.get("levels", {}), table.get("exceptions", [])
        return CheckConfig(config.path.parent, _levels(levels), _exceptions(exceptions))
    except NirError as error:
        raise config.error(f"in [check]: {error.message}", hint=error.hint) from None


def _levels(table: object) -> dict[str, Level]:
    if not isinstance(table, dict):
        raise NirError("levels must be a table", hint='batch-axis = "off", under [check.levels]')
    levels = {known_rule(key.replace("_", "-")): known_level(value) for key, value in table.items()}
    if len(levels) < len(table):
        raise NirError("a rule's level is given twice, with - and with _", hint="keep one")
    return levels


def _exceptions(entries: object) -> list[tuple[str, Exemption]]:
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise NirError("exceptions must be a list of tables", hint="[[check.exceptions]] for each")
    for number, entry in enumerate(entries, 1):
        for key, value in entry.items():
            if key not in _EXCEPTION_KEYS:
                hint = suggest(key, _EXCEPTION_KEYS)
                raise NirError(f"'{key}' in exception {number} is an unknown key", hint=hint)
            if not isinstance(value, str) or not value:
                message = f"{key} in exception {number} takes text, not {value!r}"
                raise NirError(message, hint="a value in quotes")
        if "rule" not in entry:
            raise NirError(f"exception {number} names no rule", hint='rule = "dead-end", say')
    return [
        (
            Path(entry.get("file", "*").replace("\\", "/")).as_posix(),
            Exemption(known_rule(entry["rule"]), entry.get("node")),
        )
        for entry in entries
    ]
