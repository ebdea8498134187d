"""Each node's share of the matches, without tracing any of them.

Give each node a weight, which a walk pays once if it passes through. The share is the gradient of
the mean weight of the matches with respect to that node's.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from nircli import progress
from nircli.analysis.lightest import PathTree
from nircli.analysis.patterns import WalkPattern
from nircli.analysis.search import Search, shortest_ends
from nircli.analysis.transducer import EPSILON, Arc, State, input_gradients
from nircli.model.graph import Graph


@dataclass(frozen=True)
class Shares:
    """Of `total` matches, how many pass `through` each node. Nodes are in dataflow order."""

    total: int
    through: Mapping[str, int]


def node_shares(root: Graph, pattern: WalkPattern) -> Shares:
    search = Search(root, pattern)
    total = 0
    gradient: dict[Arc, float] = defaultdict(float)
    with progress.task("Counting matches", len(search.anchors)):
        for _, tree in search.trees():
            ends = [state for _, _, state in shortest_ends(tree)]
            total += len(ends)
            for arc, walks in _first_visits(tree, ends):
                gradient[arc] += walks
    through = dict.fromkeys(search.steps, 0)
    onto_model, _ = input_gradients(gradient)
    for arc, amount in onto_model.items():
        through[arc.output] += round(amount)
    return Shares(total, through)


def _first_visits(tree: PathTree, ends: Collection[State]) -> Iterator[tuple[Arc, int]]:
    """Each arc that steps on a node which its walks have not met yet, and how many walks use it."""
    walks = dict.fromkeys(ends, 1)
    branches: dict[State, list[Arc]] = defaultdict(list)
    for state, arc in reversed(tree.arrivals.items()):
        if state in walks:
            walks[arc.source] = walks.get(arc.source, 0) + walks[state]
            branches[arc.source].append(arc)
    met: set[str] = set()
    # Depth first. A path on the stack marks where the search comes back out of that node.
    stack: list[Arc | str] = [*branches[tree.start]]
    while stack:
        if isinstance(top := stack.pop(), str):
            met.remove(top)
            continue
        if top.first and (path := top.first.output) is not EPSILON and path not in met:
            met.add(path)
            stack.append(path)
            yield top, walks[top.target]
        stack += branches.get(top.target, ())
