"""List the connections that an edit changed, by comparing the edges before and after it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from nircli.model.editable import Connection
from nircli.model.graph import Graph
from nircli.rewrite.edit import Paths


def changed_connections(
    before: Sequence[tuple[Graph, Paths]], after: Graph
) -> Iterator[Connection]:
    """Yield each changed connection. A user is named by its new path, unless it was removed."""
    reads: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for source, user in after.all_edges():
        reads[user][source] += 1
    lost: defaultdict[str, list[str]] = defaultdict(list)
    for graph, paths in before:
        for source, user in graph.all_edges():
            new_user, new_source = paths.get(user, user), paths.get(source, source)
            if new_user is None:
                yield Connection(user, source, None)
            elif new_source is not None and reads[new_user][new_source]:
                reads[new_user][new_source] -= 1
                if new_source != source:
                    yield Connection(new_user, source, new_source)
            else:
                lost[new_user].append(source)
    for user in dict.fromkeys((*lost, *reads)):
        for old, new in zip_longest(lost[user], reads[user].elements()):
            yield Connection(user, old, new)
