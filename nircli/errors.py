"""The one exception that the package raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class NirError(Exception):
    """An error that stops a command: what failed, why, and what to try."""

    def __init__(self, message: str, *details: str, hint: str | None = None) -> None:
        super().__init__(message, *details)
        self.message = message
        self.details = details
        self.hint = hint

    def lines(self) -> list[str]:
        advice = [f"try: {self.hint}"] if self.hint else []
        return [self.message, *(f"  {line}" for line in (*self.details, *advice))]

    def __str__(self) -> str:
        return "\n".join(self.lines())


def near_names(word: str, names: Iterable[str]) -> list[str]:
    """The names that `word` may be a misspelling of, best first."""
    spellings: dict[str, list[str]] = {}
    for name in names:
        for spelling in dict.fromkeys((name, name.rpartition("/")[2])):
            spellings.setdefault(spelling.lower(), []).append(name)
    close = get_close_matches(word.lower()[:200], spellings, n=3, cutoff=0.5)
    return list(dict.fromkeys(name for spelling in close for name in spellings[spelling]))[:3]


def suggest(word: str, names: Iterable[str]) -> str:
    """A hint for an unknown `word`: similar names if there are any, else the first choices."""
    choices = list(names)
    if near := near_names(word, choices):
        return " or ".join(near)
    return f"one of {listing(choices, most=20)}" if choices else "another name"


def listing(names: Iterable[str], most: int = 8) -> str:
    """Names for a message, cut short where there are many."""
    names = list(names)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def cut_short(items: Iterable[str], most: int) -> list[str]:
    """The first `most` items, and then one that counts the rest."""
    listed = list(items)
    return listed if len(listed) <= most else [*listed[:most], f"and {len(listed) - most:,} more"]
