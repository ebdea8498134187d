"""Choosing among the pairings of one level, and saying where another was as good."""

from collections.abc import Iterator, Mapping
from itertools import islice

from nircli.compare.pairing.alignment import anchors
from nircli.compare.pairing.alignment.polish import WHOLE_SIZE, WINDOW_STEPS, neighbourhoods, polish
from nircli.compare.pairing.alignment.problem import NumberedGraph, Pairs, Problem
from nircli.compare.pairing.alignment.spread import spread
from nircli.compare.pairing.alignment.window import Window
from nircli.compare.pairing.refinement import labelled_links, refine
from nircli.model.primitives import PORTS, Family

_MOST_NODES_TO_POLISH_ALL = 400
_RIVAL_STEPS = 100_000
_MOST_NEIGHBOURS = 4


def best_pairs(problem: Problem) -> Pairs:
    scored: list[tuple[int, Pairs]] = []
    for pairs in _candidates(problem):
        if all(pairs != earlier for _, earlier in scored):
            scored.append((score := problem.score(pairs), pairs))
            if problem.cost(score) == 0 and _names_are_best(problem, pairs):
                return pairs
    scored.sort(key=lambda candidate: -candidate[0])
    if problem.cost(scored[0][0]) > 0 and (renamed := anchors.by_isomorphism(problem)):
        scored = [(0, renamed)]
    # A worse start can polish to a better end, but only a small graph has time for that.
    hopeful = scored[: 3 if WHOLE_SIZE < problem.a.size <= _MOST_NODES_TO_POLISH_ALL else 1]
    polished = [spread(problem, polish(problem, pairs)) for _, pairs in hopeful]
    return max(polished, key=problem.score) if len(polished) > 1 else polished[0]


def _candidates(problem: Problem) -> Iterator[Pairs]:
    tried: list[Pairs] = []
    for evidence in (anchors.by_name, anchors.by_content, anchors.by_ports):
        if (seeds := evidence(problem)) not in tried:
            tried.append(seeds)
            yield spread(problem, seeds)


def _names_are_best(problem: Problem, pairs: Pairs) -> bool:
    a, b = problem.a, problem.b
    return all(a.names[i] == b.names[j] for i, j in pairs.items())


def tied_vertices(problem: Problem, pairs: Pairs) -> set[int]:
    """Return the vertices of A that an equally good pairing would pair differently."""
    former = {j: i for i, j in pairs.items()}
    found = set(_twins(problem.a, problem.b, pairs))
    found.update(former[j] for j in _twins(problem.b, problem.a, former) if j in former)
    found.update(_namesakes(problem, pairs, former))
    steps_left = _RIVAL_STEPS
    for ours, theirs in neighbourhoods(problem, pairs, former):
        window = Window(problem, pairs, ours, theirs)
        for i in ours:
            if i in pairs and i not in found and window.steps < steps_left:
                rival = window.rival(i, pairs, WINDOW_STEPS)
                found.update(v for v in ours if rival is not None and rival.get(v) != pairs.get(v))
        if (steps_left := steps_left - window.steps) <= 0:
            break
    return found


def _namesakes(problem: Problem, pairs: Pairs, former: Pairs) -> Iterator[int]:
    """Renamed neurons that could have kept their names, for the price of one more changed node.

    Unlike trained weights, a neuron's few round numbers are easily another's by chance: a new layer
    has the very defaults that an edited one had.
    """
    a, b = problem.a, problem.b

    def is_loose(i: int) -> bool:
        is_weak = (
            i in pairs and i < a.size and (a.nodes[i].is_a(Family.NEURON) or a.types[i] in PORTS)
        )
        return is_weak and not a.shares_id(i, b, pairs[i])

    for i, namesake in anchors.by_name(problem).items():
        if pairs.get(i) == namesake or a.types[i] != b.types[namesake] or not is_loose(i):
            continue
        movers = [i, *([former[namesake]] if namesake in former else [])]
        if all(map(is_loose, movers)):
            near = (v for mover in movers for v in islice(a.neighbours(mover), _MOST_NEIGHBOURS))
            ours = sorted({*movers, *filter(is_loose, near)})
            theirs = sorted({namesake, *(pairs[v] for v in ours)})
            other = Window(problem, pairs, ours, theirs).holding(i, namesake, WINDOW_STEPS)
            yield from (v for v in ours if other and other.get(v) != pairs[v])


def _twins(side: NumberedGraph, other: NumberedGraph, pairs: Mapping[int, int]) -> Iterator[int]:
    """Yield the vertices with another's content and place that kept neither name nor id."""

    def colour(i: int) -> tuple[int, int]:
        j = pairs.get(i)
        is_held = i >= side.size or (
            j is not None and (side.names[i] == other.names[j] or side.shares_id(i, other, j))
        )
        return side.prints[i].content, i if is_held else -1

    colours = {i: colour(i) for i in range(len(side.names))}
    for cell in refine(colours, labelled_links(len(side.names), side.edges)):
        if len(cell) > 1 and any(i in pairs for i in cell):
            yield from cell
