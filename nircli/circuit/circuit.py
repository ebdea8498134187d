"""A model as it is meant: flat, with every edge real and every field resolved."""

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
    """The paths of the nodes that the stored `edge` joins: for a subgraph, one of its ports."""

    source: str
    target: str
    edge: Edge


@dataclass(frozen=True, eq=False)
class Circuit:
    """`nodes` are in the order of printing, and subgraphs are among them only as their ports.

    `loose_edges` were left out, since they name no node or a subgraph without a port for them. The
    rest is worked out on first use, so that only those who need networkx pay for importing it.
    """

    root: Graph
    nodes: Mapping[str, Node]
    wires: tuple[Wire, ...]
    loose_edges: tuple[Edge, ...]

    @cached_property
    def resolved(self) -> Mapping[str, Resolved]:
        """The nodes that have a meaning. The others have a fault, an unknown type or no shape."""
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
        top = self.root.nodes
        return {p: n for p, n in self.nodes.items() if n.type not in PORTS or p in top or not p}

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
        """The nodes of each part in which every node leads back to itself."""
        place = {path: number for number, path in enumerate(self.nodes)}
        if all(place[source] < place[target] for source, target, _ in self.wires):
            return []
        parts = (sorted(part, key=place.__getitem__) for part in _cyclic_parts(self.network))
        return sorted(parts, key=lambda part: place[part[0]])

    @cached_property
    def late(self) -> frozenset[Edge]:
        """The edges that carry the step before: those from inside a loop to where it is fed.

        What loops remain without them are cut in the same way, so names play no part.
        """
        late: set[Edge] = set()
        if not (pending := [set(loop) for loop in self.loops]):
            return frozenset()
        rest = self.network.copy()
        for part in pending:
            fed = {p for p in part if not part.issuperset(rest.pred[p])} | part & {*self.inputs}
            entries = fed or {p for p in part if self.nodes[p].is_a(Family.NEURON)} or part
            cut = [edge for edge in rest.in_edges(entries) if edge[0] in part]
            rest.remove_edges_from(cut)
            late.update(cut)
            pending += _cyclic_parts(rest.subgraph(part))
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
        fed = () if avoiding else {w.source if backwards else w.target for w in self.wires}
        # Without loops, a walk against the edges from any node then ends at a start.
        if not avoiding and self.nodes.keys() - fed <= starts and not self.loops:
            return set(self.nodes)
        import networkx as nx

        network = self.network.reverse(copy=False) if backwards else self.network
        if avoiding:
            network = nx.subgraph_view(network, filter_node=lambda path: path not in avoiding)
        return reached(network, starts)


def lower(root: Graph) -> Circuit:
    """Return the model's circuit. It refuses nothing: what makes no sense is left out."""
    nodes = {path: node for path, node in root.walk() if not path or not isinstance(node, Graph)}
    wires: list[Wire] = []
    loose: list[Edge] = []
    for path, level in root.levels():
        place = {name: number for number, name in enumerate(level.order)}
        for ends in sorted(
            level.edges, key=lambda e: (place.get(e[0], -1), place.get(e[1], -1), e)
        ):
            edge = join(path, ends[0]), join(path, ends[1])
            sources = _ends(level.nodes.get(ends[0]), edge[0], leaving=True)
            targets = _ends(level.nodes.get(ends[1]), edge[1], leaving=False)
            wires += [Wire(source, target, edge) for source in sources for target in targets]
            loose += [] if sources and targets else [edge]
    return Circuit(root, MappingProxyType(nodes), tuple(wires), tuple(loose))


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
