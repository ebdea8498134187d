"""Reading a model that is in git or in memory, with no file left behind."""

import atexit
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nircli import watchdog
from nircli.storage.source import close_readers

_left: list[Path] = []


@contextmanager
def scratch_file() -> Iterator[Path]:
    """An empty private file, which has a name for this block only.

    Open it as a model inside the block and use the model afterwards. The system then frees the
    space however this process ends.
    """
    descriptor, name = tempfile.mkstemp(prefix="nir-", suffix=".nir")
    watchdog.note_temporary(name)
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        try:
            Path(name).unlink(missing_ok=True)
        except PermissionError:
            # Windows removes no file that is open.
            _left.append(Path(name))
        watchdog.note_temporary("")


@atexit.register
def remove_left_over() -> None:
    while _left:
        with suppress(OSError):
            close_readers(path := _left.pop())
            path.unlink()
