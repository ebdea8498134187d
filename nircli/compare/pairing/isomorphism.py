"""An exact search for an isomorphism between two coloured multigraphs. It knows nothing of NIR.

Two vertices can pair only if their colours are equal and `compatible` accepts them. `compatible`
need not be transitive, so it can apply a tolerance.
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
    """A limit on work. It counts steps, not time, so the verdict is the same on every machine."""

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
    """Map A's vertices to B's, or return None if no mapping exists. Tries `preferred` first."""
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
        self.size = size
        self.preferred = preferred
        self.budget = budget
        self._compatible = compatible

    def compatible(self, a: int, b: int) -> bool:
        self.budget.spend(_COST_OF_A_TEST)
        return self._compatible(a, b)

    def solve(self, colours: Mapping[int, Hashable], links: Neighbours) -> dict[int, int] | None:
        """Pair the vertices that refinement leaves alone in a colour, then search the rest."""
        self.budget.spend(sum(1 + len(links[vertex]) for vertex in colours))
        cells = refine(colours, links)
        # Each cell must have as many vertices of A as of B.
        if any(2 * sum(vertex < self.size for vertex in cell) != len(cell) for cell in cells):
            return None
        settled = {min(cell): max(cell) for cell in cells if len(cell) == 2}
        if not all(self.compatible(a, b) for a, b in settled.items()):
            return None
        cells = [cell for cell in cells if len(cell) > 2]
        cell_of = {vertex: index for index, cell in enumerate(cells) for vertex in cell}
        links = _useful_links(cells, cell_of, links)
        parts = _components(links)
        if len(parts) == 2:
            rest = self._branch(min(cells, key=len), cell_of, links)
        else:
            rest = self._pair_parts(parts, cell_of, links)
        return None if rest is None else settled | rest

    def _branch(
        self, cell: set[int], cell_of: dict[int, int], links: Neighbours
    ) -> dict[int, int] | None:
        """Refinement can split no further: try one vertex against each possible partner."""
        a = min(cell)
        others = (vertex for vertex in cell if vertex >= self.size)
        for b in sorted(others, key=lambda b: (b != self.preferred.get(a), b)):
            if self.compatible(a, b) and (found := self.solve({**cell_of, a: -1, b: -1}, links)):
                return found
        return None

    def _pair_parts(
        self, parts: list[list[int]], cell_of: dict[int, int], links: Neighbours
    ) -> dict[int, int] | None:
        """Solve unconnected parts separately. Otherwise equal branches multiply the search."""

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
            ours, theirs = alike.setdefault(key, ([], []))
            if part[0] < self.size:
                ours.append(index)
            else:
                theirs.append(index)
        if any(len(ours) != len(theirs) for ours, theirs in alike.values()):
            return None
        part_of = {vertex: index for index, part in enumerate(parts) for vertex in part}
        found: dict[int, int] = {}
        for ours, theirs in alike.values():
            preferred = {p: part_of.get(self.preferred.get(parts[p][0], -1), -1) for p in ours}
            if (owners := _perfect_matching(preferred, theirs, fits)) is None:
                return None
            for other, part_index in owners.items():
                found |= solved(part_index, other) or {}
        return found


def _useful_links(
    cells: list[set[int]], cell_of: Mapping[int, int], links: Neighbours
) -> Neighbours:
    """The links among these cells that can tell one pairing from another.

    If a vertex links to every vertex of a cell, any pairing keeps those links, so they go.
    """
    useful = {}
    for vertex in sorted(cell_of):
        inside = [(other, label) for other, label in links[vertex] if other in cell_of]
        inside = [link for link in inside if link[0] != vertex]
        counts = Counter((cell_of[other], label) for other, label in inside) if inside else {}
        kept = []
        for other, label in inside:
            cell = cell_of[other]
            # Half of a cell is in the other graph, and the vertex itself does not count.
            possible = len(cells[cell]) // 2 - (1 if cell == cell_of[vertex] else 0)
            if counts[cell, label] < possible:
                kept.append((other, label))
        useful[vertex] = kept
    return useful


def _components(links: Neighbours) -> list[list[int]]:
    seen: set[int] = set()
    parts = []
    for start in links:
        if start not in seen:
            seen.add(start)
            part = [start]
            parts.append(part)
            for vertex in part:
                fresh = [other for other, _ in links[vertex] if other not in seen]
                seen.update(fresh)
                part += fresh
    return parts


def _perfect_matching(
    preferred: Mapping[int, int], others: list[int], fits: Callable[[int, int], bool]
) -> dict[int, int] | None:
    """Match each key of `preferred` to one of `others`; return the owner of each of those.

    networkx is not used, since it would need every answer of `fits` in advance.
    """
    free = OrderedDict.fromkeys(others)
    owners: dict[int, int] = {}
    waiting = []
    for item, first_choice in preferred.items():
        if first_choice in free and fits(item, first_choice):
            del free[first_choice]
            owners[first_choice] = item
        else:
            waiting.append(item)
    for start in waiting:
        # Breadth first along an augmenting path: each item reached would give up what it holds.
        reached: dict[int, tuple[int, int] | None] = {start: None}
        queue = [start]
        for item in queue:
            if (
                free_partner := next((other for other in free if fits(item, other)), None)
            ) is not None:
                break
            for other, owner in owners.items():
                if owner not in reached and fits(item, other):
                    reached[owner] = item, other
                    queue.append(owner)
        if free_partner is None:
            return None
        del free[free_partner]
        step: tuple[int, int] | None = item, free_partner
        while step:
            owners[step[1]] = step[0]
            step = reached[step[0]]
    return owners
