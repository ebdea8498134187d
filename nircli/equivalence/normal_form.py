"""A circuit as layers and the linear maps between them, with gains and voltage units taken out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import inf, prod
from typing import Any, NamedTuple

import numpy as np

from nircli.circuit.circuit import Circuit
from nircli.equivalence.factors import Diagonal, Factor, Kernel, Pool, applied, bias_of, factors_of
from nircli.equivalence.maps import LinearMap, Undecided, identity
from nircli.frameworks.dynamics import values_of
from nircli.frameworks.schedule import Schedule, feeds_of
from nircli.model.blocks import Shape
from nircli.model.graph import Edge
from nircli.model.node import Node
from nircli.model.primitives import PORTS, Family, Role, ShapeRule
from nircli.model.resolve import Resolved, unknown_fields
from nircli.model.shapes import infer_shapes
from nircli.model.tensor import Array
from nircli.simulate.program import MOST_VALUES

# Products of numbers beyond these could overflow, or vanish and so seem equal.
_SMALLEST, _LARGEST = 1e-100, 1e100


class Origin(NamedTuple):
    """Where a part of a layer's input comes from: a layer, or None for a bias; and how late."""

    source: str | None
    late_steps: int = 0
    delays: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class NormalLayer:
    """A port, neurons, a Threshold, an uneven Delay, or an opaque node: known only as stored.

    Every array is flat. `maps`, `biases` and the voltages among the `fields` are in units of the
    threshold. The stored weights were multiplied by `gain`, and all were divided by `unit`.
    """

    path: str
    node: Node
    shape: Shape
    is_opaque: bool
    fields: Mapping[str, Array]
    gain: Array
    unit: Array
    maps: Mapping[Origin, LinearMap] = field(default_factory=dict)
    biases: Mapping[Origin, Array] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def has_fixed_order(self) -> bool:
        return self.is_opaque or self.node.type in PORTS

    def in_unit(self, unit: Array) -> "NormalLayer":
        """Return the same layer with its voltages and its input divided by `unit`."""
        is_voltage = {name: self.node.specs[name].role is Role.VOLTAGE for name in self.fields}
        return replace(
            self,
            unit=self.unit * unit,
            fields={k: v / unit if is_voltage[k] else v for k, v in self.fields.items()},
            maps={origin: each.then(Diagonal(1 / unit)) for origin, each in self.maps.items()},
            biases={origin: each / unit for origin, each in self.biases.items()},
        )


@dataclass(frozen=True, eq=False)
class NormalForm:
    """`layers` are in dataflow order. `dead` lists the nodes that reach no Output."""

    circuit: Circuit
    layers: Mapping[str, NormalLayer]
    dead: tuple[str, ...]

    def edges(self) -> list[Edge]:
        pairs = ((o.source, p) for p, layer in self.layers.items() for o in layer.maps)
        return [(source, path) for source, path in dict.fromkeys(pairs) if source is not None]


class _Signal(NamedTuple):
    maps: dict[Origin, LinearMap]
    biases: dict[Origin, Array]


def normal_form(circuit: Circuit) -> NormalForm:
    return _Builder(circuit).form()


class _Builder:
    def __init__(self, circuit: Circuit) -> None:
        self.circuit, self.shapes = circuit, infer_shapes(circuit.root)
        self.alive = circuit.alive | {*circuit.inputs}
        self.feeds = {p: feeds for p, feeds in feeds_of(circuit).items() if p in self.alive}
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
        return NormalForm(self.circuit, layers, dead)

    def _understood(self, path: str) -> Resolved | None:
        resolved = self.circuit.resolved.get(path)
        if resolved and max(prod(resolved.input), prod(resolved.output)) > MOST_VALUES:
            raise Undecided(f"{path} has more than {MOST_VALUES:,} values at each step")
        return resolved if resolved and not unknown_fields(resolved.node) else None

    def _factors(self, path: str) -> list[Factor] | None:
        """Return the factors of a node that is linear and has no state but one even delay."""
        resolved = self._understood(path)
        if resolved is None or path in self.circuit.inputs or path in self.circuit.outputs:
            return None
        node = resolved.node
        if node.type == "Delay":
            delay = values_of(resolved, "delay")
            return [] if not delay.ndim and 0 <= delay < inf else None
        is_batched = node.rule is ShapeRule.DENSE and resolved["weight"].ndim > 2
        if node.is_a(Family.NEURON) or node.is_a(Family.SPIKING) or is_batched:
            return None
        try:
            found = factors_of(resolved)
            bias = bias_of(resolved)
        except FloatingPointError:
            return None
        arrays = (
            f.weight if isinstance(f, Kernel) else f.values
            for f in found
            if not isinstance(f, Pool)
        )
        return found if all(map(_is_moderate, (bias, *arrays))) else None

    def _input_of(self, path: str, size: int) -> _Signal:
        total = _Signal({}, {})
        for source, is_late in self.feeds[path]:
            signal = self.signals.get(source) or _Signal({Origin(source): identity(size)}, {})
            parts: Any
            sums: Any
            for parts, sums in zip(signal, total, strict=True):
                for origin, part in parts.items():
                    # A bias is there from the start, unless a Delay held it back.
                    is_held = is_late and (origin.source is not None or bool(origin.delays))
                    _add(sums, origin._replace(late_steps=origin.late_steps + is_held), part)
        return total

    def _through(self, path: str, factors: list[Factor]) -> _Signal:
        resolved = self.circuit.resolved[path]
        maps, biases = self._input_of(path, prod(resolved.input))
        for factor in factors:
            maps = {origin: each.then(factor) for origin, each in maps.items()}
            biases = {
                origin: applied(factor, each[:, None])[:, 0] for origin, each in biases.items()
            }
        if resolved.node.type not in PORTS:
            maps = {
                origin: replace(each, nodes=(*each.nodes, path)) for origin, each in maps.items()
            }
        if "bias" in resolved.node.specs:
            _add(biases, Origin(None), bias_of(resolved))
        if resolved.node.type == "Delay":
            delay = float(f"{values_of(resolved, 'delay'):.6g}")
            maps = {_delayed(origin, delay): each for origin, each in maps.items()}
            biases = {_delayed(origin, delay): each for origin, each in biases.items()}
        return _Signal(maps, biases)

    def _layer(self, path: str) -> NormalLayer:
        node, shape = self.circuit.nodes[path], self.shapes[path].input or ()
        size, meaning = prod(shape), self._meaning(path)
        fields, gain, unit = meaning or ({}, np.ones(size), np.ones(size))
        total = _Signal({}, {})
        maps, biases = self._input_of(path, size)
        for origin, each in maps.items():
            _add(total.maps, _without_zero_delays(origin), each.then(Diagonal(gain)))
        for origin, bias in biases.items():
            _add(total.biases, _without_zero_delays(origin), bias * gain)
        layer = NormalLayer(path, node, shape, meaning is None, fields, gain, np.ones(size), *total)
        return layer.in_unit(unit)

    def _meaning(self, path: str) -> tuple[dict[str, Array], Array, Array] | None:
        """Return a layer's own fields, its gain and its unit; None if it is opaque."""
        resolved = self._understood(path)
        if resolved is None or not resolved.node.keeps_shape or "scale" in resolved.node.specs:
            return None
        size, specs = prod(resolved.output), resolved.node.specs
        fields, gain, unit = {}, np.ones(size), np.ones(size)
        for name in (name for name, spec in specs.items() if not spec.is_setting):
            values = resolved[name].read().astype(np.float64).ravel()
            is_gain = specs[name].role is Role.GAIN
            sizes = np.abs(values if is_gain else values[~np.isinf(values)])
            if not ((sizes == 0) | ((sizes > _SMALLEST) & (sizes < _LARGEST))).all():
                return None
            if is_gain:
                gain = gain * values
            else:
                fields[name] = values
            if name.endswith("threshold"):
                unit = np.where(np.isfinite(values) & (values != 0), np.abs(values), 1)
        return fields, gain, unit


def _is_moderate(values: Array) -> bool:
    if values.dtype != np.float64:
        return True
    largest = np.abs(values.reshape(len(values), -1)).max(axis=1)
    return bool(((largest == 0) | ((largest > _SMALLEST) & (largest < _LARGEST))).all())


def _add(sums: dict[Origin, Any], origin: Origin, part: Any) -> None:
    sums[origin] = sums[origin] + part if origin in sums else part


def _delayed(origin: Origin, delay: float) -> Origin:
    """Delays are not added up, since a run rounds each to whole steps."""
    return origin._replace(delays=tuple(sorted((*origin.delays, delay))))


def _without_zero_delays(origin: Origin) -> Origin:
    return origin._replace(delays=tuple(filter(None, origin.delays)))


def _move_gains_past(path: str, layers: dict[str, NormalLayer]) -> None:
    """Scale an uneven Delay's input to a greatest weight of 1, and undo that after it."""
    layer = layers[path]
    sizes = np.zeros(layer.size)
    for each in layer.maps.values():
        match each.chains:
            case [[Diagonal(values)]]:
                sizes = np.maximum(sizes, np.abs(values))
            case [[*_, Kernel() as kernel]]:
                sizes = np.maximum(
                    sizes, np.repeat(kernel.row_sizes, layer.size // len(kernel.rows))
                )
    sizes[sizes == 0] = 1
    layers[path] = layer.in_unit(sizes)
    for user in layers.values():
        if any(origin.source == path for origin in user.maps):
            maps = {o: m.after(sizes) if o.source == path else m for o, m in user.maps.items()}
            layers[user.path] = replace(user, maps=maps)
