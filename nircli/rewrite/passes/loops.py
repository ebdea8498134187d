"""Passes that lay out loops and ports as an importer needs them. Each needs a flat graph."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nircli.circuit.circuit import lower
from nircli.model.editable import EditableGraph
from nircli.model.graph import Edge, Graph
from nircli.model.names import join
from nircli.model.ops import Op, PutNode, RemoveNode, Rename, SetFields, SetMembers
from nircli.model.primitives import INPUT, OUTPUT
from nircli.model.summary import is_filled_with
from nircli.model.tensor import filled
from nircli.rewrite.draft import Draft
from nircli.rewrite.edit import Remark
from nircli.rewrite.edits.making import port
from nircli.rewrite.passes.scaling import add_constant, before, diagonal_weights
from nircli.rules.importers.layout import own_loops


def move_a_loops_bias(graph: Graph) -> Iterator[Op | Remark]:
    """Move one loop's bias to the weights that feed the loop, so that the first step has it."""
    circuit = lower(graph)
    for source, target in sorted(circuit.late):
        node = graph.nodes[source]
        bias = node.fields.get("bias") if "bias" in node.specs else None
        if bias and graph.users[source] == [target] and not is_filled_with(bias, 0):
            values = bias.read().reshape(bias.shape + (1,) * node.spatial_axes)
            yield from add_constant(graph, target, values)
            yield SetFields(source, {"bias": filled(0, bias.shape, bias.dtype)})
            return


def lengthen_own_loops(graph: Graph) -> Iterator[Op | Remark]:
    """Put an identity into each loop of two nodes, and before an Output that adds up edges."""
    editable, circuit = EditableGraph(graph), lower(graph)
    sums = (name for name in graph.outputs if len(graph.producers[name]) > 1)
    for path in (*(weights for _, weights in own_loops(graph)), *sums):
        yield from before(
            editable, path, "in", diagonal_weights(path, np.ones(circuit.resolved[path].input))
        )


def nest_own_loops(draft: Draft, graph: Graph) -> Iterator[Op | Remark]:
    """Make a subgraph of each layer and its own weights, to run as one recurrent layer."""
    circuit, editable = lower(graph), EditableGraph(graph)
    loops = list(own_loops(graph))
    for neuron, weights in loops:
        if Counter(n for n, _ in loops)[neuron] > 1 or (weights, neuron) not in circuit.late:
            continue
        shape = circuit.resolved[neuron].output
        nodes = {
            "input": port(INPUT, shape),
            "lif": graph[neuron],
            "w_rec": graph[weights],
            "output": port(OUTPUT, shape),
        }
        edges = ("input", "lif"), ("lif", "w_rec"), ("w_rec", "lif"), ("lif", "output")
        stem = neuron.removesuffix(".lif")
        name = neuron if stem == neuron else editable.free_name(stem)
        yield from (
            RemoveNode("", weights),
            PutNode("", neuron, Graph(nodes=nodes, edges=edges)),
            Rename("", {neuron: name}),
        )
        draft.follow({neuron: join(name, "lif"), weights: join(name, "w_rec")})


def visit_the_output_last(graph: Graph) -> Iterator[Op | Remark]:
    """List each loop's edges before the one that leaves it, for a search that goes depth first."""
    circuit = lower(graph)
    loop = {path: number for number, part in enumerate(circuit.loops) for path in part}

    def leaves(edge: Edge) -> tuple[bool, bool]:
        is_inside = loop.get(edge[0], -1) == loop.get(edge[1])
        return not is_inside, is_inside and edge[1] in onward

    # Within a loop, the way that leads out of it comes last too.
    exits = {a for a, b in graph.edges if a in loop and loop.get(b) != loop[a]}
    prompt = replace(circuit, wires=tuple(w for w in circuit.wires if w[:2] not in circuit.late))
    onward = prompt.reached(exits, backwards=True) if exits else set()
    if any(
        sorted(users, key=lambda user: leaves((name, user))) != users
        for name, users in graph.users.items()
    ):
        yield SetMembers("", replace(graph, edges=tuple(sorted(graph.edges, key=leaves))))
