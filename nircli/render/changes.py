"""One change in words, the same in every format."""

from itertools import takewhile
from math import log10
from operator import eq
from typing import Any

from nircli.compare.report import Change, Element, Kind, Statistics
from nircli.model.names import path_text
from nircli.model.node import MOST_SETTING_VALUES
from nircli.model.primitives import FieldSpec, Role
from nircli.model.summary import constant_value, summarise
from nircli.model.tensor import Scalar, Tensor
from nircli.render.wording import (
    counted,
    distinct_numbers,
    number,
    percent,
    relative_text,
    scalar_text,
    shape_text,
    tensor_text,
)

_CONTEXT_CHARACTERS = 8


def field_text(change: Change) -> str:
    """Return a field's name. By function, add its source and delay, to tell inputs apart."""
    if (origin := change.origin) is None:
        return change.field or ""
    source = "" if origin.source is None else f" from {origin.source}"
    return f"{change.field}{source}" + "".join(f", delayed {each:g}" for each in origin.delays)


def describe(change: Change) -> str:
    """Describe a change in one line, with its node or edge."""
    node = path_text(change.node or "")
    match change.kind:
        case Kind.NODE_ADDED | Kind.NODE_REMOVED:
            return f"{node}: {change.type} {change.kind.removeprefix('node_')}"
        case Kind.NODE_RENAMED:
            return f"{node}: renamed to {change.to}"
        case Kind.TYPE_CHANGED:
            return f"{node}: type {change.old} → {change.new}"
        case Kind.EDGE_ADDED | Kind.EDGE_REMOVED:
            return f"edge {change.source} → {change.target} {change.kind.removeprefix('edge_')}"
        case Kind.BEHAVIOUR_CHANGED:
            return "behaviour differs"
        case _:
            return f"{node}: {field_text(change)} {', '.join(detail(change))}"


def detail(change: Change) -> list[str]:
    """Describe a change to a field in up to three cells. Other changes have no cells."""
    old, new = change.before, change.after
    if change.kind is Kind.DTYPE_CHANGED:
        return [f"{change.old} → {change.new}"]
    if change.kind is Kind.SHAPE_CHANGED:
        shapes = f"shape {shape_text(change.old)} → {shape_text(change.new)}"
        return [shapes, *(_remark(change) or _constants_changed(old, new))]
    if old is not None and new is not None:
        if change.old is not None:
            return [f"{_setting_text(change.old)} → {_setting_text(change.new)}"]
        if change.statistics:
            return _values(change, change.statistics, old, new)
        return ["changed"]
    if (tensor := old or new) is None:
        return ["changed"] if change.field else []
    if change.spec and change.spec.default is not None:
        absent, stored = f"{change.spec.default} (absent)", tensor_text(tensor)
        return [f"{absent} → {stored}" if old is None else f"{stored} → {absent}"]
    verb = "added" if old is None else "removed"
    if change.spec and change.spec.is_setting and tensor.size <= MOST_SETTING_VALUES:
        return [f"{verb}: {_setting_text(tensor.read().tolist())}"]
    cells = [f"{verb}: {tensor_text(tensor)}"]
    if tensor.size > 1:
        cells.append(f"{tensor.dtype} {shape_text(tensor.shape)}")
    return cells


def ends_in_remark(change: Change, cells: list[str]) -> bool:
    """Whether the last cell of its `detail` names a pattern, and so should be highlighted."""
    return len(cells) > 1 and cells[-1:] == _remark(change)


def _constants_changed(old: Tensor | None, new: Tensor | None) -> list[str]:
    """Describe a constant that changed along with its shape, such as a resized threshold."""
    was, now = (None if tensor is None else constant_value(tensor) for tensor in (old, new))
    if was is None or now is None or scalar_text(was) == scalar_text(now):
        return []
    return [_became(was, now)]


def element_text(element: Element) -> str:
    return f"{list(element.position)} {_became(element.old, element.new)}"


def _setting_text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_setting_text, value))}]"
    return scalar_text(value)


def _values(change: Change, found: Statistics, old: Tensor, new: Tensor) -> list[str]:
    first = found.worst[0]
    # If the worst elements differ, the tensors are not constants, and need not be read again.
    worst_changes = {repr((each.old, each.new)) for each in found.worst}
    may_be_constant = found.count == found.size and len(worst_changes) == 1
    if may_be_constant and constant_value(old) is not None and constant_value(new) is not None:
        if change.pattern and change.pattern.name == "scaled":
            return [_became(first.old, first.new), *_remark(change)]
        return [_became(first.old, first.new)]
    amount = f"{found.count:,} of" if found.count < found.size else "all"
    cells = [f"{amount} {found.size:,} changed"]
    if found.count == 1 or found.max_abs is None:
        cells.append(element_text(first) + (", …" if found.count > 1 else ""))
    else:
        cells.append(f"max |Δ| {number(found.max_abs, 3)}")
    if found.count == 1:
        return cells
    if remark := _remark(change):
        return cells + remark
    if found.relative:
        cells.append(movement_text(found))
    return cells


def movement_text(found: Statistics) -> str:
    cosine = "" if found.cosine is None else f", cos {_cosine_text(found.cosine)}"
    return f"moved {relative_text(found.relative or 0)}{cosine}"


def _cosine_text(cosine: float) -> str:
    return f"{cosine:.2f}" if abs(cosine) < 0.99 else f"{cosine:.4g}"


def _became(old: Scalar, new: Scalar) -> str:
    if isinstance(old, str) and isinstance(new, str):
        # Long texts are cut, so start near their first difference.
        start = sum(takewhile(bool, map(eq, old, new))) - _CONTEXT_CHARACTERS
        if start > 0 and max(len(old), len(new)) > 26:
            old, new = "…" + old[start:], "…" + new[start:]
    if isinstance(old, str) or isinstance(new, str):
        return f"{scalar_text(old, 26)} → {scalar_text(new, 26)}"
    return " → ".join(distinct_numbers(old, new))


def _remark(change: Change) -> list[str]:
    """Name the pattern of a change, such as pruning: one cell, or none."""
    if change.pattern is None or change.before is None or change.after is None:
        return []
    quantised = "pruned, quantised" if change.pattern.follows_pruning else "quantised"
    match change.pattern.figure:
        case ("factor", float(factor)) if change.pattern.name == "quantised":
            return [f"{quantised}: ×{factor:.4g} to integers"]
        case ("factor", float(factor)):
            hint = ": a change of units?" if _suggests_units(change.spec, factor) else ""
            return [f"×{distinct_numbers(factor, 1.0)[0]}{hint}"]
        case ("offset", float(offset)):
            return [f"shifted by {offset:+.4g}"]
        case ("step", float(step)):
            return [f"{quantised}: step {step:.3g}"]
        case ("places", int(places)):
            return [f"rounded to {counted(places, 'place') if places else 'integers'}"]
        case ("precision", precision):
            return [f"rounded to {precision}"]
    if change.pattern.name == "pruned":
        old, new = (percent(summarise(t).zeros, t.size) for t in (change.before, change.after))
        return [f"pruned: zeros {old} → {new}"]
    if change.pattern.name == "broadcast":
        is_reshaped = change.before.size == change.after.size
        return [f"broadcast: the same values, {'in row order' if is_reshaped else 'repeated'}"]
    return [change.pattern.name]


def _suggests_units(spec: FieldSpec | None, factor: float) -> bool:
    """Whether the factor is a power of 1,000 or, for a time, any power of 10 from 1,000 up."""
    if factor <= 0:
        return False
    power = log10(factor)
    if abs(power - round(power)) > 1e-6 or abs(power) < 2.5:
        return False
    return round(power) % 3 == 0 or bool(spec and spec.role in (Role.TIME_CONSTANT, Role.DURATION))
