"""From a file to a `Graph`. Reading never fixes or checks a model."""

from collections.abc import Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path

from nircli.errors import NirError
from nircli.model.graph import Edge, Envelope, Graph
from nircli.model.names import join, prefixes
from nircli.model.node import NO_ATTRIBUTES, Node
from nircli.model.primitives import GRAPH
from nircli.model.tensor import TEXT, Tensor
from nircli.storage.source import Source, decode
from nircli.storage.walk import MOST_OBJECTS, Group, read_tree


def read_graph(path: str | PathLike[str], label: str | None = None) -> Graph:
    """Open a file. `label` names it in messages. Closing the graph closes the file."""
    source = Source(Path(path), label or str(path))
    try:
        return _root(source, read_tree(source))
    except BaseException:
        source.close()
        raise


def _root(source: Source, tree: Group) -> Graph:
    marker = tree.attributes.get(("", "__type__"))
    if marker and marker.text() == "NIRGraphData":
        raise source.refusal(
            "it holds recordings (NIRGraphData), not a graph",
            hint="the file that `nir.write` saved, not the one from `nir.write_data`",
        )
    top = tree.members.pop("node", None)
    if not isinstance(top, Group):
        if set(tree.members) <= {"version"}:
            raise _incomplete(source, "it has no /node")
        raise source.refusal(
            "it is HDF5 but not NIR: it has no /node group", hint="a file that `nir.write` saved"
        )
    version = tree.members.get("version")
    if isinstance(version, Tensor):
        del tree.members["version"]
    else:
        version = None
    extras = _plain_node(source, "", tree)
    envelope = Envelope(source.label, version, extras, source.close, source.reopened)
    node = _node(source, top)
    if isinstance(node, Graph):
        return replace(node, envelope=envelope)
    return Graph(**vars(node), envelope=envelope)


def _node(source: Source, group: Group) -> Node:
    kind = _type_of(group)
    if kind is None:
        raise _incomplete(source, f"{decode(group.place)} has no type")
    del group.members["type"]
    if kind != GRAPH:
        return _plain_node(source, kind, group)
    members, edges = group.members.get("nodes"), group.members.pop("edges", None)
    if not isinstance(members, Group) or not isinstance(edges, Tensor):
        lacking = "edges" if isinstance(members, Group) else "nodes"
        raise _incomplete(source, f"the graph at {decode(group.place)} has no {lacking}")
    nodes = dict(_take_nodes(source, members, ""))
    rest = _plain_node(source, kind, group)
    holders = {"nodes", *(f"nodes/{part}" for name in nodes for part in prefixes(name)[:-1])}
    rest = replace(rest, empty_groups=tuple(g for g in rest.empty_groups if g not in holders))
    return Graph(**vars(rest), nodes=nodes, edges=_edges(source, group, edges))


def _type_of(group: Group) -> str | None:
    stored = group.members.get("type")
    return stored.text() if isinstance(stored, Tensor) else None


def _take_nodes(source: Source, group: Group, prefix: str) -> Iterator[tuple[str, Node]]:
    """Remove the nodes from `group`; whatever else it holds stays, as fields of the graph."""
    for name, member in list(group.members.items()):
        if not isinstance(member, Group):
            continue
        holds_only_groups = all(isinstance(inner, Group) for inner in member.members.values())
        if member.members and holds_only_groups:
            # What upstream's writer makes of a name with a "/" in it.
            yield from _take_nodes(source, member, join(prefix, name))
        else:
            del group.members[name]
            yield join(prefix, name), _node(source, member)


def _plain_node(source: Source, kind: str, top: Group) -> Node:
    fields: dict[str, Tensor] = {}
    attributes: dict[tuple[str, str], Tensor] = {}
    empty_groups: list[str] = []
    pending = [("", top)]
    for path, group in pending:
        if path and not group.members:
            empty_groups.append(path)
        for (member, name), value in group.attributes.items():
            attributes[join(path, member) if member else path, name] = value
        for name, item in group.members.items():
            if isinstance(item, Group):
                pending.append((join(path, name), item))
            else:
                fields[join(path, name)] = item
    origin = source.identity, top.place
    return Node(kind, fields, attributes or NO_ATTRIBUTES, tuple(empty_groups), origin)


def _edges(source: Source, group: Group, stored: Tensor) -> tuple[Edge, ...]:
    if not stored.size:
        return ()
    place = decode(group.place)
    if stored.dtype != TEXT or stored.ndim != 2 or stored.shape[1] != 2:
        found = f"{stored.dtype} {list(stored.shape)}"
        raise source.refusal(f"{place}/edges should be pairs of names, but is {found}")
    if stored.shape[0] > MOST_OBJECTS:
        raise source.refusal(f"{place} has more than {MOST_OBJECTS:,} edges")
    names = [name for block in stored.row_major_blocks() for name in block.tolist()]
    return tuple(zip(names[::2], names[1::2], strict=True))


def _incomplete(source: Source, cause: str) -> NirError:
    return source.refusal(
        f"it is incomplete: {cause}",
        "`nir.write` leaves such a file when it fails part of the way",
        hint="export the model again, and look for an error from the exporter",
    )
