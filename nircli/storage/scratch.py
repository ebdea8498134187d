"""Reading a model that is in git or in memory, with no file left behind."""

import atexit
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nircli import watchdog
from nircli.storage.source import readers_of

# Windows cannot remove a file that is open, so these wait until they are closed.
_left_over: set[Path] = set()


@contextmanager
def scratch_file() -> Iterator[Path]:
    """Make an empty private file, which has a name for this block only.

    Open it as a model inside the block and use the model afterwards. The system then frees the
    space however this process ends.
    """
    # On Windows, the supervisor finds a dead worker's files by its process id.
    descriptor, name = tempfile.mkstemp(prefix=f"nir-{os.getpid()}-", suffix=".nir")
    watchdog.note_temporary(name)
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        _left_over.add(Path(name))
        _remove_closed()
        watchdog.note_temporary("")


def _remove_closed() -> None:
    for path in list(_left_over):
        with suppress(PermissionError):
            path.unlink(missing_ok=True)
            _left_over.discard(path)


@atexit.register
def remove_left_over() -> None:
    """Close and remove the scratch files that are still open."""
    for path in list(_left_over):
        with suppress(OSError):
            for source in readers_of(path):
                source.close()
    _remove_closed()
