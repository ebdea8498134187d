"""`nir convert`: from what one framework computes to a file from which another computes it.

It is a list of passes. Those here serve every target, and each habit of the target adds its own.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from nircli.circuit.circuit import lower
from nircli.frameworks.framework import Framework
from nircli.frameworks.schedule import Feed
from nircli.frameworks.timestep import DT_FIELD
from nircli.frameworks.writing import STAND_INS, LayerPlan, can_hold, plan_layer
from nircli.importers.building import add_constant, insert_before
from nircli.importers.conventions import changed_conventions
from nircli.importers.habit import Needs, Port
from nircli.importers.habits.loop_bias import biased_loops, moves_loop_bias
from nircli.importers.registry import habits_of
from nircli.model import flattening
from nircli.model.editable import EditableGraph
from nircli.model.graph import Graph
from nircli.model.node import Node
from nircli.model.ops import AddEdge, Op, PutNode, RemoveEdge, SetFields, SetMembers
from nircli.model.passes import Moved, Refusal, Step
from nircli.model.primitives import PORTS, Family
from nircli.model.tensor import ArrayTensor, filled, setting_tensor
from nircli.rewrite.draft import Draft
from nircli.rewrite.edit import Remark, RemarkKind
from nircli.rewrite.passes.scaling import fold_scales, times
from nircli.rewrite.passes.simplify import drop_dead_ends
from nircli.simulate.program import Program

_START = "the state at the start"


class Conversion:
    """What the passes of one conversion share. `dt` is the time step of the result."""

    def __init__(self, draft: Draft, source: Program, target: Framework) -> None:
        self.draft = draft
        self.source = source
        self.target = target
        self.dt = target.dt if isinstance(target.dt, float) else source.dt

    @cached_property
    def plans(self) -> Mapping[str, LayerPlan]:
        """How each layer of neurons is written, by its path in the source."""
        found = {}
        for path, dynamics in self.source.dynamics.items():
            if plan := plan_layer(dynamics, self.source.nodes[path], self.target, self.dt):
                found[path] = plan
            elif path in self.source.circuit.alive:
                cause = f"no neuron of {self.target.title} has this layer's decay and threshold"
                hint = f"`nir check --target {self.target.name}`, or another --dt or --from"
                raise Refusal(f"{path}: {cause}", hint=hint)
        return found

    def delays_spikes(self, path: str) -> bool:
        """Return whether a Delay after this layer stands in for its late spikes."""
        is_late_in_target = path in self.plans and self.plans[path].neurons.dynamics.is_late
        is_late = path in self.source.schedule.shifted
        return is_late and not is_late_in_target and "Delay" in self.target.types


class GeneralPass(NamedTuple):
    needs: Needs
    rewrite: Callable[[Graph, Conversion], Iterable[Step | Remark]]
    is_for_importers: bool = False


def convert(draft: Draft, source: Program, target: Framework) -> None:
    """Rewrite the draft, whose model is the source's with its faults fixed."""
    _refuse_other_types(source, target)
    for habit in habits_of(source.framework):
        if habit.read:
            draft.run(partial(_call, habit.read, source.framework))
    conversion, port = Conversion(draft, source, target), Port(source.framework, target)
    passes = [
        (each.needs, partial(_call, each.rewrite, conversion))
        for each in PASSES
        if target.is_importer or not each.is_for_importers
    ]
    for habit in habits_of(target):
        for needs, rewrite, is_for_importers in habit.repairs:
            if target.is_importer or not is_for_importers:
                passes.append((needs, partial(_call, rewrite, port)))
    for _, each in sorted(passes, key=lambda pair: pair[0]):
        draft.run(each)


def _call(
    rewrite: Callable[..., Iterable[Step | Remark]], context: object, graph: Graph
) -> Iterable[Step | Remark]:
    return rewrite(graph, context)


def _refuse_other_types(source: Program, target: Framework) -> None:
    for path, resolved in source.nodes.items():
        node = resolved.node
        if node.type in PORTS or path not in source.circuit.alive or can_hold(target, node):
            continue
        cause = f"{target.title} has no {node.type}, nor anything equal to it"
        if node.type not in STAND_INS and not node.is_a(Family.NEURON):
            cause = f"there is no rule for converting a {node.type}"
        raise Refusal(f"{path}: {cause}", hint="another framework, or a model without it")


def write_down_the_source(graph: Graph, conversion: Conversion) -> Iterator[Op]:
    """Remove the padding that the source ignores, and count delays in the new time step."""
    source = conversion.source
    for path, resolved in source.nodes.items():
        if resolved.window != source.circuit.resolved[path].window:
            yield SetFields(path, {"padding": setting_tensor((0, 0))})
        if resolved.node.type == "Delay" and conversion.dt != source.dt:
            ratio = np.asarray(conversion.dt / source.dt)
            yield SetFields(path, {"delay": times(resolved["delay"], ratio)})


def delay_late_edges(graph: Graph, conversion: Conversion) -> Iterator[Op]:
    """Put a Delay on each edge that the source reads a step late, and that closes no loop."""
    source, target = conversion.source, conversion.target
    editable, done = EditableGraph(graph), set[tuple[str, str]]()
    for start, end, edge in source.circuit.wires:
        is_late = Feed(start, True) in source.schedule.feeds.get(end, ())
        if not is_late or (start, end) in source.circuit.late or edge in done:
            continue
        if start in source.schedule.shifted:
            if not conversion.delays_spikes(start):
                continue
        elif target.is_depth_first:
            continue
        elif "Delay" not in target.types:
            cause = f"{source.framework.title} reads {start} a step late"
            hint = "--from nir, if that was not meant"
            raise Refusal(f"{end}: {cause}, and {target.title} has no Delay", hint=hint)
        done.add(edge)
        (parent, first), (_, second) = graph.split(edge[0]), graph.split(edge[1])
        name = editable.at(parent).free_name(f"{first}_to_{second}")
        delay = filled(conversion.dt, source.shape(start), "float64")
        yield PutNode(parent, name, Node("Delay", {"delay": delay}))
        yield RemoveEdge(parent, first, second)
        yield AddEdge(parent, first, name)
        yield AddEdge(parent, name, second)


def drop_unused_nodes(graph: Graph, conversion: Conversion) -> Iterable[Step | Remark]:
    return drop_dead_ends(graph)


def rewrite_neurons(graph: Graph, conversion: Conversion) -> Iterator[Op]:
    """Give each layer the target's fields, behind a Scale and a synapse if it needs them."""
    editable = EditableGraph(graph)
    for path, plan in conversion.plans.items():
        if path not in graph:
            continue
        parent, name = graph.split(path)
        yield PutNode(parent, name, plan.neurons.node)
        before = {}
        if not np.allclose(plan.first.gain, 1, 1e-6, 0):
            gain = np.broadcast_to(plan.first.gain, conversion.source.shape(path))
            before["gain"] = Node("Scale", {"scale": ArrayTensor(gain)})
        if plan.synapse:
            before["synapse"] = plan.synapse.node
        if before:
            yield from insert_before(editable.at(parent), name, before)


def report_losses(graph: Graph, conversion: Conversion) -> Iterator[Remark]:
    """Say what the source computes that no file can make the target compute."""
    source, target = conversion.source, conversion.target
    for path, plan in conversion.plans.items():
        if path not in graph:
            continue
        losses = []
        for change in changed_conventions(source.dynamics[path], plan.neurons.dynamics):
            if change.kind == "start":
                losses.append(_START)
            elif change.kind != "late-spikes" or not conversion.delays_spikes(path):
                losses.append(f"{change.what} ({change.before} becomes {change.after})")
        if plan.synapse and plan.synapse.bias.any():
            losses.append(_START)
        yield from (Remark(RemarkKind.NOT_CARRIED, loss, (path,)) for loss in losses)
    adds_early = target.loops_start_with_bias or moves_loop_bias(Port(source.framework, target))
    if adds_early and not source.framework.loops_start_with_bias:
        biased = tuple(path for path, _ in biased_loops(lower(graph)))
        yield Remark(RemarkKind.NOT_CARRIED, "a loop that starts without its bias", biased)


def inline_subgraphs(graph: Graph, conversion: Conversion) -> Iterator[Step | Remark]:
    if (flat := flattening.flatten(graph)).graph is not graph:
        yield Moved({path: flat.names.get(path) for path in graph})
        yield SetMembers("", flat.graph)
        dropped = tuple(f"{field} of {path}" for path, field in flat.dropped)
        yield Remark(RemarkKind.NO_PLACE, graph.label, dropped)


def fold_gains(graph: Graph, conversion: Conversion) -> Iterable[Step]:
    return fold_scales(graph)


def add_constants(graph: Graph, conversion: Conversion) -> Iterator[Op]:
    """Put into a bias each constant input that the target's neurons have no field for."""
    circuit, editable = lower(graph), EditableGraph(graph)
    for path, plan in conversion.plans.items():
        now = conversion.draft.moved.get(path, path)
        if plan.first.bias.any() and now is not None and now in circuit.nodes:
            first = circuit.producers[now][0] if plan.synapse else now
            yield from add_constant(circuit, editable, first, plan.first.bias)


def record_time_step(graph: Graph, conversion: Conversion) -> Iterator[Op]:
    """State the time step if the target has none of its own, or if the file stated another."""
    target = conversion.target
    if target.dt is None or DT_FIELD in graph.fields:
        yield SetFields("", {DT_FIELD: None if callable(target.dt) else ArrayTensor(conversion.dt)})


# Passes with the same needs run in this order, and before the repairs of the target's habits.
PASSES = (
    GeneralPass(Needs.SOURCE, write_down_the_source),
    GeneralPass(Needs.SOURCE, delay_late_edges),
    GeneralPass(Needs.SOURCE, drop_unused_nodes, is_for_importers=True),
    GeneralPass(Needs.SOURCE, report_losses),
    GeneralPass(Needs.SOURCE, rewrite_neurons),
    GeneralPass(Needs.SOURCE, inline_subgraphs, is_for_importers=True),
    GeneralPass(Needs.NO_SCALES, fold_gains, is_for_importers=True),
    GeneralPass(Needs.NO_SCALES, add_constants),
    GeneralPass(Needs.FINAL_GRAPH, record_time_step),
)
