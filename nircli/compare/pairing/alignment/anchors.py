"""Pairs to start from. Each kind of evidence can mislead, so each is tried separately."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence

import numpy as np

from nircli.compare.pairing.alignment.fingerprints import Field
from nircli.compare.pairing.alignment.problem import NumberedGraph, Pairs, Problem
from nircli.compare.pairing.isomorphism import Budget, OutOfBudgetError, find_isomorphism
from nircli.model.primitives import PORTS
from nircli.model.tensor import Array

_VALUES_PER_FIELD = 32
_BLOCK = 256
_REACH = 1024
# The nearest node must be at most half as far as the next. Distances are squared.
_MARGIN = 0.25
_SEARCH_STEPS_PER_ITEM = 100


def by_name(problem: Problem) -> Pairs:
    a, b = problem.a, problem.b
    found = ((i, b.index.get(name, b.size)) for i, name in enumerate(a.names[: a.size]))
    return {i: j for i, j in found if j < b.size and a.roles[i] == b.roles[j]}


def by_ports(problem: Problem) -> Pairs:
    """Pair the only Input of each side, and the only Output. If there are several, use names."""
    sides = problem.a, problem.b
    roles = [[kind if kind in PORTS else None for kind in side.types] for side in sides]
    named = {i: j for i, j in by_name(problem).items() if roles[0][i]}
    return _first_come(_unique(*roles), named.items())


def by_content(problem: Problem) -> Pairs:
    """Pair by id, by content that only one node has, and by values far nearer than any others."""
    a, b = problem.a, problem.b
    ids = [(i, j) for i, j in _unique(a.ids, b.ids) if a.roles[i] == b.roles[j]]
    equal = _unique(*([each.content for each in side.prints[: side.size]] for side in (a, b)))
    return _first_come(ids, equal, _nearest(problem), by_ports(problem).items())


def by_isomorphism(problem: Problem) -> Pairs:
    """Find a pairing that needs only renames, in graphs too regular for the other evidence."""
    a, b = problem.a, problem.b
    ours, theirs = (
        [(role, each.content) for role, each in zip(side.roles, side.prints, strict=True)]
        for side in (a, b)
    )
    budget = Budget(100_000 + _SEARCH_STEPS_PER_ITEM * (a.size + len(a.edges)))
    edges = a.edges, b.edges
    preferred = by_name(problem)
    try:
        return find_isomorphism((ours, theirs), edges, lambda *_: True, preferred, budget) or {}
    except OutOfBudgetError:
        return {}


def _unique(ours: Sequence[Hashable], theirs: Sequence[Hashable]) -> list[tuple[int, int]]:
    """Pair the positions of the keys that occur exactly once on each side."""
    our_counts, their_counts = Counter(ours), Counter(theirs)
    place = {key: j for j, key in enumerate(theirs) if key is not None and their_counts[key] == 1}
    return [(i, place[key]) for i, key in enumerate(ours) if key in place and our_counts[key] == 1]


def _first_come(*offers: Iterable[tuple[int, int]]) -> Pairs:
    """Take the offered pairs in order, and skip those with a vertex that is already paired."""
    pairs: Pairs = {}
    taken = set()
    for offer in offers:
        for i, j in offer:
            if i not in pairs and j not in taken:
                pairs[i] = j
                taken.add(j)
    return pairs


def _nearest(problem: Problem) -> Iterator[tuple[int, int]]:
    """Pair the nodes that have no equal on the other side, but are clearly nearest each other."""
    groups: dict[int, tuple[list[int], list[int]]] = {}
    for index, (side, other) in enumerate(((problem.a, problem.b), (problem.b, problem.a))):
        elsewhere = {each.content for each in other.prints}
        for vertex, each in enumerate(side.prints[: side.size]):
            if each.content not in elsewhere:
                groups.setdefault(each.form, ([], []))[index].append(vertex)
    for ours, theirs in groups.values():
        if not ours or not theirs:
            continue
        fields = problem.a.prints[ours[0]].fields
        everyone = [problem.a.prints[i] for i in ours] + [problem.b.prints[j] for j in theirs]
        names = [
            name
            for name, field in fields.items()
            if all(_is_comparable(each.fields.get(name), field) for each in everyone)
        ]
        old = _points(problem, problem.a, ours, names)
        new = _points(problem, problem.b, theirs, names)
        back = _clearly_nearest(new, old)
        for row, column in _clearly_nearest(old, new).items():
            if back.get(column) == row:
                yield ours[row], theirs[column]


def _is_comparable(field: Field | None, other: Field) -> bool:
    return field is not None and field.form == other.form and field.tensor.is_numeric


def _points(problem: Problem, side: NumberedGraph, vertices: list[int], names: list[str]) -> Array:
    """A row for each vertex, with a few values from each of these fields."""
    columns = [
        np.array([problem.prints.sketch(side.prints[v].fields[name])[0] for v in vertices])
        for name in names
    ]
    thinned = [each[:, :: each.shape[1] // (_VALUES_PER_FIELD + 1) + 1] for each in columns]
    return np.hstack([np.empty((len(vertices), 0)), *thinned])


def _clearly_nearest(points: Array, others: Array) -> dict[int, int]:
    """Map each point to the one of `others` that is much nearer than the rest, if there is one.

    To keep the time linear, it looks only at points near the same place in dataflow order.
    """
    found = {}
    for start in range(0, len(points), _BLOCK):
        block = points[start : start + _BLOCK]
        first = max(0, start * len(others) // len(points) - _REACH)
        near = others[first : first + 2 * _REACH + _BLOCK]
        sizes = (block**2).sum(axis=1)
        gaps = sizes[:, None] + (near**2).sum(axis=1) - 2 * block @ near.T
        rows, best = np.arange(len(block)), gaps.argmin(axis=1)
        least = np.maximum(gaps[rows, best], 1e-12 * sizes)
        gaps[rows, best] = np.inf
        # A node's own size stands in for the next distance where there is no other node.
        for row in np.flatnonzero(least < _MARGIN * np.minimum(gaps.min(axis=1), sizes)).tolist():
            found[start + row] = first + int(best[row])
    return found
