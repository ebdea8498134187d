"""`flatten-counts-batch`: a Flatten's axis 0 is the batch axis, which the format leaves out."""

from collections.abc import Iterator

from nircli.circuit.circuit import Circuit, lower
from nircli.frameworks.framework import Quirk
from nircli.importers.habit import Habit, Needs, Port, Repair, has
from nircli.importers.prediction import Effect, Import, Prediction
from nircli.model.graph import Graph
from nircli.model.ops import Op, SetFields
from nircli.model.primitives import ShapeRule
from nircli.model.tensor import setting_tensor


def _axes_from_the_front(circuit: Circuit) -> Iterator[tuple[str, str, int]]:
    """Yield each such setting of a Flatten, with the same axis counted from the end."""
    for path, resolved in circuit.resolved.items():
        if resolved.node.rule is ShapeRule.FLATTEN:
            for name in ("start_dim", "end_dim"):
                (axis,) = resolved.node.integers(name) or (-1,)
                if axis >= 0:
                    yield path, name, axis - len(resolved.input)


def predict(case: Import) -> Iterator[Prediction]:
    text = "counts the batch axis in a Flatten, so it takes only one sample, with no such axis"
    for path in dict.fromkeys(path for path, _, _ in _axes_from_the_front(case.circuit)):
        yield Prediction(Effect.CONVENTION, path, text)


def count_axes_from_the_end(graph: Graph, port: Port) -> Iterator[Op]:
    """Make a Flatten mean the same with a batch axis in front as without."""
    for path, name, axis in _axes_from_the_front(lower(graph)):
        yield SetFields(path, {name: setting_tensor(axis)})


HABIT = Habit(
    Quirk.FLATTEN_COUNTS_BATCH,
    has(Quirk.FLATTEN_COUNTS_BATCH),
    predict,
    (Repair(Needs.ALL_NODES, count_axes_from_the_end),),
)
