"""`nir convert` with its gate: the source and the result are run side by side before any write."""

from copy import copy
from dataclasses import dataclass, replace
from enum import Enum, auto
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nircli.chips.names import chip_names
from nircli.circuit.circuit import lower
from nircli.compare.behaviour import Behaviour, Gate, LayerBehaviour
from nircli.compare.diff import diff_graphs
from nircli.compare.options import By, Options
from nircli.data.options import DataOptions
from nircli.data.samples import Samples
from nircli.errors import NirError
from nircli.frameworks import record
from nircli.frameworks.framework import Framework, load_framework
from nircli.frameworks.neuron_models import Reset
from nircli.frameworks.reading import ReadingOptions
from nircli.model.editable import apply
from nircli.model.graph import Graph
from nircli.model.ops import Op, SetFields
from nircli.model.tensor import ArrayTensor
from nircli.rewrite.edit import Edit, Remark, RemarkKind
from nircli.rewrite.readouts import set_readout
from nircli.simulate.program import Overflow
from nircli.simulate.scoring import recorded_readout
from nircli.workflows.comparison import Comparison, not_run, set_up_partner
from nircli.workflows.converting import converted
from nircli.workflows.evidence import NoEvidence, NoSignal, depends_on_the_origin, refuse_chance
from nircli.workflows.planning import check_gate
from nircli.workflows.preparing import (
    Setup,
    data_time_step,
    import_obstacle,
    runnable,
    samples_for,
    set_up,
)

DEFAULT_GATE = Gate(max_drop=0.02, min_agreement=0.9)
MOST_RATE_CHANGE = 10
_LIVELIER_RATES = (0.5, 0.9)
# A power of two, so that moving it into the weights rounds nothing.
_OUT_OF_REACH = np.asarray(2.0**20)


@dataclass(frozen=True, eq=False)
class PortPlan:
    """What `nir convert` was asked to do.

    `to` is a framework, its file from `folder`, or a chip. `force` lets any result through.
    """

    to: str | PathLike[str]
    source: ReadingOptions
    data: DataOptions
    gate: Gate
    readout: str | None = None
    decode: str | None = None
    force: bool = False
    folder: Path = Path()


class Fault(Enum):
    ACCURACY = auto()
    AGREEMENT = auto()
    RATE = auto()


class Port(NamedTuple):
    """A conversion, and how it ran. It fails its gate by a `fault`, which shows first in `layer`.

    `doubt` says why the run shows nothing. `refusing` would not have imported the source.
    """

    edit: Edit
    behaviour: Behaviour
    fault: Fault | None = None
    layer: LayerBehaviour | None = None
    doubt: NoEvidence | None = None
    refusing: Framework | None = None


def port(root: Graph, plan: PortPlan) -> Port:
    """Convert and judge the result. Without `force`, a port that cannot be judged is refused."""
    source = set_up(runnable(root, "convert"), plan.source, plan.readout, plan.decode)
    samples = samples_for(source, plan.data)
    check_gate(plan.gate, samples)
    found = _port(root, source, samples, plan)
    for name, other in source.other_origins().items():
        again = _port(root, other, samples, plan)
        verdicts = [(each.fault is None, _is_unproven(each, plan)) for each in (found, again)]
        is_same = diff_graphs(found.edit.after, again.edit.after, Options(By.NAME)).same
        if not is_same or (verdicts[0] != verdicts[1] and not plan.force):
            assumed = source.program.framework.name
            raise depends_on_the_origin(
                f"cannot tell how {root.label} was trained, and the port depends on it",
                assumed,
                name,
            )
    if found.doubt and _is_unproven(found, plan) and not plan.force:
        hint = f"{found.doubt.hint}; or --force, to write it unchecked"
        raise NoEvidence(found.doubt.message, *found.doubt.details, hint=hint)
    framework = source.program.framework
    return found._replace(refusing=framework if import_obstacle(root, framework) else None)


def _is_unproven(found: Port, plan: PortPlan) -> bool:
    """A port that loses nothing is equal by algebra. It needs evidence only for a user's gate."""
    if found.doubt is None or found.fault is not None:
        return False
    is_lossy = any(note.kind is RemarkKind.NOT_CARRIED for note in found.edit.notes)
    is_exact = found.behaviour.same and not is_lossy and plan.to not in chip_names()
    return not is_exact or plan.gate != Gate()


def _port(root: Graph, source: Setup, samples: Samples, plan: PortPlan) -> Port:
    readout = plan.readout
    if plan.to in chip_names():
        from nircli.workflows.chip_porting import converted_for_chip

        real = None if plan.data.input is None else samples
        edit = converted_for_chip(root, source.program, str(plan.to), real, source.scoring)
        options = ReadingOptions(plan.to)
        # The chip may give the answer in another place, which the result then records.
        readout = None if recorded_readout(edit.after) else readout
    else:
        target = load_framework(plan.to, plan.folder)
        edit, options = _converted(root, source, target, plan.to), ReadingOptions(target)
    edit = _with_the_scoring(_with_the_bin_kept(edit, source), source, readout, plan.decode)
    pairs = {old: new for old, new in edit.paths.items() if new is not None}
    scored = source.scoring.signals[0].path
    if source.scoring.has_readout and scored not in pairs and not recorded_readout(edit.after):
        cause = f"it is scored by {scored}, which the result no longer has"
        hint = f"`nir extract`, to make {scored} lead to the Output"
        raise NirError(f"cannot convert {root.label}", cause, hint=hint)
    result = set_up_partner(source, lower(edit.after), options, pairs, readout, plan.decode)

    gate = _gate(source, samples, plan)
    try:
        found = _judged(edit, Comparison(source, result, pairs, samples, gate))
    except Overflow as error:
        if not plan.force:
            raise
        return Port(edit, not_run(source, result, gate, error.details[0]))
    for rate in _LIVELIER_RATES:
        is_silent = isinstance(found.doubt, NoSignal) and _is_unproven(found, plan)
        if is_silent and plan.data.input is None and rate > plan.data.rate:
            livelier = samples_for(source, replace(plan.data, rate=rate))
            found = _judged(edit, Comparison(source, result, pairs, livelier, plan.gate))
    return found


def _converted(root: Graph, source: Setup, target: Framework, named: str | PathLike[str]) -> Edit:
    """No importer has a layer with no reset. If only its membrane counts, it need not fire."""
    program, scored = source.program, source.scoring.signals[0]
    dynamics = program.dynamics[scored.path] if scored.is_membrane else None
    is_last = set(program.circuit.users[scored.path]) <= set(program.circuit.outputs)
    if not (dynamics and dynamics.reset is Reset.NONE and is_last):
        return converted(root, program, target, named)
    unfired = copy(program)
    unfired.dynamics = program.dynamics | {scored.path: replace(dynamics, threshold=_OUT_OF_REACH)}
    edit = converted(root, unfired, target, named)
    said = "its threshold is now out of reach, so that nothing resets the membrane that is scored"
    return replace(edit, notes=(*edit.notes, Remark(RemarkKind.FITTED, scored.path, (said,))))


def _gate(source: Setup, samples: Samples, plan: PortPlan) -> Gate:
    """Return the user's limits, with the default for this kind of input."""
    max_drop, min_agreement = plan.gate
    if not source.has_answers:
        if plan.gate != Gate():
            cause = "the Output has one value, so there is no choice between answers"
            hint = "leaving out --max-drop and --min-agreement; or --readout NODE"
            raise NoEvidence(f"cannot check the port of {source.label}", cause, hint=hint)
    elif samples.labels is not None:
        max_drop = DEFAULT_GATE.max_drop if max_drop is None else max_drop
    elif plan.data.input is not None:
        min_agreement = DEFAULT_GATE.min_agreement if min_agreement is None else min_agreement
    return Gate(max_drop, min_agreement)


def _judged(edit: Edit, comparison: Comparison) -> Port:
    result, labels = comparison.result, comparison.samples.labels
    if result.drops_too_far or result.agrees_too_little:
        fault = Fault.ACCURACY if result.drops_too_far else Fault.AGREEMENT
        return Port(edit, result, fault, _layer_at_fault(comparison, 2) or result.first)
    if result.gate == Gate() and (layer := _layer_at_fault(comparison, MOST_RATE_CHANGE)):
        return Port(edit, result, Fault.RATE, layer)
    title = f"cannot check the port of {edit.before.label}"
    try:
        comparison.require_signals(title)
        if result.accuracy and labels is not None and not result.same:
            refuse_chance(title, edit.before.label, result.accuracy[0], labels)
    except NoEvidence as doubt:
        return Port(edit, result, doubt=doubt)
    return Port(edit, result)


def _layer_at_fault(comparison: Comparison, factor: float) -> LayerBehaviour | None:
    """Return the first layer whose rate changes by this factor or more."""
    scored = {signal.path for signal in comparison.setups[1].scoring.signals if signal.is_membrane}
    for layer in comparison.result.layers:
        counts = comparison.spike_counts(layer)
        # A layer that is scored by its membrane may have been written so that it never fires.
        if counts is None or (layer.to in scored and not counts[1]):
            continue
        # No spike counts as one, so that a few more do not count as a large change.
        if max(counts) >= factor * max(min(counts), 1):
            return layer
    return None


def _with_the_scoring(edit: Edit, source: Setup, readout: str | None, decode: str | None) -> Edit:
    """Record the scoring that was given, since the port was made and judged for it."""
    ops: list[Op] = []
    scored = source.scoring.signals[0]
    if readout is not None and (path := edit.paths.get(scored.path)):
        ops += set_readout(edit.after, scored._replace(path=path))
    if decode is not None:
        ops.append(SetFields("", {record.DECODE: ArrayTensor(decode)}))
    return replace(edit, after=apply(edit.after, ops)) if ops else edit


def _with_the_bin_kept(edit: Edit, source: Setup) -> Edit:
    """The source's own time step was the bin for its events. The result has another."""
    dt = source.options.dt or data_time_step(edit.before)
    if dt is None or record.BIN in edit.after.fields:
        return edit
    after = apply(edit.after, [SetFields("", {record.BIN: ArrayTensor(f"{dt!r}s")})])
    return replace(edit, after=after)
