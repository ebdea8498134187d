"""Patterns of edges that several importers look for: loose ends, and recurrent layers."""

from collections.abc import Iterator
from typing import NamedTuple

from nircli.circuit.circuit import Circuit
from nircli.importers.prediction import Effect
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


def loose_ends(level: Graph) -> tuple[list[str], list[str]]:
    """Return the nodes that end up as ports. `nir.read` adds a port to every loose end."""
    return (
        [n for n in level.order if level.nodes[n].type == INPUT or not level.producers[n]],
        [n for n in level.order if level.nodes[n].type == OUTPUT or not level.users[n]],
    )


def extra_inputs(level: Graph) -> list[str]:
    """Return the Inputs and loose starts, without the one that counts as the first Input."""
    starts = loose_ends(level)[0]
    first = level.inputs[:1] or starts[:1]
    return [name for name in starts if name not in first]


def extra_outputs(level: Graph) -> list[str]:
    """Return the Outputs and dead ends, without the one that counts as the first Output."""
    ends = loose_ends(level)[1]
    first = level.outputs[:1] or ends[:1]
    return [name for name in ends if name not in first]


def effect_of_another_shape(circuit: Circuit, path: str) -> Effect:
    """Return what happens if this node gives an image of another size than the file says."""
    later = (circuit.nodes[each] for each in circuit.reached([path]))
    has_fixed_size = (ShapeRule.DENSE, ShapeRule.ELEMENTWISE)
    return Effect.REFUSED if any(node.rule in has_fixed_size for node in later) else Effect.CHANGED
