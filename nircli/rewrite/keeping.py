"""The check under every edit: the result is read as its source was.

The exporter and the time step are inferred from fields that an edit may change. If it does change
what would be inferred, the old inference goes into the result's metadata.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from nircli.circuit.circuit import lower
from nircli.errors import NirError
from nircli.frameworks import record
from nircli.frameworks.framework import Framework, Kind
from nircli.frameworks.reading import Basis, Reading, reading_of
from nircli.frameworks.recognising import Inference
from nircli.frameworks.stored_layers import StoredModel
from nircli.frameworks.timestep import DT_FIELD
from nircli.importers.reading import as_read
from nircli.model.editable import apply
from nircli.model.graph import Graph
from nircli.model.ops import SetFields
from nircli.model.primitives import Family
from nircli.model.tensor import ArrayTensor, Tensor
from nircli.rewrite.edit import Edit, Paths, Remark, RemarkKind
from nircli.rewrite.readouts import follow_readout
from nircli.rules.checked_model import CheckedModel

_CHOOSING = (record.TRAINED_IN, record.CONVERTED_FOR, record.CHIP, record.ASSUMED, DT_FIELD)


def with_reading_kept(edit: Edit) -> Edit:
    """Return the edit, with a result that runs under the reading of its source."""
    source = edit.before
    if not _has_state(source):
        # Then the reading is that of the model that brings the neurons.
        source = next((other for other, _ in edit.others if _has_state(other)), source)
    after = edit.after
    if not edit.others and record.READOUT in after.fields:
        after = apply(after, follow_readout(edit.before, edit.paths, after))
    after = keep_reading(source, after)
    if after is edit.after:
        return edit
    notes = edit.notes
    if record.ASSUMED in after.fields and record.ASSUMED not in edit.before.fields:
        kept = record.inference_of(StoredModel(after))
        said = (kept.framework or "no exporter", f"dt {kept.time_step.dt:g}")
        notes += (Remark(RemarkKind.READING_KEPT, record.ASSUMED, said),)
    return replace(edit, after=after, notes=notes)


def keep_reading(before: Graph, after: Graph) -> Graph:
    """Return `after`, with the assumption that it needs in order to be read as `before` is."""
    if after is before or _record(before) != _record(after) or _has_the_same_marks(before, after):
        return after
    if not _has_state(before) or not _has_state(after):
        return after
    plain = _with(after, record.ASSUMED, None)
    try:
        old, new = reading_of(before), reading_of(plain)
        if _inference(old) == _inference(new):
            return plain
        if record.TRAINED_IN in before.fields:
            kept = _inference(old)._replace(time_step=old.time_step)
        else:
            kept = record.inference_of(StoredModel(before))
    except NirError:
        # A record that makes no sense stays as it is, and so does the error that a run gives.
        return after
    return _with(plain, record.ASSUMED, record.as_assumption(kept))


def keep_merged_reading(base: Graph, sides: Sequence[tuple[Graph, Paths]], merged: Graph) -> Graph:
    """Return a merge that is read as the side that changed the reading is, or else as both are."""
    for side, paths in sides:
        merged = apply(merged, follow_readout(side, paths, merged))
    alike = [side for side, _ in sides if _record(side) == _record(merged)]
    if all(_has_the_same_marks(side, merged) for side in alike):
        return merged
    try:
        old = _inference(reading_of(base))
        changed = [side for side in alike if _inference(reading_of(side)) != old]
    except NirError:
        return merged
    return keep_reading((changed or alike)[0], merged)


def composed_record(first: Graph, second: Graph, paths: Paths) -> dict[str, Tensor | None]:
    """Return the root's fields for a model in which `first` feeds `second`, with those `paths`.

    The answers now come from `second`. So does the reading, if `first` has no neurons.
    """
    names = [record.DECODE]
    if _has_state(second) and not _has_state(first):
        names += [name for name in (*_CHOOSING, record.ROOT_RESET) if name in second.fields]
    found = {name: second.fields.get(name) for name in names}
    readout = second.fields.get(record.READOUT)
    moved = None if readout is None else paths.get(readout.text() or "")
    found[record.READOUT] = ArrayTensor(moved) if moved else None
    return {name: each for name, each in found.items() if each is not None or name in first.fields}


def misread_nodes(edit: Edit) -> list[str]:
    """Return the nodes that the model's framework reads in its own way only before or only after.

    Spyx, for one, reads a subgraph of four nodes as a recurrent layer, whatever its edges say.
    """
    before, after = edit.before, edit.after
    is_laid_out_alike = list(before) == list(after) and [*before.all_edges()] == [
        *after.all_edges()
    ]
    if is_laid_out_alike or _record(before) != _record(
        _with(after, record.ASSUMED, before.fields.get(record.ASSUMED))
    ):
        return []
    try:
        framework = reading_of(before).framework
        if not framework.quirks:
            return []
        was, now = (_read_otherwise(root, framework) for root in (before, after))
    except NirError:
        return []
    return [old for old, new in edit.paths.items() if new and (old in was) != (new in now)]


def _read_otherwise(root: Graph, framework: Framework) -> set[str]:
    """Return the nodes in use whose contents or sources the framework changes, or leaves out."""
    fixed = CheckedModel(root).fixed
    if (read := as_read(fixed, framework)) is fixed:
        return set()
    plain, own = lower(fixed), lower(read)
    used = plain.alive & plain.reached(plain.inputs) & plain.steps.keys()
    return {
        path
        for path in used
        if own.nodes.get(path) is not plain.nodes[path]
        or sorted(own.producers[path]) != sorted(plain.producers[path])
    }


def conflicts(edit: Edit) -> Iterator[str]:
    """Yield a sentence for each model that went into the result, and is known to run otherwise."""
    for other, _ in edit.others:
        if not _has_state(other):
            continue
        try:
            was, now = reading_of(other), reading_of(edit.after)
        except NirError:
            continue
        resets = [root.fields.get(record.ROOT_RESET) for root in (other, edit.after)]
        old, new = (
            (reading.framework, reading.time_step.dt, None if reset is None else reset.text())
            for reading, reset in zip((was, now), resets, strict=True)
        )
        is_known = was.origin and was.origin.basis is not Basis.NONE
        if is_known and _as_text(*old) != _as_text(*new):
            yield f"{other.label} runs {_as_text(*old)}, and would then run {_as_text(*new)}"


def _as_text(framework: Framework, dt: float | None, reset: str | None) -> str:
    verbs = {
        Kind.TRAINER: "as trained in",
        Kind.IMPORTER: "like",
        Kind.EQUATIONS: "by the equations of",
    }
    text = f"{verbs[framework.kind]} {framework.title}"
    if dt is not None:
        text += f" at dt {dt:g}"
    return text if reset is None else f"{text} with the reset {reset}"


def without_implied_assumptions(a: Graph, b: Graph) -> tuple[Graph, Graph]:
    """Drop an assumption that only one model stores, if the other is read so without it.

    It is then like a default that is spelled out, and no difference.
    """
    if (record.ASSUMED in a.fields) == (record.ASSUMED in b.fields):
        return a, b
    try:
        if _inference(reading_of(a)) != _inference(reading_of(b)):
            return a, b
    except NirError:
        return a, b
    return _with(a, record.ASSUMED, None), _with(b, record.ASSUMED, None)


def _inference(reading: Reading) -> Inference:
    """Return what matters of a reading's inference, without its reasons."""
    assert reading.origin is not None
    step = reading.time_step._replace(reason="")
    return Inference(reading.origin.framework, step, also=reading.origin.also)


def _record(root: Graph) -> list[object]:
    """Return the fields that choose the reading. An edit that changes one of them reports that."""
    stored = (root.fields.get(name) for name in _CHOOSING)
    return [None if each is None else each.content_key or each.text() or each for each in stored]


def _has_the_same_marks(before: Graph, after: Graph) -> bool:
    """Whether the edit left all nodes' names, types and dtypes, and all neurons, as they were."""

    def marks(root: Graph) -> dict[str, object]:
        found: dict[str, object] = {}
        for path, node in root.walk():
            if node.is_a(Family.NEURON):
                found[path] = node.type, [node.fields.get(name) for name in node.specs]
            else:
                weight = node.fields.get("weight")
                found[path] = node.type, None if weight is None else weight.dtype
        return found

    return marks(before) == marks(after)


def _has_state(root: Graph) -> bool:
    return any(node.is_a(Family.STATEFUL) for _, node in root.walk())


def _with(root: Graph, field: str, value: Tensor | None) -> Graph:
    if value is None and field not in root.fields:
        return root
    return apply(root, [SetFields("", {field: value})])
