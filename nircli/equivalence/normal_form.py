"""A model as layers and the linear maps between them, with gains and voltage units taken out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import inf, prod
from typing import TypeVar

import numpy as np

from nircli.circuit.circuit import Circuit
from nircli.equivalence.factors import (
    Diagonal,
    Factor,
    Kernel,
    applied,
    bias_of,
    factors_of,
    is_linear,
    lacks_an_entry,
)
from nircli.equivalence.layers import NormalLayer, Route
from nircli.equivalence.maps import LinearMap, Undecided, identity
from nircli.equivalence.neurons import NeuronForm, neuron_form, way_of_firing, with_reset_at_zero
from nircli.equivalence.records import reading_name, recorded_readouts, step_length, used_nodes
from nircli.equivalence.tolerance import Sums
from nircli.frameworks.dynamics import as_imported, values_of
from nircli.frameworks.reading import Reading
from nircli.frameworks.schedule import Schedule, schedule_of
from nircli.model.graph import Edge
from nircli.model.primitives import PORTS, Family, Role, ShapeRule
from nircli.model.resolve import Resolved, unknown_fields
from nircli.model.shapes import infer_shapes
from nircli.model.tensor import Array
from nircli.simulate.program import MOST_VALUES

# Products of numbers beyond these could overflow, or vanish and so seem equal.
_SMALLEST, _LARGEST = 1e-100, 1e100

_Part = TypeVar("_Part", LinearMap, Sums)


@dataclass(frozen=True, eq=False)
class NormalForm:
    """A model as neuron layers joined by linear maps.

    `layers` are in dataflow order. `dead` lists the nodes that reach no Output.
    """

    circuit: Circuit
    reading: Reading
    layers: Mapping[str, NormalLayer]
    dead: tuple[str, ...]

    @property
    def is_float64(self) -> bool:
        """Whether every weight, bias and scale is stored in float64."""
        return all(
            node.fields[name].dtype == "float64"
            for node in self.circuit.nodes.values()
            for name, spec in node.specs.items()
            if spec.role is Role.WEIGHT and name in node.fields
        )

    def edges(self) -> list[Edge]:
        pairs = ((r.source, path) for path, layer in self.layers.items() for r in layer.maps)
        return [(source, path) for source, path in dict.fromkeys(pairs) if source is not None]


@dataclass
class _Signal:
    """What passes along an edge: a linear map of each layer before it, and constants."""

    maps: dict[Route, LinearMap] = field(default_factory=dict)
    biases: dict[Route, Sums] = field(default_factory=dict)


def normal_form(circuit: Circuit, reading: Reading, resets_at_zero: bool = False) -> NormalForm:
    """Return the normal form of a model under one reading.

    With `resets_at_zero`, each layer's voltages are counted from the one that it resets to.
    """
    return _Builder(circuit, reading, resets_at_zero).form()


class _Builder:
    def __init__(self, circuit: Circuit, reading: Reading, resets_at_zero: bool) -> None:
        self.circuit = circuit
        self.reading = reading
        self.resets_at_zero = resets_at_zero
        self.framework, self.dt = reading.framework, step_length(circuit, reading)
        self.schedule = schedule_of(circuit, reading.framework)
        self.shapes = infer_shapes(circuit.root)
        self.readouts = recorded_readouts(circuit)
        self.alive = used_nodes(circuit) | {*circuit.inputs}
        self.feeds = {
            path: tuple(feed for feed in feeds if feed.source in self.alive)
            for path, feeds in self.schedule.feeds.items()
            if path in self.alive
        }
        # What each linear node gives.
        self.signals: dict[str, _Signal] = {}

    def form(self) -> NormalForm:
        factors = {p: found for p in self.feeds if (found := self._factors(p)) is not None}
        linear = Schedule(
            {p: tuple(f for f in self.feeds[p] if f.source in factors) for p in factors}
        )
        for group in linear.groups:
            # A loop with no neuron in it has no finite product, so its nodes stay as they are.
            if not linear.is_loop(group):
                self.signals[group[0]] = self._through(group[0], factors[group[0]])
        order = Schedule(self.feeds).groups
        layers = {p: self._layer(p) for group in order for p in group if p not in self.signals}
        for path in [p for p, each in layers.items() if "delay" in each.fields]:
            _move_gains_past(path, layers)
        dead = tuple(path for path in self.circuit.steps if path not in self.alive)
        return NormalForm(self.circuit, self.reading, layers, dead)

    def _understood(self, path: str) -> Resolved | None:
        """Return the node as it is read; None if it has a fault, or something that NIR lacks."""
        node = self.circuit.nodes[path]
        is_unknown_neuron = node.is_a(Family.NEURON) and node.type not in self.framework.neurons
        if lacks_an_entry(node) or is_unknown_neuron:
            raise Undecided(f"{path}: nir has no rule for what a {node.type} computes")
        if path not in self.circuit.resolved or unknown_fields(node):
            return None
        resolved = as_imported(self.circuit.resolved[path], self.framework)
        if max(prod(resolved.input), prod(resolved.output)) > MOST_VALUES:
            raise Undecided(f"{path} has more than {MOST_VALUES:,} values at each step")
        return resolved

    def _factors(self, path: str) -> list[Factor] | None:
        """Return the factors of a node that is linear and has no state but one even delay."""
        resolved = self._understood(path)
        is_seen = path in (*self.circuit.inputs, *self.circuit.outputs, *self.readouts)
        if resolved is None or is_seen or not is_linear(resolved.node):
            return None
        if "delay" in resolved.node.specs:
            delay = values_of(resolved, "delay")
            if delay.ndim or not 0 <= delay < inf:
                return None
        if resolved.node.rule is ShapeRule.DENSE and resolved["weight"].ndim > 2:
            return None
        try:
            factors, arrays = factors_of(resolved), [bias_of(resolved)]
        except FloatingPointError:
            return None
        arrays += [each.weight for each in factors if isinstance(each, Kernel)]
        arrays += [each.values for each in factors if isinstance(each, Diagonal)]
        return factors if all(map(_has_moderate_rows, arrays)) else None

    def _input_of(self, path: str, size: int) -> _Signal:
        total = _Signal()
        for source, is_late in self.feeds[path]:
            signal = self.signals.get(source) or _Signal({Route(source): identity(size)})
            for route, linear in signal.maps.items():
                _add(total.maps, _later(route, is_late), linear)
            for route, bias in signal.biases.items():
                is_there_at_once = self.framework.loops_start_with_bias and not route.delays
                _add(total.biases, _later(route, is_late and not is_there_at_once), bias)
        return total

    def _through(self, path: str, factors: list[Factor]) -> _Signal:
        resolved = as_imported(self.circuit.resolved[path], self.framework)
        node, arriving = resolved.node, self._input_of(path, prod(resolved.input))
        maps, biases = arriving.maps, arriving.biases
        for factor in factors:
            maps = {route: each.then(factor) for route, each in maps.items()}
            biases = {route: _bias_through(factor, each) for route, each in biases.items()}
        if node.type not in PORTS:
            maps = {route: replace(each, nodes=(*each.nodes, path)) for route, each in maps.items()}
        if "bias" in node.specs and path not in self.schedule.unbiased:
            _add(biases, Route(None), Sums.exact(bias_of(resolved)))
        if "delay" in node.specs:
            steps = float(f"{values_of(resolved, 'delay'):.6g}") / self.dt
            maps = {_delayed(route, steps): each for route, each in maps.items()}
            biases = {_delayed(route, steps): each for route, each in biases.items()}
        return _Signal(maps, biases)

    def _layer(self, path: str) -> NormalLayer:
        node, shape = self.circuit.nodes[path], self.shapes[path].input or ()
        size, form = prod(shape), self._numbers(path)
        ones = np.ones(size)
        fields, gain, step_gain = form or ({}, ones, ones)
        arriving, total = self._input_of(path, size), _Signal()
        for route, linear in arriving.maps.items():
            if route.source in self.schedule.shifted and route.source != path:
                # That its spikes are late is among the source's rules, and need not differ twice.
                route = route._replace(late_steps=route.late_steps - 1)
            _add(total.maps, _without_zero_delays(route), linear)
        for route, bias in arriving.biases.items():
            _add(total.biases, _without_zero_delays(route), bias)
        is_opaque = form is None
        rules = self._rules(path, is_opaque)
        layer = NormalLayer(path, node, shape, is_opaque, rules, fields, gain, step_gain, ones)
        layer = replace(layer, maps=total.maps, biases=total.biases).with_input_times(gain)
        if rules.get("readout") == "v":
            return layer
        threshold = fields.get("v_threshold", fields.get("threshold", ones))
        is_unit = np.isfinite(threshold) & (threshold != 0)
        return layer.in_unit(np.where(is_unit, np.abs(threshold), 1))

    def _rules(self, path: str, is_opaque: bool) -> dict[str, str]:
        node, rules = self.circuit.nodes[path], {}
        if node.is_a(Family.NEURON) and path in self.circuit.resolved:
            rules = way_of_firing(self.reading.dynamics(self.circuit, path))
        if is_opaque and (node.primitive is None or node.is_a(Family.STATEFUL)):
            # Equal fields then mean the same only if they are read in the same way.
            rules |= {"time step": f"{self.dt:g}", "origin": reading_name(self.reading)}
        if path in self.readouts:
            rules["readout"] = self.readouts[path]
        return rules

    def _numbers(self, path: str) -> NeuronForm | None:
        """Return a layer's own fields and its gains; None if it is opaque."""
        resolved = self._understood(path)
        if resolved is None:
            return None
        node, ones = resolved.node, np.ones(prod(resolved.output))
        if node.is_a(Family.NEURON):
            dynamics = self.reading.dynamics(self.circuit, path)
            if self.resets_at_zero:
                dynamics = with_reset_at_zero(dynamics)
            form = neuron_form(dynamics, resolved.output)
            if not np.isfinite(dynamics.decay * dynamics.synapse_decay).all():
                return None
        elif "threshold" in node.specs:
            form = NeuronForm({"threshold": _flat(resolved, "threshold")}, ones, ones)
        elif "delay" in node.specs:
            form = NeuronForm({"delay": _flat(resolved, "delay") / self.dt}, ones, ones)
        elif node.type in PORTS:
            form = NeuronForm({}, ones, ones)
        else:
            return None
        fields = [values[~np.isinf(values)] for values in form.fields.values()]
        return form if all(map(_is_moderate, [form.gain, *fields])) else None


def _flat(resolved: Resolved, name: str) -> Array:
    return resolved[name].read().astype(np.float64).ravel()


def _is_moderate(values: Array) -> bool:
    sizes = np.abs(values)
    return bool(((sizes == 0) | ((sizes > _SMALLEST) & (sizes < _LARGEST))).all())


def _has_moderate_rows(values: Array) -> bool:
    if values.dtype != np.float64:
        return True
    return _is_moderate(np.abs(values.reshape(len(values), -1)).max(axis=1))


def _add(sums: dict[Route, _Part], route: Route, part: _Part) -> None:
    sums[route] = sums[route] + part if route in sums else part


def _bias_through(factor: Factor, bias: Sums) -> Sums:
    values = applied(factor, bias.values[:, None])[:, 0]
    return Sums.of_terms(values, applied(factor.terms(), bias.terms[:, None])[:, 0])


def _later(route: Route, is_late: bool) -> Route:
    return route._replace(late_steps=route.late_steps + 1) if is_late else route


def _delayed(route: Route, steps: float) -> Route:
    """Add a delay to the list. They are not added up, since a run rounds each to whole steps."""
    return route._replace(delays=tuple(sorted((*route.delays, float(f"{steps:.12g}")))))


def _without_zero_delays(route: Route) -> Route:
    return route._replace(delays=tuple(delay for delay in route.delays if delay))


def _move_gains_past(path: str, layers: dict[str, NormalLayer]) -> None:
    """Scale an uneven Delay's input to a greatest weight of 1, and undo that after it."""
    layer = layers[path]
    sizes = np.zeros(layer.size)
    for each in layer.maps.values():
        match each.chains:
            case [[Diagonal(values)]]:
                sizes = np.maximum(sizes, np.abs(values))
            case [[*_, Kernel() as kernel]]:
                repeats = layer.size // len(kernel.rows)
                sizes = np.maximum(sizes, np.repeat(kernel.row_sizes, repeats))
    sizes[sizes == 0] = 1
    layers[path] = layer.in_unit(sizes)
    for user in layers.values():
        if any(route.source == path for route in user.maps):
            maps = {r: m.after(sizes) if r.source == path else m for r, m in user.maps.items()}
            layers[user.path] = replace(user, maps=maps)
