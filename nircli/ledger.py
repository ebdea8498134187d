"""What the running command has read and written, so that no output destroys anyone's work.

In the library, where no command runs, nothing is noted.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

# A file's device, inode, time of change and size.
Identity = tuple[int, int, int, int]


@dataclass
class _Ledger:
    inputs: set[tuple[int, int]] = field(default_factory=set)
    models: dict[str, Identity] = field(default_factory=dict)
    has_written_model: bool = False


_open: _Ledger | None = None


@contextmanager
def keeping() -> Iterator[None]:
    global _open
    _open = _Ledger()
    try:
        yield
    finally:
        _open = None


def identity(status: os.stat_result) -> Identity:
    return status.st_dev, status.st_ino, status.st_mtime_ns, status.st_size


def note_input(path: Path) -> None:
    """Note a file that is no model: an array, a recording or a configuration."""
    if _open:
        with suppress(OSError):
            _open.inputs.add(identity(path.stat())[:2])


def note_model(path: Path, seen: Identity) -> None:
    if _open:
        _open.models.setdefault(os.path.realpath(path), seen)


def is_input(path: Path) -> bool:
    return bool(_open and path.exists() and identity(path.stat())[:2] in _open.inputs)


def has_changed(path: Path) -> bool:
    """Return whether a model that was read from `path` is no longer what is there."""
    seen = _open.models.get(os.path.realpath(path)) if _open else None
    return seen is not None and not (path.exists() and identity(path.stat()) == seen)


def note_written_model() -> None:
    if _open:
        _open.has_written_model = True


def has_written_model() -> bool:
    return bool(_open and _open.has_written_model)
