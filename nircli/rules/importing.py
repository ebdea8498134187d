"""Predictions about an importer, as findings of `nir check`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from nircli.circuit.circuit import lower
from nircli.frameworks.framework import Framework, Quirk, built_in_frameworks
from nircli.frameworks.reading import ReadingOptions, reading_of
from nircli.frameworks.record import CONVERTED_FOR
from nircli.importers.predicting import Training, predictions
from nircli.importers.prediction import MEASURE_IT, Effect, Import, Prediction, ReadError
from nircli.model.graph import Graph
from nircli.printable import shell_word
from nircli.rules.finding import Finding, Level
from nircli.rules.upstream.refusals import refusals


def importer_findings(
    root: Graph,
    fixed: Graph,
    framework: Framework,
    trained: ReadingOptions | None = None,
    file: str | None = None,
) -> Iterator[Finding]:
    """Yield what the importer will do with `root`, errors first. `fixed` has no batch axes.

    With `trained`, the importer is compared with the model as trained. Without, the model is taken
    to be made for this importer. `file` is the path of a framework that is not built in.
    """
    training = _training(root, trained, framework) if trained else None
    read_errors = refusals(root) if Quirk.USES_NIR_READ in framework.quirks else ()
    case = Import(
        root,
        lower(fixed),
        framework,
        training.reading.framework if training else framework,
        tuple(ReadError(each.node, each.field, each.rule, each.detail) for each in read_errors),
    )
    name = framework.name if framework.name in built_in_frameworks() else "ITS.toml"
    hints = _hints(root, file or name, trained, training)
    for each in predictions(case, training):
        if not root.is_bare or each.reason == Quirk.USES_NIR_READ:
            yield _finding(each, framework, hints)


class _Hints(NamedTuple):
    """The commands that port the model, and that show what a difference costs."""

    convert: str
    measure: str


def convert_command(root: Graph, target: str, options: ReadingOptions | None) -> str:
    """Return the command that ports the model, with what the user has said about its training."""
    return _command(["convert", root.label, "--to", target], options, "-o", "ported.nir")


def _command(start: list[str], options: ReadingOptions | None, *end: str) -> str:
    words = ["nir", *start]
    if options and options.trained_in:
        words += ["--trained-in", options.trained_in]
    if options and options.dt:
        words += ["--dt", f"{options.dt:g}"]
    if options:
        for reset in options.reset:
            words += ["--reset", reset]
    return f"`{' '.join(map(shell_word, [*words, *end]))}`"


def _hints(
    root: Graph, target: str, options: ReadingOptions | None, training: Training | None
) -> _Hints:
    doubt = ""
    origin = training.reading.origin if training else None
    if options and origin and origin.also:
        options = replace(options, trained_in=origin.framework)
        doubt = f"; or --trained-in {' or '.join(origin.also)}, if it was trained there"
    if options and (options.dt or options.reset):
        # `diff` would apply these to the importer too, and so hide the difference.
        measure = _command(["convert", root.label, "--to", target], options, "--dry-run")
    else:
        measure = _command(["diff", root.label, root.label, "--like", f"trained,{target}"], options)
    convert = convert_command(root, target, options)
    return _Hints(convert + doubt, f"{measure}, to see what that costs{doubt}")


def _training(root: Graph, options: ReadingOptions, framework: Framework) -> Training:
    converted_for = root.fields.get(CONVERTED_FOR)
    if (
        not options.trained_in
        and converted_for
        and converted_for.text() == f"{framework.name}.toml"
    ):
        # The record names a user's framework, which only this target can supply.
        options = replace(options, like=framework)
    reading = reading_of(root, options)
    also = reading.origin.also if reading.origin else ()
    others = (reading_of(root, replace(options, trained_in=name)) for name in also)
    return Training(reading, tuple(others))


def _finding(prediction: Prediction, framework: Framework, hints: _Hints) -> Finding:
    is_mild = prediction.effect is Effect.CONVENTION
    hint = prediction.advice or hints.convert
    if prediction.advice == MEASURE_IT:
        hint = hints.measure
    elif prediction.advice and not is_mild:
        hint += "; `nir convert` cannot fix it"
    message = f"{framework.title} {prediction.text}"
    return Finding(
        prediction.node,
        f"{prediction.node}: {message}" if prediction.node else message,
        hint,
        field=prediction.field,
        cause=prediction.cause,
        level=Level.WARNING if is_mild else Level.ERROR,
        effect=prediction.effect,
        is_convertible=prediction.advice is None,
        reason=prediction.reason,
        advice=prediction.advice,
    )
