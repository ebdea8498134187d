"""`refuses-big-endian`: the importer raises an error on an array in big-endian byte order.

With `refuses-big-endian-weights` it does so only for weights and biases.
"""

from collections.abc import Iterator

from nircli.frameworks.framework import Framework, Quirk
from nircli.importers.habit import Habit, Needs, Port, Repair
from nircli.importers.prediction import Effect, Import, Prediction
from nircli.model.graph import Graph
from nircli.model.node import Node
from nircli.model.ops import Op, SetFields
from nircli.model.primitives import Family
from nircli.model.tensor import ArrayTensor
from nircli.storage.byte_order import is_big_endian


def applies(framework: Framework) -> bool:
    quirks = (Quirk.REFUSES_BIG_ENDIAN, Quirk.REFUSES_BIG_ENDIAN_WEIGHTS)
    return not framework.quirks.isdisjoint(quirks)


def _big_endian_fields(node: Node, framework: Framework) -> list[str]:
    if Quirk.REFUSES_BIG_ENDIAN not in framework.quirks and not node.is_a(Family.WEIGHTS):
        return []
    names = node.primitive.parameters if node.primitive else ()
    return [name for name in names if name in node.fields and is_big_endian(node.fields[name])]


def predict(case: Import) -> Iterator[Prediction]:
    for path, node in case.stored.walk():
        for name in _big_endian_fields(node, case.framework):
            text = f"raises an error on a big-endian array, such as this {name}"
            yield Prediction(Effect.REFUSED, path, text, field=name, cause="byte order")


def write_little_endian(graph: Graph, port: Port) -> Iterator[Op]:
    for path, node in graph.walk():
        if names := _big_endian_fields(node, port.target):
            yield SetFields(path, {name: ArrayTensor(node.fields[name].read()) for name in names})


HABIT = Habit(
    "byte-order",
    applies,
    predict,
    (Repair(Needs.FINAL_GRAPH, write_little_endian),),
)
