"""Choose the nodes that an edit works on, and check the names that it gives."""

from collections.abc import Iterable, Sequence

from nircli.circuit.circuit import reached
from nircli.errors import NirError, listing
from nircli.model.editable import EditableGraph
from nircli.model.graph import Graph
from nircli.model.names import join
from nircli.model.primitives import INPUT
from nircli.model.selectors import select
from nircli.rewrite.edit import Refusal

_MOST_LISTED = 20


def one_node(root: Graph, selector: str, hint: str = "the path of one of them") -> str:
    """Return the one path that `selector` matches. Several matches are an error."""
    paths = select(root, selector)
    if len(paths) > 1:
        raise NirError(
            f"'{selector}' matches {len(paths):,} nodes in {root.label}",
            listing(paths, _MOST_LISTED),
            hint=hint,
        )
    return paths[0]


def chosen_nodes(root: Graph, selector: str, every: bool) -> list[str]:
    if every:
        return select(root, selector)
    return [one_node(root, selector, "the path of one of them, or --all")]


def neighbour(root: Graph, selector: str, level: str) -> str:
    """Select one node. If no node has that path, try it as a name in the graph at `level`."""
    if selector not in root and join(level, selector) in root:
        return join(level, selector)
    return one_node(root, selector)


def outermost(root: Graph, paths: Iterable[str]) -> list[str]:
    """Drop the paths that are inside another of them, since a subgraph is taken whole."""
    chosen = dict.fromkeys(paths)

    def is_inside(path: str) -> bool:
        while path:
            path = root.split(path)[0]
            if path in chosen:
                return True
        return False

    return [path for path in chosen if not is_inside(path)]


def group_of_nodes(root: Graph, selectors: Sequence[str]) -> tuple[str, list[str]]:
    """Select nodes of one graph. Return that graph's path, and their names in dataflow order."""
    paths = outermost(root, (path for selector in selectors for path in select(root, selector)))
    if paths in ([], [""]):
        raise Refusal("no node inside the model is selected", hint="--node with a path or a glob")
    levels = {root.split(path)[0]: path for path in paths}
    if len(levels) > 1:
        raise Refusal(
            f"{listing(levels.values())} are in different graphs",
            hint="nodes of one graph, or `nir flatten` first",
        )
    (level,) = levels
    names = {root.split(path)[1] for path in paths}
    return level, [name for name in root.level(level).order if name in names]


def check_name(level: EditableGraph, name: str) -> None:
    """Refuse a name that is invalid or taken.

    A name that only an edge mentions is free, since taking it is how to fix such an edge.
    """
    if "/" in name:
        own = name.removeprefix(f"{level.path}/").strip("/").replace("/", ".")
        raise Refusal(
            f"the name '{name}' has a /, which in a path means 'inside a subgraph'",
            hint=f"a name of its own, such as {own or 'hidden'}",
        )
    if name in ("", ".") or not name.isprintable():
        raise Refusal(f"'{name}' cannot be a node's name", hint="a name in printable characters")
    if name in level.nodes or name in level.groups:
        raise Refusal(
            f"the name {name} is taken", hint=f"a free one, such as {level.free_name(name)}"
        )
    if any(f"{field}/".startswith(f"nodes/{name}/") for field in level.graph.fields):
        raise Refusal(f"the name {name} is taken by a dataset among the nodes", hint="another name")


def connected(level: EditableGraph, kind: str) -> set[str]:
    """Return the names in one graph that an Input leads to, or that lead to an Output."""
    graph = level.finished()
    network = graph.to_networkx().subgraph(graph.nodes)
    if kind == INPUT:
        return reached(network, graph.inputs)
    return reached(network.reverse(), graph.outputs)
