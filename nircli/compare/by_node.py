"""A report arranged for a reader: one entry a node, and only the edges that are news."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from nircli.compare.report import Change, Kind, Report


@dataclass
class Entry:
    """A node that was added (+), removed (-) or changed (~). Its paths are None where it is not.

    An added or removed node lists its neighbours. It is `spliced` if the stretch of new or gone
    nodes that it belongs to stands in place of one edge.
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

    sides = {mark: {p: e for (m, p), e in entries.items() if m == mark} for mark in edges}
    loose = {mark: _attach(edges[mark], sides[mark]) for mark in edges}
    former = {new: old for old, new in report.pairs.items()}
    removed = _splice(loose["-"], sides["+"], report.pairs)
    added = _splice(loose["+"], sides["-"], former)
    return ChangesByNode(list(entries.values()), renamed, removed + added)


def _attach(edges: list[Change], nodes: Mapping[str, Entry]) -> list[Change]:
    """Hand each edge to the added or removed nodes at its ends. Returns those that have none."""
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
    """The edges that no plain run of the other side's `nodes` stands in for."""
    runs: dict[tuple[str | None, str | None], list[list[Entry]]] = {}
    for entry in nodes.values():
        if len(entry.producers) == 1 and entry.producers[0] not in nodes:
            run = [entry]
            while len(run[-1].users) == len(run[-1].producers) == 1:
                if (user := run[-1].users[0]) not in nodes:
                    runs.setdefault((entry.producers[0], user), []).append(run)
                    break
                run.append(nodes[user])
    left = []
    for edge in edges:
        if found := runs.get((pairs.get(edge.source or ""), pairs.get(edge.target or ""))):
            for entry in found.pop(0):
                entry.spliced = True
        else:
            left.append(edge)
    return left
