"""The files that the running command reads and writes, so that no output destroys anyone's work.

This is the one place that decides whether a file may be replaced. A clash is refused as soon as
both sides are known, whichever is noted first. In the library, where no command runs, nothing is
noted and nothing is refused.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from nircli.errors import NirError

# A file's device and inode, which all of its names share.
_FileId = tuple[int, int]


class Identity(NamedTuple):
    """One version of one file."""

    file: _FileId
    changed_at: int
    size: int


@dataclass
class _Ledger:
    inputs: set[_FileId] = field(default_factory=set)
    # The version of each model that was read first, by its real path.
    models: dict[str, Identity] = field(default_factory=dict)
    # The existing files that reports will replace, with the names that the user gave them.
    reports: dict[_FileId, Path] = field(default_factory=dict)
    has_written_model: bool = False


_current: _Ledger | None = None


@contextmanager
def keeping() -> Iterator[None]:
    """Keep a ledger while one command runs."""
    global _current
    _current = _Ledger()
    try:
        yield
    finally:
        _current = None


def identity(status: os.stat_result) -> Identity:
    return Identity((status.st_dev, status.st_ino), status.st_mtime_ns, status.st_size)


def note_input(path: Path) -> None:
    """Note an array, a recording or a configuration. No output may replace it."""
    if _current and (found := _identity_at(path)):
        _current.inputs.add(found.file)
        _refuse_report_over(found.file)


def note_model(path: Path, version: Identity) -> None:
    """Note a model that is read. An edit may replace it, and a report may not."""
    if _current:
        _current.models.setdefault(os.path.realpath(path), version)
        _refuse_report_over(version.file)


def note_report(path: Path, *, is_model: bool) -> None:
    """Note where a report, a log or a recording will go. `is_model` says what is there now."""
    if not (_current and (found := _identity_at(path))):
        return
    _current.reports[found.file] = path
    models = {version.file for version in _current.models.values()}
    if found.file in _current.inputs or found.file in models:
        raise _is_an_input(path)
    if is_model:
        raise NirError(f"cannot write {path}", "that is a model", hint="another name")


def check_write(path: Path) -> None:
    """Refuse to replace an input, or a model that has changed since it was read."""
    if not _current:
        return
    found = _identity_at(path)
    if found and found.file in _current.inputs:
        raise _is_an_input(path)
    version_read = _current.models.get(os.path.realpath(path))
    if version_read is not None and version_read != found:
        cause = "something else changed it after it was read, and that change is kept"
        raise NirError(f"cannot write {path}", cause, hint="the same command again")


def note_written_model() -> None:
    if _current:
        _current.has_written_model = True


def has_written_model() -> bool:
    return bool(_current and _current.has_written_model)


def _identity_at(path: Path) -> Identity | None:
    try:
        return identity(path.stat())
    except OSError:
        return None


def _refuse_report_over(file: _FileId) -> None:
    if _current and file in _current.reports:
        raise _is_an_input(_current.reports[file])


def _is_an_input(path: Path) -> NirError:
    return NirError(f"cannot write {path}", "it is one of the inputs", hint="another name")
