"""An importer needs the weight of a Linear or an Affine to be one matrix.

The format allows more axes in front, with a matrix for each place on them.
"""

from collections.abc import Iterator

from nircli.frameworks.framework import Quirk
from nircli.importers.habit import Habit, has
from nircli.importers.prediction import Effect, Import, Prediction
from nircli.model.names import bracketed
from nircli.model.primitives import ShapeRule


def predict(case: Import) -> Iterator[Prediction]:
    for path, node in case.circuit.nodes.items():
        weight = node.fields.get("weight") if node.rule is ShapeRule.DENSE else None
        if weight and weight.ndim > 2 and node.type in case.framework.types:
            text = f"needs a weight of two axes, and this one is {bracketed(weight.shape)}"
            advice = "exporting it as one matrix, between signals of one axis"
            yield Prediction(Effect.REFUSED, path, text, advice, "weight")


HABIT = Habit("dense-weights", has(Quirk.USES_NIR_READ), predict)
