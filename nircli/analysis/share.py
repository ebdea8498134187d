"""Count the matches that pass through each node, without listing the matches.

Give each node a weight, which a walk pays once if it passes through. The node's share is then the
gradient of the mean weight of the matches with respect to that weight.

Searches from different anchors soon reach the same frontier, and are the same from there on. So a
search stops at a frontier that an earlier search passed, and that search's rest is counted again.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from heapq import heappop, heappush
from typing import NamedTuple

import networkx as nx

from nircli import progress
from nircli.analysis.patterns import WalkPattern
from nircli.analysis.search import Search
from nircli.analysis.shortest_paths import PathTree
from nircli.analysis.transducer import EPSILON, Arc, State, input_gradients
from nircli.model.graph import Graph

# A larger frontier is not worth remembering, and few searches would share it.
_MOST_WAITING = 64
_MOST_AHEAD = 256
_MOST_IN_A_LOOP = 16
_FRONTIERS_FOR_A_NODE = 8


@dataclass(frozen=True)
class Shares:
    """Of `total` matches, how many pass `through` each node. Nodes are in dataflow order."""

    total: int
    through: Mapping[str, int]


@dataclass(eq=False)
class _Stretch:
    """The part of a search from one frontier to the next. `searches` counts those that share it.

    `beyond` counts the matches that continue through each arc of its frontier.
    """

    beyond: dict[Arc, int]
    matches: int = 0
    visits: list[tuple[Arc, int]] = field(default_factory=list)
    following: "_Stretch | None" = None
    searches: int = 0


class _Frontier(NamedTuple):
    """The arcs that a search has yet to try. `key` holds all that its rest depends on."""

    key: Hashable
    arcs: list[Arc]


def node_shares(root: Graph, pattern: WalkPattern) -> Shares:
    search = Search(root, pattern)
    counter = _Counter(search)
    with progress.task("Counting matches", len(search.anchors)):
        for _, tree in search.trees():
            counter.add(tree)
    for stretch in reversed(counter.shared):
        counter.count(stretch)
    through = dict.fromkeys(search.steps, 0)
    onto_model, _ = input_gradients(counter.gradient)
    for arc, amount in onto_model.items():
        through[arc.output] += round(amount)
    return Shares(counter.total, through)


class _Counter:
    """Adds up the searches. In `shared`, each stretch comes after the one that follows it."""

    def __init__(self, search: Search) -> None:
        self.total = 0
        self.gradient: dict[Arc, float] = defaultdict(float)
        self.shared: list[_Stretch] = []
        self._known: dict[Hashable, _Stretch] = {}
        loops = nx.condensation(search.circuit.network)
        order = nx.lexicographical_topological_sort(loops)
        sign = -1 if search.backward else 1
        # The rank never falls along a walk. Only the nodes of one loop have the same rank.
        self._rank = {
            path: sign * number
            for number, part in enumerate(order)
            for path in loops.nodes[part]["members"]
        }

    def count(self, stretch: _Stretch) -> None:
        self.total += stretch.searches * stretch.matches
        for arc, walks in stretch.visits:
            self.gradient[arc] += stretch.searches * walks
        if stretch.following:
            stretch.following.searches += stretch.searches

    def add(self, tree: PathTree) -> None:
        """Run one search until it reaches a known frontier, and count its matches."""
        stretches = [_Stretch({}, searches=1)]
        keys: list[Hashable] = []
        stretch_of: dict[Arc, _Stretch] = {}
        walks: dict[State, int] = defaultdict(int)
        last_nodes: set[str] = set()
        ahead: list[tuple[int, int, State]] = []
        steps = 0
        for weight, arc in tree.settled():
            state = arc.target
            path = state[0]
            stretch_of[arc] = stretches[-1]
            if path in self._rank:  # it is not, before the first step
                heappush(ahead, (self._rank[path], len(stretch_of), state))
            if state in tree.accepts and path not in last_nodes:
                last_nodes.add(path)
                walks[state] += 1
                stretches[-1].matches += 1

            # Look at the frontier each time that the walks get one step longer.
            if int(weight) == steps:
                continue
            steps = int(weight)
            frontier = self._frontier(tree, ahead)
            if not frontier:
                continue
            if known := self._known.get(frontier.key):
                stretches[-1].following = known
                break
            if len(self._known) + len(keys) < _FRONTIERS_FOR_A_NODE * len(self._rank):
                keys.append(frontier.key)
                stretches.append(_Stretch(dict.fromkeys(frontier.arcs, 0)))
                stretches[-2].following = stretches[-1]

        # Count the walks through each arc, including those that continue in a known stretch.
        beyond = dict(stretches[-1].following.beyond) if stretches[-1].following else {}
        for arc, matches in beyond.items():
            walks[arc.source] += matches
        for arc in _first_visits(tree, walks):
            stretch_of[arc].visits.append((arc, walks[arc.target]))
        beyond |= {arc: walks.get(state, 0) for state, arc in tree.arrivals.items()}
        for stretch in stretches:
            stretch.beyond = {arc: beyond.get(arc, 0) for arc in stretch.beyond}

        first, *later = stretches
        self._known.update(zip(keys, later, strict=True))
        self.shared += reversed(later)
        self.count(first)

    def _frontier(self, tree: PathTree, ahead: list[tuple[int, int, State]]) -> _Frontier | None:
        """Describe where the search stands; None if that is too large to remember.

        `ahead` is a heap of the settled states that the search could still come back to.
        """
        if len(tree.waiting) > _MOST_WAITING:
            return None
        waiting = sorted(each for each in tree.waiting if each[2].target not in tree.arrivals)
        if not waiting or any(arc.source[0] not in self._rank for _, _, arc in waiting):
            return None
        least = min(self._rank[arc.target[0]] for _, _, arc in waiting)
        while ahead and ahead[0][0] < least:
            heappop(ahead)
        if len(ahead) > _MOST_AHEAD:
            return None
        met = [self._met_in_loop(tree, arc) for _, _, arc in waiting]
        if None in met:
            return None
        lags = tuple((weight - waiting[0][0], arc) for weight, _, arc in waiting)
        key = lags, tuple(met), frozenset(state for _, _, state in ahead)
        return _Frontier(key, [arc for _, _, arc in waiting])

    def _met_in_loop(self, tree: PathTree, arc: Arc) -> frozenset[str] | None:
        """Return the nodes before this arc that its walk could meet again; None for many."""
        rank = self._rank[arc.target[0]]
        met: set[str] = set()
        state = arc.source
        while self._rank.get(state[0]) == rank:
            met.add(state[0])
            if len(met) > _MOST_IN_A_LOOP:
                return None
            state = tree.arrivals[state].source
        return frozenset(met)


def _first_visits(tree: PathTree, walks: dict[State, int]) -> Iterator[Arc]:
    """Yield each arc into a node that its walks have not visited yet.

    `walks` is updated in place: from the number that end at each state, to the number that pass
    through it.
    """
    branches: dict[State, list[Arc]] = defaultdict(list)
    for state, arc in reversed(tree.arrivals.items()):
        if walks.get(state):
            walks[arc.source] += walks[state]
            branches[arc.source].append(arc)
    met: set[str] = set()
    # Depth first. A path on the stack marks where the search comes back out of that node.
    stack: list[Arc | str] = [*branches[tree.start]]
    while stack:
        if isinstance(top := stack.pop(), str):
            met.remove(top)
            continue
        if top.first and (path := top.first.output) is not EPSILON and path not in met:
            met.add(path)
            stack.append(path)
            yield top
        stack += branches.get(top.target, ())
