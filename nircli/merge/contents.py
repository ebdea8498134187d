"""Deciding the type, fields and attributes of a node that both sides have."""

from collections.abc import Iterator

from nircli.merge.decisions import Conflict, Decision, SlotDecision, TypeDecision
from nircli.merge.lineage import Lineage
from nircli.merge.slots import Slot
from nircli.merge.versions import BRANCHES, Version
from nircli.model.names import prefixes
from nircli.model.node import ID_FIELD
from nircli.model.primitives import PRIMITIVES


def decide_contents(node: Lineage, preferred: Version) -> Iterator[Decision]:
    """Decide the node's type, and then each of its slots."""
    conflicts = {slot: kind for slot in node.changed_by if (kind := _conflict(node, slot))}
    side_of = {slot: _newer(node, slot, preferred) for slot in node.changed_by}
    for group in _inseparable_slots(node):
        editors = {side for slot in group for side in node.changed_by[slot]}
        take = side_of[group[0]]
        if len(editors) == 1:
            (take,) = editors
        elif editors and (differing := [slot for slot in group if not node.agree(slot)]):
            take = preferred
            conflicts.setdefault(differing[0], _kind_of_conflict(node, differing[0]))
        side_of |= dict.fromkeys(group, take)

    types = node.types
    if types.changed_by:
        parameters = [slot for slot in side_of if slot.is_parameter]
        is_disputed = types.disagree or any(slot in conflicts for slot in parameters)
        type_side = preferred if is_disputed else types.newer(preferred)
        type_conflict = Conflict.BOTH_CHANGED if types.disagree else None
        yield TypeDecision(node, types.changed_by, type_side, type_conflict)
        if types.ours != types.theirs:
            # Parameters that were set for the losing type mean nothing under the winning one.
            other_type_lost = type_side.other in types.changed_by
            for slot in parameters:
                if other_type_lost or not node.changed_by[slot]:
                    side_of[slot] = type_side
                if types.disagree:
                    conflicts.pop(slot, None)

    for slot, side in side_of.items():
        take = preferred if slot in conflicts else side
        yield SlotDecision(node, node.changed_by[slot], take, conflicts.get(slot), slot)


def _conflict(node: Lineage, slot: Slot) -> Conflict | None:
    editors = node.changed_by[slot]
    if not editors:
        return None
    # Where both added the node, leaving a parameter at its default is a choice as well.
    is_contested = len(editors) == 2 or (slot.is_parameter and not node.present.base)
    if (is_contested or _new_type_lacks(node, slot, editors[0].other)) and not node.agree(slot):
        return _kind_of_conflict(node, slot)
    return None


def _kind_of_conflict(node: Lineage, slot: Slot) -> Conflict:
    values = node.values(slot)
    is_removed = any(
        values[side] is None and (values.base is not None or _new_type_lacks(node, slot, side))
        for side in BRANCHES
    )
    return Conflict.CHANGED_AND_REMOVED if is_removed else Conflict.BOTH_CHANGED


def _new_type_lacks(node: Lineage, slot: Slot, side: Version) -> bool:
    """Whether `side` changed the node to a type that lacks this field of the former type."""
    old, new = (PRIMITIVES.get(kind or "") for kind in (node.types.base, node.types[side]))
    return bool(old and new and slot.label in old.fields and slot.label not in new.fields)


def _newer(node: Lineage, slot: Slot, preferred: Version) -> Version:
    """The side to take a slot from, if it is not in conflict."""
    if editors := node.changed_by[slot]:
        return preferred if preferred in editors else preferred.other
    # The values are the same. But a side may have added an id or written out a default: keep that.
    if slot == Slot(ID_FIELD):
        return node.values(slot).map(lambda stored: stored and stored.text()).newer(preferred)
    forms = node.values(slot).map(lambda stored: stored and (stored.dtype, stored.shape))
    return forms.newer(preferred)


def _inseparable_slots(node: Lineage) -> list[list[Slot]]:
    """Group the slots that must come from the same side.

    A group is a field that only one side has, then its attributes and the fields under its name.
    An attribute cannot exist without its field, and `a` cannot be a dataset beside `a/b`.
    """
    one_sided = node.slots.ours.keys() ^ node.slots.theirs.keys()
    if not one_sided:
        return []
    groups = {slot: [slot] for slot in node.changed_by if slot in one_sided}
    for slot in node.changed_by:
        owners = (Slot(prefix, None, slot.outside) for prefix in prefixes(slot.field))
        owner = next((each for each in owners if each in groups), slot)
        if owner != slot:
            groups[owner].append(slot)
    return [group for group in groups.values() if len(group) > 1]
