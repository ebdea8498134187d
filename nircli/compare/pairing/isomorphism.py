"""An exact search for an isomorphism between two coloured multigraphs. It knows nothing of NIR.

Colours must be equal wherever two vertices may pair. `compatible` has the last word, and need not
be transitive, which is how a tolerance gets in.
"""

from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache

from nircli.compare.pairing.refinement import Neighbours, labelled_links, refine

Edges = Mapping[tuple[int, int], int]
_COST_OF_A_TEST = 20


class OutOfBudgetError(Exception):
    pass


class Budget:
    """Counts work rather than time, so that a verdict does not depend on the machine."""

    def __init__(self, steps: int) -> None:
        self.steps = steps

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise OutOfBudgetError


def find_isomorphism(
    colours: tuple[Sequence[Hashable], Sequence[Hashable]],
    edges: tuple[Edges, Edges],
    compatible: Callable[[int, int], bool],
    preferred: Mapping[int, int],
    budget: Budget,
) -> dict[int, int] | None:
    """From A's vertices to B's, or None if it is proven that there is none."""
    size = len(colours[0])
    if Counter(colours[0]) != Counter(colours[1]) or len(edges[0]) != len(edges[1]):
        return None
    both = {**edges[0], **{(a + size, b + size): times for (a, b), times in edges[1].items()}}
    search = _Search(
        size,
        cache(lambda a, b: compatible(a, b - size)),
        {a: b + size for a, b in preferred.items()},
        budget,
    )
    try:
        found = search.solve(
            dict(enumerate([*colours[0], *colours[1]])), labelled_links(2 * size, both)
        )
    except RecursionError:
        raise OutOfBudgetError from None
    return None if found is None else {a: b - size for a, b in found.items()}


class _Search:
    """Works on both graphs as one: A's vertices are those below `size`."""

    def __init__(
        self,
        size: int,
        compatible: Callable[[int, int], bool],
        preferred: Mapping[int, int],
        budget: Budget,
    ) -> None:
        self.size, self.preferred, self.budget = size, preferred, budget
        self._compatible = compatible

    def compatible(self, a: int, b: int) -> bool:
        self.budget.spend(_COST_OF_A_TEST)
        return self._compatible(a, b)

    def solve(self, colours: Mapping[int, Hashable], links: Neighbours) -> dict[int, int] | None:
        self.budget.spend(sum(1 + len(links[vertex]) for vertex in colours))
        cells = refine(colours, links)
        if any(2 * sum(vertex < self.size for vertex in cell) != len(cell) for cell in cells):
            return None
        settled = {min(cell): max(cell) for cell in cells if len(cell) == 2}
        if not all(self.compatible(a, b) for a, b in settled.items()):
            return None
        cells = [cell for cell in cells if len(cell) > 2]
        cell_of = {vertex: index for index, cell in enumerate(cells) for vertex in cell}
        links = _telling_links(cells, cell_of, links)
        parts = _components(links)
        if len(parts) == 2:
            rest = self._branch(min(cells, key=len), cell_of, links)
        else:
            rest = self._pair_parts(parts, cell_of, links)
        return None if rest is None else settled | rest

    def _branch(
        self, cell: set[int], cell_of: dict[int, int], links: Neighbours
    ) -> dict[int, int] | None:
        """Only symmetry is left: try one vertex against each that it could be."""
        a = min(cell)
        others = (vertex for vertex in cell if vertex >= self.size)
        for b in sorted(others, key=lambda b: (b != self.preferred.get(a), b)):
            if self.compatible(a, b) and (found := self.solve({**cell_of, a: -1, b: -1}, links)):
                return found
        return None

    def _pair_parts(
        self, parts: list[list[int]], cell_of: dict[int, int], links: Neighbours
    ) -> dict[int, int] | None:
        """Unconnected parts are solved apart, or twin branches would multiply the search."""

        @cache
        def solved(ours: int, theirs: int) -> dict[int, int] | None:
            if len(parts[ours]) == 1:
                (a,), (b,) = parts[ours], parts[theirs]
                return {a: b} if self.compatible(a, b) else None
            return self.solve({v: cell_of[v] for v in (*parts[ours], *parts[theirs])}, links)

        def fits(ours: int, theirs: int) -> bool:
            self.budget.spend(1)
            return solved(ours, theirs) is not None

        alike: dict[tuple[int, ...], tuple[list[int], list[int]]] = {}
        for index, part in enumerate(parts):
            key = tuple(sorted(cell_of[vertex] for vertex in part))
            alike.setdefault(key, ([], []))[part[0] >= self.size].append(index)
        if any(len(ours) != len(theirs) for ours, theirs in alike.values()):
            return None
        part_of = {vertex: index for index, part in enumerate(parts) for vertex in part}
        found: dict[int, int] = {}
        for ours, theirs in alike.values():
            wishes = {p: part_of.get(self.preferred.get(parts[p][0], -1), -1) for p in ours}
            if (owners := _perfect_matching(wishes, theirs, fits)) is None:
                return None
            for other, part_index in owners.items():
                found |= solved(part_index, other) or {}
        return found


def _telling_links(
    cells: list[set[int]], cell_of: Mapping[int, int], links: Neighbours
) -> Neighbours:
    """The links among these cells, without those that any pairing keeps: all to all of a cell."""
    telling = {}
    for vertex in sorted(cell_of):
        inside = [(other, label) for other, label in links[vertex] if other in cell_of]
        inside = [link for link in inside if link[0] != vertex]
        counts = Counter((cell_of[other], label) for other, label in inside) if inside else {}
        telling[vertex] = [
            (other, label)
            for other, label in inside
            if counts[cell_of[other], label]
            < len(cells[cell_of[other]]) // 2 - (cell_of[other] == cell_of[vertex])
        ]
    return telling


def _components(links: Neighbours) -> list[list[int]]:
    seen: set[int] = set()
    parts = []
    for start in links:
        if start not in seen:
            seen.add(start)
            parts.append(part := [start])
            for vertex in part:
                fresh = [other for other, _ in links[vertex] if other not in seen]
                seen.update(fresh)
                part += fresh
    return parts


def _perfect_matching(
    wishes: Mapping[int, int], others: list[int], fits: Callable[[int, int], bool]
) -> dict[int, int] | None:
    """The owner of each of `others`. networkx would want every `fits` answered in advance."""
    free = OrderedDict.fromkeys(others)
    owners: dict[int, int] = {}
    waiting = []
    for item, wish in wishes.items():
        if wish in free and fits(item, wish):
            del free[wish]
            owners[wish] = item
        else:
            waiting.append(item)
    for start in waiting:
        # Breadth first along an augmenting path: each item reached would give up what it holds.
        reached: dict[int, tuple[int, int] | None] = {start: None}
        queue = [start]
        for item in queue:
            if (prize := next((other for other in free if fits(item, other)), None)) is not None:
                break
            for other, owner in owners.items():
                if owner not in reached and fits(item, other):
                    reached[owner] = item, other
                    queue.append(owner)
        if prize is None:
            return None
        del free[prize]
        step: tuple[int, int] | None = item, prize
        while step:
            owners[step[1]] = step[0]
            step = reached[step[0]]
    return owners
