"""The log of an edit that moves nodes between graphs, read off the edges before and after."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from nircli.model.editable import Connection
from nircli.model.graph import Graph
from nircli.rewrite.edit import Paths


def changed_connections(
    before: Sequence[tuple[Graph, Paths]], after: Graph
) -> Iterator[Connection]:
    """A user goes by its new path, unless it is gone."""
    reads: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for source, user in after.all_edges():
        reads[user][source] += 1
    lost: defaultdict[str, list[str]] = defaultdict(list)
    for graph, paths in before:
        for source, user in graph.all_edges():
            reader, successor = paths.get(user, user), paths.get(source, source)
            if reader is None:
                yield Connection(user, source, None)
            elif successor is not None and reads[reader][successor]:
                reads[reader][successor] -= 1
                if successor != source:
                    yield Connection(reader, source, successor)
            else:
                lost[reader].append(source)
    for user in dict.fromkeys((*lost, *reads)):
        for old, new in zip_longest(lost[user], reads[user].elements()):
            yield Connection(user, old, new)
