"""`recurrent-layers`: neurons and their own weights become one layer, with no bias in its loop.

That is so for a subgraph of these two and its ports, whatever its edges say, and for a loop of a
LIF or CubaLIF outside any subgraph. There are no other subgraphs.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from nircli.frameworks.framework import Framework, Quirk
from nircli.importers.building import has_bias, nest_loops, zero_bias
from nircli.importers.habit import Habit, Needs, Port, Repair, Surprise, has
from nircli.importers.prediction import Effect, Import, Prediction
from nircli.importers.wiring import LayerNames, layer_names, leaky_own_loops, own_loops
from nircli.model.graph import Graph
from nircli.model.names import join
from nircli.model.ops import Op, SetFields, SetMembers
from nircli.model.passes import Step


def _layers(graph: Graph) -> Iterator[tuple[str, Graph, LayerNames]]:
    for path, level in graph.levels():
        if path and (names := layer_names(level)):
            yield path, level, names


def _rewired(graph: Graph) -> Iterator[tuple[str, Graph, LayerNames]]:
    for path, level, names in _layers(graph):
        if Counter(level.edges) != Counter(names.edges):
            yield path, level, names


def _biased(graph: Graph) -> list[str]:
    paths = [weights for _, weights in leaky_own_loops(graph)]
    paths += [join(path, names.weights) for path, _, names in _layers(graph)]
    return [path for path in paths if has_bias(graph[path])]


def read(graph: Graph, framework: Framework) -> Iterator[Op]:
    for path, level, names in _rewired(graph):
        yield SetMembers(path, replace(level, edges=names.edges))
    for path in _biased(graph):
        yield SetFields(path, zero_bias(graph[path]))


def surprises(graph: Graph) -> Iterator[Surprise]:
    for path, level, names in _rewired(graph):
        usual = "follows this subgraph's edges"
        if (names.input, names.weights) in level.edges:
            usual = f"sends this layer's input through its recurrent weights, {names.weights}"
        advice = "--trained-in spyx if it was, or else another framework"
        yield Surprise(path, "adds this layer's input straight to its neurons", usual, advice)
    for path in _biased(graph):
        yield Surprise(path, "ignores the bias of a layer's own weights", "adds this loop's bias")


def predict(case: Import) -> Iterator[Prediction]:
    for name, node in case.circuit.root.nodes.items():
        if isinstance(node, Graph) and layer_names(node) is None:
            text = "takes a subgraph only if it is one layer of neurons with its own weights"
            yield Prediction(Effect.REFUSED, name, text)


def nest_own_loops(graph: Graph, port: Port) -> Iterator[Step]:
    return nest_loops(graph, own_loops(graph))


HABIT = Habit(
    Quirk.RECURRENT_LAYERS,
    has(Quirk.RECURRENT_LAYERS),
    predict,
    (Repair(Needs.FINAL_NAMES, nest_own_loops),),
    read,
    surprises,
)
