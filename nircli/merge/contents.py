"""Deciding the type, fields and attributes of a node that both sides have."""

from collections.abc import Iterator

from nircli.merge.decisions import Conflict, Decision, SlotDecision, TypeDecision
from nircli.merge.lineage import Lineage
from nircli.merge.slots import Slot
from nircli.merge.versions import BRANCHES, Version
from nircli.model.names import prefixes
from nircli.model.node import ID_FIELD
from nircli.model.primitives import PRIMITIVES


def decide_contents(node: Lineage, favoured: Version) -> Iterator[Decision]:
    conflicts = {slot: kind for slot in node.changed_by if (kind := _conflict(node, slot))}
    takes = {slot: _newer(node, slot, favoured) for slot in node.changed_by}
    for family in _inseparable(node):
        editors = {side for slot in family for side in node.changed_by[slot]}
        take = takes[family[0]]
        if len(editors) == 1:
            (take,) = editors
        elif editors and (differing := [slot for slot in family if not node.agree(slot)]):
            take = favoured
            conflicts.setdefault(differing[0], _clash(node, differing[0]))
        takes |= dict.fromkeys(family, take)

    types = node.types
    if types.changed_by:
        parameters = [slot for slot in takes if slot.is_parameter]
        is_disputed = types.disagree or any(slot in conflicts for slot in parameters)
        typist = favoured if is_disputed else types.newer(favoured)
        type_conflict = Conflict.BOTH_CHANGED if types.disagree else None
        yield TypeDecision(node, types.changed_by, typist, type_conflict)
        if types.ours != types.theirs:
            # Parameters that were set for a type that lost mean nothing under the other.
            has_lost = typist.other in types.changed_by
            takes |= {s: typist for s in parameters if has_lost or not node.changed_by[s]}
            if types.disagree:
                conflicts = {s: kind for s, kind in conflicts.items() if not s.is_parameter}

    for slot, take in (takes | dict.fromkeys(conflicts, favoured)).items():
        yield SlotDecision(node, node.changed_by[slot], take, conflicts.get(slot), slot)


def _conflict(node: Lineage, slot: Slot) -> Conflict | None:
    editors = node.changed_by[slot]
    if not editors:
        return None
    # Where both added the node, leaving a parameter at its default is a choice as well.
    is_contested = len(editors) == 2 or (slot.is_parameter and not node.present.base)
    if is_contested or _has_no_place(node, slot, editors[0].other):
        return None if node.agree(slot) else _clash(node, slot)
    return None


def _clash(node: Lineage, slot: Slot) -> Conflict:
    values = node.values(slot)
    is_removed = any(
        values[side] is None and (values.base is not None or _has_no_place(node, slot, side))
        for side in BRANCHES
    )
    return Conflict.CHANGED_AND_REMOVED if is_removed else Conflict.BOTH_CHANGED


def _has_no_place(node: Lineage, slot: Slot, side: Version) -> bool:
    """Whether `side` changed the node to a type that lacks this field of the former type."""
    old, new = (PRIMITIVES.get(kind or "") for kind in (node.types.base, node.types[side]))
    return bool(old and new and slot.label in old.fields and slot.label not in new.fields)


def _newer(node: Lineage, slot: Slot, favoured: Version) -> Version:
    if editors := node.changed_by[slot]:
        return favoured if favoured in editors else favoured.other
    # No difference, but perhaps an id was given or a default spelled out, and that carries over.
    if slot == Slot(ID_FIELD):
        return node.values(slot).map(lambda stored: stored and stored.text()).newer(favoured)
    forms = node.values(slot).map(lambda stored: stored and (stored.dtype, stored.shape))
    return forms.newer(favoured)


def _inseparable(node: Lineage) -> list[list[Slot]]:
    """Each field that only one side has, followed by whatever is stored on it or under its name.

    An attribute cannot outlive its field, and `a` cannot be a dataset beside `a/b`.
    """
    lopsided = node.slots.ours.keys() ^ node.slots.theirs.keys()
    families = {slot: [slot] for slot in node.changed_by if slot in lopsided}
    for slot in node.changed_by if families else ():
        heads = (Slot(prefix, None, slot.outside) for prefix in prefixes(slot.field))
        if (head := next((head for head in heads if head in families), slot)) != slot:
            families[head].append(slot)
    return [family for family in families.values() if len(family) > 1]
