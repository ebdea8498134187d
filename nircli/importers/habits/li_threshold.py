"""`pairs-li-and-threshold`: an LI and the Threshold after it are one layer. Neither runs alone."""

from collections.abc import Iterator

from nircli.frameworks.framework import Framework, Quirk
from nircli.importers.habit import Habit, has
from nircli.importers.habits.one_chain import chain_of
from nircli.importers.prediction import Effect, Import, Prediction
from nircli.model.graph import Graph
from nircli.model.ops import Op, RemoveNode


def _lone_thresholds(graph: Graph) -> Iterator[str]:
    for name, node in graph.nodes.items():
        if node.type == "Threshold" and "LI" not in _types(graph, graph.producers[name]):
            yield name


def _types(graph: Graph, names: list[str]) -> list[str]:
    return [graph.nodes[name].type for name in names if name in graph.nodes]


def read(graph: Graph, framework: Framework) -> Iterator[Op]:
    return (RemoveNode("", name, bypass=True) for name in _lone_thresholds(graph))


def predict(case: Import) -> Iterator[Prediction]:
    graph, advice = case.circuit.root, "another framework, or a model without it"
    for name in _lone_thresholds(graph):
        text = "silently skips a Threshold that does not follow an LI"
        yield Prediction(Effect.DROPPED, name, text, advice)
    built = set(graph.nodes)
    if Quirk.BUILDS_ONE_CHAIN in case.framework.quirks:
        built = set(chain_of(graph))
    for name, node in graph.nodes.items():
        if name not in built:
            continue
        if node.type == "LI" and _types(graph, graph.users[name][:1]) != ["Threshold"]:
            text = "raises an error on an LI without a Threshold after it"
            yield Prediction(Effect.REFUSED, name, text, advice)


HABIT = Habit(Quirk.PAIRS_LI_AND_THRESHOLD, has(Quirk.PAIRS_LI_AND_THRESHOLD), predict, read=read)
