"""Build one tree of lineages from the pairing of the base with each side."""

from collections import Counter
from collections.abc import Mapping

from nircli.compare.content import Content
from nircli.merge.lineage import End, Lineage, TracedEdge
from nircli.merge.versions import BASE, BRANCHES, OURS, THEIRS, PerVersion, Version, per_version
from nircli.model.graph import Edge, Graph
from nircli.model.names import join
from nircli.model.node import Node

_NOTHING = Graph()
# The end of an edge, in a form that can be compared between sides: (the kind of end, a name).
_Place = tuple[str, str]


def trace(roots: PerVersion[Graph], pairs: Mapping[Version, Mapping[str, str]]) -> Lineage:
    """Return the lineage of the root. `pairs` maps the base's paths to each side's."""
    unnamed = PerVersion("", "", "")
    root = Lineage(unnamed, unnamed, roots, roots.map(Content))
    _trace_members(root, pairs)
    return root


def _trace_members(level: Lineage, pairs: Mapping[Version, Mapping[str, str]]) -> None:
    graphs = level.nodes.map(lambda node: node if isinstance(node, Graph) else _NOTHING)

    def name_on(side: Version, name: str) -> str | None:
        if side is BASE:
            return name
        path = pairs[side].get(join(level.path, name))
        parent = level.paths[side]
        return path.removeprefix(f"{parent}/") if path and parent else path

    inherited = [
        PerVersion(name, name_on(OURS, name), name_on(THEIRS, name)) for name in graphs.base.order
    ]
    for names in (*inherited, *_additions(graphs, inherited)):
        member = _member(level, graphs, names)
        level.members.append(member)
        if isinstance(member.nodes.base, Graph):
            _trace_members(member, pairs)

    def links(side: Version) -> Counter[TracedEdge]:
        ends: dict[str | None, End] = {member.names[side]: member for member in level.members}
        return Counter((ends.get(a, a), ends.get(b, b)) for a, b in graphs[side].edges)

    level.links = per_version(links)


def _member(level: Lineage, graphs: PerVersion[Graph], names: PerVersion[str | None]) -> Lineage:
    def path(side: Version) -> str | None:
        name = names[side]
        return None if name is None else join(level.paths[side] or "", name)

    def node(side: Version) -> Node | None:
        name = names[side]
        return None if name is None else graphs[side].nodes[name]

    return Lineage(names, per_version(path), per_version(node), level.contents)


def _additions(
    graphs: PerVersion[Graph], inherited: list[PerVersion[str | None]]
) -> list[PerVersion[str | None]]:
    """The names of the nodes that are not in the base."""
    base_names = {side: {names[side]: names.base or "" for names in inherited} for side in BRANCHES}
    added = {
        side: [n for n in graphs[side].order if n not in base_names[side]] for side in BRANCHES
    }
    shared = _added_by_both(graphs, base_names, set(added[OURS]) & set(added[THEIRS]))
    return [
        *(PerVersion(None, name, name if name in shared else None) for name in added[OURS]),
        *(PerVersion(None, None, name) for name in added[THEIRS] if name not in shared),
    ]


def _added_by_both(
    graphs: PerVersion[Graph],
    base_names: Mapping[Version, Mapping[str | None, str]],
    names: set[str],
) -> set[str]:
    """Return the `names` that mean one node: both sides added it, and with the same edges.

    Otherwise two layers that only happen to share a name would become one, fed from two places.
    """

    def place(side: Version, name: str) -> _Place:
        if name in base_names[side]:
            return "inherited", base_names[side][name]
        if name in names or name not in graphs[side].nodes:
            return "shared", name
        return side, name

    def edges(side: Version, name: str) -> list[Edge]:
        graph = graphs[side]
        return [
            *((p, name) for p in graph.producers[name]),
            *((name, u) for u in graph.users[name]),
        ]

    def signature(side: Version, name: str) -> tuple[bool, Counter[tuple[_Place, _Place]]]:
        wiring = Counter((place(side, a), place(side, b)) for a, b in edges(side, name))
        return isinstance(graphs[side].nodes[name], Graph), wiring

    different = [name for name in names if signature(OURS, name) != signature(THEIRS, name)]
    shared = names.difference(different)
    # If two nodes of one name are different nodes, so are the added nodes next to them.
    for name in different:
        neighbours = {end for side in BRANCHES for edge in edges(side, name) for end in edge}
        different += neighbours & shared
        shared -= neighbours
    return shared
