"""`nir convert`: from what one framework computes to a file from which another computes it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from nircli.circuit.circuit import lower
from nircli.frameworks.dynamics import Dynamics
from nircli.frameworks.framework import Framework, Quirk
from nircli.frameworks.neuron_models import Reset
from nircli.frameworks.schedule import Feed
from nircli.frameworks.writing import Written, can_hold, written_as
from nircli.model import flattening
from nircli.model.editable import EditableGraph
from nircli.model.graph import Graph
from nircli.model.names import join
from nircli.model.node import Node
from nircli.model.ops import AddEdge, Op, PutNode, RemoveEdge, SetFields, SetMembers
from nircli.model.primitives import PORTS
from nircli.model.resolve import resolve
from nircli.model.summary import is_filled_with
from nircli.model.tensor import Array, ArrayTensor, filled, setting_tensor
from nircli.rewrite.draft import Draft, Pass
from nircli.rewrite.edit import Refusal, Remark, RemarkKind
from nircli.rewrite.passes.forms import (
    count_axes_from_the_end,
    drop_newer_metadata,
    plain_convolutions,
    swap_linears,
    swap_pools,
)
from nircli.rewrite.passes.loops import (
    lengthen_own_loops,
    move_a_loops_bias,
    nest_own_loops,
    visit_the_output_last,
)
from nircli.rewrite.passes.old_release import drop_newer_fields
from nircli.rewrite.passes.scaling import add_constant, before, fold_scales, per_channel, times
from nircli.rewrite.passes.simplify import drop_dead_ends
from nircli.simulate.program import Program


def convert(draft: Draft, source: Program, target: Framework) -> None:
    """Rewrite the draft, whose model is the source's."""
    dt = target.dt if isinstance(target.dt, float) else source.dt
    alive = source.circuit.alive
    for path, resolved in source.nodes.items():
        if (
            resolved.node.type not in PORTS
            and not can_hold(target, resolved.node)
            and path in alive
        ):
            cause = f"{path}: {target.title} has no {resolved.node.type}, nor anything equal to it"
            raise Refusal(cause, hint="another framework, or a model without it")
    is_importer = target.is_importer
    draft.run(partial(_as_the_source_reads_it, source, target))
    if is_importer:
        draft.run(drop_dead_ends)
        draft.run(partial(_inline, draft))
    constants: dict[str, Array] = {}
    for path in source.dynamics:
        if (now := draft.moved.get(path, path)) and now in draft.result():
            constants |= _rewrite_neurons(draft, now, source.dynamics[path], target, dt)
    if is_importer:
        draft.run(partial(swap_pools, target))
        draft.settle([fold_scales])
    for path, constant in constants.items():
        draft.run(partial(add_constant, path=path, constant=constant))
    has_early_bias = source.framework.loops_start_with_bias
    if has_early_bias != target.loops_start_with_bias or target.fuses_loops:
        _carry_loops_bias(draft, has_early_bias, target)
    if is_importer:
        for each in _layout_passes(draft, target):
            draft.run(each)
    if target.dt is None or "metadata/dt" in draft.result().fields:
        draft.apply(
            SetFields("", {"metadata/dt": None if callable(target.dt) else ArrayTensor(dt)})
        )


def _layout_passes(draft: Draft, target: Framework) -> Iterator[Pass]:
    if Quirk.BUILDS_IN_NAME_ORDER in target.quirks:
        yield lengthen_own_loops
    yield from (plain_convolutions, partial(swap_linears, target), count_axes_from_the_end)
    if target.is_depth_first:
        yield visit_the_output_last
    if target.fuses_loops:
        yield partial(nest_own_loops, draft)
    if Quirk.PINS_OLD_NIR in target.quirks:
        yield from (drop_newer_metadata, drop_newer_fields)


def _as_the_source_reads_it(
    source: Program, target: Framework, graph: Graph
) -> Iterator[Op | Remark]:
    """Write down the padding and the biases that the source ignores, and the steps that it adds."""
    circuit, editable = source.circuit, EditableGraph(graph)
    for path, resolved in source.nodes.items():
        if resolved.window != circuit.resolved[path].window:
            yield SetFields(path, {"padding": setting_tensor((0, 0))})
        if path in source.schedule.unbiased and (bias := resolved.node.fields.get("bias")):
            yield SetFields(path, {"bias": filled(0, bias.shape, bias.dtype)})
        if resolved.node.type == "Delay" and isinstance(target.dt, float):
            yield SetFields(
                path, {"delay": times(resolved["delay"], np.asarray(target.dt / source.dt))}
            )
    for start, end, edge in circuit.wires if not target.is_depth_first else ():
        if (
            Feed(start, True) in source.schedule.feeds.get(end, ())
            and (start, end) not in circuit.late
        ):
            if "Delay" not in target.types:
                cause = f"{end}: {source.framework.title} reads {start} a step late"
                cause += f", and {target.title} has no Delay"
                raise Refusal(cause, hint="--from nir, if that lateness was not meant")
            (parent, first), (_, second) = graph.split(edge[0]), graph.split(edge[1])
            name = editable.at(parent).free_name(f"{first}_to_{second}")
            yield PutNode(
                parent,
                name,
                Node("Delay", {"delay": filled(source.dt, source.shape(start), "float64")}),
            )
            yield from (
                RemoveEdge(parent, first, second),
                AddEdge(parent, first, name),
                AddEdge(parent, name, second),
            )


def _inline(draft: Draft, graph: Graph) -> Iterator[Op | Remark]:
    if (flat := flattening.flatten(graph)).graph is not graph:
        draft.follow({path: flat.names.get(path) for path in graph})
        yield SetMembers("", flat.graph)
        yield Remark(
            RemarkKind.NO_PLACE, graph.label, tuple(f"{f} of {p}" for p, f in flat.dropped)
        )


def _rewrite_neurons(
    draft: Draft, path: str, dynamics: Dynamics, target: Framework, dt: float
) -> dict[str, Array]:
    """Give a layer the target's fields, behind a Scale if need be. Return the bias it needs."""
    graph = draft.result()
    resolved = resolve(graph[path])
    assert resolved is not None
    (parent, name), first = graph.split(path), path
    level = draft.level(parent)
    written = written_as(dynamics, resolved, target, dt)
    if (
        written
        and per_channel(np.broadcast_to(written.gain, resolved.output), resolved.output[0]) is None
    ):
        written = written_as(dynamics, resolved, target, dt, moves_gain=False)
    synapse = None
    if written is None and dynamics.synapse_decay.any():
        zero = np.zeros(())
        rest = replace(
            dynamics,
            synapse_decay=zero,
            synapse_offset=zero,
            synapse_start=zero,
            gain=np.ones(()),
            offset=dynamics.offset + dynamics.synapse_offset / (1 - dynamics.synapse_decay),
        )
        if written := written_as(rest, resolved, target, dt):
            alone = Dynamics(
                dynamics.synapse_decay,
                dynamics.gain * written.gain,
                written.bias * (1 - dynamics.synapse_decay),
                zero,
                zero,
                zero,
                zero,
                zero,
                Reset.TO_VALUE,
            )
            blank = replace(
                resolved,
                node=replace(
                    resolved.node,
                    fields={
                        n: t for n, t in resolved.node.fields.items() if n in resolved.node.specs
                    },
                    attributes={},
                    empty_groups=(),
                    origin=None,
                ),
            )
            synapse = written_as(alone, blank, target, dt)
            written = written if synapse else None
    if written is None:
        cause = f"{path}: no neuron of {target.title} has this layer's decay and threshold"
        raise Refusal(cause, hint="`nir check` on it, or another --dt or --from")
    draft.apply(PutNode(parent, name, written.node))
    for loss in _losses(dynamics, written, synapse):
        draft.note(RemarkKind.NOT_CARRIED, loss, [path])
    if synapse:
        first = join(parent, level.free_name(f"{name}_synapse"))
        draft.apply(*before(level, name, "synapse", synapse.node))
    gain, bias = (synapse or written)[1:3]
    if not np.allclose(gain, 1, 1e-6, 0):
        scale = Node("Scale", {"scale": ArrayTensor(np.broadcast_to(gain, resolved.output))})
        draft.apply(*before(level, first[len(join(parent, "")) :], "gain", scale))
    return {first: bias} if bias.any() else {}


def _losses(source: Dynamics, written: Written, synapse: Written | None) -> Iterator[str]:
    found = written.dynamics
    if source.threshold is not None and source.reset != found.reset:
        was, now = (
            "to a value" if each.reset is Reset.TO_VALUE else "by subtraction"
            for each in (source, found)
        )
        yield (
            f"the reset, {was}, which is now {now}"
            if was != now
            else "the moment of the subtraction"
        )
    if (source.most_spikes is None) != (found.most_spikes is None):
        yield (
            "several spikes in a step" if found.most_spikes is None else "one spike a step at most"
        )
    if (source.floor is None) != (found.floor is None):
        yield "the membrane's floor" if found.floor is None else "a membrane with no floor"
    if not written.starts_alike or (synapse and synapse.bias.any()):
        yield "the state at the start"


def _carry_loops_bias(draft: Draft, has_early_bias: bool, target: Framework) -> None:
    circuit = lower(draft.result())
    biases = {
        source: circuit.nodes[source].fields.get("bias") for source, _ in sorted(circuit.late)
    }
    biased = [path for path, bias in biases.items() if bias and not is_filled_with(bias, 0)]
    if not target.loops_start_with_bias:
        draft.settle([move_a_loops_bias])
    if not has_early_bias:
        draft.note(RemarkKind.NOT_CARRIED, "a loop's bias being absent at the first step", biased)
