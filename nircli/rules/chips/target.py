"""What `--target` names: a chip, or a framework."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from nircli.chips.description import Chip, parse_chip
from nircli.chips.names import FOLDER
from nircli.frameworks.framework import (
    Framework,
    built_in_frameworks,
    is_framework_file,
    load_framework,
    parse_framework,
)
from nircli.toml_files import load_data_file


@dataclass(frozen=True)
class Target:
    """A framework is a target that has only its `importer`."""

    name: str
    importer: Framework | None
    chip: Chip | None = None

    @property
    def is_chip(self) -> bool:
        return self.chip is not None

    @property
    def not_checked(self) -> tuple[str, ...]:
        return self.chip.not_checked if self.chip else ()


def load_target(name: str | PathLike[str], folder: Path = Path()) -> Target:
    """Return a built-in target by its name, or read a file, whose path is relative to `folder`."""
    if name in built_in_frameworks():
        framework = load_framework(name)
        return Target(framework.name, framework)
    return load_data_file(name, folder, FOLDER, "target", _parse_target, built_in_frameworks())


def _parse_target(document: dict[str, Any], stem: str) -> Target:
    if is_framework_file(document):
        framework = parse_framework(document, stem)
        return Target(framework.name, framework)
    chip = parse_chip(document, stem)
    return Target(chip.name, chip.importer, chip)
