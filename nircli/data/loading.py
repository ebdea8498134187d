"""The way into this package: from the user's flags to `Samples`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from nircli.data.labels import labels_of
from nircli.data.options import DataOptions
from nircli.data.samples import Samples, array_from, array_reader, stimulus_of, unusable_array
from nircli.model.blocks import Shape
from nircli.model.names import bracketed


def load_samples(
    options: DataOptions, shapes: Mapping[str, Shape], classes: int | None, dt: float | None
) -> Samples:
    """Return the input and its labels. `shapes` has each Input's shape.

    `classes` is the number of values that are scored, or None if the model has several Outputs.
    `dt` is a time step that was given or recorded. Events fall into it if there is no bin.
    """
    samples = stimulus_of(options, shapes, dt or 1)
    return replace(samples, labels=labels_of(options, samples, classes))


def load_recording(
    given: Any, name: str, shape: Shape, fed: Samples, options: DataOptions
) -> Samples:
    """Return what `--expect` gives for one signal, with one reader under `name`.

    `name` is a node's path, or `PATH:v` for its membrane. `fed` is the input of the run.
    """
    array, label = array_from(given, "the recording")
    steps, samples = fed.steps, fed.samples
    leading: dict[Shape, str] = {(steps, samples): "steps samples"}
    if options.batch_first:
        leading[samples, steps] = "samples steps"
    if samples == 1:
        leading[steps,] = "steps"
    axes = {(*lengths, *shape): axes for lengths, axes in leading.items()}
    if array.shape not in axes:
        cause = f"its shape is {bracketed(array.shape)}, but {name} gives"
        cause += f" {bracketed((steps, samples, *shape))}"
        hint = "a recording of steps × samples × the Output's shape"
        raise unusable_array(label, cause, hint=hint)
    return Samples(label, steps, samples, {name: array_reader(array, shape, axes[array.shape])})
