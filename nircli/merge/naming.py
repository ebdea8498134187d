"""Deciding what the nodes of a graph are called."""

from collections.abc import Collection
from itertools import count

from nircli.merge.decisions import Conflict, NameDecision
from nircli.merge.lineage import Lineage
from nircli.merge.versions import OURS, PerVersion, Version
from nircli.model.names import prefixes


def decide_names(nodes: Collection[Lineage], prefer: Version | None) -> list[NameDecision]:
    """A name for each node. Where two want one name, the preferred side's node keeps it."""
    favoured = prefer or OURS
    decisions = {node: _wish(node, favoured) for node in nodes}
    # Each side's names fit together, so trouble is always between one name of each.
    guests = _Names()
    for node, decision in decisions.items():
        if decision.name != node.names[favoured]:
            guests.add(decision.name, node)
    used = {part for n in nodes for side in Version for part in prefixes(n.names[side] or "")}
    hosts = [node for node, decision in decisions.items() if decision.name == node.names[favoured]]
    for host in hosts:
        if decisions[host].conflict and prefer is None:
            continue  # its name is still open, so it is in nobody's way
        for guest in guests.evict(decisions[host].name):
            wish, name = decisions[guest], guest.names[favoured]
            if name is None:
                stem = wish.name.replace("/", ".")
                name = next(f"{stem}_{n}" for n in count(2) if f"{stem}_{n}" not in used)
                used.add(name)
            else:
                hosts.append(guest)
            clash = Conflict.BOTH_CHANGED
            decisions[guest] = NameDecision(guest, wish.changed_by, favoured, clash, name, host)
    return list(decisions.values())


def _wish(node: Lineage, favoured: Version) -> NameDecision:
    having = favoured if node.present[favoured] else favoured.other
    # Adding or removing a node is not renaming it.
    unchanged = node.names.base or node.names[having] or ""
    names: PerVersion[str] = node.names.map(lambda name: name or unchanged)
    take = names.newer(favoured)
    conflict = Conflict.BOTH_CHANGED if names.disagree else None
    return NameDecision(node, names.changed_by, take, conflict, names[take])


class _Names:
    """Names that can be asked which of them are in the way of another: `a` is of `a/b` too."""

    def __init__(self) -> None:
        self._exact: dict[str, Lineage] = {}
        self._under: dict[str, list[str]] = {}

    def add(self, name: str, node: Lineage) -> None:
        self._exact[name] = node
        for prefix in prefixes(name)[:-1]:
            self._under.setdefault(prefix, []).append(name)

    def evict(self, name: str) -> list[Lineage]:
        in_the_way = (*prefixes(name), *self._under.pop(name, ()))
        return [self._exact.pop(other) for other in in_the_way if other in self._exact]
