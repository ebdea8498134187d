"""`needs-arrays` and `refuses-booleans`: a bias must not be one number, or not be `False`.

`nir fix` makes it an array, and `nir convert` starts with those fixes.
"""

from collections.abc import Iterator

from nircli.frameworks.framework import Framework, Quirk
from nircli.importers.habit import Habit
from nircli.importers.prediction import Effect, Import, Prediction


def applies(framework: Framework) -> bool:
    return not framework.quirks.isdisjoint((Quirk.NEEDS_ARRAYS, Quirk.REFUSES_BOOLEANS))


def predict(case: Import) -> Iterator[Prediction]:
    for path, resolved in case.circuit.resolved.items():
        if "bias" not in resolved.node.specs or resolved.node.type not in case.framework.types:
            continue
        bias = case.stored[path].fields["bias"]
        if not bias.ndim and (Quirk.NEEDS_ARRAYS in case.framework.quirks or bias.dtype == "bool"):
            text = f"needs bias to be an array, not {bias.read().item()}"
            yield Prediction(Effect.REFUSED, path, text, field="bias", cause=(path, "storage"))


HABIT = Habit("bias-arrays", applies, predict)
