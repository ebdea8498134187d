"""The parser of the pattern language.

series = choice+
choice = repeat ("|" repeat)*
repeat = atom ("?" | "*" | "+")*
atom   = TYPE | "name:" GLOB | "@" FAMILY | "_" | "!" atom | "(" series ")"
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

from rich.cells import cell_len

from nircli.analysis.terms import (
    Anything,
    Choice,
    Expression,
    Named,
    NoneOf,
    OfType,
    Repeat,
    Series,
    Term,
)
from nircli.errors import NirError, near_names, suggest
from nircli.model.primitives import GRAPH, PRIMITIVES, Family
from nircli.printable import printable

MOST_CHARACTERS = 1000
MOST_DEPTH = 32

_FAMILIES = {
    f"@{family.value}": frozenset(p.name for p in PRIMITIVES.values() if family in p.families)
    for family in (Family.NEURON, Family.SPIKING, Family.WEIGHTS)
}
_NAME = "name:"
_QUOTES = ("'", '"')
_SPACE = re.compile(r"\s*")
_WORD = re.compile(r"[^\s()|?*+!]+")
# `?` and `*` belong to the glob. So does `+`, except at the end, where it repeats the term.
_GLOB = re.compile(r"(?:[^\s()|+]|\+(?![?*+]*(?:[\s()|]|\Z)))*")
_SHOWN_EACH_SIDE = 34
_A_TERM = "a type (LIF), name:GLOB, a family (@spiking), or _ for any node"


@dataclass(frozen=True)
class WalkPattern:
    text: str
    expression: Expression


def parse_pattern(text: str, known_types: Collection[str] | None) -> WalkPattern:
    """Parse a pattern. A type must be a primitive or in `known_types`, unless that is None."""
    if len(text) > MOST_CHARACTERS:
        raise NirError(
            "cannot use the pattern: it is too long",
            f"it has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}",
            hint="a glob (name:fc*) or a repeat (_+) in place of a list",
        )
    return WalkPattern(text, _Parser(text, known_types).whole())


class _Parser:
    def __init__(self, text: str, known_types: Collection[str] | None) -> None:
        self.text = text
        self.known_types = known_types
        self.place = 0

    def whole(self) -> Expression:
        expression = self._series(depth=0)
        if self._next():
            raise self._error("this ) closes nothing", self.place, "remove it, or add its (")
        return expression

    def _next(self) -> str:
        """The next character that is not a space, or "" at the end."""
        self._read(_SPACE)
        return self.text[self.place : self.place + 1]

    def _read(self, token: re.Pattern[str]) -> str:
        found = token.match(self.text, self.place)
        if not found:
            return ""
        self.place = found.end()
        return found[0]

    def _series(self, depth: int) -> Expression:
        parts = [self._choice(depth)]
        while self._next() not in ("", ")"):
            parts.append(self._choice(depth))
        return Series(tuple(parts)) if len(parts) > 1 else parts[0]

    def _choice(self, depth: int) -> Expression:
        parts = [self._repeat(depth)]
        while self._next() == "|":
            self.place += 1
            parts.append(self._repeat(depth))
        return Choice(tuple(parts)) if len(parts) > 1 else parts[0]

    def _repeat(self, depth: int) -> Expression:
        part = self._atom(depth)
        marks = set()
        while (mark := self._next()) in ("?", "*", "+"):
            marks.add(mark)
            self.place += 1
        if not marks:
            return part
        return Repeat(part, optional=marks != {"+"}, many=marks != {"?"})

    def _atom(self, depth: int) -> Expression:
        mark, start = self._next(), self.place
        if mark in ("?", "*", "+"):
            raise self._error(f"this {mark} has nothing to repeat", start, f"_{mark}")
        if mark in ("", "|", ")"):
            raise self._error("a term is missing", start, _A_TERM)
        if mark not in ("(", "!"):
            return self._term(start)
        if depth == MOST_DEPTH:
            cause = f"it is nested too deeply: the limit is {MOST_DEPTH} levels"
            raise self._error(cause, start, "fewer ( and ! inside one another")
        self.place += 1
        if mark == "!":
            excluded = self._single_nodes(self._atom(depth + 1), start)
            return NoneOf(" ".join(self.text[start : self.place].split()), excluded)
        inner = self._series(depth + 1)
        if not self._next():
            raise self._error("this ( is never closed", start, "add its )")
        self.place += 1
        return inner

    def _single_nodes(self, expression: Expression, start: int) -> tuple[Term, ...]:
        if isinstance(expression, Term):
            return (expression,)
        if isinstance(expression, Choice):
            return tuple(t for part in expression.parts for t in self._single_nodes(part, start))
        cause = "! applies to one node, not to a sequence or a repeat"
        raise self._error(cause, start, "!LIF, !(LIF|IF), or !LIF* for a run of other nodes")

    def _term(self, start: int) -> Term:
        if self.text.startswith(_NAME, start):
            self.place += len(_NAME)
            if not (glob := self._quoted_or(_GLOB)):
                raise self._error("name: needs a path or a glob", start, "name:fc1, or name:fc*")
            return Named(self.text[start : self.place], glob)
        word = self._quoted_or(_WORD)
        written = self.text[start : self.place]
        if written == "_":
            return Anything(written)
        if written.startswith("@"):
            if word not in _FAMILIES:
                raise self._error("this is not a family", start, suggest(word, _FAMILIES))
            return OfType(written, _FAMILIES[word])
        if not (self.known_types is None or word in self.known_types or word in PRIMITIVES):
            cause = "this type is neither a primitive nor in the file"
            raise self._error(cause, start, _type_hint(word, self.known_types))
        return OfType(written, frozenset({word}))

    def _quoted_or(self, bare: re.Pattern[str]) -> str:
        start = self.place
        if not self.text.startswith(_QUOTES, start):
            return self._read(bare)
        if (end := self.text.find(self.text[start], start + 1)) < 0:
            raise self._error("this quote is never closed", start, f"add its {self.text[start]}")
        self.place = end + 1
        return self.text[start + 1 : end]

    def _error(self, cause: str, start: int, hint: str) -> NirError:
        """Make an error that shows the pattern, with carets under what was read from `start`."""
        text = re.sub(r"\s", " ", self.text)
        before, after = printable(text[:start]), printable(text[start:])
        if len(before + after) > 2 * _SHOWN_EACH_SIDE:
            # Dots, because "…" changes width on a terminal that is not UTF-8.
            if len(before) > _SHOWN_EACH_SIDE:
                before = "..." + before[-_SHOWN_EACH_SIDE:]
            if len(after) > _SHOWN_EACH_SIDE:
                after = after[:_SHOWN_EACH_SIDE] + "..."
        is_word = text[start : start + 1] not in ("", "(", "!")
        length = cell_len(printable(text[start : self.place])) if is_word else 1
        carets = " " * cell_len(before) + "^" * max(1, min(length, cell_len(after)))
        return NirError(f"cannot use the pattern: {cause}", before + after, carets, hint=hint)


def _type_hint(word: str, known_types: Collection[str]) -> str:
    if word in ("->", "→", ">", ","):
        return "only a space between terms"
    if word == ".":
        return "_ for any node"
    types = sorted({*PRIMITIVES, *known_types} - {GRAPH})
    near = near_names(word.removeprefix("type:"), [*types, *_FAMILIES])
    return f"{', '.join(near)}, or name:GLOB for a node's name" if near else _A_TERM
