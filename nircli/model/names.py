"""Paths and shapes as text, and the order in which to sort names."""

import re
from collections.abc import Iterable

_DIGITS = re.compile(r"([0-9]+)")


def join(parent: str, name: str) -> str:
    """The path of `name` inside the graph at `parent`; the root's path is empty."""
    return f"{parent}/{name}" if parent else name


def natural_key(name: str) -> tuple[str, str]:
    """A sort key that puts `2` before `10`."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), name), name


def path_text(path: str) -> str:
    """A path as it is typed on the command line: the root is `/`."""
    return path or "/"


def named(path: str) -> str:
    """A path as it is written in a sentence."""
    return path or "the root"


def prefixes(name: str) -> list[str]:
    """Every start of a path: `a`, `a/b` and `a/b/c` for `a/b/c`."""
    return [name[:cut] for cut, character in enumerate(f"{name}/") if character == "/"]


def bracketed(shape: Iterable[int | None]) -> str:
    """A shape as text, such as `[3, ?]`."""
    return f"[{', '.join('?' if length is None else str(length) for length in shape)}]"
