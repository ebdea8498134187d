"""`builds-one-chain`: it starts at the name `input`, and follows only each node's first edge."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from nircli.circuit.circuit import lower
from nircli.frameworks.framework import Framework, Quirk
from nircli.importers.habit import Habit, Needs, Port, Repair, has
from nircli.importers.prediction import Effect, Import, Prediction
from nircli.importers.wiring import leaky_own_loops, own_loops
from nircli.model.editable import EditableGraph
from nircli.model.graph import Edge, Graph
from nircli.model.ops import Op, Rename, SetMembers
from nircli.model.passes import Moved, Step

_START, _END = "input", "output"


def chain_of(graph: Graph) -> list[str]:
    """Return the names that the importer visits. If it meets one again, that one comes last."""
    loop_weights = {weights for _, weights in leaky_own_loops(graph)}
    chain, seen = [_START], set[str]()
    while (name := chain[-1]) != _END and name not in seen:
        seen.add(name)
        users = [user for user in graph.users.get(name, ()) if user not in loop_weights]
        if not users:
            break
        chain.append(users[0])
    return chain


def _edges_built(graph: Graph, chain: list[str]) -> set[Edge]:
    edges, on_chain = set(pairwise(chain)), set(chain)
    for neuron, weights in leaky_own_loops(graph):
        if neuron in on_chain:
            edges |= {(neuron, weights), (weights, neuron)}
    return edges


def read(graph: Graph, framework: Framework) -> Iterator[Op]:
    chain = chain_of(graph)
    if chain[0] not in graph.inputs or chain[-1] not in graph.outputs:
        return
    built = _edges_built(graph, chain)
    if len(built) < len(graph.edges):
        used = {name for edge in built for name in edge}
        nodes = {name: node for name, node in graph.nodes.items() if name in used}
        kept = tuple(edge for edge in dict.fromkeys(graph.edges) if edge in built)
        yield SetMembers("", replace(graph, nodes=nodes, edges=kept))


def predict(case: Import) -> Iterator[Prediction]:
    graph = case.circuit.root
    chain = chain_of(graph)
    advice = None if _can_be_a_chain(graph) else "a model without branches, or another framework"
    if _START not in graph.inputs:
        text = f"starts at the name '{_START}', and no Input has it, so it builds the wrong layers"
        if len(chain) == 1:
            text = f"starts at the name '{_START}', which no node has, so it builds no layer at all"
        yield Prediction(Effect.DROPPED, next(iter(graph.inputs), ""), text, advice)
    elif chain[-1] in chain[:-1]:
        text = "hangs on this loop, since it follows each node's first edge"
        yield Prediction(Effect.REFUSED, chain[-1], text, advice)
    elif chain[-1] == _END and _END not in graph.outputs:
        text = f"stops at the name '{_END}', and leaves out this node and all after it"
        yield Prediction(Effect.DROPPED, _END, text, advice)
    else:
        built, on_chain = _edges_built(graph, chain), set(chain)
        needed = {path.partition("/")[0] for path in case.circuit.alive} | case.circuit.alive
        for source, user in graph.edges:
            touches_chain = source in on_chain or user in on_chain
            if touches_chain and user in needed and (source, user) not in built:
                text = f"follows only each node's first edge, and leaves out {source} → {user}"
                node = source if source in on_chain else user
                yield Prediction(Effect.DROPPED, node, text, advice, cause="branches")


def _can_be_a_chain(graph: Graph) -> bool:
    """Return whether the nodes that lead to the Output are in one line, their own loops apart."""
    circuit = lower(graph)
    loop_weights = {
        f"{path}/{weights}" if path else weights
        for path, level in graph.levels()
        for _, weights in own_loops(level)
    }
    return len(circuit.inputs) == len(circuit.outputs) == 1 and all(
        sum(source not in loop_weights for source in circuit.producers[path]) <= 1
        for path in circuit.alive
    )


def name_the_ports(graph: Graph, port: Port) -> Iterator[Step]:
    wanted = {}
    for ports, name in ((graph.inputs, _START), (graph.outputs, _END)):
        if len(ports) == 1 and ports != [name]:
            wanted[ports[0]] = name
    editable = EditableGraph(graph)
    in_the_way = [name for name in wanted.values() if name in graph.nodes and name not in wanted]
    if names := wanted | {name: editable.free_name(name) for name in in_the_way}:
        yield Rename("", names)
        yield Moved(names)


HABIT = Habit(
    Quirk.BUILDS_ONE_CHAIN,
    has(Quirk.BUILDS_ONE_CHAIN),
    predict,
    (Repair(Needs.ALL_NODES, name_the_ports),),
    read,
)
