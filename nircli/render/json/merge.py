"""A merge as `nir merge --format json` prints it."""

from typing import Any

from nircli.merge.decisions import Decision, EdgeDecision, NameDecision, SlotDecision, TypeDecision
from nircli.merge.three_way import Merge
from nircli.merge.versions import Version
from nircli.render.terminal.conflicts import describe_conflict, link_text
from nircli.render.terminal.merge import is_listed


def merge_json(merge: Merge, target: str) -> dict[str, Any]:
    """Return the JSON document.

    `changes` are what only one side did, or both in the same way. `errors` are those that the
    result has and neither side had.
    """
    unsettled = set(merge.conflicts)
    changes = [
        _place(each) | {"by": list(each.changed_by), "taken": not each.is_overruled}
        for each in merge.decisions
        if is_listed(each)
    ]
    return {
        "schema": 1,
        "merged": merge.graph is not None,
        "output": None if merge.graph is None else target,
        "changes": changes,
        "conflicts": [
            _conflict(each, each not in unsettled) for each in merge.decisions if each.conflict
        ],
        "errors": [each.to_dict() for each in merge.errors],
    }


def _place(decision: Decision) -> dict[str, Any]:
    node = {"node": decision.lineage.path}
    match decision:
        case SlotDecision(slot=slot):
            return {"kind": "field", **node, "field": slot.label}
        case EdgeDecision(link=link):
            return {"kind": "edge", **node, "edge": link_text(decision.lineage, link)}
        case NameDecision(name=name):
            return {"kind": "name", **node, "to": name}
    return {"kind": "type" if isinstance(decision, TypeDecision) else "node", **node}


def _conflict(decision: Decision, is_settled: bool) -> dict[str, Any]:
    message, versions = describe_conflict(decision, is_settled)
    held = {side.value: versions[side] for side in Version}
    return _place(decision) | {
        "message": message,
        **held,
        "settled_for": decision.take if is_settled else None,
    }
