"""The tests in a framework's file: `[[needs]]`, `[[misreads]]` and `[[cautions]]`.

For neurons, the repair is the `write` formulas, which `nir convert` follows for every target.
"""

from collections.abc import Iterator

from nircli.frameworks.dynamics import unmet
from nircli.frameworks.writing import can_hold
from nircli.importers.habit import Habit
from nircli.importers.prediction import Effect, Import, Prediction
from nircli.model.primitives import Family


def predict(case: Import) -> Iterator[Prediction]:
    circuit, framework = case.circuit, case.framework
    dt = None if callable(framework.dt) else framework.dt or 1
    for path, resolved in circuit.resolved.items():
        node = resolved.node
        if node.type not in framework.types:
            continue
        for need in framework.needs:
            if node.type in need.types and any(unmet([need], circuit, path, framework, dt)):
                is_rewritten = node.is_a(Family.NEURON) and not need.is_about_shape
                is_fixed = (is_rewritten or node.type == "AvgPool2d") and can_hold(framework, node)
                advice = None if is_fixed else "a model that has that"
                effect = Effect.REFUSED if need.raises else Effect.CHANGED
                yield Prediction(effect, path, need.wording, advice, reason="needs")
        for wording in unmet(framework.misreads, circuit, path, framework, dt):
            yield Prediction(Effect.CHANGED, path, wording, reason="misreads")
        for wording in unmet(framework.cautions, circuit, path, framework, dt):
            advice = "another release, or a model without it"
            yield Prediction(Effect.CONVENTION, path, wording, advice, reason="cautions")


HABIT = Habit("field-tests", lambda framework: True, predict)
