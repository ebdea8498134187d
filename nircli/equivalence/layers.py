"""What a normal form is made of: layers, and the maps and biases into each."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import prod
from typing import NamedTuple

import numpy as np

from nircli.equivalence.factors import Diagonal
from nircli.equivalence.maps import LinearMap
from nircli.equivalence.neurons import USUAL_VALUES, VOLTAGES, neuron_kind
from nircli.equivalence.tolerance import Sums
from nircli.model.blocks import Shape
from nircli.model.node import Node
from nircli.model.primitives import PORTS, Family
from nircli.model.tensor import Array


class Route(NamedTuple):
    """Where a part of a layer's input comes from (a layer, or None for a bias), and how late."""

    source: str | None
    late_steps: int = 0
    delays: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class NormalLayer:
    """A port, neurons, a Threshold, an uneven Delay, or an opaque node: one known only as stored.

    Every array is flat, and time is counted in steps. `maps`, `biases` and the voltages among the
    `fields` are in units of the threshold: the stored weights were multiplied by `gain`, and all
    were divided by `unit`. `rules` has in words what else decides the layer's output, such as its
    kind of reset. `NeuronForm` explains `step_gain`.
    """

    path: str
    node: Node
    shape: Shape
    is_opaque: bool
    rules: Mapping[str, str]
    fields: Mapping[str, Array]
    gain: Array
    step_gain: Array
    unit: Array
    maps: Mapping[Route, LinearMap] = field(default_factory=dict)
    biases: Mapping[Route, Sums] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def has_fixed_order(self) -> bool:
        return self.is_opaque or self.node.type in PORTS or "readout" in self.rules

    @property
    def kind(self) -> str:
        """Its type or, for neurons, the simplest type that steps as they do."""
        if self.is_opaque or not self.node.is_a(Family.NEURON):
            return self.node.type
        return neuron_kind(self.fields, self.node.is_a(Family.SPIKING))

    def values_of(self, name: str) -> Array:
        """Return one of the `fields`, or its usual value if the layer does not list it."""
        if name in self.fields:
            return self.fields[name]
        return np.broadcast_to(USUAL_VALUES[name], self.size)

    def with_input_times(self, factors: Array) -> "NormalLayer":
        return replace(
            self,
            maps={route: each.then(Diagonal(factors)) for route, each in self.maps.items()},
            biases={route: each.times(factors) for route, each in self.biases.items()},
        )

    def in_unit(self, unit: Array) -> "NormalLayer":
        """Return the same layer with its voltages and its input divided by `unit`."""
        fields = {
            name: values / unit if name in VOLTAGES else values
            for name, values in self.fields.items()
        }
        return replace(self.with_input_times(1 / unit), unit=self.unit * unit, fields=fields)
