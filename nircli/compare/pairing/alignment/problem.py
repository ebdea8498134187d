"""One level of two graphs as numbered vertices, and the score of a pairing of them.

The cost of a pairing is the cost of removing all of A and adding all of B, minus what its pairs
save. The score is that saving. It is one large integer: the saving is counted in `UNIT`s, and the
lower bits break ties (by closeness of values, then by ids, then by names).
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property

import numpy as np

from nircli.compare.content import Content
from nircli.compare.pairing.alignment.fingerprints import Fingerprint, Fingerprints, inner_types
from nircli.model.graph import Graph
from nircli.model.names import join
from nircli.model.primitives import GRAPH, PORTS
from nircli.model.tensor import Array

UNIT = 1 << 100
EDGE = 2 * UNIT
CLOSENESS = 1 << 48
_CLOSENESS_STEPS = 1 << 28
_SAME_ID = 1 << 24
LOOKAHEAD = 4
# Nodes of the same name count as this much closer. Otherwise, with new random weights, another
# node would often be closer by chance.
_SAME_NAME_FACTOR = 2 / 3
_DECIDING_ID = UNIT << 24

Pairs = dict[int, int]
_NOTHING = Fingerprint(-1, -1, {})


class NumberedGraph:
    """One level as vertices: its `size` nodes in dataflow order, then the missing names.

    `links[0]` leads to users and `links[1]` to producers, each with its number of edges.
    """

    def __init__(self, content: Content, path: str, graph: Graph, prints: Fingerprints) -> None:
        self.size = len(graph.nodes)
        missing = sorted(graph.users.keys() - graph.nodes.keys())
        self.names = [*graph.order, *missing]
        self.index = {name: vertex for vertex, name in enumerate(self.names)}
        self.nodes = [graph.nodes[name] for name in graph.order]
        self.ids = [node.id for node in self.nodes]
        self.types = [node.type for node in self.nodes]
        # Only vertices of one role can pair.
        self.roles: list[Hashable] = [t if t in (GRAPH, *PORTS) else None for t in self.types]
        self.roles += [("missing", name) for name in missing]
        self.prints = [prints.of_node(content, join(path, name)) for name in graph.order]
        self.prints += [_NOTHING] * len(missing)
        self.edges = Counter((self.index[a], self.index[b]) for a, b in graph.edges)
        self.links: tuple[list[dict[int, int]], list[dict[int, int]]] = (
            [{} for _ in self.names],
            [{} for _ in self.names],
        )
        for (source, target), times in self.edges.items():
            self.links[0][source][target] = self.links[1][target][source] = times
        # The order in which edges were stored must not decide a tie.
        for direction in self.links:
            for vertex, found in enumerate(direction):
                if len(found) > 1:
                    direction[vertex] = dict(sorted(found.items()))

    def shares_id(self, i: int, other: "NumberedGraph", j: int) -> bool:
        return self.ids[i] is not None and self.ids[i] == other.ids[j]

    def neighbours(self, vertex: int) -> Iterator[int]:
        yield from self.links[0][vertex]
        yield from self.links[1][vertex]

    @cached_property
    def neighbourhood_hashes(self) -> tuple[list[list[int]], list[list[int]]]:
        """Hashes of what lies ahead of each vertex, and of what lies behind it.

        Each list covers the forms within 1, 2, ... steps, and ends with a hash of the contents.
        The directions are kept apart, so that a vertex next to an edit still matches in one.
        """
        ends = np.array(list(self.edges.elements()), np.intp).reshape(-1, 2).T
        forms = _mixed(np.array([each.form + 2 for each in self.prints], np.uint64))
        contents = _mixed(np.array([each.content + 2 for each in self.prints], np.uint64))

        def look(own: Array, near: int) -> list[Array]:
            seen = [np.zeros_like(own)]
            for _ in range(LOOKAHEAD):
                total = np.zeros_like(own)
                np.add.at(total, ends[near], _mixed(own + seen[-1])[ends[1 - near]])
                seen.append(total)
            return seen[1:]

        ahead, behind = (
            np.stack([*look(forms, near), look(contents, near)[-1]], axis=1).tolist()
            for near in (0, 1)
        )
        return ahead, behind


def _mixed(bits: Array) -> Array:
    for multiplier in (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93):
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(multiplier)
    return bits


def _closeness(distance: float, is_equal: bool) -> int:
    """The part of a score that prefers near values. Equal nodes beat all others."""
    steps = round((1 - distance) * _CLOSENESS_STEPS)
    return max(0, steps if is_equal else steps - 1) * CLOSENESS


class Problem:
    """Two levels to be paired, and the scores of their pairs."""

    def __init__(
        self, a: NumberedGraph, b: NumberedGraph, prints: Fingerprints, ids_decide: bool
    ) -> None:
        self.a = a
        self.b = b
        self.prints = prints
        self._id_bonus = _DECIDING_ID if ids_decide else _SAME_ID
        self._likeness: dict[tuple[int, int], tuple[int, int]] = {}
        self._tell_twins_apart()
        missing = range(a.size, len(a.names))
        found = ((i, b.index.get(a.names[i], -1)) for i in missing)
        self.missing: Pairs = {i: j for i, j in found if j >= b.size}

    def _tell_twins_apart(self) -> None:
        """Read all values of the nodes whose samples equal those of several others."""
        counts = [Counter(each.content for each in side.prints) for side in (self.a, self.b)]
        shared = counts[0].keys() & counts[1].keys()
        twins = {content for content in shared if counts[0][content] + counts[1][content] > 2}
        in_full: dict[int, Fingerprint] = {}
        for side in (self.a, self.b):
            for vertex, each in enumerate(side.prints[: side.size]):
                if each.content in twins and side.types[vertex] != GRAPH:
                    if id(each) not in in_full:
                        in_full[id(each)] = self.prints.in_full(each)
                    side.prints[vertex] = in_full[id(each)]

    def pair_score(self, i: int, j: int) -> int:
        """What pairing two nodes of one role saves, edges aside."""
        a, b = self.a, self.b
        key = a.prints[i].content, b.prints[j].content
        if (scores := self._likeness.get(key)) is None:
            distance = self.prints.distance(a.prints[i], b.prints[j])
            saving = (2 - self._pair_cost(i, j)) * UNIT
            is_equal = key[0] == key[1]
            scores = self._likeness[key] = (
                saving + _closeness(distance, is_equal) - 1,
                saving + _closeness(distance * _SAME_NAME_FACTOR, is_equal) + 1,
            )
        if_renamed, if_same_name = scores
        score = if_same_name if a.names[i] == b.names[j] else if_renamed
        return score + self._id_bonus if a.shares_id(i, b, j) else score

    def _pair_cost(self, i: int, j: int) -> int:
        old, new = self.a.nodes[i], self.b.nodes[j]
        if self.a.prints[i].content == self.b.prints[j].content:
            return 0
        if isinstance(old, Graph) and isinstance(new, Graph):
            # If every change inside counted, removing a retrained subgraph and adding it again
            # would be cheaper, and tell the user nothing. So the contents count only if the two
            # subgraphs have no node type in common.
            ours, theirs = inner_types(old), inner_types(new)
            if not ours & theirs:
                return max(1, ours.total() + theirs.total() + abs(len(old.edges) - len(new.edges)))
        return 1 if old.type == new.type else 2

    def score(self, pairs: Mapping[int, int]) -> int:
        kept = sum(
            min(times, self.b.edges.get((pairs.get(source, -1), pairs.get(target, -1)), 0))
            for (source, target), times in self.a.edges.items()
        )
        return kept * EDGE + sum(self.pair_score(i, j) for i, j in pairs.items() if i < self.a.size)

    def cost(self, score: int) -> int:
        everything = sum(side.size + side.edges.total() for side in (self.a, self.b))
        return everything - (score + UNIT // 2) // UNIT
