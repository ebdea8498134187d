"""`needs-float-weights`: the importer raises an error on weights or a bias stored as integers."""

from collections.abc import Iterator

from nircli.frameworks.framework import Quirk
from nircli.importers.habit import Habit, Needs, Port, Repair, has
from nircli.importers.prediction import Effect, Import, Prediction
from nircli.model.graph import Graph
from nircli.model.ops import Op, SetFields
from nircli.model.primitives import Family
from nircli.model.tensor import ArrayTensor, Tensor


def _integer_fields(graph: Graph) -> Iterator[tuple[str, str, Tensor]]:
    for path, node in graph.walk():
        for name in ("weight", "bias"):
            tensor = node.fields.get(name) if node.is_a(Family.WEIGHTS) else None
            if tensor and tensor.is_numeric and not tensor.is_float:
                yield path, name, tensor


def predict(case: Import) -> Iterator[Prediction]:
    for path, name, tensor in _integer_fields(case.stored):
        text = f"needs {name} to hold floats, not {tensor.dtype}"
        yield Prediction(Effect.REFUSED, path, text, field=name, cause=(path, "storage"))


def write_as_floats(graph: Graph, port: Port) -> Iterator[Op]:
    for path, name, tensor in _integer_fields(graph):
        yield SetFields(path, {name: ArrayTensor(tensor.read().astype("float32"))})


HABIT = Habit(
    Quirk.NEEDS_FLOAT_WEIGHTS,
    has(Quirk.NEEDS_FLOAT_WEIGHTS),
    predict,
    (Repair(Needs.FINAL_GRAPH, write_as_floats),),
)
