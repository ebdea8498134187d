"""The parts of a pattern, and the nodes that each term matches."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import translate

from nircli.model.node import Node


@dataclass(frozen=True, eq=False)
class Term:
    """A test of one node. `text` is how it was written; two terms with one text are not equal."""

    text: str

    def matching(self, nodes: Mapping[str, Node]) -> set[str]:
        """The paths of the `nodes` that pass the test."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Anything(Term):
    def matching(self, nodes: Mapping[str, Node]) -> set[str]:
        return set(nodes)


@dataclass(frozen=True, eq=False)
class OfType(Term):
    types: frozenset[str]

    def matching(self, nodes: Mapping[str, Node]) -> set[str]:
        return {path for path, node in nodes.items() if node.type in self.types}


@dataclass(frozen=True, eq=False)
class Named(Term):
    glob: str

    def matching(self, nodes: Mapping[str, Node]) -> set[str]:
        # As in a selector, an exact path wins.
        if self.glob in nodes:
            return {self.glob}
        return set(filter(re.compile(translate(self.glob)).match, nodes))


@dataclass(frozen=True, eq=False)
class NoneOf(Term):
    excluded: tuple[Term, ...]

    def matching(self, nodes: Mapping[str, Node]) -> set[str]:
        return set(nodes).difference(*(term.matching(nodes) for term in self.excluded))


@dataclass(frozen=True)
class Series:
    parts: tuple["Expression", ...]


@dataclass(frozen=True)
class Choice:
    parts: tuple["Expression", ...]


@dataclass(frozen=True)
class Repeat:
    """`?` is optional, `+` is many, and `*` is both."""

    part: "Expression"
    optional: bool
    many: bool


Expression = Term | Series | Choice | Repeat


def terms_of(expression: Expression) -> Iterator[Term]:
    """Yield the terms of an expression, from left to right."""
    if isinstance(expression, Term):
        yield expression
    elif isinstance(expression, Repeat):
        yield from terms_of(expression.part)
    else:
        for part in expression.parts:
            yield from terms_of(part)
