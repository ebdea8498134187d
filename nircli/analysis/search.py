"""Compose a model with a pattern, and grow a tree of shortest matches from each anchor."""

from collections.abc import Iterator

import networkx as nx

from nircli import progress
from nircli.analysis.machines import beginning_at, model_transducer, pattern_transducer
from nircli.analysis.patterns import WalkPattern
from nircli.analysis.shortest_paths import PathTree
from nircli.analysis.terms import Term, terms_of
from nircli.analysis.transducer import EPSILON, State, TooLargeError, Transducer, compose
from nircli.circuit.circuit import lower
from nircli.errors import NirError
from nircli.model.graph import Graph

MOST_ARCS = 2_000_000
_FEW_LAST_NODES = 8
_ANCHORS_FOR_A_PAGE = 100


class Search:
    """The search for one pattern in one model.

    The anchors are the nodes at which a match can begin. If only a few nodes can end a match, as in
    `LIF _* Output`, the search runs `backward`, and those are the anchors: that needs one tree,
    instead of one for each LIF.
    """

    def __init__(self, root: Graph, pattern: WalkPattern) -> None:
        self.root = root
        self.circuit = lower(root)
        self.steps = self.circuit.steps
        self._matched = {term: term.matching(self.steps) for term in terms_of(pattern.expression)}
        usable = {term for term, paths in self._matched.items() if paths}
        forward = pattern_transducer(pattern.expression, usable, backward=False)
        backward = pattern_transducer(pattern.expression, usable, backward=True)
        firsts, lasts = self._beginnings(forward), self._beginnings(backward)
        self.backward = len(lasts) <= _FEW_LAST_NODES < len(firsts)
        self._pattern, self.anchors = (backward, lasts) if self.backward else (forward, firsts)

    def _beginnings(self, pattern: Transducer) -> list[str]:
        """The nodes that the pattern's first terms match; none if it can never reach its end."""
        (start,) = pattern.starts
        if pattern.accepts.isdisjoint(nx.descendants(pattern.graph, start)):
            return []
        paths: set[str] = set()
        opening = [start]
        for state in opening:
            for arc in pattern.leaving[state]:
                if arc.input is not EPSILON:
                    paths |= self._matched[arc.input]
                elif arc.target not in opening:
                    opening.append(arc.target)
        return [path for path in self.steps if path in paths]

    def trees(self) -> Iterator[tuple[str, PathTree]]:
        """(anchor, tree) for each anchor that has a match, in dataflow order."""
        if not self.anchors:
            return
        wanted = set().union(*self._matched.values())
        model = model_transducer(self.circuit, wanted, backward=self.backward)
        # The first anchors often fill a page, and then the rest need not be composed.
        for batch in (self.anchors[:_ANCHORS_FOR_A_PAGE], self.anchors[_ANCHORS_FOR_A_PAGE:]):
            if not batch:
                break
            product = self._composed(beginning_at(model, batch))
            progress.advance(len(batch) - len(product.starts))
            for start in product.starts:
                (_, anchor), _, _ = start
                yield anchor, PathTree(product, start)
                progress.advance(1)

    def _composed(self, model: Transducer) -> Transducer:
        try:
            return compose(model, self._pattern, self._matches, MOST_ARCS)
        except TooLargeError:
            raise NirError(
                f"cannot search {self.root.label}",
                f"this pattern, on {len(self.steps):,} nodes, needs over {MOST_ARCS:,} arcs",
                hint="fewer terms, or a type or a name in place of _",
            ) from None

    def _matches(self, path: str, term: Term) -> bool:
        return path in self._matched[term]


def shortest_ends(tree: PathTree) -> Iterator[tuple[int, str, State]]:
    """(length, node, state) of the shortest match from the anchor to each node, shortest first."""
    seen = set()
    for weight, arc in tree.accepted():
        if (path := arc.target[0]) not in seen:
            seen.add(path)
            yield int(weight), path, arc.target
