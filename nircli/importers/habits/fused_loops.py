"""`fuses-loops`: the only subgraph is a CubaLIF with its own weights, which becomes one layer."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from nircli.frameworks.framework import Framework, Quirk
from nircli.frameworks.schedule import fused_layer
from nircli.importers.building import has_bias, nest_loops, zero_bias
from nircli.importers.habit import Habit, Needs, Port, Repair
from nircli.importers.prediction import Effect, Import, Prediction
from nircli.importers.wiring import LayerNames, leaky_own_loops
from nircli.model.graph import Graph
from nircli.model.names import join
from nircli.model.ops import Op, SetFields, SetMembers
from nircli.model.passes import Step


def _subgraphs(graph: Graph) -> Iterator[tuple[str, Graph, LayerNames | None]]:
    for path, level in graph.levels():
        if path:
            names = fused_layer(level)
            yield path, level, LayerNames(*names) if names else None


def read(graph: Graph, framework: Framework) -> Iterator[Op]:
    for path, level, names in _subgraphs(graph):
        if names and Counter(level.edges) != Counter(names.edges):
            yield SetMembers(path, replace(level, edges=names.edges))
        if names and has_bias(weights := level.nodes[names.weights]):
            yield SetFields(join(path, names.weights), zero_bias(weights))


def predict(case: Import) -> Iterator[Prediction]:
    is_meant = case.trained.fuses_loops or Quirk.RECURRENT_LAYERS in case.trained.quirks
    for path, level, names in _subgraphs(case.circuit.root):
        if names is None:
            text = "takes a subgraph only if it is a CubaLIF with its own weights"
            yield Prediction(Effect.REFUSED, path, text)
            continue
        if Counter(level.edges) != Counter(names.edges) and not is_meant:
            text = "ignores this subgraph's edges, and makes it one recurrent layer"
            yield Prediction(Effect.CHANGED, path, text)
        if has_bias(level.nodes[names.weights]) and not is_meant:
            text = "ignores the bias of a layer's own weights"
            yield Prediction(Effect.CHANGED, join(path, names.weights), text, field="bias")


def nest_own_loops(graph: Graph, port: Port) -> Iterator[Step]:
    return nest_loops(graph, leaky_own_loops(graph))


HABIT = Habit(
    "fuses-loops",
    lambda framework: framework.fuses_loops,
    predict,
    (Repair(Needs.FINAL_NAMES, nest_own_loops),),
    read,
)
