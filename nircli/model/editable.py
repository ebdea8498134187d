"""Applying ops to a model."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple, TypeVar

from nircli.model import ops
from nircli.model.graph import Edge, Graph
from nircli.model.names import join, prefixes
from nircli.model.node import Node

_Node = TypeVar("_Node", bound=Node)


class Connection(NamedTuple):
    """A changed edge: `user` read `before`, and now reads `after`. None means no connection."""

    user: str
    before: str | None
    after: str | None


def apply(root: Graph, changes: Iterable[ops.Op]) -> Graph:
    """Return the changed model, or `root` itself if there are no ops. Other nodes are shared."""
    if not (listed := list(changes)):
        return root
    editable = EditableGraph(root)
    editable.apply(*listed)
    return editable.finished()


class EditableGraph:
    """A graph that ops change in place, and that can be read between ops.

    `log` lists every edge that changed.
    """

    def __init__(self, graph: Graph, path: str = "", log: list[Connection] | None = None) -> None:
        self.graph = graph
        self.path = path
        self.log = [] if log is None else log
        self._load(graph)

    def _load(self, graph: Graph) -> None:
        self.nodes: dict[str, Node] = dict(graph.nodes)
        self._opened: dict[str, EditableGraph] = {}
        # Edges are numbered, because one may be stored twice and their stored order is kept.
        self._edges: dict[int, Edge] = {}
        self._leaving: defaultdict[str, set[int]] = defaultdict(set)
        self._entering: defaultdict[str, set[int]] = defaultdict(set)
        self._numbers = count()
        # A stored name such as "a/b" takes up the group "a" as well.
        self.groups = {name.partition("/")[0] for name in graph.nodes if "/" in name}
        for source, target in graph.edges:
            self._put(next(self._numbers), source, target)

    def at(self, path: str) -> "EditableGraph":
        """Return the subgraph at `path`, or this graph for the empty path."""
        if not path:
            return self
        name = self._first_name(path)
        if name not in self._opened:
            inner = self.nodes[name]
            assert isinstance(inner, Graph)
            self._opened[name] = EditableGraph(inner, join(self.path, name), self.log)
        return self._opened[name].at(path[len(name) + 1 :])

    def _first_name(self, path: str) -> str:
        """The node of this graph at which `path` starts. Its name may itself contain a `/`."""
        return next(prefix for prefix in reversed(prefixes(path)) if prefix in self.nodes)

    def users(self, name: str) -> list[str]:
        return [self._edges[number][1] for number in sorted(self._leaving[name])]

    def producers(self, name: str) -> list[str]:
        return [self._edges[number][0] for number in sorted(self._entering[name])]

    def free_name(self, wanted: str) -> str:
        """Return `wanted`, with a number added if a node has that name or an edge mentions it."""
        name, number = wanted, 1
        while (
            name in self.nodes or name in self.groups or self._leaving[name] or self._entering[name]
        ):
            number += 1
            name = f"{wanted}_{number}"
        return name

    def finished(self) -> Graph:
        nodes = self.nodes | {name: inner.finished() for name, inner in self._opened.items()}
        return replace(self.graph, nodes=nodes, edges=tuple(self._edges.values()))

    def apply(self, *changes: ops.Op) -> None:
        for op in changes:
            if isinstance(op, ops.SetFields | ops.SetContents):
                self._change_node(op.path, op)
            else:
                self.at(op.level)._change_level(op)

    def _change_node(self, path: str, op: ops.SetFields | ops.SetContents) -> None:
        if not path:
            self.graph = _changed(self.graph, op)
        elif path in self.nodes and path not in self._opened:
            self.nodes[path] = _changed(self.nodes[path], op)
        else:
            name = self._first_name(path)
            self.at(name)._change_node(path[len(name) + 1 :], op)

    def _change_level(self, op: ops.Op) -> None:
        match op:
            case ops.SetMembers(_, graph):
                self._load(graph)
            case ops.PutNode(_, name, node):
                self.nodes[name] = node
                self._opened.pop(name, None)
            case ops.RemoveNode(_, name, bypass):
                if bypass:
                    self._move_uses(name, [p for p in self.producers(name) if p != name], {name})
                for number in sorted(self._entering[name] | self._leaving[name]):
                    self._disconnect(number)
                self.nodes.pop(name, None)
                self._opened.pop(name, None)
            case ops.Rename(_, names):
                self._rename(names)
            case ops.AddEdge(_, source, user):
                self._connect(source, user)
            case ops.RemoveEdge(_, source, user):
                self._disconnect(max(self._leaving[source] & self._entering[user]))
            case ops.MoveUses(_, old, new, spare):
                self._move_uses(old, new, spare)

    def _move_uses(self, old: str, new: Sequence[str], spare: Collection[str]) -> None:
        for number in sorted(self._leaving[old]):
            if (user := self._edges[number][1]) in spare:
                continue
            if not new:
                self._disconnect(number)
                continue
            self._leaving[old].remove(number)
            self._put(number, new[0], user)
            self._log_change(user, old, new[0])
            for source in new[1:]:
                self._connect(source, user)

    def _rename(self, names: Mapping[str, str]) -> None:
        touched: set[int] = set()
        for old in names:
            touched.update(self._leaving.pop(old, ()), self._entering.pop(old, ()))
        for number in sorted(touched):
            source, user = self._edges[number]
            self._put(number, names.get(source, source), names.get(user, user))
            # Renaming a user is not logged, unless the edge pointed at a missing node before.
            was_missing = user in names and user not in self.nodes
            if was_missing or source in names:
                now, reader = self._edges[number]
                self._log_change(reader, None if was_missing else source, now)
        self.nodes = {names.get(name, name): node for name, node in self.nodes.items()}
        self._opened = {names.get(name, name): inner for name, inner in self._opened.items()}

    def _put(self, number: int, source: str, user: str) -> None:
        self._edges[number] = source, user
        self._leaving[source].add(number)
        self._entering[user].add(number)

    def _connect(self, source: str, user: str) -> None:
        self._put(next(self._numbers), source, user)
        self._log_change(user, None, source)

    def _disconnect(self, number: int) -> None:
        source, user = self._edges.pop(number)
        self._leaving[source].remove(number)
        self._entering[user].remove(number)
        self._log_change(user, source, None)

    def _log_change(self, user: str, before: str | None, after: str | None) -> None:
        ends = (None if name is None else join(self.path, name) for name in (before, after))
        self.log.append(Connection(join(self.path, user), *ends))


def _changed(node: _Node, op: ops.SetFields | ops.SetContents) -> _Node:
    if isinstance(op, ops.SetFields):
        fields = {name: each for name, each in {**node.fields, **op.fields}.items() if each}
        groups = tuple(name for name in node.empty_groups if name not in op.fields)
        return replace(node, fields=fields, empty_groups=groups)
    new = op.node
    return replace(
        node,
        type=new.type,
        fields=new.fields,
        attributes=new.attributes,
        empty_groups=new.empty_groups,
    )
