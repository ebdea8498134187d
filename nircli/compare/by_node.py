"""A report arranged for reading: one entry for each node, and the edges that no entry implies."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from nircli.compare.report import Change, Kind, Report


@dataclass
class Entry:
    """A node that was added (+), removed (-) or changed (~). A side that lacks it has no path.

    An added or removed node lists its neighbours. It is `spliced` if it is part of a chain of
    such nodes that takes the place of one edge.
    """

    mark: str
    path_a: str | None
    path_b: str | None
    changes: list[Change] = field(default_factory=list)
    producers: list[str] = field(default_factory=list)
    users: list[str] = field(default_factory=list)
    spliced: bool = False


@dataclass(frozen=True)
class ChangesByNode:
    entries: list[Entry]
    renamed: Mapping[str, str]
    edges: list[Change]


_arranged: WeakKeyDictionary[Report, ChangesByNode] = WeakKeyDictionary()


def changes_by_node(report: Report) -> ChangesByNode:
    if report not in _arranged:
        _arranged[report] = _arrange(report)
    return _arranged[report]


def _arrange(report: Report) -> ChangesByNode:
    entries: dict[tuple[str, str], Entry] = {}
    renamed: dict[str, str] = {}
    edges: dict[str, list[Change]] = {"-": [], "+": []}
    for change in report.changes:
        path = change.node or ""
        match change.kind:
            case Kind.EDGE_ADDED | Kind.EDGE_REMOVED:
                edges["+" if change.kind is Kind.EDGE_ADDED else "-"].append(change)
            case Kind.BEHAVIOUR_CHANGED:
                pass
            case Kind.NODE_RENAMED:
                renamed[path] = change.to or ""
            case Kind.NODE_ADDED:
                entries["+", path] = Entry("+", None, path, [change])
            case Kind.NODE_REMOVED:
                entries["-", path] = Entry("-", path, None, [change])
            case _:
                entry = entries.setdefault(("~", path), Entry("~", path, report.pairs[path]))
                entry.changes.append(change)

    added_nodes = {path: entry for (mark, path), entry in entries.items() if mark == "+"}
    removed_nodes = {path: entry for (mark, path), entry in entries.items() if mark == "-"}
    removed_edges = _attach(edges["-"], removed_nodes)
    added_edges = _attach(edges["+"], added_nodes)
    old_paths = {new: old for old, new in report.pairs.items()}
    removed_edges = _splice(removed_edges, added_nodes, report.pairs)
    added_edges = _splice(added_edges, removed_nodes, old_paths)
    return ChangesByNode(list(entries.values()), renamed, removed_edges + added_edges)


def _attach(edges: list[Change], nodes: Mapping[str, Entry]) -> list[Change]:
    """Record each edge in the added or removed nodes at its ends. Return the other edges."""
    loose = []
    for edge in edges:
        source, target = edge.source or "", edge.target or ""
        if source in nodes:
            nodes[source].users.append(target)
        if target in nodes:
            nodes[target].producers.append(source)
        if source not in nodes and target not in nodes:
            loose.append(edge)
    return loose


def _splice(
    edges: list[Change], nodes: Mapping[str, Entry], pairs: Mapping[str, str]
) -> list[Change]:
    """Mark the chains of `nodes` that take the place of an edge. Return the other edges."""
    chains: dict[tuple[str | None, str | None], list[list[Entry]]] = {}
    for entry in nodes.values():
        if len(entry.producers) == 1 and entry.producers[0] not in nodes:
            chain = [entry]
            while len(chain[-1].users) == len(chain[-1].producers) == 1:
                if (user := chain[-1].users[0]) not in nodes:
                    chains.setdefault((entry.producers[0], user), []).append(chain)
                    break
                chain.append(nodes[user])
    left = []
    for edge in edges:
        if found := chains.get((pairs.get(edge.source or ""), pairs.get(edge.target or ""))):
            for entry in found.pop(0):
                entry.spliced = True
        else:
            left.append(edge)
    return left
