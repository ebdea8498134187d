"""Choose the best pairing of one level, and find where another is equally good."""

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
_STEPS_TO_FIND_TIES = 100_000
_MOST_NEIGHBOURS = 4


def best_pairs(problem: Problem) -> Pairs:
    scored: list[tuple[int, Pairs]] = []
    for pairs in _candidates(problem):
        if all(pairs != earlier for _, earlier in scored):
            score = problem.score(pairs)
            scored.append((score, pairs))
            if problem.cost(score) == 0 and _keeps_all_names(problem, pairs):
                return pairs
    scored.sort(key=lambda candidate: -candidate[0])
    if problem.cost(scored[0][0]) > 0 and (renamed := anchors.by_isomorphism(problem)):
        scored = [(0, renamed)]
    # A worse start can polish to a better end, but only a small graph has time for that.
    starts = 3 if WHOLE_SIZE < problem.a.size <= _MOST_NODES_TO_POLISH_ALL else 1
    polished = [spread(problem, polish(problem, pairs)) for _, pairs in scored[:starts]]
    return max(polished, key=problem.score) if len(polished) > 1 else polished[0]


def _candidates(problem: Problem) -> Iterator[Pairs]:
    tried: list[Pairs] = []
    for evidence in (anchors.by_name, anchors.by_content, anchors.by_ports):
        if (seeds := evidence(problem)) not in tried:
            tried.append(seeds)
            yield spread(problem, seeds)


def _keeps_all_names(problem: Problem, pairs: Pairs) -> bool:
    a, b = problem.a, problem.b
    return all(a.names[i] == b.names[j] for i, j in pairs.items())


def tied_vertices(problem: Problem, pairs: Pairs) -> set[int]:
    """Return the vertices of A that an equally good pairing would pair differently."""
    reverse = {j: i for i, j in pairs.items()}
    found = set(_twins(problem.a, problem.b, pairs))
    found.update(reverse[j] for j in _twins(problem.b, problem.a, reverse) if j in reverse)
    found.update(_doubtful_renames(problem, pairs, reverse))
    steps_left = _STEPS_TO_FIND_TIES
    for ours, theirs in neighbourhoods(problem, pairs, reverse):
        window = Window(problem, pairs, ours, theirs)
        for i in ours:
            if i in pairs and i not in found and window.steps < steps_left:
                other = window.without_pair(i, pairs, WINDOW_STEPS)
                if other is not None:
                    found.update(v for v in ours if other.get(v) != pairs.get(v))
        steps_left -= window.steps
        if steps_left <= 0:
            break
    return found


def _doubtful_renames(problem: Problem, pairs: Pairs, reverse: Pairs) -> Iterator[int]:
    """Yield the renamed neurons that could keep their names at the cost of one more change.

    Trained weights identify a node, but a neuron's few round numbers can be equal by chance. For
    example, a new layer has the same defaults that an edited layer had before.
    """
    a, b = problem.a, problem.b

    def is_uncertain(i: int) -> bool:
        if i not in pairs or i >= a.size or a.shares_id(i, b, pairs[i]):
            return False
        return a.nodes[i].is_a(Family.NEURON) or a.types[i] in PORTS

    for i, same_name in anchors.by_name(problem).items():
        if pairs.get(i) == same_name or a.types[i] != b.types[same_name] or not is_uncertain(i):
            continue
        movers = [i, reverse[same_name]] if same_name in reverse else [i]
        if all(map(is_uncertain, movers)):
            near = (v for mover in movers for v in islice(a.neighbours(mover), _MOST_NEIGHBOURS))
            ours = sorted({*movers, *filter(is_uncertain, near)})
            theirs = sorted({same_name, *(pairs[v] for v in ours)})
            other = Window(problem, pairs, ours, theirs).with_pair(i, same_name, WINDOW_STEPS)
            yield from (v for v in ours if other and other.get(v) != pairs[v])


def _twins(side: NumberedGraph, other: NumberedGraph, pairs: Mapping[int, int]) -> Iterator[int]:
    """Yield the vertices that kept neither name nor id, and are interchangeable with another."""

    def colour(i: int) -> tuple[int, int]:
        j = pairs.get(i)
        is_identified = i >= side.size or (
            j is not None and (side.names[i] == other.names[j] or side.shares_id(i, other, j))
        )
        return side.prints[i].content, i if is_identified else -1

    colours = {i: colour(i) for i in range(len(side.names))}
    for cell in refine(colours, labelled_links(len(side.names), side.edges)):
        if len(cell) > 1 and any(i in pairs for i in cell):
            yield from cell
