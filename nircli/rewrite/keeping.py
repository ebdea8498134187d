"""The check under every edit: the result is read as its source was.

The exporter and the time step are inferred from fields that an edit may change. If it does change
what would be inferred, the old inference goes into the result's metadata.
"""

from collections.abc import Iterator
from dataclasses import replace

from nircli.errors import NirError
from nircli.frameworks import record
from nircli.frameworks.framework import Framework, Kind
from nircli.frameworks.reading import Basis, Reading, reading_of
from nircli.frameworks.recognising import Inference
from nircli.frameworks.stored_layers import StoredModel
from nircli.frameworks.timestep import DT_FIELD
from nircli.model.editable import apply
from nircli.model.graph import Graph
from nircli.model.ops import SetFields
from nircli.model.primitives import Family
from nircli.model.tensor import ArrayTensor, Tensor
from nircli.rewrite.edit import Edit, Remark, RemarkKind

_CHOOSING = (record.TRAINED_IN, record.CONVERTED_FOR, record.CHIP, record.ASSUMED, DT_FIELD)


def with_reading_kept(edit: Edit) -> Edit:
    """Return the edit, with a result that runs under the reading of its source."""
    source, after = edit.before, _with_readout_followed(edit)
    if not _has_state(source):
        # Then the reading is that of the model that brings the neurons.
        source = next((other for other, _ in edit.others if _has_state(other)), source)
        if source is not edit.before:
            after = apply(after, [SetFields("", _root_record(source))])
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


def _root_record(source: Graph) -> dict[str, Tensor | None]:
    """Return the fields that give another model the reading that `source` records."""
    names = (*_CHOOSING, record.ROOT_RESET, record.DECODE)
    return {name: source.fields[name] for name in names if name in source.fields}


def _record(root: Graph) -> list[object]:
    """Return the fields that choose the reading. An edit that changes one of them reports that."""
    return [root.fields.get(name) for name in _CHOOSING]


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


def _with_readout_followed(edit: Edit) -> Graph:
    """A readout that the root records by its path follows that node, or goes with it."""
    stored = edit.after.fields.get(record.READOUT)
    if stored is None or stored is not edit.before.fields.get(record.READOUT):
        return edit.after
    path = stored.text() or ""
    moved = edit.paths.get(path)
    if path not in edit.before or moved == path:
        return edit.after
    return _with(edit.after, record.READOUT, None if moved is None else ArrayTensor(moved))


def _with(root: Graph, field: str, value: Tensor | None) -> Graph:
    if value is None and field not in root.fields:
        return root
    return apply(root, [SetFields("", {field: value})])
