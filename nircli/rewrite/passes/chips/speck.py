"""`nir convert` for Speck: the port to Sinabs, with only the neurons that a core has."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace

import numpy as np

from nircli.chips.description import Chip
from nircli.chips.xylo.neurons import synapse_steps
from nircli.frameworks.dynamics import Dynamics, collapsed
from nircli.frameworks.neuron_models import Reset
from nircli.model.editable import EditableGraph
from nircli.model.graph import Graph
from nircli.model.node import Node, is_metadata
from nircli.model.ops import AddEdge, MoveUses, Op, PutNode, SetContents, SetFields
from nircli.model.resolve import Resolved
from nircli.model.tensor import Array, filled, setting_tensor
from nircli.rewrite.draft import Draft
from nircli.rewrite.edit import Refusal, RemarkKind
from nircli.rewrite.passes.chips.choices import Choices
from nircli.rewrite.passes.chips.losses import neuron_losses
from nircli.rewrite.passes.convert import convert
from nircli.simulate.program import Program


class SpeckPort:
    """Writes a model for Speck. The one choice for a layer is its gain."""

    def __init__(self, source: Program, chip: Chip) -> None:
        self._source, self._chip = source, chip
        self._layers = [path for path in source.dynamics if path in source.circuit.alive]
        self.first_choices = Choices()

    def weaker_loops(self) -> list[Choices]:
        """Speck takes no loops."""
        return [self.first_choices]

    def alternatives(self, choices: Choices, stage: int) -> list[Choices] | None:
        """Return the other choices of one stage of the search; None after the last stage."""
        if stage >= len(self._layers):
            return None
        return [*choices.other_gains(self._layers[stage])]

    def write(self, draft: Draft, choices: Choices) -> None:
        """Rewrite the draft, whose model is the source's."""
        assert self._chip.importer is not None
        nearest = copy(self._source)
        nearest.dynamics = {p: self._core(p, choices.of(p).gain) for p in self._layers}
        nearest.nodes = dict(nearest.nodes)
        for path in self._layers:
            nearest.nodes[path] = _as_if_neurons(nearest.nodes[path])
            draft.apply(SetContents(path, nearest.nodes[path].node))
        convert(draft, nearest, self._chip.importer)
        draft.run(_give_the_input_three_axes)
        for path in self._layers:
            name, source = draft.moved.get(path) or path, self._source.dynamics[path]
            losses = [*neuron_losses(source, fires=True, fires_once=False, has_floor=True)]
            if (source.decay != 1).any():
                losses.insert(0, "the leak")
            if source.synapse_decay.any():
                losses.insert(0, "the time over which a spike's current flows")
            if _varies_within_a_channel(source):
                losses.append("differences between the neurons of a channel")
            for loss in losses:
                draft.note(RemarkKind.NOT_CARRIED, loss, [name])
            if (gain := choices.of(path).gain) != 1:
                draft.note(RemarkKind.FITTED, name, [f"input × {gain:g}"])

    def _core(self, path: str, gain: float) -> Dynamics:
        """Return the nearest neurons that have no leak, and one threshold for them all."""
        source, zero = self._source.dynamics[path], np.zeros(())
        if source.threshold is None:
            cause = f"{path} passes on its voltage, but {self._chip.name} passes on only spikes"
            raise Refusal(cause, hint="a model whose layers all fire")
        rest = source.reset_to if source.reset is Reset.TO_VALUE else zero
        thresholds = source.threshold - rest
        if not ((thresholds > 0) & np.isfinite(thresholds)).all():
            cause = f"{path} has a threshold that is infinite, or not above its reset"
            raise Refusal(cause, hint="`nir replace`, to set its v_threshold")
        threshold = np.asarray(thresholds.max())
        scale = gain * threshold / thresholds
        steps = synapse_steps(source)
        offset = source.synapse_offset * steps + source.offset - (1 - source.decay) * rest
        return Dynamics(
            decay=np.ones(()),
            gain=_for_each_channel(source.gain * steps * scale),
            offset=_for_each_channel(offset * scale),
            start=zero,
            synapse_decay=zero,
            synapse_offset=zero,
            synapse_start=zero,
            reset_to=zero,
            reset=Reset.SUBTRACT,
            threshold=threshold,
            floor=np.asarray(-threshold),
            most_spikes=np.asarray(np.inf),
        )


def _for_each_channel(values: Array) -> Array:
    """Return each channel's mean in place of its values: its neurons share their weights."""
    values = np.asarray(values)
    if values.ndim == 3:
        values = np.broadcast_to(values.mean(axis=(1, 2), keepdims=True), values.shape)
    return collapsed(values)


def _varies_within_a_channel(dynamics: Dynamics) -> bool:
    arrays = dynamics.arrays().values()
    return any(each.ndim == 3 and (each != each[:, :1, :1]).any() for each in arrays)


def _as_if_neurons(layer: Resolved) -> Resolved:
    """Return an IF layer of the same shape and metadata. The port then sets its fields."""
    if layer.node.type == "IF":
        return layer
    kept = {name: tensor for name, tensor in layer.node.fields.items() if is_metadata(name)}
    ones = filled(1, layer.output, "float32")
    node = replace(layer.node, type="IF", fields={**kept, "r": ones, "v_threshold": ones})
    return replace(layer, node=node)


def _give_the_input_three_axes(graph: Graph) -> Iterator[Op]:
    """Write an Input of n values as n channels of 1×1, and flatten it again."""
    for path in graph.inputs:
        shape = graph[path].integers("shape") or ()
        if len(shape) == 1:
            image = (*shape, 1, 1)
            name = EditableGraph(graph).free_name("flatten")
            axes = {"start_dim": setting_tensor(-3), "end_dim": setting_tensor(-1)}
            flatten = Node("Flatten", {**axes, "input_type": setting_tensor(image)})
            yield SetFields(path, {"shape": setting_tensor(image)})
            yield from (PutNode("", name, flatten), MoveUses("", path, [name]))
            yield AddEdge("", path, name)
