"""The shortest paths from one state of a transducer whose weights are not negative."""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count

from nircli.analysis.transducer import Arc, State, Transducer


class PathTree:
    """Dijkstra's search. It runs only as far as `settled` or `accepted` is read.

    `arrivals` has the last arc of the shortest path to each state reached, shortest first. Of two
    paths with the same weight, the first one found stays.
    """

    def __init__(self, transducer: Transducer, start: State) -> None:
        self.start = start
        self.arrivals: dict[State, Arc] = {}
        # A heap of the arcs yet to be tried, as (weight, turn, arc).
        self.waiting: list[tuple[float, int, Arc]] = []
        self.accepts = transducer.accepts
        self._leaving = transducer.leaving

    def settled(self) -> Iterator[tuple[float, Arc]]:
        """Yield (weight, last arc) of the shortest path to each other state. Call it only once."""
        leaving = self._leaving
        arrivals = self.arrivals
        waiting = self.waiting
        turn = count()
        waiting += sorted((arc.weight, next(turn), arc) for arc in leaving[self.start])
        while waiting:
            weight, _, arc = heappop(waiting)
            state = arc.target
            if state in arrivals or state == self.start:
                continue
            arrivals[state] = arc
            for onward in leaving[state]:
                heappush(waiting, (weight + onward.weight, next(turn), onward))
            yield weight, arc

    def accepted(self) -> Iterator[tuple[float, Arc]]:
        """Those of `settled` that end in an accepting state."""
        return (each for each in self.settled() if each[1].target in self.accepts)

    def path_to(self, state: State) -> list[Arc]:
        arcs, arrival_at = [], self.arrivals.get
        while arc := arrival_at(state):
            arcs.append(arc)
            state = arc.source
        return arcs[::-1]
