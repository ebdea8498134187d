"""Find the walks that match a pattern: the shortest for each first and last node."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from nircli import progress
from nircli.analysis.patterns import WalkPattern
from nircli.analysis.search import Search, shortest_ends
from nircli.analysis.shortest_paths import PathTree
from nircli.analysis.terms import Named, NoneOf, Term, terms_of
from nircli.analysis.transducer import EPSILON, Arc, State
from nircli.circuit.circuit import lower
from nircli.errors import NirError
from nircli.model.graph import Edge, Graph

MOST_STEPS = 2_000_000


@dataclass(frozen=True)
class Walk:
    """One match.

    `terms` has the term that matched each node. `edges` has the stored edges that the walk follows,
    including those to and from subgraphs and their ports.
    """

    nodes: tuple[str, ...]
    terms: tuple[Term, ...]
    edges: tuple[Edge, ...]


class _Match(NamedTuple):
    """A match whose nodes are not listed yet. `order` is (first node, length, last node)."""

    order: tuple[int, int, int]
    tree: PathTree
    end: State


def find_walks(root: Graph, pattern: WalkPattern, limit: int | None = None) -> list[Walk]:
    """Return the matches, by first node and then by length. `limit` keeps the first ones."""
    search = Search(root, pattern)
    with progress.task("Searching", len(search.anchors)):
        matches = _matches(search)
        if search.backward:
            matches = iter(sorted(matches, key=itemgetter(0)))
        walks: list[Walk] = []
        steps = 0
        while len(walks) != limit and (match := next(matches, None)):
            _, length, _ = match.order
            steps += length
            if steps > MOST_STEPS:
                raise NirError(
                    f"cannot list the matches in {root.label}",
                    f"together they are over {MOST_STEPS:,} nodes long",
                    hint=f"--limit {max(len(walks) - 1, 1)} or less, or a narrower pattern",
                )
            walks.append(_walk(match.tree.path_to(match.end), search.backward))
    return walks


def _matches(search: Search) -> Iterator[_Match]:
    rank = {path: number for number, path in enumerate(search.steps)}
    for anchor, tree in search.trees():
        for length, ends in groupby(shortest_ends(tree), itemgetter(0)):
            for _, path, state in sorted(ends, key=lambda end: rank[end[1]]):
                first, last = (path, anchor) if search.backward else (anchor, path)
                yield _Match((rank[first], length, rank[last]), tree, state)


def _walk(arcs: list[Arc], backward: bool) -> Walk:
    if backward:
        arcs.reverse()
    steps = [arc for arc in arcs if arc.output is not EPSILON]
    return Walk(
        nodes=tuple([arc.first.output for arc in steps if arc.first]),
        terms=tuple([arc.second.input for arc in steps if arc.second]),
        edges=tuple([arc.input for arc in arcs if arc.input is not EPSILON]),
    )


def unmatched_terms(root: Graph, pattern: WalkPattern) -> list[Term]:
    """The terms that match no node of this model, and the names after a `!` that exclude none."""
    steps = lower(root).steps
    terms = list(terms_of(pattern.expression))
    for term in terms:
        if isinstance(term, NoneOf):
            terms += (each for each in term.excluded if isinstance(each, Named | NoneOf))
    distinct = {term.text: term for term in terms}
    return [term for term in distinct.values() if not term.matching(steps)]


def unmatched_names(root: Graph, pattern: WalkPattern) -> list[Named]:
    """The `name:` terms that match no node. The parser can check types, but not names."""
    return [term for term in unmatched_terms(root, pattern) if isinstance(term, Named)]
