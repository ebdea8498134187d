"""Finding and reading `nir.toml`, or `[tool.nir]` in `pyproject.toml`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nircli.errors import NirError
from nircli.toml_files import read_toml, unusable


@dataclass(frozen=True)
class Config:
    """One configuration file.

    `tables` has a table for each command, as written.
    """

    path: Path
    tables: Mapping[str, Any]

    def error(self, *cause: str, hint: str | None = None) -> NirError:
        return unusable(self.path, "configuration", *cause, hint=hint)


def read_config(path: Path) -> Config:
    return Config(path, _our_tables(path) or {})


def find_config() -> Config | None:
    """The nearest one, from the working directory up to the root of its repository."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        for name in ("nir.toml", "pyproject.toml"):
            path = Path(os.path.relpath(folder / name))
            if path.is_file() and (tables := _our_tables(path)) is not None:
                return Config(path, tables)
        if (folder / ".git").exists():
            break
    return None


def _our_tables(path: Path) -> Mapping[str, Any] | None:
    document = read_toml(path, "configuration", remedy="fix it, or --no-config")
    tools = document.get("tool")
    tables = tools.get("nir") if isinstance(tools, dict) else None
    if tables is None:
        return None if path.name == "pyproject.toml" else document
    if not isinstance(tables, dict):
        raise Config(path, {}).error(
            "tool.nir is not a table", hint="a table such as [tool.nir.diff]"
        )
    return tables
