"""Paths and shapes as people read them, and the order in which they expect names."""

import re
from collections.abc import Iterable

_DIGITS = re.compile(r"([0-9]+)")


def join(parent: str, name: str) -> str:
    """The path of `name` inside the graph at `parent`; the root's path is empty."""
    return f"{parent}/{name}" if parent else name


def natural_key(name: str) -> tuple[str, str]:
    """Sorts `2` before `10`."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), name), name


def path_text(path: str) -> str:
    """A path as the command line spells it."""
    return path or "/"


def named(path: str) -> str:
    """A path for a sentence."""
    return path or "the root"


def prefixes(name: str) -> list[str]:
    """`a`, `a/b` and `a/b/c` for `a/b/c`."""
    return [name[:cut] for cut, character in enumerate(f"{name}/") if character == "/"]


def bracketed(shape: Iterable[int | None]) -> str:
    return f"[{', '.join('?' if length is None else str(length) for length in shape)}]"
