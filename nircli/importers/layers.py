"""Finding recurrent layers: neurons with dense weights that serve only their loop."""

from collections.abc import Iterator
from typing import NamedTuple

from nircli.model.graph import Edge, Graph
from nircli.model.primitives import INPUT, OUTPUT, Family, ShapeRule


class LayerNames(NamedTuple):
    """The four nodes of a subgraph that is one recurrent layer."""

    input: str
    neuron: str
    weights: str
    output: str

    @property
    def edges(self) -> tuple[Edge, ...]:
        """The edges with which any reader takes the four as one recurrent layer."""
        return (
            (self.input, self.neuron),
            (self.neuron, self.weights),
            (self.weights, self.neuron),
            (self.neuron, self.output),
        )


def layer_names(level: Graph) -> LayerNames | None:
    """Return the nodes of a subgraph that has only two ports, spiking neurons and dense weights."""
    found = {}
    for name, node in level.nodes.items():
        if node.is_a(Family.NEURON) and node.is_a(Family.SPIKING):
            found["neuron"] = name
        elif node.rule is ShapeRule.DENSE:
            found["weights"] = name
        elif node.type in (INPUT, OUTPUT):
            found[node.type.lower()] = name
    return LayerNames(**found) if len(found) == len(level.nodes) == 4 else None


def own_loops(level: Graph) -> Iterator[Edge]:
    """Yield each layer of spiking neurons, with dense weights that serve only its loop."""
    for name in level.order:
        users = level.users[name]
        if level.nodes[name].rule is not ShapeRule.DENSE or len(users) != 1:
            continue
        neuron = level.nodes.get(users[0])
        is_spiking = neuron and neuron.is_a(Family.NEURON) and neuron.is_a(Family.SPIKING)
        if is_spiking and level.producers[name] == users:
            yield users[0], name


def leaky_own_loops(level: Graph) -> Iterator[Edge]:
    """Yield the own loops of LIF and CubaLIF layers, which are those that importers look for."""
    return (loop for loop in own_loops(level) if level.nodes[loop[0]].is_a(Family.LEAKY))
