"""Everything that an importer will do with a file, and how that differs from training."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from nircli.errors import listing
from nircli.frameworks.reading import Reading
from nircli.frameworks.timestep import TimeStep
from nircli.frameworks.writing import plan_layer
from nircli.importers.comparing import LayerComparison, importers_dt
from nircli.importers.prediction import Effect, Import, Prediction
from nircli.importers.reading import surprises_of
from nircli.importers.registry import habits_of

# Where the file's time step is one of these, it may as well have been the importer's.
_GUESSED_STEPS = ("guess", "steps", "no time constants")


class Training(NamedTuple):
    """How the model ran in training. `others` are the readings of exporters that fit as well."""

    reading: Reading
    others: tuple[Reading, ...] = ()


def predictions(case: Import, training: Training | None = None) -> list[Prediction]:
    """Return what the importer will do, the worst first.

    Without `training`, no layer is compared with what it should compute.
    """
    found = [
        each._replace(reason=each.reason or str(habit.name))
        for habit in habits_of(case.framework)
        if habit.predict
        for each in habit.predict(case)
    ]
    if training:
        found = [*_with_layers_compared(found, case, training), *_other_meanings(case)]
        found = list(_with_true_advice(found, case, training.reading))
    return sorted(found, key=lambda each: list(Effect).index(each.effect))


def _other_meanings(case: Import) -> Iterator[Prediction]:
    """Yield the nodes that only one side, the importer or training, reads in its own way."""
    graph, trained = case.circuit.root, case.trained
    shared = set(habits_of(case.framework)) & set(habits_of(trained))
    for habit, surprise in surprises_of(graph, case.framework):
        if habit not in shared:
            text = f"{surprise.own}, unlike every other reader"
            reason = str(habit.name)
            yield Prediction(Effect.CHANGED, surprise.node, text, surprise.advice, reason=reason)
    for habit, surprise in surprises_of(graph, trained):
        is_fused = case.framework.fuses_loops and habit.name == "recurrent-layers"
        if habit not in shared and not is_fused:
            text = f"{surprise.usual}; the file is made for {trained.title}, which {surprise.own}"
            yield Prediction(Effect.CHANGED, surprise.node, text, reason=str(habit.name))


def _with_layers_compared(
    found: list[Prediction], case: Import, training: Training
) -> Iterator[Prediction]:
    """Yield `found`, and how each imported layer differs from the trained one."""
    layers = {
        path: list[Prediction]()
        for path, resolved in case.circuit.resolved.items()
        if resolved.node.type in case.framework.neurons
        and resolved.node.type in training.reading.framework.neurons
    }
    for each in found:
        if each.node in layers and each.reason in ("needs", "misreads"):
            layers[each.node].append(each)
        else:
            yield each
    guess = None
    if layers and training.reading.time_step.reason in _GUESSED_STEPS:
        dt = importers_dt(case.circuit, next(iter(layers)), case.framework, training.reading)
        guess = replace(training.reading, time_step=TimeStep(dt, "framework"))
    for path, failed_tests in layers.items():
        layer = LayerComparison(case.circuit, path, case.framework, training.reading)
        if any(each.reason == "needs" for each in failed_tests):
            errors = failed_tests
        else:
            errors = _errors(layer, failed_tests, case)
            yield from layer.conventions()
            if doubt := _doubt(layer, errors, case, training, guess):
                yield doubt
                continue
        yield from errors


def _errors(layer: LayerComparison, misreads: list[Prediction], case: Import) -> list[Prediction]:
    """A framework file's own words for a misread field are clearer than any numbers."""
    if layer.reading.framework.name == case.framework.name and not any(layer.errors()):
        return []
    return [
        each for each in layer.errors() if not misreads or each.reason == "time-step"
    ] + misreads


def _doubt(
    layer: LayerComparison,
    errors: list[Prediction],
    case: Import,
    training: Training,
    guess: Reading | None,
) -> Prediction | None:
    """Return a warning if it depends on an open question whether the importer is wrong."""
    if any(each.reason == "misreads" for each in errors):
        return None

    def errors_under(reading: Reading) -> list[Prediction]:
        return list(LayerComparison(case.circuit, layer.path, case.framework, reading).errors())

    by_origin = {training.reading: errors} | {r: errors_under(r) for r in training.others}
    wrong = {reading.framework.title: found for reading, found in by_origin.items() if found}
    if 0 < len(wrong) < len(by_origin):
        first = next(iter(wrong.values()))[0]
        text = f"{first.text}, if the model was trained in {' or '.join(wrong)}"
        choices = listing(reading.framework.name for reading in by_origin)
        advice = f"--trained-in with one of {choices}, which all write this file"
        return Prediction(Effect.CONVENTION, layer.path, text, advice, None, "origin", "origin")
    if errors and guess and not errors_under(guess):
        text = f"steps by dt {layer.importers_dt:.4g}, and the file does not record its own"
        text += f"; `nir run` assumes {training.reading.time_step.dt:g}"
        advice = "--dt, with the time step of training"
        return Prediction(Effect.CONVENTION, layer.path, text, advice, None, "open dt", "time-step")
    return None


def _with_true_advice(
    found: list[Prediction], case: Import, reading: Reading
) -> Iterator[Prediction]:
    """Promise `nir convert` only for layers that it can write."""
    own = case.framework.dt
    dt = own if isinstance(own, float) else reading.time_step.dt or 1.0

    @cache
    def can_be_written(path: str) -> bool:
        resolved = case.circuit.resolved.get(path)
        if resolved is None or resolved.node.type not in reading.framework.neurons:
            return True
        dynamics = reading.dynamics(case.circuit, path)
        return plan_layer(dynamics, resolved, case.framework, dt) is not None

    for each in found:
        if (
            each.advice is None
            and each.effect is not Effect.CONVENTION
            and not can_be_written(each.node)
        ):
            yield each._replace(advice="another framework, or a layer that this one can hold")
        else:
            yield each
