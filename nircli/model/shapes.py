"""Infer the shapes in a whole model: along edges, through subgraphs and around cycles."""

from collections import deque
from collections.abc import Mapping
from typing import NamedTuple
from weakref import WeakKeyDictionary

from nircli.model.blocks import Shape
from nircli.model.graph import Graph
from nircli.model.names import join
from nircli.model.node import Node
from nircli.model.shape_rules import node_shapes


class NodeShapes(NamedTuple):
    """The shapes at one node. `arriving` comes from its producers, and may not be `input`."""

    input: Shape | None
    output: Shape | None
    arriving: Shape | None


_UNKNOWN = NodeShapes(None, None, None)
_inferred: WeakKeyDictionary[Graph, Mapping[str, NodeShapes]] = WeakKeyDictionary()


def infer_shapes(root: Graph) -> Mapping[str, NodeShapes]:
    """The shapes at every path of `root.walk()`. Mismatches are left for the rules to report."""
    if root not in _inferred:
        _inferred[root] = _infer(root)
    return _inferred[root]


def _infer(root: Graph) -> dict[str, NodeShapes]:
    nodes = dict(root.walk())
    sources = _sources(root)
    users: dict[str, list[str]] = {path: [] for path in nodes}
    for path, found in sources.items():
        for source in found:
            users[source].append(path)

    shapes = dict.fromkeys(nodes, _UNKNOWN)
    queue = deque(nodes)
    while queue:
        path = queue.popleft()
        before = shapes[path]
        if before.arriving is not None:
            continue
        arriving = _choose_shape([shapes[source].output for source in sources.get(path, ())])
        shapes[path] = _shapes_of(nodes[path], arriving)
        if before.output is None and shapes[path].output is not None:
            queue.extend(users[path])

    for path, level in reversed(list(root.levels())[1:]):
        taken = _choose_shape([shapes[join(path, name)].input for name in level.inputs])
        arriving = _choose_shape([shapes[join(path, name)].arriving for name in level.inputs])
        shapes[path] = NodeShapes(taken, shapes[path].output, arriving)
    return shapes


def _shapes_of(node: Node, arriving: Shape | None) -> NodeShapes:
    if isinstance(node, Graph) and not node.is_bare:
        return NodeShapes(None, arriving, arriving)
    return NodeShapes(*node_shapes(node, arriving), arriving)


def _sources(root: Graph) -> dict[str, list[str]]:
    """For each path, the paths that its shape comes from.

    A subgraph's comes from its Outputs, and that of its Inputs from the subgraph's producers.
    """
    sources: dict[str, list[str]] = {}
    for path, level in root.levels():
        outside = sources.get(path, [])
        for name in level.nodes:
            producers = level.producers[name]
            sources[join(path, name)] = [join(path, p) for p in producers if p in level.nodes]
        if path:
            for name in level.inputs:
                sources[join(path, name)] += outside
            sources[path] = [join(path, name) for name in level.outputs]
    return sources


def _choose_shape(shapes: list[Shape | None]) -> Shape | None:
    """One of the known shapes, chosen so that neither names nor edge order matter."""
    if len(shapes) == 1:
        return shapes[0]
    return min((s for s in shapes if s is not None), key=lambda s: (len(s), s), default=None)
