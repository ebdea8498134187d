"""`nir convert` for a Xylo: the model as one chain of the neurons that the chip has."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from nircli.chips.description import Chip
from nircli.chips.xylo.neurons import decay_of, nearest_shifts
from nircli.frameworks import record
from nircli.model import flattening
from nircli.model.graph import Edge, Graph
from nircli.model.node import Node, is_metadata
from nircli.model.ops import SetMembers
from nircli.model.primitives import INPUT, OUTPUT
from nircli.model.tensor import Array, ArrayTensor
from nircli.rewrite.draft import Draft
from nircli.rewrite.edit import Refusal, RemarkKind
from nircli.rewrite.passes.chips.choices import BiasRoute, Choices
from nircli.rewrite.passes.chips.dense_model import DenseLayer, DenseModel, dense_model
from nircli.rewrite.passes.chips.losses import neuron_losses
from nircli.rewrite.passes.chips.xylo_layers import (
    LARGEST_WEIGHT,
    XyloLayer,
    bias_in_threshold,
    bias_in_weights,
    other_side,
    ready_to_round,
    with_first_neuron_in_range,
    without_faint_loops,
    xylo_layer,
)
from nircli.rewrite.passes.chips.xylo_layout import Layout
from nircli.simulate.program import Program

# A shift of 0 stands for one time step, but Rockpool refuses a time constant that is no longer.
_SHORTEST_TAU = 1.25


class XyloPort:
    """Writes a model for a Xylo, in any of the ways that `Choices` has.

    `voltage` is the layer that is scored by its voltage, if one is. `activities` has the mean
    number of spikes in a step, for the Input and each spiking layer, if that was measured.
    """

    def __init__(
        self, source: Program, chip: Chip, voltage: str | None, activities: Mapping[str, float]
    ) -> None:
        self._source = source
        self._chip = chip
        self._activities = activities
        self._model = model = dense_model(source, chip.name)
        *hidden, self._readout = model.layers
        self._is_voltage = self._readout.dynamics.threshold is None or voltage == self._readout.path
        for layer in hidden:
            if layer.dynamics.threshold is None:
                cause = f"{layer.path} passes on its voltage, but {chip.name} passes on only spikes"
                raise Refusal(cause, hint="a model whose hidden layers all fire")
        self.first_choices = Choices(BiasRoute.WEIGHTS if activities else BiasRoute.THRESHOLD)

    def weaker_loops(self) -> list[Choices]:
        return self.first_choices.with_each_loop_gain()

    def alternatives(self, choices: Choices, stage: int) -> list[Choices] | None:
        """Return the other choices of one stage of the search; None after the last stage."""
        stages = [self._other_routes(choices)]
        if any(map(self._loops_into, self._model.layers)):
            stages.append([each for each in choices.with_each_loop_gain() if each != choices])
        for layer in self._model.layers:
            is_voltage = self._is_voltage and layer is self._readout
            stages.append([*self._other_shifts(choices, layer)])
            stages.append([*choices.other_gains(layer.path, is_voltage)])
        return stages[stage] if stage < len(stages) else None

    def _other_routes(self, choices: Choices) -> list[Choices]:
        hidden = self._layout(choices, _Names(self._source.circuit.root, self._model)).layers[:-1]
        if not any(layer.bias.any() for layer in hidden):
            return []
        return [replace(choices, bias=route) for route in BiasRoute if route is not choices.bias]

    def _other_shifts(self, choices: Choices, layer: DenseLayer) -> Iterator[Choices]:
        synapse, membrane = nearest_shifts(layer.dynamics)
        choice = choices.of(layer.path)
        if (other_side(layer.dynamics.synapse_decay, synapse, 1) != synapse).any():
            yield choices.changed(layer.path, choice._replace(is_synapse_far=True))
        if (other_side(layer.dynamics.decay, membrane, 0) != membrane).any():
            yield choices.changed(layer.path, choice._replace(is_membrane_far=True))

    def _loops_into(self, layer: DenseLayer) -> list[str]:
        """Return the paths of the layer itself and of later ones, if they feed it."""
        layers = self._model.layers
        return [each.path for each in layers[layers.index(layer) :] if each.path in layer.weights]

    def _fitted(self, layer: DenseLayer, choices: Choices) -> XyloLayer:
        is_voltage = self._is_voltage and layer is self._readout
        fitted = xylo_layer(layer, choices.of(layer.path), is_voltage)
        loops = {path: fitted.weights[path] * choices.loop_gain for path in self._loops_into(layer)}
        fitted = replace(fitted, weights={**fitted.weights, **loops})
        return replace(fitted, activity=self._activities.get(layer.path, 0))

    def _layout(self, choices: Choices, names: "_Names") -> Layout:
        model, zeros = self._model, np.zeros(self._model.inputs)
        activity = self._activities.get(model.input, 0)
        entry = XyloLayer(model.input, {}, zeros, zeros, zeros, zeros, activity)
        layers = [self._fitted(layer, choices) for layer in model.layers]
        layout = Layout(layers, entry, self._chip, names.free)
        if self._is_voltage and layout.layers[-1].path in layout.relays:
            why = layout.relays[layout.layers[-1].path]
            cause = f"{self._readout.path} is read by its voltage, but on {self._chip.name} {why}"
            raise Refusal(cause, hint="a model whose last layer fires")
        return layout

    def write(self, draft: Draft, choices: Choices) -> None:
        """Rewrite the draft, whose model is the source's."""
        graph, model = draft.result(), self._model
        names = _Names(graph, model)
        layout = self._layout(choices, names)
        self._explain(draft, choices, layout, names)
        layers = []
        for number, (before, layer) in enumerate(layout.links()):
            if layer is not layout.layers[-1] and layer.bias.any():
                layer = self._without_bias(draft, layer, before, choices.bias, names.of(layer.path))
            if (layer.largest_weights > LARGEST_WEIGHT * layer.threshold).any():
                loss = f"weights of over {LARGEST_WEIGHT} times the threshold"
                draft.note(RemarkKind.NOT_CARRIED, loss, [names.of(layer.path)])
            # Any later hidden layer may be the second, on whose first neuron the quantizer fails.
            is_later_hidden = 0 < number < len(layout.layers) - 1
            if is_later_hidden and "readout-sources-last" in self._chip.mapper_quirks:
                layer = with_first_neuron_in_range(layer)
            rounded = without_faint_loops(ready_to_round(layer), before.path)
            if rounded.weights.keys() != layer.weights.keys():
                loss = "a loop whose weights all round to 0"
                draft.note(RemarkKind.NOT_CARRIED, loss, [names.of(layer.path)])
            layers.append(rounded)
        nodes, edges, moved = self._nodes(draft, layers, layout, names)
        draft.follow({path: moved.get(path) for path in graph if path})
        draft.apply(SetMembers("", Graph(nodes=nodes, edges=tuple(edges))))

    def _without_bias(
        self, draft: Draft, layer: XyloLayer, before: XyloLayer, route: BiasRoute, name: str
    ) -> XyloLayer:
        """Rockpool leaves out the bias of a hidden neuron, so it must go elsewhere."""
        if route is BiasRoute.WEIGHTS and before.activity > 0:
            how = f"bias spread over its weights, for {before.activity:.3g} spikes a step into it"
            draft.note(RemarkKind.FITTED, name, [how])
            return bias_in_weights(layer, before.path, before.activity)
        loss = "a hidden layer's bias"
        if route is BiasRoute.NOWHERE:
            draft.note(RemarkKind.NOT_CARRIED, loss, [name])
            return replace(layer, bias=np.zeros(layer.size))
        draft.note(RemarkKind.FITTED, name, ["thresholds moved in place of its bias"])
        if not self._activities:
            draft.note(
                RemarkKind.NOT_CARRIED, f"{loss} (--input lets the weights carry it)", [name]
            )
        return bias_in_threshold(layer)

    def _explain(self, draft: Draft, choices: Choices, layout: Layout, names: "_Names") -> None:
        for layer in self._model.layers:
            name, fitted = names.of(layer.path), self._fitted(layer, choices)
            is_voltage = self._is_voltage and layer is self._readout
            dynamics, gain = layer.dynamics, choices.of(layer.path).gain
            parts = [_decay_text("voltage", dynamics.decay, fitted.membrane_shift)]
            parts.append(_decay_text("current", dynamics.synapse_decay, fitted.synapse_shift))
            if gain != 1:
                parts.append(f"input × {gain:g}")
            if choices.loop_gain != 1 and self._loops_into(layer):
                parts.append(f"loop × {choices.loop_gain:g} (the chip's bursts make it stronger)")
            if fitted.bias.any() and layer.path == layout.layers[-1].path:
                parts.append("bias as v_leak")
            if is_voltage:
                parts.append(f"never fires: score its voltage, {name}:v")
            draft.note(RemarkKind.FITTED, name, parts)
            fires_once = layer is self._readout
            for loss in neuron_losses(dynamics, not is_voltage, fires_once, has_floor=False):
                draft.note(RemarkKind.NOT_CARRIED, loss, [name])
        for path, why in layout.relays.items():
            draft.note(RemarkKind.FITTED, path, [f"added to repeat spikes, since {why}"])
        if layout.pooled:
            pooled = [names.of(path) for path in layout.pooled]
            draft.note(RemarkKind.FUSED, pooled[0], pooled[1:])
        for later in layout.layers[1:]:
            if later.path not in layout.relays:
                draft.note(RemarkKind.FITTED, names.of(later.path), ["gets spikes a step later"])

    def _nodes(
        self, draft: Draft, layers: list[XyloLayer], layout: Layout, names: "_Names"
    ) -> tuple[dict[str, Node], list[Edge], dict[str, str]]:
        """Return the result's nodes and edges, and the new name of each node that it keeps."""
        graph, model = draft.result(), self._model
        nodes: dict[str, Node] = {}
        moved: dict[str, str] = {}

        def put(name: str, old: str | None, kind: str, fields: Mapping[str, Array]) -> None:
            node = Node(kind, {field: ArrayTensor(values) for field, values in fields.items()})
            if old is None or old in moved or old not in graph:
                nodes[name] = draft.ids.admit(node)
                return
            kept = {f: tensor for f, tensor in graph[old].fields.items() if is_metadata(f)}
            nodes[name] = replace(graph[old], type=kind, fields={**kept, **node.fields})
            moved[old] = name

        put("input", model.input, INPUT, {"shape": np.array([model.inputs])})
        put("output", model.output, OUTPUT, {"shape": np.array([layers[-1].size])})
        for layer in layers:
            put(names.of(layer.path), layer.path, "CubaLIF", _fields(layer, self._source.dt))
        if self._is_voltage:
            name = names.of(layers[-1].path)
            fields = {**nodes[name].fields, record.READOUT: ArrayTensor("v")}
            nodes[name] = replace(nodes[name], fields=fields)

        # Rockpool follows the edges in this order, and must reach the output layer last.
        order = [model.input, *(layer.path for layer in layers)]
        links = [(s, layer.path) for n, layer in enumerate(layers) for s in order[n + 1 :]]
        weights = {(s, layer.path): w for layer in layers for s, w in layer.weights.items()}
        edges: list[Edge] = []
        for source, target in [*filter(weights.__contains__, links), *pairwise(order)]:
            is_fed_by_relay = source in layout.relays and source != target
            old = model.weight_paths.get((model.input if is_fed_by_relay else source, target))
            is_kept = old is not None and old not in moved
            name = names.of(old) if old and is_kept else names.free(f"{names.of(target)}_weights")
            put(name, old, "Linear", {"weight": weights[source, target].astype(np.float32)})
            edges += [(names.of(source), name), (name, names.of(target))]
        edges.append((names.of(order[-1]), "output"))
        return nodes, edges, moved


class _Names:
    """The name of each node in the result, which has no subgraphs."""

    def __init__(self, graph: Graph, model: DenseModel) -> None:
        self._names = dict(flattening.flatten(graph).names)
        self._taken = {*self._names.values(), *graph, "input", "output"}
        for path, name in self._names.items():
            if name in ("input", "output"):
                self._names[path] = self.free(name)
        self._names[model.input] = "input"
        # Where weights gave the Output, its path now stands for the layer that is added after them.
        self._names[model.output] = self.free("readout")

    def of(self, path: str) -> str:
        return self._names.get(path, path)

    def free(self, wanted: str) -> str:
        name, number = wanted, 1
        while name in self._taken:
            number += 1
            name = f"{wanted}_{number}"
        self._taken.add(name)
        return name


def _fields(layer: XyloLayer, dt: float) -> dict[str, Array]:
    """Return the fields from which Rockpool reads these shifts, and the time step `dt`."""
    membrane_steps = np.maximum(2**layer.membrane_shift, _SHORTEST_TAU)
    fields = {
        "tau_syn": 2**layer.synapse_shift * dt,
        "tau_mem": membrane_steps * dt,
        "r": membrane_steps - 1,
        "v_leak": layer.bias,
        "v_threshold": layer.threshold,
        "w_in": np.ones(layer.size),
    }
    return {name: values.astype(np.float32) for name, values in fields.items()}


def _decay_text(state: str, decay: Array, shift: Array) -> str:
    def span(values: Array) -> str:
        least, greatest = f"{values.min():.3g}", f"{values.max():.3g}"
        return least if least == greatest else f"{least}…{greatest}"

    before, after = span(decay), span(decay_of(shift))
    return f"{state} decay {after}" if before == after else f"{state} decay {before} → {after}"
