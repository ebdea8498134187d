"""`recurrent-layers`: neurons and their own weights become one layer, with no bias in its loop."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from nircli.frameworks.framework import Framework
from nircli.importers.layers import layer_names, leaky_own_loops
from nircli.model.graph import Graph
from nircli.model.names import join
from nircli.model.ops import Op, SetFields, SetMembers
from nircli.model.summary import is_filled_with
from nircli.model.tensor import filled


def read(graph: Graph, framework: Framework) -> Iterator[Op]:
    loop_weights = [weights for _, weights in leaky_own_loops(graph)]
    for path, level in graph.levels():
        if path and (names := layer_names(level)):
            loop_weights.append(join(path, names.weights))
            if Counter(level.edges) != Counter(names.edges):
                yield SetMembers(path, replace(level, edges=names.edges))
    for path in loop_weights:
        bias = graph[path].fields.get("bias")
        if bias and not is_filled_with(bias, 0):
            yield SetFields(path, {"bias": filled(0, bias.shape, bias.dtype)})
