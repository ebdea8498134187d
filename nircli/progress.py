"""The progress of long work. Only the command line shows it, as a bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property


@dataclass
class Task:
    description: str
    size: int | Callable[[], int]
    done: int = 0

    @cached_property
    def total(self) -> int:
        """The size of the task. If that takes work to find, it is found only to draw a bar."""
        return self.size() if callable(self.size) else self.size


running: list[Task] = []
on_tip: Callable[[str], None] | None = None
_given_tips: set[str] = set()


@contextmanager
def task(description: str, size: int | Callable[[], int]) -> Iterator[None]:
    running.append(Task(description, size))
    try:
        yield
    finally:
        running.pop()


def advance(amount: int) -> None:
    """Add to the progress of the innermost task. Tensors add their bytes as they are read."""
    # A slice, since another thread may end the task at any moment.
    for current in running[-1:]:
        current.done += amount


def give_tip(text: str) -> None:
    """Tell the user of the command, once, how the work could go faster."""
    if on_tip and text not in _given_tips:
        _given_tips.add(text)
        on_tip(text)
