"""What a picture holds, whatever its format: boxes, boxes within boxes, and arrows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from nircli.printable import printable

_MOST_CHARACTERS = 120


class Status(StrEnum):
    PLAIN = "plain"
    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"
    RENAMED = "renamed"
    MATCHED = "matched"
    MISSING = "missing"


class Form(StrEnum):
    NODE = "node"
    PORT = "port"
    FOLD = "fold"


class Look(NamedTuple):
    """How a status is drawn. The sign and the line show it without colour too."""

    sign: str
    fill: str
    stroke: str
    stroke_on_dark: str
    thickness: int = 2
    is_dashed: bool = False


INK = "#1f2430"
LOOKS = {
    Status.PLAIN: Look("", "#ffffff", "#8a93a3", "#626c80", thickness=1),
    Status.RENAMED: Look("", "#ffffff", "#8a93a3", "#626c80", thickness=1),
    Status.ADDED: Look("+", "#e3f7e9", "#17803d", "#56d182"),
    Status.REMOVED: Look("−", "#fdeaea", "#c62f36", "#ff8080", is_dashed=True),
    Status.CHANGED: Look("~", "#fff4d6", "#a16207", "#f0b849"),
    Status.MATCHED: Look("*", "#e5eeff", "#2456d6", "#7ba4ff"),
    Status.MISSING: Look("?", "#ffffff", "#9333b8", "#d89cf5", thickness=1, is_dashed=True),
}
UNMARKED = (Status.PLAIN, Status.RENAMED)


@dataclass(frozen=True, eq=False)
class DrawnNode:
    """A node, a subgraph with its `contents`, or a fold that replaces `hidden` boxes.

    `key` is safe as an identifier in every format. In a diff, `path` is A's unless only B has it.
    """

    key: str
    path: str
    name: str
    captions: tuple[str, ...]
    status: Status = Status.PLAIN
    form: Form = Form.NODE
    contents: tuple["DrawnNode", ...] = ()
    hidden: tuple["DrawnNode", ...] = ()

    @property
    def lines(self) -> list[str]:
        """The text to draw, sign and name first."""
        sign = LOOKS[self.status].sign
        heading = f"{sign} {self.name}" if sign else self.name
        return [legible(text) for text in (heading, *filter(None, self.captions))]


class Arrow(NamedTuple):
    """An edge between two boxes. `copies` says how often the file stores it."""

    source: str
    target: str
    status: Status = Status.PLAIN
    copies: int = 1
    closes_loop: bool = False

    @property
    def label(self) -> str:
        parts = [LOOKS[self.status].sign]
        if self.closes_loop:
            parts.append("↺")
        if self.copies > 1:
            parts.append(f"×{self.copies}")
        return " ".join(part for part in parts if part)


@dataclass(frozen=True, eq=False)
class Drawing:
    """A whole picture. Its boxes are in dataflow order, and an arrow stays within one level."""

    title: str
    boxes: tuple[DrawnNode, ...]
    arrows: tuple[Arrow, ...]
    captions: tuple[str, ...] = ()

    @cached_property
    def by_key(self) -> dict[str, DrawnNode]:
        """Every box at every depth, each subgraph before its contents."""
        return {box.key: box for box in every_box(self.boxes)}

    @property
    def lines(self) -> list[str]:
        return [legible(text) for text in (self.title, *self.captions)]


def every_box(boxes: Iterable[DrawnNode]) -> Iterator[DrawnNode]:
    for box in boxes:
        yield box
        yield from every_box(box.contents)


def legible(text: str, most: int = _MOST_CHARACTERS) -> str:
    """Return the text as one line of visible characters. A long text loses its middle."""
    text = printable(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"
