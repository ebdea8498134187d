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
    """The sign and the line tell one status from another where colour cannot."""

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
UNEVENTFUL = (Status.PLAIN, Status.RENAMED)


@dataclass(frozen=True, eq=False)
class DrawnNode:
    """A node, a subgraph with its `contents`, or a fold that stands for `hidden` boxes.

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
    """`copies` is above 1 for an edge that is stored more than once."""

    source: str
    target: str
    status: Status = Status.PLAIN
    copies: int = 1
    closes_loop: bool = False

    @property
    def label(self) -> str:
        times = f"×{self.copies}" if self.copies > 1 else ""
        return " ".join(filter(None, (LOOKS[self.status].sign, "↺" * self.closes_loop, times)))


@dataclass(frozen=True, eq=False)
class Drawing:
    """Boxes are in dataflow order, and an arrow joins two boxes of one level."""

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
    """One line with nothing invisible in it. A long one keeps both ends, where names differ."""
    text = printable(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"
