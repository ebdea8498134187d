"""Turn the decisions into ops that change our model into the merged one. It reads no tensor."""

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
    """Builds the merged `graph`. `moved` maps each side's paths to the paths in that graph."""

    def __init__(self, root: Lineage, decisions: Iterable[Decision]) -> None:
        self._names: dict[Lineage, str] = {}
        self._taken_whole: dict[Lineage, Version] = {}
        self._types: dict[Lineage, Version] = {}
        self._slots: dict[Lineage, dict[Slot, Tensor]] = {}
        self._edges: dict[Lineage, dict[TracedEdge, int]] = {}
        for decision in decisions:
            self._record(decision)
        self.moved: dict[Version, dict[str, str]] = {side: {} for side in BRANCHES}
        start = root.nodes[self._taken_whole.get(root, OURS)]
        assert isinstance(start, Graph)
        self.graph = apply(start, self._ops(root, ""))
        if root not in self._taken_whole:
            envelopes = root.nodes.map(lambda n: n.envelope if isinstance(n, Graph) else None)
            envelope = _envelope(envelopes, self._slots.get(root, {}))
            self.graph = replace(self.graph, envelope=envelope)

    def _record(self, decision: Decision) -> None:
        node, take = decision.lineage, decision.take
        match decision:
            case NameDecision(name=name):
                self._names[node] = name
            case NodeDecision():
                self._taken_whole[node] = take
            case TypeDecision():
                self._types[node] = take
            case SlotDecision(slot=slot) if slot in node.slots[take]:
                self._slots.setdefault(node, {})[slot] = node.slots[take][slot]
            case EdgeDecision(link=link):
                self._edges.setdefault(node, {})[link] = node.links[take][link]

    def _ops(self, lineage: Lineage, path: str) -> Iterator[Op]:
        """Yield the ops for a node that is already at `path`, and for all that is in it."""
        whole = self._taken_whole.get(lineage)
        for side in BRANCHES:
            if (old_path := lineage.paths[side]) is not None:
                self.moved[side][old_path] = path
        node = lineage.nodes[whole or self._types.get(lineage, OURS)]
        assert node is not None
        if whole and isinstance(node, Graph):
            for inner, _ in node.walk():
                self.moved[whole][join(lineage.paths[whole] or "", inner)] = join(path, inner)
        elif not whole or lineage.present.ours == lineage.present.theirs:
            slots = self._slots.get(lineage, {})
            yield SetContents(path, with_slots(node, slots, _empty_groups(lineage.nodes)))
            if isinstance(node, Graph):
                yield from self._member_ops(lineage, path)

    def _member_ops(self, level: Lineage, path: str) -> Iterator[Op]:
        """Yield the ops for the nodes and edges of one graph: removals, renames, then additions."""
        edges = self._edges.get(level, {})
        gained = {edge: count - level.links.ours[edge] for edge, count in edges.items()}
        for edge, count in gained.items():
            for _ in range(-count):
                yield RemoveEdge(path, *map(_our_name, edge))

        renames = {}
        for member in level.members:
            if not (our_name := member.names.ours):
                continue
            if member not in self._names:
                yield RemoveNode(path, our_name)
            elif self._names[member] != our_name:
                renames[our_name] = self._names[member]
        yield Rename(path, renames)

        for member in level.members:
            if member not in self._names:
                continue
            name = self._names[member]
            if member in self._taken_whole and (node := member.nodes[self._taken_whole[member]]):
                yield PutNode(path, name, node)
            yield from self._ops(member, join(path, name))
        for edge, count in gained.items():
            for _ in range(count):
                yield AddEdge(path, *map(self._merged_name, edge))

    def _merged_name(self, end: End) -> str:
        return end if isinstance(end, str) else self._names[end]


def _our_name(end: End) -> str:
    return end if isinstance(end, str) else end.names.ours or ""


def _envelope(envelopes: PerVersion[Envelope | None], slots: dict[Slot, Tensor]) -> Envelope | None:
    """Merge what the files hold outside their root node."""
    versions = envelopes.map(lambda each: each and each.version and each.version.text())
    if (newer := envelopes[versions.newer()]) is None:
        return None
    groups = _empty_groups(envelopes.map(lambda each: each.extras if each else None))
    return replace(newer, extras=with_slots(newer.extras, slots, groups, outside=True))


def _empty_groups(nodes: PerVersion[Node | None]) -> list[str]:
    """Merge the lists of empty groups: keep what neither side removed, and what either added."""
    groups = nodes.map(lambda node: node.empty_groups if node else ())
    kept = [g for g in groups.ours if g in groups.theirs or g not in groups.base]
    return kept + [g for g in groups.theirs if g not in groups.base and g not in groups.ours]
