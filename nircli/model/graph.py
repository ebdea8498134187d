"""A graph of named nodes, faults included: repeated edges, and edges to nodes that are missing."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

from nircli.model.hooks import HOOKS, ShowsItself
from nircli.model.names import join, prefixes
from nircli.model.node import Node
from nircli.model.order import dataflow_order
from nircli.model.primitives import GRAPH, INPUT, OUTPUT
from nircli.model.tensor import Tensor

if TYPE_CHECKING:
    import networkx as nx

Edge = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Envelope:
    """What a file holds around its root node. `extras` has its other datasets and attributes."""

    label: str
    version: Tensor | None
    extras: Node
    close: Callable[[], None]
    # Opens the file again for a `with` block, if it was closed.
    reopened: Callable[[], AbstractContextManager[None]] = nullcontext


@dataclass(frozen=True, eq=False, repr=False)
class Graph(ShowsItself, Node):
    """One level of a model; a subgraph is a `Graph` among the `nodes`.

    The root of a file is always a `Graph`, and has an `envelope`. Where the file holds a bare node,
    the root has that node's type and fields, and no nodes.
    """

    type: str = GRAPH
    nodes: Mapping[str, Node] = field(default_factory=dict)
    edges: tuple[Edge, ...] = ()
    envelope: Envelope | None = None
    # The edit that the library made this graph with. A copy of the graph does not keep it.
    made_by: object = field(default=None, init=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "nodes", MappingProxyType(dict(self.nodes)))
        object.__setattr__(self, "edges", tuple((a, b) for a, b in self.edges))

    @property
    def is_bare(self) -> bool:
        return self.type != GRAPH

    @property
    def label(self) -> str:
        """The file's name, for messages."""
        return self.envelope.label if self.envelope else "the graph"

    @property
    def version(self) -> str | None:
        """The release of `nir` that the file says wrote it."""
        stored = self.envelope.version if self.envelope else None
        return stored.text() if stored else None

    @cached_property
    def users(self) -> Mapping[str, list[str]]:
        """The targets of the edges from each name at this level, even if no node has it."""
        return self._neighbours(0, 1)

    @cached_property
    def producers(self) -> Mapping[str, list[str]]:
        """The sources of the edges into each name at this level, even if no node has it."""
        return self._neighbours(1, 0)

    def _neighbours(self, near: int, far: int) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {name: [] for name in self.nodes}
        for edge in self.edges:
            found.setdefault(edge[near], []).append(edge[far])
            found.setdefault(edge[far], [])
        return found

    @cached_property
    def order(self) -> tuple[str, ...]:
        """This level's names in dataflow order, for printing: it cuts loops by name."""
        return tuple(name for name in self.order_with_missing if name in self.nodes)

    @cached_property
    def order_with_missing(self) -> tuple[str, ...]:
        """The same order, with the names that an edge uses and no node has."""
        inputs = {name for name, node in self.nodes.items() if node.type == INPUT}
        return tuple(dataflow_order(self.users, self.producers, inputs))

    @property
    def inputs(self) -> list[str]:
        return [name for name in self.order if self.nodes[name].type == INPUT]

    @property
    def outputs(self) -> list[str]:
        return [name for name in self.order if self.nodes[name].type == OUTPUT]

    def walk(self) -> Iterator[tuple[str, Node]]:
        """Yield (path, node) at every depth in dataflow order, each subgraph before its contents.

        A bare root yields itself, with the empty path; a root graph does not.
        """
        if self.is_bare:
            yield "", self
        yield from self._walk("")

    def _walk(self, path: str) -> Iterator[tuple[str, Node]]:
        for name in self.order:
            node = self.nodes[name]
            yield join(path, name), node
            if isinstance(node, Graph):
                yield from node._walk(join(path, name))

    def levels(self, path: str = "") -> Iterator[tuple[str, "Graph"]]:
        """Yield (path, graph) for this graph and every subgraph."""
        yield path, self
        if any(isinstance(node, Graph) for node in self.nodes.values()):
            for name in self.order:
                if isinstance(node := self.nodes[name], Graph):
                    yield from node.levels(join(path, name))

    def all_edges(self) -> Iterator[Edge]:
        """The edges of every level, between paths."""
        for path, level in self.levels():
            for source, target in level.edges:
                yield join(path, source), join(path, target)

    def split(self, path: str) -> tuple[str, str]:
        """Return the path of the node's graph, and the node's name, which may contain a `/`."""
        return self._locate(path)[1:]

    def _locate(self, path: str) -> tuple["Graph", str, str]:
        level = self
        parent = ""
        rest = path
        while rest not in level.nodes:
            head = next((each for each in prefixes(rest) if each in level.nodes), None)
            if head is None or not isinstance(inner := level.nodes[head], Graph):
                raise KeyError(path)
            level = inner
            parent = join(parent, head)
            rest = rest[len(head) + 1 :]
        return level, parent, rest

    def level(self, path: str) -> "Graph":
        """The graph at `path`."""
        if not isinstance(found := self[path], Graph):
            raise KeyError(path)
        return found

    def __getitem__(self, path: str) -> Node:
        if path in ("", "/"):
            return self
        level, _, name = self._locate(path)
        return level.nodes[name]

    def __contains__(self, item: object) -> bool:
        """Whether this path, or this very node (not one equal to it), is in the graph."""
        if not isinstance(item, str):
            return any(node is item for _, node in self.walk())
        try:
            self[item]
        except KeyError:
            return False
        return True

    def __iter__(self) -> Iterator[str]:
        return (path for path, _ in self.walk())

    def to_networkx(self) -> "nx.MultiDiGraph[str]":
        """This level as a new networkx graph, keyed by name, with the data `node` and `type`.

        Both are None for a name that only an edge mentions. A subgraph's `node` is a `Graph`.
        """
        import networkx as nx

        network: nx.MultiDiGraph[str] = nx.MultiDiGraph()
        for name in self.users:
            node = self.nodes.get(name)
            network.add_node(name, node=node, type=node.type if node else None)
        network.add_edges_from(self.edges)
        return network

    def to_nir(self, **options: Any) -> Any:
        """This model as a `nir.NIRGraph`, wholly in memory. `options` go to `nir.read`."""
        return HOOKS.to_nir(self, **options)

    def as_result_of(self, edit: object) -> "Graph":
        """Return a copy that shows what the edit did when it is printed."""
        result = replace(self)
        object.__setattr__(result, "made_by", edit)
        return result

    def close(self) -> None:
        """Close the file that the tensors are read from."""
        if self.envelope:
            self.envelope.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
