"""Pairings: which node of B each node of A is."""

from collections.abc import Callable, Iterator, Mapping

from nircli.model.graph import Graph
from nircli.model.names import join
from nircli.model.node import Node

# From paths in A to paths in B. The roots are the pair ("", "").
Pairing = Mapping[str, str]
# Given two paired graphs and their paths, the pairs of names at that level.
LevelMatcher = Callable[[str, Graph, str, Graph], Mapping[str, str]]


def is_graph(node: Node) -> bool:
    return isinstance(node, Graph) and not node.is_bare


def pair_levels(a: Graph, b: Graph, match: LevelMatcher) -> dict[str, str]:
    """Match the roots' nodes, then the nodes of each pair of subgraphs, and so on down."""
    if a.is_bare != b.is_bare:
        return {}
    pairs = {"": ""}
    pending = [("", a, "", b)]
    for path_a, level_a, path_b, level_b in pending:
        for name_a, name_b in match(path_a, level_a, path_b, level_b).items():
            old, new = level_a.nodes[name_a], level_b.nodes[name_b]
            if is_graph(old) == is_graph(new):
                inner_a, inner_b = join(path_a, name_a), join(path_b, name_b)
                pairs[inner_a] = inner_b
                if isinstance(old, Graph) and isinstance(new, Graph):
                    pending.append((inner_a, old, inner_b, new))
    return pairs


def pair_by_name(a: Graph, b: Graph) -> dict[str, str]:
    def same_names(_path_a: str, old: Graph, _path_b: str, new: Graph) -> dict[str, str]:
        return {name: name for name in old.nodes if name in new.nodes}

    return pair_levels(a, b, same_names)


def paired_names(pairs: Pairing, path_a: str, level_a: Graph) -> dict[str, str]:
    """The pairs of one level, as names. A missing name that no matcher paired is left out."""
    start = len(join(pairs[path_a], ""))
    found = ((name, pairs.get(join(path_a, name))) for name in level_a.users)
    return {name: path[start:] for name, path in found if path is not None and name}


def merged_order(
    level_a: Graph, level_b: Graph, names: Mapping[str, str]
) -> Iterator[tuple[str | None, str | None]]:
    """Yield (name in A, name in B) in B's order. A removed node follows its predecessor in A."""
    removed_after: dict[str | None, list[str]] = {}
    last = None
    for name in level_a.order:
        if name in names:
            last = name
        else:
            removed_after.setdefault(last, []).append(name)
    old_names = {new: old for old, new in names.items()}
    yield from ((name, None) for name in removed_after.get(None, ()))
    for name in level_b.order:
        old = old_names.get(name)
        yield old, name
        if old is not None:
            yield from ((gone, None) for gone in removed_after.get(old, ()))
