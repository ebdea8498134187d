"""Edges in the style of early releases, which named a subgraph's ports with a dot."""

from collections.abc import Iterator
from typing import NamedTuple

from nircli.model.graph import Graph
from nircli.model.names import join
from nircli.model.ops import AddEdge, MoveUses, Op, PutNode, RemoveNode, Rename
from nircli.model.primitives import INPUT, OUTPUT, PORTS


class Explanation(NamedTuple):
    """What a missing name means, what to do about it, and the fix if only one is right."""

    meaning: str
    hint: str
    repair: tuple[Op, ...] | None = None


def old_style_names(path: str, level: Graph) -> dict[str, Explanation]:
    """Explain each missing name of this graph that is in the old style."""
    missing = [name for name in level.users if name not in level.nodes]
    found = {}
    for name in missing:
        if explanation := _inlined_subgraph(path, level, name):
            found[name] = explanation
    by_subgraph: dict[str, list[str]] = {}
    for name in missing:
        for cut in (index for index, letter in enumerate(name) if letter == "."):
            inner = level.nodes.get(name[:cut])
            if isinstance(inner, Graph) and name[cut + 1 :] in (*inner.inputs, *inner.outputs):
                by_subgraph.setdefault(name[:cut], []).append(name)
    for subgraph, names in by_subgraph.items():
        found |= dict.fromkeys(names, _named_ports(path, level, subgraph, names))
    return found


def _named_ports(path: str, level: Graph, name: str, ports: list[str]) -> Explanation:
    """Explain edges that name ports of the subgraph `name`, as `name.input`."""
    inner = level.level(name)
    whole = join(path, name)
    meaning = f"the old way to name a port of the subgraph {whole}"
    wrong_way = {INPUT: level.users, OUTPUT: level.producers}
    if any(wrong_way[inner.nodes[port[len(name) + 1 :]].type][port] for port in ports):
        return Explanation(meaning, "export it again: an edge leaves an Input, or enters an Output")
    if len(inner.inputs) <= 1 and len(inner.outputs) <= 1:
        rename = Rename(path, dict.fromkeys(ports, name))
        return Explanation(meaning, f"points them at {whole}", (rename,))
    is_taken = any(f"{name}.{each}" in level.nodes for each in inner.nodes)
    if is_taken or level.users[name] or level.producers[name] or inner.fields:
        return Explanation(
            meaning, "export it flat: an edge to a subgraph reaches all of its ports"
        )
    hint = f"inlines {whole}, since an edge to it would reach all of its ports"
    return Explanation(meaning, hint, tuple(_inlining(path, name, inner)))


def _inlining(path: str, name: str, inner: Graph) -> Iterator[Op]:
    yield RemoveNode(path, name)
    yield from (PutNode(path, f"{name}.{each}", node) for each, node in inner.nodes.items())
    yield from (AddEdge(path, f"{name}.{a}", f"{name}.{b}") for a, b in inner.edges)
    ports = (each for each, node in inner.nodes.items() if node.type in PORTS)
    yield from (RemoveNode(path, f"{name}.{each}", bypass=True) for each in ports)


def _inlined_subgraph(path: str, level: Graph, name: str) -> Explanation | None:
    """Explain edges to `name`, where an exporter wrote that subgraph's nodes as `name.node`."""
    inputs = [port for port in level.inputs if port.startswith(f"{name}.")]
    outputs = [port for port in level.outputs if port.startswith(f"{name}.")]
    if len(inputs) != 1 or len(outputs) != 1:
        return None
    if level.producers[inputs[0]] or level.users[outputs[0]]:
        return None
    meaning = f"a subgraph whose nodes were written out as {join(path, name)}.*"
    if name in level.users[name]:
        return Explanation(
            meaning, "export it again: its edge to itself may or may not be a second loop"
        )
    repair: tuple[Op, ...] = (
        MoveUses(path, name, outputs),
        Rename(path, {name: inputs[0]}),
        *(RemoveNode(path, port, bypass=True) for port in (*inputs, *outputs)),
    )
    return Explanation(meaning, f"joins them through {inputs[0]} and {outputs[0]}", repair)
