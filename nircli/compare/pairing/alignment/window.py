"""Find the best pairing of a few vertices by branch and bound, while all other pairs stay."""

from collections.abc import Mapping

from nircli.compare.pairing.alignment.problem import EDGE, UNIT, NumberedGraph, Pairs, Problem

_NEVER = -1000 * UNIT * UNIT
# For each vertex of the window: its neighbours there, with the edges to and from each.
_Inner = list[dict[int, tuple[int, int]]]


class Window:
    """A few vertices of each graph. It must hold both ends of a pair, or neither."""

    def __init__(
        self, problem: Problem, pairs: Mapping[int, int], ours: list[int], theirs: list[int]
    ) -> None:
        self.ours, self.theirs = ours, theirs
        self.steps = 0
        inside = set(ours)
        gains = [[_gain(problem, pairs, inside, i, j) for j in theirs] for i in ours]
        inner = [_inner_links(problem.a, ours), _inner_links(problem.b, theirs)]
        place = {j: column for column, j in enumerate(theirs)}
        current = [(row, place[pairs[i]]) for row, i in enumerate(ours) if i in pairs]
        # The bound assumes that every row finds a column, so the smaller side makes the rows.
        self._swapped = len(theirs) < len(ours)
        if self._swapped:
            gains = [[row[column] for row in gains] for column in range(len(theirs))]
            inner.reverse()
            current = [(column, row) for row, column in current]
        self._gains = gains
        self._row_links, self._column_links = inner
        self._current = dict(current)

    def improved(self, most_steps: int) -> Pairs | None:
        """A pairing of the window that scores more than the present one, if one is found."""
        return self._search(self._score(self._current), most_steps)

    def without_pair(self, i: int, pairs: Mapping[int, int], most_steps: int) -> Pairs | None:
        """A pairing that scores no less, in which `i` does not keep its present partner."""
        return self._search_with(i, pairs[i], _NEVER, self._score(self._current) - 1, most_steps)

    def with_pair(self, i: int, j: int, most_steps: int) -> Pairs | None:
        """A pairing that has the pair (i, j), and costs at most 1 more than the present one."""
        cheapest = (self._score(self._current) + UNIT // 2) // UNIT * UNIT - UNIT * 3 // 2
        return self._search_with(i, j, -_NEVER, cheapest - _NEVER, most_steps)

    def _search_with(self, i: int, j: int, bonus: int, floor: int, most_steps: int) -> Pairs | None:
        place = self.ours.index(i), self.theirs.index(j)
        row, column = reversed(place) if self._swapped else place
        self._gains[row][column] += bonus
        found = self._search(floor, most_steps)
        self._gains[row][column] -= bonus
        return found

    def _score(self, chosen: Mapping[int, int]) -> int:
        score = sum(self._gains[row][column] for row, column in chosen.items())
        for row, column in chosen.items():
            for later, ours in self._row_links[row].items():
                theirs = self._column_links[column].get(chosen.get(later, -1))
                if later > row and theirs:
                    score += EDGE * (min(ours[0], theirs[0]) + min(ours[1], theirs[1]))
        return score

    def _search(self, floor: int, most_steps: int) -> Pairs | None:
        """Return the best pairing that scores above `floor`, of those found in `most_steps`."""
        gains = self._gains
        row_links = self._row_links
        column_links = self._column_links
        rows = len(gains)
        # For each row, the number of edges among it and the later rows.
        row_edges = [0] * (rows + 1)
        for row in reversed(range(rows)):
            onward = sum(sum(both) for later, both in row_links[row].items() if later > row)
            row_edges[row] = row_edges[row + 1] + onward
        best: Pairs | None = None
        chosen: Pairs = {}
        limit = self.steps + most_steps

        def visit(row: int, score: int, free: list[int], column_edges: int) -> None:
            nonlocal best, floor
            self.steps += 1
            if row == rows or not free:
                if score > floor:
                    best, floor = dict(chosen), score
                return
            # The most that this branch could score, if every remaining choice went well.
            bound = score + EDGE * min(row_edges[row], column_edges)
            for later_gains in gains[row:]:
                bound += max(0, *[later_gains[column] for column in free])
            if bound <= floor or self.steps > limit:
                return
            own = gains[row]
            bound -= max(0, *[own[column] for column in free])
            for column in sorted(free, key=own.__getitem__, reverse=True):
                if bound + own[column] <= floor:
                    break
                links = column_links[column]
                # With this pair chosen, a later pair of their neighbours would keep an edge.
                boosts = [
                    (gains[later], other, EDGE * (min(a[0], b[0]) + min(a[1], b[1])))
                    for later, a in row_links[row].items()
                    if later > row
                    for other, b in links.items()
                ]
                for later_gains, other, boost in boosts:
                    later_gains[other] += boost
                rest = [other for other in free if other != column]
                spent = sum(sum(links[other]) for other in rest if other in links)
                chosen[row] = column
                visit(row + 1, score + own[column], rest, column_edges - spent)
                del chosen[row]
                for later_gains, other, boost in boosts:
                    later_gains[other] -= boost
            # Last, try leaving this row unpaired.
            if bound > floor:
                visit(row + 1, score, free, column_edges)

        all_edges = sum(both[0] for links in column_links for both in links.values())
        visit(0, 0, list(range(len(column_links))), all_edges)
        if best is None:
            return None
        found = ((c, r) if self._swapped else (r, c) for r, c in best.items())
        return {self.ours[row]: self.theirs[column] for row, column in found}


def _gain(problem: Problem, pairs: Mapping[int, int], inside: set[int], i: int, j: int) -> int:
    """A pair's own score, with its loops and its edges to pairs outside the window."""
    a, b = problem.a, problem.b
    if a.roles[i] != b.roles[j]:
        return _NEVER
    kept = min(a.links[0][i].get(i, 0), b.links[0][j].get(j, 0))
    for direction in (0, 1):
        theirs = b.links[direction][j]
        for other, times in a.links[direction][i].items():
            if other not in inside:
                kept += min(times, theirs.get(pairs.get(other, -1), 0))
    return problem.pair_score(i, j) + EDGE * kept


def _inner_links(side: NumberedGraph, vertices: list[int]) -> _Inner:
    users, producers = side.links
    inner: _Inner = []
    for vertex in vertices:
        links = {}
        for place, other in enumerate(vertices):
            both = users[vertex].get(other, 0), producers[vertex].get(other, 0)
            if other != vertex and any(both):
                links[place] = both
        inner.append(links)
    return inner
