"""`other-types`: a node of a type that the framework lacks is refused, cut out, or skipped."""

from collections.abc import Iterator

from nircli.frameworks.framework import Framework
from nircli.model.graph import Graph
from nircli.model.ops import Op, RemoveNode
from nircli.model.primitives import GRAPH, PORTS


def read(graph: Graph, framework: Framework) -> Iterator[Op]:
    for name, node in graph.nodes.items():
        is_foreign = node.type not in (*framework.types, *PORTS, GRAPH)
        if node.type == "Threshold":
            is_foreign = not any(graph[source].type == "LI" for source in graph.producers[name])
        if is_foreign and node.keeps_shape:
            yield RemoveNode("", name, bypass=True)
