"""Inlining subgraphs, and the reverse."""

from collections import Counter
from collections.abc import Sequence

from nircli.errors import listing
from nircli.model import flattening
from nircli.model.editable import EditableGraph
from nircli.model.graph import Edge, Graph
from nircli.model.names import join
from nircli.model.ops import AddEdge, PutNode, RemoveNode, SetMembers
from nircli.model.primitives import INPUT, OUTPUT, PORTS
from nircli.rewrite.draft import Draft, drafting
from nircli.rewrite.edit import Edit, Refusal, RemarkKind
from nircli.rewrite.edits.making import port
from nircli.rewrite.edits.selecting import check_name, group_of_nodes


def flatten(root: Graph) -> Edit:
    with drafting(root, "inline the subgraphs") as draft:
        flat = flattening.flatten(root)
        draft.moved |= {path: flat.names.get(path) for path in root if path}
        dropped = (f"{field} of {path}" for path, field in flat.dropped)
        draft.note(RemarkKind.NO_PLACE, root.label, dropped)
        draft.apply(SetMembers("", flat.graph))
        return draft.edit(others=())


def nest(root: Graph, selectors: Sequence[str], name: str) -> Edit:
    with drafting(root, f"nest those nodes as {name}") as draft:
        path, selected = group_of_nodes(root, selectors)
        graph, outer = root.level(path), draft.level(path)
        ports = [each for each in selected if graph.nodes[each].type in PORTS]
        chosen = dict.fromkeys(each for each in selected if graph.nodes[each].type not in PORTS)
        if not chosen:
            raise Refusal("only ports are selected, and they stay", hint="the nodes between them")
        draft.note(RemarkKind.LEFT_OUTSIDE, path, (join(path, each) for each in ports))

        entering = []
        leaving = []
        for source, target in graph.edges:
            if source not in chosen and target in chosen:
                entering.append((source, target))
            elif source in chosen and target not in chosen:
                leaving.append((target, source))
        producers, entries = _through_one_port(path, entering, "feeds", "Input")
        users, exits = _through_one_port(path, leaving, "reads", "Output")
        inner_names = _inner_names(list(chosen), name)
        subgraph = _subgraph(draft, path, inner_names, entries, exits)

        for each in chosen:
            draft.apply(RemoveNode(path, each))
            draft.moved[join(path, each)] = join(join(path, name), inner_names[each])
        check_name(outer, name)
        draft.apply(PutNode(path, name, subgraph), *(AddEdge(path, p, name) for p in producers))
        draft.apply(*(AddEdge(path, name, user) for user in users))
        return draft.edit(others=())


def _through_one_port(
    path: str, cut: list[Edge], verb: str, kind: str
) -> tuple[list[str], list[str]]:
    """Return the nodes outside a new port and those inside it. Cut edges are (outside, inside).

    An edge names a subgraph, not one of its ports, so everything that crosses is summed into one
    signal. That changes the model unless each outside node is joined to all inside nodes equally.
    """
    counts = Counter(cut)
    outside = list(dict.fromkeys(name for name, _ in cut))
    inside = list(dict.fromkeys(name for _, name in cut))
    for neighbour in outside:
        most, *rest = sorted(inside, key=lambda each: -counts[neighbour, each])
        if different := [
            each for each in rest if counts[neighbour, each] != counts[neighbour, most]
        ]:
            others = listing(join(path, each) for each in different)
            raise Refusal(
                f"{join(path, neighbour)} {verb} {join(path, most)}, but not {others}",
                f"a subgraph has one signal at its {kind}, so the model would change",
                hint=f"select {join(path, neighbour)} too, or fewer nodes",
            )
    return [each for each in outside for _ in range(counts[each, inside[0]])], inside


def _inner_names(names: list[str], subgraph: str) -> dict[str, str]:
    """Name the nodes inside the subgraph. `lif1.lif` in `lif1` is `lif`, which undoes `flatten`."""
    short = {name: name.removeprefix(f"{subgraph}.") for name in names}
    are_usable = len(set(short.values())) == len(names) and not any(
        name != each and (each in ("", ".") or "/" in each) for name, each in short.items()
    )
    return short if are_usable else {name: name for name in names}


def _subgraph(
    draft: Draft, path: str, names: dict[str, str], entries: list[str], exits: list[str]
) -> Graph:
    graph = draft.before.level(path)
    edges = tuple((names[s], names[t]) for s, t in graph.edges if s in names and t in names)
    inner = EditableGraph(
        Graph(nodes={new: graph.nodes[old] for old, new in names.items()}, edges=edges)
    )
    if entries:
        shape = draft.shapes[join(path, entries[0])].input
        source = inner.free_name("input")
        inner.apply(PutNode("", source, draft.ids.admit(port(INPUT, shape))))
        inner.apply(*(AddEdge("", source, names[each]) for each in entries))
    if exits:
        shape = draft.output_of(join(path, exits[0]))
        user = inner.free_name("output")
        inner.apply(PutNode("", user, draft.ids.admit(port(OUTPUT, shape))))
        inner.apply(*(AddEdge("", names[each], user) for each in exits))
    return draft.ids.admit_alone(inner.finished())
