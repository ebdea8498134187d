"""One conflict for the terminal: the place, the cause, and what each version holds there."""

from collections.abc import Iterator
from itertools import combinations

from nircli.compare.options import EXACT
from nircli.compare.tensors.values import measure
from nircli.errors import listing
from nircli.merge.decisions import (
    Conflict,
    Decision,
    EdgeDecision,
    NameDecision,
    PairingDecision,
    SlotDecision,
    TypeDecision,
)
from nircli.merge.lineage import End, Lineage, TracedEdge
from nircli.merge.versions import BASE, BRANCHES, PerVersion, Version, per_version
from nircli.model.graph import Graph
from nircli.model.names import join, path_text
from nircli.model.tensor import Tensor
from nircli.render.exact_values import exact_text
from nircli.render.terminal.lines import NOTICE, QUIET, REMOVED, Line, line, wrapped
from nircli.render.wording import counted
from nircli.rules.finding import Finding

# The cause of a conflict, and what each version holds.
_Description = tuple[str, PerVersion[str]]


def conflict_lines(decision: Decision, width: int, *, is_settled: bool = False) -> Iterator[Line]:
    cause, versions = describe_conflict(decision, is_settled)
    start = (f"settled for {decision.take}: ", NOTICE) if is_settled else ("conflict: ", REMOVED)
    yield from wrapped(line(start), cause, width, 2)
    for side in Version:
        yield from wrapped(line((f"    {side:8}", QUIET)), versions[side], width, 12)


def error_lines(error: Finding, width: int) -> Iterator[Line]:
    cause = f"the result has an error that neither side had ({error.rule})"
    yield from wrapped(line(("conflict: ", REMOVED)), cause, width, 2)
    yield from wrapped(line("    "), error.message, width, 4)


def place(node: Lineage) -> str:
    return path_text(node.path)


def link_text(level: Lineage, link: TracedEdge) -> str:
    """An edge, with the names in the base. An added node is marked "new": it may reuse a name."""

    def path(end: End) -> str:
        if isinstance(end, str):
            return join(level.path, end)
        return end.path if end.present.base else f"new {end.path}"

    return f"{path(link[0])} → {path(link[1])}"


def describe_conflict(decision: Decision, is_settled: bool) -> _Description:
    node = decision.lineage
    match decision:
        case SlotDecision():
            return _describe_field(decision)
        case EdgeDecision():
            return _describe_edge(decision)
        case NameDecision(name_owner=name_owner) if name_owner:
            return _describe_name_clash(decision, name_owner, is_settled)
        case NameDecision():
            return f"both renamed {place(node)}", node.names.map(str)
        case TypeDecision():
            verb = "changed the type of" if node.present.base else "added"
            return f"both {verb} {place(node)}", node.types.map(lambda kind: kind or "absent")
        case PairingDecision(changed_by=(editor,)):
            cause = f"{editor} changed {place(node)}, which pairs with {editor.other}"
            return f"{cause} in more than one way", per_version(
                lambda side: _edits_of(decision, side)
            )
    if decision.conflict is Conflict.NO_BASE:
        cause = "there is no base, and the two models differ"
    elif decision.conflict is Conflict.CHANGED_AND_REMOVED:
        remover = node.present.changed_by[0]
        cause = f"{remover.other} changed {place(node)}, which {remover} removed"
        return cause, per_version(lambda side: _edits_of(decision, side))
    else:
        cause = f"both {'changed' if node.present.base else 'added'} {place(node)}, differently"
    return cause, per_version(lambda side: _outline(node, side))


def _outline(lineage: Lineage, side: Version) -> str:
    node = lineage.nodes[side]
    if node is None or (side is BASE and isinstance(node, Graph) and _is_empty(node)):
        return "absent"
    if isinstance(node, Graph) and not node.is_bare:
        return f"{counted(len(node.nodes), 'node')}: {listing(node.order)}"
    return node.type


def _is_empty(graph: Graph) -> bool:
    return not graph.is_bare and not graph.nodes


def _edits_of(decision: Decision, side: Version) -> str:
    """What one side did to a node."""
    node = decision.lineage
    if side is BASE:
        return str(node.types.base)
    if isinstance(decision, PairingDecision) and side not in decision.changed_by:
        guess = f"now {node.paths[side]}" if node.present[side] else "removed"
        return f"perhaps {guess}, but another node fits as well"
    if not node.present[side]:
        return "removed"
    edits = []
    if side in node.names.changed_by:
        edits.append(f"renamed to {node.names[side]}")
    if side in node.types.changed_by:
        edits.append(f"now {node.types[side]}")
    if slots := [slot.label for slot, sides in node.changed_by.items() if side in sides]:
        edits.append(f"changed {listing(slots)}")
    if members := [member.path for member in node.members if member.is_edited(side)]:
        edits.append(f"changed {listing(members)}")
    return "; ".join(edits) or "changed its edges"


def _describe_field(decision: SlotDecision) -> _Description:
    node, values = decision.lineage, decision.lineage.values(decision.slot)
    subject = f"{decision.slot.label} of {place(node)}"
    cause = f"both changed {subject}"
    if not node.present.base:
        cause = f"both added {place(node)}, with a different {decision.slot.label}"
    elif decision.conflict is Conflict.CHANGED_AND_REMOVED:
        remover = next(side for side in BRANCHES if values[side] is None)
        cause = f"{remover.other} changed {subject}, which {remover} removed"
    position = _position_of_largest_difference(values)

    def version(side: Version) -> str:
        text = exact_text(value, position) if (value := values[side]) else "absent"
        if side in node.types.changed_by and node.present.base:
            text += f", now in a {node.types[side]}"
        is_moved = node.paths[side] not in (None, node.path)
        return f"{text} (as {node.paths[side]})" if is_moved else text

    return cause, per_version(version)


def _position_of_largest_difference(values: PerVersion[Tensor | None]) -> tuple[int, ...] | None:
    """Find an element to show, since the ranges of two retrained tensors look much the same."""
    for a, b in combinations((values.ours, values.theirs, values.base), 2):
        if a and b and a.shape == b.shape and (measured := measure(a, b, EXACT)):
            return measured.statistics.worst[0].position
    return None


def _describe_edge(decision: EdgeDecision) -> _Description:
    level, link = decision.lineage, decision.link
    counts = level.counts(link)

    def version(side: Version) -> str:
        if count := counts[side]:
            return link_text(level, link) + (f", {count} times" if count > 1 else "")
        detours = [link_text(level, new) for by, new in decision.detours if by is side]
        return listing(detours) or ("removed" if counts.base else "absent")

    return f"both changed the edge {link_text(level, link)}", per_version(version)


def _describe_name_clash(
    decision: NameDecision, name_owner: Lineage, is_settled: bool
) -> _Description:
    nodes = {decision.take: name_owner, decision.take.other: decision.lineage}
    name = decision.lineage.paths[decision.take.other]

    def version(side: Version) -> str:
        if side is BASE:
            return listing(place(node) for node in nodes.values() if node.present.base) or "neither"
        node = nodes[side]
        origin = f"the base's {place(node)}" if node.present.base else "new"
        was_renamed = is_settled and side is not decision.take
        fallback = f", and is now named {decision.name}" if was_renamed else ""
        return f"{node.paths[side]} is {origin} ({node.types[side]}){fallback}"

    return f"the two sides use the name {name} for different nodes", per_version(version)
