"""Cutting some nodes out of a model, as a model of their own."""

from collections.abc import Sequence

from nircli.model.graph import Graph
from nircli.model.names import join
from nircli.model.ops import AddEdge, MoveUses, RemoveNode, SetMembers
from nircli.model.primitives import INPUT, OUTPUT
from nircli.rewrite.draft import drafting
from nircli.rewrite.edit import Edit
from nircli.rewrite.edits.making import port, port_name
from nircli.rewrite.edits.selecting import group_of_nodes


def extract(root: Graph, selectors: Sequence[str]) -> Edit:
    """Keep only the selected nodes. Cut edges from one node share a port: they carry one signal."""
    with drafting(root, "extract those nodes") as draft:
        path, names = group_of_nodes(root, selectors)
        graph = root.level(path)
        level = draft.level(path)
        chosen = set(names)
        # A port that the nodes already have is kept, with its name.
        kept = chosen | {
            *(name for name in graph.inputs if not chosen.isdisjoint(graph.users[name])),
            *(name for name in graph.outputs if not chosen.isdisjoint(graph.producers[name])),
        }
        entering = {p: name for name in names for p in graph.producers[name] if p not in kept}
        leaving = [name for name in names if not kept.issuperset(graph.users[name])]
        draft.apply(*(RemoveNode(path, n) for n in graph.users.keys() - kept - entering.keys()))

        is_only_port = len(entering) == 1 and kept.isdisjoint(graph.inputs)
        for source, user in entering.items():
            shape = draft.shapes[join(path, user)].input or draft.output_of(join(path, source))
            name = draft.add(path, port_name(INPUT, source, is_only_port), port(INPUT, shape))
            other_users = set(level.users(source)) - chosen
            draft.apply(MoveUses(path, source, [name], other_users), RemoveNode(path, source))
        is_only_port = len(leaving) == 1 and kept.isdisjoint(graph.outputs)
        for source in leaving:
            new = port(OUTPUT, draft.output_of(join(path, source)))
            name = draft.add(path, port_name(OUTPUT, source, is_only_port), new)
            draft.apply(AddEdge(path, source, name))

        draft.apply(SetMembers("", level.finished()))
        draft.moved |= dict.fromkeys(root.nodes) | {join(path, name): name for name in kept}
        return draft.edit(others=())
