"""Grow a pairing along the edges. The surest pairs come first, and doubtful ones last."""

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator, Mapping
from heapq import heappop, heappush
from operator import eq

from nircli.compare.pairing.alignment.problem import (
    CLOSENESS,
    EDGE,
    LOOKAHEAD,
    UNIT,
    NumberedGraph,
    Pairs,
    Problem,
)

_MOST_OFFERS = 64
_SKIP_DEPTH = 4
_MOST_SKIPPED = 10
_Key = Callable[[NumberedGraph, int], Hashable]


def _surroundings(side: NumberedGraph, vertex: int) -> Hashable:
    ahead, behind = side.neighbourhood_hashes
    return side.prints[vertex].form, ahead[vertex][-2], behind[vertex][-2]


def _whole_surroundings(side: NumberedGraph, vertex: int) -> Hashable:
    ahead, behind = side.neighbourhood_hashes
    return side.prints[vertex].content, ahead[vertex][-1], behind[vertex][-1]


# Evidence for pairing where edges give none or too many choices, strongest first.
_KEYS: tuple[_Key, ...] = (
    lambda side, v: (_whole_surroundings(side, v), side.names[v]),
    _whole_surroundings,
    lambda side, v: (_surroundings(side, v), side.names[v]),
    _surroundings,
    lambda side, v: (side.prints[v].content, side.names[v]),
    lambda side, v: side.prints[v].content,
    lambda side, v: (side.types[v], side.names[v]),
    lambda side, v: side.prints[v].form,
    lambda side, v: side.types[v],
    lambda side, v: (side.roles[v], side.names[v]),
)


def spread(problem: Problem, seeds: Mapping[int, int]) -> Pairs:
    return _Spread(problem).run({**problem.missing, **seeds})


class _Spread:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.a = problem.a
        self.b = problem.b
        self.pairs: Pairs = {}
        self.taken: set[int] = set()
        self.kept_edges: dict[tuple[int, int], int] = {}
        self.offers: list[tuple[int, ...]] = []

    def run(self, seeds: Pairs) -> Pairs:
        self.pairs, self.taken = seeds, set(seeds.values())
        if self._is_complete():
            return self.pairs
        for i, j in list(seeds.items()):
            self._offer_neighbours(i, j)
        self._take_offers()
        for key in _KEYS:
            if not self._is_complete():
                ours = [i for i in range(self.a.size) if i not in self.pairs]
                theirs = [j for j in range(self.b.size) if j not in self.taken]
                for i, j in self._alike(ours, theirs, key):
                    self._offer(i, j, 0)
                    self._take_offers()
        return self.pairs

    def _is_complete(self) -> bool:
        return len(self.pairs) - len(self.problem.missing) == min(self.a.size, self.b.size)

    def _alike(self, ours: list[int], theirs: list[int], key: _Key) -> Iterator[tuple[int, int]]:
        """Yield pairs with equal keys, rarest key first. Skips vertices paired in the meantime."""
        waiting: dict[Hashable, deque[int]] = {}
        for j in theirs:
            waiting.setdefault(key(self.b, j), deque()).append(j)
        keys = {i: found for i in ours if (found := key(self.a, i)) in waiting}
        rarity = Counter(keys.values())
        for i in sorted(keys, key=lambda i: rarity[keys[i]]):
            queue = waiting[keys[i]]
            while queue and queue[0] in self.taken:
                queue.popleft()
            if queue and i not in self.pairs:
                yield i, queue.popleft()

    def _take_offers(self) -> None:
        while self.offers:
            i, j = heappop(self.offers)[-2:]
            if i not in self.pairs and j not in self.taken:
                self.pairs[i] = j
                self.taken.add(j)
                self._offer_neighbours(i, j)

    def _offer_neighbours(self, i: int, j: int) -> None:
        a = self.a
        b = self.b
        pairs = self.pairs
        taken = self.taken
        for direction in (0, 1):
            our_links, their_links = a.links[direction][i], b.links[direction][j]
            ours = [u for u in our_links if u not in pairs and u < a.size]
            theirs = [v for v in their_links if v not in taken and v < b.size]
            if not (ours and theirs):
                continue
            is_hub = len(ours) * len(theirs) > _MOST_OFFERS
            if is_hub:
                offers = self._shortlist(ours, theirs)
            else:
                offers = [(u, v) for u in ours for v in theirs]
            certain = 0
            for offer in offers:
                u, v = offer
                edges = min(our_links[u], their_links[v])
                self.kept_edges[offer] = self.kept_edges.get(offer, 0) + edges
                certain += self._offer(u, v, direction)
            if not is_hub and certain < min(len(ours), len(theirs)):
                # Something was inserted or removed nearby, so also look a few steps further.
                further = _within_reach(b, theirs, direction, taken)
                for u in _within_reach(a, ours, direction, pairs):
                    for v in further:
                        if a.prints[u].form == b.prints[v].form and (u in ours or v in theirs):
                            self._offer(u, v, direction)

    def _shortlist(self, ours: list[int], theirs: list[int]) -> list[tuple[int, int]]:
        """Make one offer for each neighbour of a hub, since trying all pairs is quadratic."""
        chosen: Pairs = {}
        for key in (*_KEYS, lambda side, v: side.roles[v]):
            used = set(chosen.values())
            ours = [u for u in ours if u not in chosen]
            theirs = [v for v in theirs if v not in used]
            chosen.update(self._alike(ours, theirs, key))
        return list(chosen.items())

    def _offer(self, i: int, j: int, direction: int) -> bool:
        """Queue a pair. Return whether both, and all that lies ahead, have the same form."""
        a, b = self.a, self.b
        if a.roles[i] != b.roles[j]:
            return False
        score = self.problem.pair_score(i, j) + EDGE * self.kept_edges.get((i, j), 0)
        if score <= 0:
            return False
        ours, theirs = a.neighbourhood_hashes[direction][i], b.neighbourhood_hashes[direction][j]
        agreed = LOOKAHEAD if ours[-2] == theirs[-2] else sum(map(eq, ours[:-2], theirs[:-2]))
        saving, tie_break = divmod(score + 1, UNIT)
        closeness, naming = divmod(tie_break, CLOSENESS)
        # Among equally sure offers, the latest goes first, so that everything after an edit grows
        # from one pair. Otherwise two parallel chains could each cross the edit alone, and stay
        # out of step with each other from there on.
        order = -saving - agreed, ours[-1] != theirs[-1], -closeness, -len(self.pairs), -naming
        heappush(self.offers, (*order, i, j))
        return agreed == LOOKAHEAD and a.prints[i].form == b.prints[j].form


def _within_reach(
    side: NumberedGraph, start: list[int], direction: int, paired: Mapping[int, int] | set[int]
) -> list[int]:
    """Return `start`, and the unpaired nodes a few steps from it in this direction."""
    depths = dict.fromkeys(start, 1)
    queue = list(start)
    for vertex in queue:
        if depths[vertex] >= _SKIP_DEPTH:
            continue
        for other in side.links[direction][vertex]:
            if len(queue) >= _MOST_SKIPPED:
                return queue
            if other not in depths and other not in paired and other < side.size:
                depths[other] = depths[vertex] + 1
                queue.append(other)
    return queue
