"""What a model computes: one flat graph, with no loose edges and every field resolved."""

from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from nircli.model.flattening import bypass
from nircli.model.graph import Edge, Graph
from nircli.model.names import join
from nircli.model.node import Node
from nircli.model.primitives import INPUT, OUTPUT, PORTS, Family
from nircli.model.resolve import Resolved, resolve
from nircli.model.shapes import infer_shapes

if TYPE_CHECKING:
    from networkx import MultiDiGraph


class Wire(NamedTuple):
    """An edge between two paths. Where the stored `edge` names a subgraph, this names its port."""

    source: str
    target: str
    edge: Edge


@dataclass(frozen=True, eq=False)
class Circuit:
    """A model as one flat graph.

    `nodes` are in the order of printing. A subgraph is not among them, but its ports are.
    `loose_edges` were left out: they name a missing node, or a subgraph with no port for them.
    The rest is computed on first use, so that networkx is imported only where it is needed.
    """

    root: Graph
    nodes: Mapping[str, Node]
    wires: tuple[Wire, ...]
    loose_edges: tuple[Edge, ...]

    @cached_property
    def resolved(self) -> Mapping[str, Resolved]:
        """The nodes that can be resolved. The others have a fault, an unknown type or no shape."""
        shapes = infer_shapes(self.root)
        found = {path: resolve(node, shapes[path].arriving) for path, node in self.nodes.items()}
        return MappingProxyType({path: each for path, each in found.items() if each})

    @cached_property
    def inputs(self) -> list[str]:
        return [path for path, node in self.steps.items() if node.type == INPUT]

    @cached_property
    def outputs(self) -> list[str]:
        return [path for path, node in self.steps.items() if node.type == OUTPUT]

    @cached_property
    def steps(self) -> Mapping[str, Node]:
        """The nodes without the ports of subgraphs."""
        return {
            path: node
            for path, node in self.nodes.items()
            if node.type not in PORTS or path in self.root.nodes or not path
        }

    @cached_property
    def producers(self) -> Mapping[str, list[str]]:
        found: dict[str, list[str]] = {path: [] for path in self.nodes}
        for source, target, _ in self.wires:
            found[target].append(source)
        return found

    @cached_property
    def users(self) -> Mapping[str, list[str]]:
        found: dict[str, list[str]] = {path: [] for path in self.nodes}
        for source, target, _ in self.wires:
            found[source].append(target)
        return found

    @cached_property
    def network(self) -> "MultiDiGraph[str]":
        return _frozen(self.nodes, (wire[:2] for wire in self.wires))

    @cached_property
    def step_network(self) -> "MultiDiGraph[str]":
        """The network of the `steps`, with edges that pass through the ports of subgraphs."""
        ports = [path for path in self.nodes if path not in self.steps]
        return _frozen(self.steps, bypass(self.root, [wire[:2] for wire in self.wires], ports))

    @cached_property
    def loops(self) -> list[list[str]]:
        """The nodes of each loop: each strongly connected component that has a cycle."""
        place = {path: number for number, path in enumerate(self.nodes)}
        if all(place[source] < place[target] for source, target, _ in self.wires):
            return []
        parts = (sorted(part, key=place.__getitem__) for part in _cyclic_parts(self.network))
        return sorted(parts, key=lambda part: place[part[0]])

    @cached_property
    def late(self) -> frozenset[Edge]:
        """The edges that carry the value of the step before.

        They go from inside a loop to the nodes where the signal enters it. Any loops that remain
        without them are cut in the same way, so the result does not depend on names.
        """
        if not self.loops:
            return frozenset()
        late: set[Edge] = set()
        rest = self.network.copy()
        pending = [set(loop) for loop in self.loops]
        for loop in pending:
            entries = {path for path in loop if not loop.issuperset(rest.pred[path])}
            entries |= loop.intersection(self.inputs)
            if not entries:
                neurons = {path for path in loop if self.nodes[path].is_a(Family.NEURON)}
                entries = neurons or loop
            cut = [edge for edge in rest.in_edges(entries) if edge[0] in loop]
            rest.remove_edges_from(cut)
            late.update(cut)
            pending += _cyclic_parts(rest.subgraph(loop))
        return frozenset(late)

    @cached_property
    def alive(self) -> frozenset[str]:
        """The Outputs, and every node that leads to one."""
        return frozenset(self.reached(self.outputs, backwards=True))

    def reached(
        self, starts: Iterable[str], *, backwards: bool = False, avoiding: Container[str] = ()
    ) -> set[str]:
        """Return `starts`, and every node that edges lead to from them."""
        starts = set(starts)
        if not avoiding:
            # The usual case needs no search: with no loops, the first nodes reach all others.
            later = {wire.source if backwards else wire.target for wire in self.wires}
            if self.nodes.keys() - later <= starts and not self.loops:
                return set(self.nodes)
        import networkx as nx

        network = self.network.reverse(copy=False) if backwards else self.network
        if avoiding:
            network = nx.subgraph_view(network, filter_node=lambda path: path not in avoiding)
        return reached(network, starts)


def lower(root: Graph) -> Circuit:
    """Return the model's circuit. It never raises: edges that lead nowhere are left out."""
    nodes = {path: node for path, node in root.walk() if not path or not isinstance(node, Graph)}
    wires: list[Wire] = []
    loose: list[Edge] = []
    for path, level in root.levels():
        for start, end in _in_dataflow_order(level):
            edge = join(path, start), join(path, end)
            sources = _ends(level.nodes.get(start), edge[0], leaving=True)
            targets = _ends(level.nodes.get(end), edge[1], leaving=False)
            if sources and targets:
                wires += [Wire(source, target, edge) for source in sources for target in targets]
            else:
                loose.append(edge)
    return Circuit(root, MappingProxyType(nodes), tuple(wires), tuple(loose))


def _in_dataflow_order(level: Graph) -> list[Edge]:
    place = {name: number for number, name in enumerate(level.order)}
    return sorted(
        level.edges, key=lambda edge: (place.get(edge[0], -1), place.get(edge[1], -1), edge)
    )


def reached(network: "MultiDiGraph[str]", starts: Iterable[str]) -> set[str]:
    import networkx as nx

    return {path for layer in nx.bfs_layers(network, list(starts)) for path in layer}


def _ends(node: Node | None, path: str, *, leaving: bool) -> list[str]:
    if isinstance(node, Graph):
        return [join(path, name) for name in (node.outputs if leaving else node.inputs)]
    return [path] if node else []


def _frozen(nodes: Iterable[str], edges: Iterable[Edge]) -> "MultiDiGraph[str]":
    import networkx as nx

    network: MultiDiGraph[str] = nx.MultiDiGraph()
    network.add_nodes_from(nodes)
    network.add_edges_from(edges)
    nx.freeze(network)
    return network


def _cyclic_parts(network: "MultiDiGraph[str]") -> Iterator[set[str]]:
    import networkx as nx

    for part in nx.strongly_connected_components(network):
        if len(part) > 1 or network.has_edge(*part, *part):
            yield part
