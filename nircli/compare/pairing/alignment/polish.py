"""Solving the neighbourhood of each edit exactly. A small graph is one neighbourhood."""

from collections.abc import Iterator
from itertools import chain

from nircli.compare.pairing.alignment.problem import NumberedGraph, Pairs, Problem
from nircli.compare.pairing.alignment.window import Window

WHOLE_SIZE, _WHOLE_STEPS = 14, 5_000
_WINDOW_SIZE, WINDOW_STEPS = 8, 300
_ALL_STEPS, _STEPS_TO_SET_UP = 8_000, 20
_MOST_LINKS = 200


def polish(problem: Problem, pairs: Pairs) -> Pairs:
    pairs = dict(pairs)
    most_steps = _WHOLE_STEPS if _is_small(problem) else WINDOW_STEPS
    steps_left = _ALL_STEPS + problem.a.size // 4
    tried: set[tuple[frozenset[tuple[int, int | None]], frozenset[int]]] = set()
    improving = True
    while improving:
        improving, former = False, {j: i for i, j in pairs.items()}
        for ours, theirs in neighbourhoods(problem, pairs, former):
            state = frozenset((i, pairs.get(i)) for i in ours), frozenset(theirs)
            if state in tried:
                continue
            tried.add(state)
            window = Window(problem, pairs, ours, theirs)
            if (better := window.improved(most_steps)) is not None:
                improving = not _is_small(problem)
                for i in ours:
                    former.pop(pairs.pop(i, -1), None)
                pairs.update(better)
                former.update((j, i) for i, j in better.items())
            steps_left -= window.steps + _STEPS_TO_SET_UP
            if steps_left < 0:
                return pairs
    return pairs


def _is_small(problem: Problem) -> bool:
    sizes = problem.a.size, problem.b.size
    return sizes[0] * sizes[1] <= WHOLE_SIZE**2


def neighbourhoods(
    problem: Problem, pairs: Pairs, former: Pairs
) -> Iterator[tuple[list[int], list[int]]]:
    """Vertices of A and of B round each edit. The caller may change the pairs in between."""
    a, b = problem.a, problem.b
    if _is_small(problem):
        yield list(range(a.size)), list(range(b.size))
        return
    seeds = [(0, i) for i in _edited(a, b, pairs)] + [(1, j) for j in _edited(b, a, former)]
    covered: set[tuple[int, int]] = set()
    for seed in seeds:
        if seed not in covered:
            found = _grow((a, b), (pairs, former), seed)
            # Only the middle counts as done: an edit near the rim needs room of its own.
            covered.update(found[: len(found) // 3])
            ours, theirs = (sorted(v for side, v in found if side == each) for each in (0, 1))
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
    """Breadth first through both graphs at once, each vertex with its partner. Hubs stay out."""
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
