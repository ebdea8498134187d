"""Deciding what the nodes of a graph are called."""

from collections.abc import Collection
from itertools import count

from nircli.merge.decisions import Conflict, NameDecision
from nircli.merge.lineage import Lineage
from nircli.merge.versions import OURS, PerVersion, Version
from nircli.model.names import prefixes


def decide_names(nodes: Collection[Lineage], prefer: Version | None) -> list[NameDecision]:
    """Choose a name for each node. If two want one name, the preferred side's node keeps it."""
    preferred = prefer or OURS
    decisions = {node: _first_choice(node, preferred) for node in nodes}

    # The names of one side never clash, so a clash is always between one name from each side.
    owners = []
    other_side = _Names()
    for node, decision in decisions.items():
        if decision.name == node.names[preferred]:
            owners.append(node)
        else:
            other_side.add(decision.name, node)

    all_names = (node.names[side] or "" for node in nodes for side in Version)
    used = {prefix for name in all_names for prefix in prefixes(name)}
    for owner in owners:
        if decisions[owner].conflict and prefer is None:
            continue  # its name is not decided, so it cannot clash
        for loser in other_side.pop_clashing(decisions[owner].name):
            wanted = decisions[loser]
            name = loser.names[preferred]
            if name is None:
                name = _numbered(wanted.name, used)
                used.add(name)
            else:
                # It goes back to its name on the preferred side, which may clash in turn.
                owners.append(loser)
            decisions[loser] = NameDecision(
                loser, wanted.changed_by, preferred, Conflict.BOTH_CHANGED, name, owner
            )
    return list(decisions.values())


def _numbered(name: str, used: set[str]) -> str:
    stem = name.replace("/", ".")
    return next(f"{stem}_{number}" for number in count(2) if f"{stem}_{number}" not in used)


def _first_choice(node: Lineage, preferred: Version) -> NameDecision:
    """The name that a node gets if no other node wants it."""
    side_with_node = preferred if node.present[preferred] else preferred.other
    # Adding or removing a node is not renaming it.
    unchanged = node.names.base or node.names[side_with_node] or ""
    names: PerVersion[str] = node.names.map(lambda name: name or unchanged)
    take = names.newer(preferred)
    conflict = Conflict.BOTH_CHANGED if names.disagree else None
    return NameDecision(node, names.changed_by, take, conflict, names[take])


class _Names:
    """Nodes by name, for finding clashes. `a` clashes with `a`, and also with `a/b`."""

    def __init__(self) -> None:
        self._exact: dict[str, Lineage] = {}
        self._under: dict[str, list[str]] = {}

    def add(self, name: str, node: Lineage) -> None:
        self._exact[name] = node
        for prefix in prefixes(name)[:-1]:
            self._under.setdefault(prefix, []).append(name)

    def pop_clashing(self, name: str) -> list[Lineage]:
        clashing = (*prefixes(name), *self._under.pop(name, ()))
        return [self._exact.pop(other) for other in clashing if other in self._exact]
