"""Draws the running task on stderr, if it takes more than a moment."""

import threading
import time
from typing import TYPE_CHECKING

from nircli import progress
from nircli.printable import printable

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE_SECONDS = 0.7
_FRAME_SECONDS = 0.1

_lock = threading.Lock()
_bar: "Progress | None" = None


def start() -> None:
    threading.Thread(target=_follow, daemon=True).start()


def hide() -> None:
    """Clear the bar, so that something else can be printed."""
    global _bar
    with _lock:
        if _bar is not None:
            _bar.stop()
            _bar = None


def _follow() -> None:
    time.sleep(_PATIENCE_SECONDS)
    while True:
        if not _draw():
            hide()
        time.sleep(_FRAME_SECONDS)


def _draw() -> bool:
    global _bar
    with _lock:
        for task in progress.running[-1:]:
            _bar = _bar or _new_bar()
            _bar.update(
                _bar.task_ids[0],
                description=printable(task.description),
                total=task.total or None,
                completed=min(task.done, task.total),
                refresh=True,
            )
            return True
    return False


def _new_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task("")
    bar.start()
    # If this process is killed, nobody would be left to show the cursor again.
    bar.console.show_cursor()
    return bar
