"""Which weights add up in which neuron layers, and so must share a unit."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from nircli.circuit.circuit import Circuit, lower
from nircli.equivalence.factors import is_linear
from nircli.frameworks.framework import Framework
from nircli.importers.reading import as_read
from nircli.model.graph import Graph
from nircli.model.node import Node
from nircli.model.primitives import Family
from nircli.model.resolve import is_sound


@dataclass(eq=False)
class WeightGroup:
    """Weight nodes, and the layers that they feed.

    It `is_closed` if those layers take nothing else, and the weights feed nothing else.
    """

    weights: list[str] = field(default_factory=list)
    layers: list[str] = field(default_factory=list)
    is_closed: bool = True

    @property
    def members(self) -> frozenset[str]:
        return frozenset(self.weights + self.layers)


def weight_groups(fixed: Graph, framework: Framework) -> list[WeightGroup]:
    """Return a group for all weights, as the framework wires a model with no batch axes."""
    circuit = lower(as_read(fixed, framework))
    group_of = {
        path: WeightGroup([path])
        for path, node in fixed.walk()
        if node.is_a(Family.WEIGHTS) and "weight" in node.fields
    }
    # The other nodes pass a signal on in its unit.
    ports = {*circuit.inputs, *circuit.outputs}
    ends = {
        path: node
        for path, node in circuit.nodes.items()
        if path in ports or node.is_a(Family.WEIGHTS) or not is_linear(node)
    }
    for path, node in ends.items():
        sources = _nearest_before(circuit, path, ends)
        groups = list(dict.fromkeys(group_of[p] for p in sources if p in group_of))
        is_layer = (node.is_a(Family.NEURON) or node.is_a(Family.SPIKING)) and is_sound(node)
        if is_layer and groups:
            joined = WeightGroup(
                [p for group in groups for p in group.weights],
                [p for group in groups for p in group.layers] + [path],
                all(group.is_closed for group in groups) and all(p in group_of for p in sources),
            )
            group_of |= dict.fromkeys(joined.weights, joined)
        else:
            for group in groups:
                group.is_closed = False
    return list(dict.fromkeys(group_of.values()))


def _nearest_before(circuit: Circuit, path: str, ends: Mapping[str, Node]) -> list[str]:
    """Return the `ends` from which a signal comes to this node without passing another."""
    passed = list(dict.fromkeys(circuit.producers[path]))
    for current in passed:
        if current not in ends:
            passed += [p for p in dict.fromkeys(circuit.producers[current]) if p not in passed]
    return [each for each in passed if each in ends]
