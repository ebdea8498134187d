"""Weighted transducers, their composition, and its gradient. Nothing here knows of NIR."""

import operator
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Any, Final, Self

import networkx as nx

State = Hashable
Matcher = Callable[[Any, Any], bool]

EPSILON: Final = None

# The states of the epsilon filter: whether one side has moved alone since the last real label.
_TOGETHER, _FIRST_ALONE, _SECOND_ALONE = range(3)
_Pair = tuple[State, State, int]


@dataclass(eq=False, slots=True)
class Arc:
    """A transition. In a composition, `first` and `second` are the arcs that it was made from.

    One of them is None if that side did not move.
    """

    source: Any
    target: Any
    input: Any = EPSILON
    output: Any = EPSILON
    weight: float = 0.0
    first: "Arc | None" = None
    second: "Arc | None" = None


_Move = tuple[_Pair, Arc | None, Arc | None]


@dataclass(frozen=True, eq=False)
class Transducer:
    """A weighted transducer. The nodes of `graph` are its states, and edge keys are its arcs."""

    graph: "nx.MultiDiGraph[Any]"
    starts: tuple[Any, ...]
    accepts: frozenset[Any]

    @classmethod
    def of(cls, arcs: Iterable[Arc], starts: Iterable[State], accepts: Iterable[State]) -> Self:
        return cls(nx.MultiDiGraph(), (), frozenset(accepts)).restarted(arcs, starts)

    def restarted(self, arcs: Iterable[Arc], starts: Iterable[State]) -> Self:
        """Return it with more arcs and other starts. To save a copy, it changes `graph`."""
        for arc in arcs:
            self.graph.add_edge(arc.source, arc.target, arc)
        made = replace(self, starts=tuple(dict.fromkeys(starts)))
        made.graph.add_nodes_from(made.starts)
        return made

    @cached_property
    def leaving(self) -> Mapping[State, list[Arc]]:
        """The arcs out of each state. Lists are several times quicker to walk than graph views."""
        adjacency: Iterable[tuple[State, Any]] = self.graph.adjacency()
        return {
            state: [arc for parallel in targets.values() for arc in parallel]
            for state, targets in adjacency
        }


class TooLargeError(Exception):
    """A composition passed the size that its caller allowed."""


def compose(
    first: Transducer, second: Transducer, matches: Matcher = operator.eq, most_arcs: float = inf
) -> Transducer:
    """The transducer with one path for each pair of paths whose labels match.

    `matches(output, input)` is asked about real labels only. A state of the result is (state of
    `first`, state of `second`, state of the filter), and lies between a start and an accept.
    """
    starts = [(a, b, _TOGETHER) for a in first.starts for b in second.starts]
    moves: dict[_Pair, list[_Move]] = {}
    sources: dict[_Pair, list[_Pair]] = {start: [] for start in starts}
    waiting = list(starts)
    found = 0
    firsts, seconds = first.leaving, second.leaving
    for pair in waiting:
        onward = moves[pair] = list(_moves(pair, firsts[pair[0]], seconds[pair[1]], matches))
        found += len(onward)
        if found > most_arcs:
            raise TooLargeError
        for target, _, _ in onward:
            if (known := sources.get(target)) is not None:
                known.append(pair)
            else:
                sources[target] = [pair]
                waiting.append(target)
    accepts = [pair for pair in moves if pair[0] in first.accepts and pair[1] in second.accepts]
    useful = _leading_to(accepts, sources)
    arcs = (
        _joined(pair, *move)
        for pair, leaving in moves.items()
        for move in leaving
        if move[0] in useful
    )
    return Transducer.of(arcs, (start for start in starts if start in useful), accepts)


def _moves(pair: _Pair, firsts: list[Arc], seconds: list[Arc], matches: Matcher) -> Iterator[_Move]:
    """Yield the moves out of a state, by the three-state filter of Mohri, Pereira and Riley.

    Between two real labels, the sides could take their epsilon arcs in many orders. Only one is
    allowed: together while both have one, and then the side that has more moves alone.
    """
    here, there, moved = pair
    for a in firsts:
        if a.output is not EPSILON:
            for b in seconds:
                if b.input is not EPSILON and matches(a.output, b.input):
                    yield (a.target, b.target, _TOGETHER), a, b
            continue
        if moved == _TOGETHER:
            for b in seconds:
                if b.input is EPSILON:
                    yield (a.target, b.target, _TOGETHER), a, b
        if moved != _SECOND_ALONE:
            yield (a.target, there, _FIRST_ALONE), a, None
    if moved != _FIRST_ALONE:
        for b in seconds:
            if b.input is EPSILON:
                yield (here, b.target, _SECOND_ALONE), None, b


def _leading_to(goals: list[_Pair], sources: Mapping[_Pair, list[_Pair]]) -> set[_Pair]:
    reached, waiting = set(goals), list(goals)
    for pair in waiting:
        for source in sources[pair]:
            if source not in reached:
                reached.add(source)
                waiting.append(source)
    return reached


def _joined(source: _Pair, target: _Pair, first: Arc | None, second: Arc | None) -> Arc:
    consumed = first.input if first else EPSILON
    emitted = second.output if second else EPSILON
    weight = (first.weight if first else 0.0) + (second.weight if second else 0.0)
    return Arc(source, target, consumed, emitted, weight, first, second)


def input_gradients(gradient: Mapping[Arc, float]) -> tuple[dict[Arc, float], dict[Arc, float]]:
    """Turn a gradient on the weights of a composition into gradients on its two inputs."""
    onto_first: dict[Arc, float] = defaultdict(float)
    onto_second: dict[Arc, float] = defaultdict(float)
    for arc, amount in gradient.items():
        if arc.first:
            onto_first[arc.first] += amount
        if arc.second:
            onto_second[arc.second] += amount
    return dict(onto_first), dict(onto_second)
