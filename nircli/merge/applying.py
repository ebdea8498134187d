"""Turning decisions into the ops that make the merged model of ours. No tensor is read here."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from nircli.merge.decisions import (
    Decision,
    EdgeDecision,
    NameDecision,
    NodeDecision,
    SlotDecision,
    TypeDecision,
)
from nircli.merge.lineage import End, Lineage, TracedEdge
from nircli.merge.slots import Slot, with_slots
from nircli.merge.versions import BRANCHES, OURS, PerVersion, Version
from nircli.model.editable import apply
from nircli.model.graph import Envelope, Graph
from nircli.model.names import join
from nircli.model.node import Node
from nircli.model.ops import AddEdge, Op, PutNode, RemoveEdge, RemoveNode, Rename, SetContents
from nircli.model.tensor import Tensor


class Assembly:
    """`graph` is the result, and `moved` maps each side's paths to paths in it."""

    def __init__(self, root: Lineage, decisions: Iterable[Decision]) -> None:
        self._names: dict[Lineage, str] = {}
        self._wholes: dict[Lineage, Version] = {}
        self._types: dict[Lineage, Version] = {}
        self._slots: dict[Lineage, dict[Slot, Tensor]] = {}
        self._edges: dict[Lineage, dict[TracedEdge, int]] = {}
        for decision in decisions:
            self._note(decision)
        self.moved: dict[Version, dict[str, str]] = {side: {} for side in BRANCHES}
        start = root.nodes[self._wholes.get(root, OURS)]
        assert isinstance(start, Graph)
        self.graph = apply(start, self._ops(root, ""))
        if root not in self._wholes:
            envelopes = root.nodes.map(lambda n: n.envelope if isinstance(n, Graph) else None)
            envelope = _envelope(envelopes, self._slots.get(root, {}))
            self.graph = replace(self.graph, envelope=envelope)

    def _note(self, decision: Decision) -> None:
        node, take = decision.lineage, decision.take
        match decision:
            case NameDecision(name=name):
                self._names[node] = name
            case NodeDecision():
                self._wholes[node] = take
            case TypeDecision():
                self._types[node] = take
            case SlotDecision(slot=slot) if slot in node.slots[take]:
                self._slots.setdefault(node, {})[slot] = node.slots[take][slot]
            case EdgeDecision(link=link):
                self._edges.setdefault(node, {})[link] = node.links[take][link]

    def _ops(self, lineage: Lineage, path: str) -> Iterator[Op]:
        """Yield the ops for a node that is already at `path`, and for all that is in it."""
        whole = self._wholes.get(lineage)
        for side in BRANCHES:
            if (former := lineage.paths[side]) is not None:
                self.moved[side][former] = path
        node = lineage.nodes[whole or self._types.get(lineage, OURS)]
        assert node is not None
        if whole and isinstance(node, Graph):
            for inner, _ in node.walk():
                self.moved[whole][join(lineage.paths[whole] or "", inner)] = join(path, inner)
        elif not whole or lineage.present.ours == lineage.present.theirs:
            slots = self._slots.get(lineage, {})
            yield SetContents(path, with_slots(node, slots, _empty_groups(lineage.nodes)))
            yield from self._member_ops(lineage, path) if isinstance(node, Graph) else ()

    def _member_ops(self, level: Lineage, path: str) -> Iterator[Op]:
        edges = self._edges.get(level, {})
        gained = {edge: count - level.links.ours[edge] for edge, count in edges.items()}
        for edge, count in gained.items():
            ends = (end if isinstance(end, str) else end.names.ours or "" for end in edge)
            yield from [RemoveEdge(path, *ends)] * -count
        ours = {member: name for member in level.members if (name := member.names.ours)}
        yield from (RemoveNode(path, name) for m, name in ours.items() if m not in self._names)
        kept = {m: self._names[m] for m in level.members if m in self._names}
        yield Rename(path, {ours[m]: name for m, name in kept.items() if ours.get(m, name) != name})
        for member, name in kept.items():
            if member in self._wholes and (node := member.nodes[self._wholes[member]]):
                yield PutNode(path, name, node)
            yield from self._ops(member, join(path, name))
        for edge, count in gained.items():
            yield from (AddEdge(path, *map(self._name, edge)) for _ in range(count))

    def _name(self, end: End) -> str:
        return end if isinstance(end, str) else self._names[end]


def _envelope(envelopes: PerVersion[Envelope | None], slots: dict[Slot, Tensor]) -> Envelope | None:
    versions = envelopes.map(lambda each: each and each.version and each.version.text())
    if (newer := envelopes[versions.newer()]) is None:
        return None
    groups = _empty_groups(envelopes.map(lambda each: each.extras if each else None))
    return replace(newer, extras=with_slots(newer.extras, slots, groups, outside=True))


def _empty_groups(nodes: PerVersion[Node | None]) -> list[str]:
    groups = nodes.map(lambda node: node.empty_groups if node else ())
    kept = [g for g in groups.ours if g in groups.theirs or g not in groups.base]
    return kept + [g for g in groups.theirs if g not in groups.base and g not in groups.ours]
