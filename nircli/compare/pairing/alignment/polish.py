"""Improve a pairing by solving the area around each edit exactly. A small graph is one area."""

from collections.abc import Iterator
from itertools import chain

from nircli.compare.pairing.alignment.problem import NumberedGraph, Pairs, Problem
from nircli.compare.pairing.alignment.window import Window

# A graph of up to this many nodes is solved whole, and a larger one in windows.
WHOLE_SIZE = 14
_WINDOW_SIZE = 8
# Limits on the steps of the search: for a whole graph, for one window, and for all windows.
_WHOLE_STEPS = 5_000
WINDOW_STEPS = 300
_ALL_STEPS = 8_000
_STEPS_TO_SET_UP = 20
_MOST_LINKS = 200


def polish(problem: Problem, pairs: Pairs) -> Pairs:
    pairs = dict(pairs)
    most_steps = _WHOLE_STEPS if _is_small(problem) else WINDOW_STEPS
    steps_left = _ALL_STEPS + problem.a.size // 4
    tried: set[tuple[frozenset[tuple[int, int | None]], frozenset[int]]] = set()
    improving = True
    while improving:
        improving = False
        reverse = {j: i for i, j in pairs.items()}
        for ours, theirs in neighbourhoods(problem, pairs, reverse):
            state = frozenset((i, pairs.get(i)) for i in ours), frozenset(theirs)
            if state in tried:
                continue
            tried.add(state)
            window = Window(problem, pairs, ours, theirs)
            if (better := window.improved(most_steps)) is not None:
                improving = not _is_small(problem)
                for i in ours:
                    reverse.pop(pairs.pop(i, -1), None)
                pairs.update(better)
                reverse.update((j, i) for i, j in better.items())
            steps_left -= window.steps + _STEPS_TO_SET_UP
            if steps_left < 0:
                return pairs
    return pairs


def _is_small(problem: Problem) -> bool:
    return problem.a.size * problem.b.size <= WHOLE_SIZE**2


def neighbourhoods(
    problem: Problem, pairs: Pairs, reverse: Pairs
) -> Iterator[tuple[list[int], list[int]]]:
    """Yield the vertices of A and of B around each edit. The caller may change the pairs."""
    a, b = problem.a, problem.b
    if _is_small(problem):
        yield list(range(a.size)), list(range(b.size))
        return
    seeds = [(0, i) for i in _edited(a, b, pairs)] + [(1, j) for j in _edited(b, a, reverse)]
    covered: set[tuple[int, int]] = set()
    for seed in seeds:
        if seed not in covered:
            found = _grow((a, b), (pairs, reverse), seed)
            # Only the middle counts as done: an edit near the border needs its own window.
            covered.update(found[: len(found) // 3])
            ours = sorted(vertex for side, vertex in found if side == 0)
            theirs = sorted(vertex for side, vertex in found if side == 1)
            yield ours, theirs


def _edited(side: NumberedGraph, other: NumberedGraph, pairs: Pairs) -> list[int]:
    """Nodes that are unpaired, change their type or lose an edge."""
    found = {
        i for i in range(side.size) if i not in pairs or side.types[i] != other.types[pairs[i]]
    }
    for edge, times in side.edges.items():
        if times > other.edges.get((pairs.get(edge[0], -1), pairs.get(edge[1], -1)), 0):
            found.update(vertex for vertex in edge if vertex < side.size)
    return sorted(found)


def _grow(
    sides: tuple[NumberedGraph, NumberedGraph], partners: tuple[Pairs, Pairs], seed: tuple[int, int]
) -> list[tuple[int, int]]:
    """Collect (side, vertex) breadth first in both graphs, each with its partner. Skips hubs."""
    found: list[tuple[int, int]] = []

    def add(index: int, vertex: int) -> None:
        side = sides[index]
        if vertex < side.size and (index, vertex) not in found and not _is_hub(side, vertex):
            partner = partners[index].get(vertex)
            if partner is None:
                found.append((index, vertex))
            elif not _is_hub(sides[1 - index], partner):
                found.extend([(index, vertex), (1 - index, partner)])

    add(*seed)
    around = chain.from_iterable(((s, v) for v in sides[s].neighbours(u)) for s, u in found)
    for index, vertex in around:
        if len(found) >= 2 * _WINDOW_SIZE:
            break
        add(index, vertex)
    return found


def _is_hub(side: NumberedGraph, vertex: int) -> bool:
    return len(side.links[0][vertex]) + len(side.links[1][vertex]) > _MOST_LINKS
