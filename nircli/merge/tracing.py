"""From the pairing of the base with each side, to one tree of lineages."""

from collections import Counter
from collections.abc import Mapping

from nircli.compare.content import Content
from nircli.merge.lineage import End, Lineage, TracedEdge
from nircli.merge.versions import BASE, BRANCHES, OURS, THEIRS, PerVersion, Version, per_version
from nircli.model.graph import Edge, Graph
from nircli.model.names import join

_NOTHING = Graph()
# Where an edge ends, in words that both sides share: (the kind of end, a name).
_Place = tuple[str, str]


def trace(roots: PerVersion[Graph], pairs: Mapping[Version, Mapping[str, str]]) -> Lineage:
    """`pairs` maps the base's paths to each side's."""
    unnamed = PerVersion("", "", "")
    root = Lineage(unnamed, unnamed, roots, roots.map(Content))
    _trace_members(root, pairs)
    return root


def _trace_members(level: Lineage, pairs: Mapping[Version, Mapping[str, str]]) -> None:
    graphs = level.nodes.map(lambda node: node if isinstance(node, Graph) else _NOTHING)

    def name_on(side: Version, name: str) -> str | None:
        if side is BASE:
            return name
        path, parent = pairs[side].get(join(level.path, name)), level.paths[side]
        return path.removeprefix(f"{parent}/") if path and parent else path

    inherited = [
        PerVersion(name, name_on(OURS, name), name_on(THEIRS, name)) for name in graphs.base.order
    ]
    for names in (*inherited, *_additions(graphs, inherited)):
        level.members.append(member := _member(level, graphs, names))
        if isinstance(member.nodes.base, Graph):
            _trace_members(member, pairs)

    def links(side: Version) -> Counter[TracedEdge]:
        ends: dict[str | None, End] = {member.names[side]: member for member in level.members}
        return Counter((ends.get(a, a), ends.get(b, b)) for a, b in graphs[side].edges)

    level.links = per_version(links)


def _member(level: Lineage, graphs: PerVersion[Graph], names: PerVersion[str | None]) -> Lineage:
    paths = per_version(
        lambda s: None if (n := names[s]) is None else join(level.paths[s] or "", n)
    )
    nodes = per_version(lambda s: None if (n := names[s]) is None else graphs[s].nodes[n])
    return Lineage(names, paths, nodes, level.contents)


def _additions(
    graphs: PerVersion[Graph], inherited: list[PerVersion[str | None]]
) -> list[PerVersion[str | None]]:
    former = {side: {names[side]: names.base or "" for names in inherited} for side in BRANCHES}
    added = {side: [n for n in graphs[side].order if n not in former[side]] for side in BRANCHES}
    shared = _added_by_both(graphs, former, set(added[OURS]) & set(added[THEIRS]))
    return [
        *(PerVersion(None, name, name if name in shared else None) for name in added[OURS]),
        *(PerVersion(None, None, name) for name in added[THEIRS] if name not in shared),
    ]


def _added_by_both(
    graphs: PerVersion[Graph], former: Mapping[Version, Mapping[str | None, str]], names: set[str]
) -> set[str]:
    """Which of `names` mean one node: those that both sides also wired alike.

    Two layers that merely got the same name would otherwise become one, fed from two places.
    """

    def place(side: Version, name: str) -> _Place:
        if name in former[side]:
            return "inherited", former[side][name]
        return ("shared" if name in names or name not in graphs[side].nodes else side), name

    def edges(side: Version, name: str) -> list[Edge]:
        graph = graphs[side]
        return [
            *((p, name) for p in graph.producers[name]),
            *((name, u) for u in graph.users[name]),
        ]

    def setting(side: Version, name: str) -> tuple[bool, Counter[tuple[_Place, _Place]]]:
        wiring = Counter((place(side, a), place(side, b)) for a, b in edges(side, name))
        return isinstance(graphs[side].nodes[name], Graph), wiring

    unlike = [name for name in names if setting(OURS, name) != setting(THEIRS, name)]
    shared = names.difference(unlike)
    for name in unlike:
        neighbours = {end for side in BRANCHES for edge in edges(side, name) for end in edge}
        unlike += neighbours & shared
        shared -= neighbours
    return shared
