"""Inlining subgraphs, so that a nested model becomes one level."""

from collections import Counter
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace

from nircli.errors import NirError
from nircli.model.graph import Edge, Graph
from nircli.model.names import join
from nircli.model.node import ID_FIELD, Node
from nircli.model.primitives import PORTS

_MOST_EDGES = 2_000_000


@dataclass(frozen=True)
class Flattened:
    """A model with its subgraphs inlined.

    `names` maps each kept node's old path to its new name. `dropped` lists, as (path, field), the
    metadata of subgraphs and their ports, which is lost.
    """

    graph: Graph
    names: Mapping[str, str]
    dropped: tuple[tuple[str, str], ...]


def flatten(root: Graph, kept_ports: Container[str] = ()) -> Flattened:
    """Inline every subgraph, and name its nodes `outer.inner`.

    An edge into a subgraph goes to the users of all its Inputs, and an edge out of it comes from
    the producers of all its Outputs. The ports in `kept_ports` stay, with a type such as
    "inner Input".
    """
    if not any(isinstance(node, Graph) for node in root.nodes.values()):
        return Flattened(root, {name: name for name in root.nodes}, ())
    nodes: dict[str, Node] = {}
    names: dict[str, str] = {}
    dropped: list[tuple[str, str]] = []
    edges: list[Edge] = []
    ports: list[str] = []
    prefixes = {"": ""}
    for path, level in root.levels():
        prefix = prefixes[path]
        for name in level.order:
            node, inner = level.nodes[name], join(path, name)
            if isinstance(node, Graph):
                prefixes[inner] = prefix + name + "."
                dropped += _lost_fields(inner, node)
            elif path and node.type in PORTS:
                ports.append(_port_key(inner))
                dropped += _lost_fields(inner, node)
            elif prefix + name in nodes:
                raise _name_clash(root, prefix + name, inner, names)
            else:
                nodes[prefix + name], names[inner] = node, prefix + name
        for source, target in level.edges:
            starts = _ends(level, path, prefix, source, leaving=True)
            stops = _ends(level, path, prefix, target, leaving=False)
            edges += [(start, stop) for start in starts for stop in stops]
    kept = {key: key[1:] for key in ports if key[1:] in kept_ports}
    for path in kept.values():
        nodes[path], names[path] = Node(f"inner {root[path].type}", root[path].fields), path
    edges = [(kept.get(source, source), kept.get(target, target)) for source, target in edges]
    removed_ports = [port for port in ports if port not in kept]
    graph = replace(root, nodes=nodes, edges=bypass(root, edges, removed_ports))
    return Flattened(graph, names, tuple(dropped))


def _port_key(path: str) -> str:
    """A temporary name for a port. No node can have it, since HDF5 names cannot hold a NUL."""
    return "\0" + path


def _ends(level: Graph, path: str, prefix: str, name: str, *, leaving: bool) -> list[str]:
    """The flat names that one end of an edge stands for."""
    node = level.nodes.get(name)
    if isinstance(node, Graph):
        inner = node.outputs if leaving else node.inputs
        # If the subgraph has no such port, the edge stays, and points at a missing node.
        return [_port_key(join(join(path, name), port)) for port in inner] or [prefix + name]
    if path and node is not None and node.type in PORTS:
        return [_port_key(join(path, name))]
    return [prefix + name]


def bypass(root: Graph, edges: list[Edge], ports: list[str]) -> tuple[Edge, ...]:
    """Join each port's producers to its users. Two routes between two nodes stay two edges."""
    counts = Counter(edges)
    producers: dict[str, dict[str, None]] = {port: {} for port in ports}
    users: dict[str, dict[str, None]] = {port: {} for port in ports}

    def index(source: str, target: str) -> None:
        users.get(source, {})[target] = None
        producers.get(target, {})[source] = None

    for edge in counts:
        index(*edge)
    for port in ports:
        counts.pop((port, port), None)
        into = {p: counts.pop((p, port)) for p in producers.pop(port) if (p, port) in counts}
        out_of = {u: counts.pop((port, u)) for u in users.pop(port) if (port, u) in counts}
        if len(counts) + sum(into.values()) * sum(out_of.values()) > _MOST_EDGES:
            raise NirError(f"cannot flatten {root.label}", f"it gives over {_MOST_EDGES:,} edges")
        for source, ways_in in into.items():
            for target, ways_out in out_of.items():
                counts[source, target] += ways_in * ways_out
                index(source, target)
    return tuple(counts.elements())


def _lost_fields(path: str, node: Node) -> list[tuple[str, str]]:
    expected = ("shape", ID_FIELD) if node.type in PORTS else (ID_FIELD,)
    fields = [name for name in node.fields if name not in expected]
    return [(path, name) for name in (*fields, *map("@".join, node.attributes))]


def _name_clash(root: Graph, name: str, path: str, names: Mapping[str, str]) -> NirError:
    other = next(old for old, new in names.items() if new == name)
    return NirError(
        f"cannot flatten {root.label}",
        f"{other} and {path} would both be named {name}",
        hint="`nir rename` on one of them first",
    )
