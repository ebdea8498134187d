"""`builds-one-chain`: it starts at the name `input`, and follows only each node's first edge."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from nircli.frameworks.framework import Framework
from nircli.importers.layers import leaky_own_loops
from nircli.model.graph import Graph
from nircli.model.ops import Op, SetMembers


def chain_of(graph: Graph) -> list[str]:
    """Return the names that the importer visits. If it meets one again, that one comes last."""
    loop_weights = {weights for _, weights in leaky_own_loops(graph)}
    chain, seen = ["input"], set[str]()
    while (name := chain[-1]) != "output" and name not in seen:
        seen.add(name)
        users = [user for user in graph.users.get(name, ()) if user not in loop_weights]
        if not users:
            break
        chain.append(users[0])
    return chain


def read(graph: Graph, framework: Framework) -> Iterator[Op]:
    chain = chain_of(graph)
    if chain[0] not in graph.inputs or chain[-1] not in graph.outputs:
        return
    edges, on_chain = set(pairwise(chain)), set(chain)
    for neuron, weights in leaky_own_loops(graph):
        if neuron in on_chain:
            edges |= {(neuron, weights), (weights, neuron)}
    if len(edges) < len(graph.edges):
        used = {name for edge in edges for name in edge}
        nodes = {name: node for name, node in graph.nodes.items() if name in used}
        kept = tuple(edge for edge in dict.fromkeys(graph.edges) if edge in edges)
        yield SetMembers("", replace(graph, nodes=nodes, edges=kept))
