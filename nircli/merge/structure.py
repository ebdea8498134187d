"""Deciding which nodes and edges a graph keeps."""

from collections.abc import Iterable, Iterator

from nircli.merge.decisions import Conflict, Decision, EdgeDecision, NodeDecision
from nircli.merge.lineage import End, Lineage, TracedEdge
from nircli.merge.versions import BRANCHES, Version

# A node's output (0) or input (1).
_Port = tuple[int, End]
_Item = Lineage | TracedEdge


def decide_structure(level: Lineage, preferred: Version) -> Iterator[Decision]:
    """Decide on each node and edge that a side added or removed.

    A side that loses a conflict loses its whole edit: the node, its edges and any bypass.
    """
    changes = _StructureChanges(level)
    disputed_nodes = [node for node in changes.nodes if changes.is_disputed(node)]
    disputed_links = {link: kind for link in changes.links if (kind := changes.conflict(link))}
    loser = preferred.other
    starts: list[_Item] = [*disputed_nodes, *disputed_links]
    for node in disputed_nodes:
        starts += changes.gained(loser, *_ports(node))
    lost = changes.edits_around(loser, starts)

    disputed = set(disputed_nodes)
    for node in changes.nodes:
        take = preferred if node in lost or node in disputed else node.present.newer(preferred)
        conflict = Conflict.CHANGED_AND_REMOVED if node in disputed else None
        yield NodeDecision(node, node.present.changed_by, take, conflict)
    for link, counts in changes.links.items():
        take = preferred if link in lost else counts.newer(preferred)
        # If one of its ends is in conflict, that is the cause, and is reported instead.
        conflict = disputed_links.get(link) if disputed.isdisjoint(link) else None
        detours = []
        if conflict:
            for side in BRANCHES:
                detours += [(side, new) for new in changes.gained(side, *_ports(link))]
        yield EdgeDecision(level, counts.changed_by, take, conflict, link, tuple(detours))


class _StructureChanges:
    """The nodes and edges of one graph that either side added or removed."""

    def __init__(self, level: Lineage) -> None:
        self.nodes = [node for node in level.members if node.present.changed_by]
        every_link = {**level.links.base, **level.links.ours, **level.links.theirs}
        counts = ((link, level.counts(link)) for link in every_link)
        changed = {link: count for link, count in counts if count.changed_by}
        # Files store edges in any order, and what a merge prints must not depend on that.
        rank: dict[End, int] = {node: number for number, node in enumerate(level.members)}
        rank |= {name: len(rank) + number for number, name in enumerate(_missing_names(changed))}
        self.links = dict(sorted(changed.items(), key=lambda item: [rank[e] for e in item[0]]))
        self._gains: dict[tuple[Version, _Port], list[TracedEdge]] = {}
        for link, count in self.links.items():
            for side in BRANCHES:
                if count[side] > count.base:
                    for port in _ports(link):
                        self._gains.setdefault((side, port), []).append(link)

    def gained(self, side: Version, *ports: _Port) -> list[TracedEdge]:
        """The edges that `side` added at these ports."""
        links = (link for port in ports for link in self._gains.get((side, port), ()))
        return list(dict.fromkeys(links))

    def is_disputed(self, node: Lineage) -> bool:
        """Whether one side removed it, and the other changed it or connected something to it."""
        if not node.present.base or len(node.present.changed_by) == 2:
            return False
        keeper = node.present.changed_by[0].other
        return bool(self.gained(keeper, *_ports(node))) or node.is_edited(keeper)

    def conflict(self, link: TracedEdge) -> Conflict | None:
        """The conflict over a changed edge, if there is one.

        Both sides may remove an edge. But if each adds a different route in its place, the merged
        model would carry the signal twice.
        """
        counts = self.links[link]
        if counts.disagree:
            is_removed = counts.base and not (counts.ours and counts.theirs)
            return Conflict.CHANGED_AND_REMOVED if is_removed else Conflict.BOTH_CHANGED
        if counts.ours or counts.theirs:
            return None
        for port in _ports(link):
            ours, theirs = (set(self.gained(side, port)) for side in BRANCHES)
            if not (ours <= theirs or theirs <= ours):
                return Conflict.BOTH_CHANGED
        ends_remain = not any(isinstance(end, Lineage) and end.present.changed_by for end in link)
        detoured = [side for side in BRANCHES if self.gained(side, *_ports(link))]
        return Conflict.CHANGED_AND_REMOVED if ends_remain and len(detoured) == 1 else None

    def edits_around(self, side: Version, starts: list[_Item]) -> set[_Item]:
        """That side's changes among `starts`, and all its changes that are connected to those."""
        own: list[_Item] = [node for node in self.nodes if side in node.present.changed_by]
        own += [link for link, counts in self.links.items() if side in counts.changed_by]
        at_port: dict[_Port, list[_Item]] = {}
        for item in own:
            for port in _ports(item):
                at_port.setdefault(port, []).append(item)
        reached = list(set(own).intersection(starts))
        for item in reached:
            reached += [other for port in _ports(item) for other in at_port.pop(port, ())]
        return set(reached)


def _missing_names(links: Iterable[TracedEdge]) -> list[str]:
    return sorted({end for link in links for end in link if isinstance(end, str)})


def _ports(item: _Item) -> tuple[_Port, _Port]:
    source, target = item if isinstance(item, tuple) else (item, item)
    return (0, source), (1, target)
