"""The way into this package: from the user's flags to `Samples`."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from math import prod
from typing import Any

from nircli.data.binning import exact_seconds
from nircli.data.contents import Target
from nircli.data.dense import TIME_FIRST
from nircli.data.events import Framing
from nircli.data.inputs import Undecided, items_by_input, read_item
from nircli.data.labels import Labels, load_labels, own_labels
from nircli.data.options import MOST_INPUT_VALUES, MOST_SAMPLES, MOST_STEPS, DataOptions, exact_bin
from nircli.data.random_spikes import random_spikes
from nircli.data.readers.opening import opened
from nircli.data.recordings import read_recording, recording_item
from nircli.data.samples import Samples, unusable
from nircli.errors import NirError
from nircli.model.blocks import Shape
from nircli.model.names import bracketed


def load_samples(
    options: DataOptions, shapes: Mapping[str, Shape], classes: int | None, dt: float | None
) -> Samples:
    """Return the input and its labels. `shapes` has each Input's shape.

    `classes` is the number of values that are scored, or None if the model has several Outputs.
    `dt` is a time step that was given or recorded. Events fall into it if there is no bin.
    """
    width = None
    if options.bin is not None:
        width = exact_bin(options.bin)
    elif dt:
        width = exact_seconds(dt)
    # An iterator cannot be read twice, and a DataLoader may shuffle.
    key = tuple(shapes.items()), classes, width
    if key not in options.loaded:
        if options.input is None:
            samples = random_spikes(options, shapes)
        else:
            samples = _read(options, shapes, classes, width)
        _require_within_limits(samples, shapes)
        options.loaded.clear()
        options.loaded[key] = replace(samples, bin=width)
    found: Samples = options.loaded[key]
    return found


def load_recording(
    given: Any, name: str, shape: Shape, fed: Samples, options: DataOptions
) -> Samples:
    """Return what `--expect` gives for one signal, with one reader under `name`.

    `name` is a node's path, or `PATH:v` for its membrane. `fed` is the input of the run.
    """
    target = Target(name, shape)
    with opened(given, "the recording") as (contents, picked, label):
        item = recording_item(contents, picked, target, fed, options)
        return read_recording(item, label, target, fed, options)


def _read(
    options: DataOptions, shapes: Mapping[str, Shape], classes: int | None, width: Fraction | None
) -> Samples:
    framing = Framing(width, options.steps, options.clip)
    with opened(options.input, "the input") as (contents, name, label):
        items = items_by_input(contents, name, shapes, options)
        parts = {
            path: read_item(item, label, Target(path, shapes[path]), options, framing)
            for path, item in items.items()
        }
        notes = [note for item in items.values() for note in item.notes]
        first = next(iter(parts.values()))
        # A dataset that is given for both is not read again, since it may shuffle.
        if options.labels is None or (options.labels is options.input and contents.is_dataset):
            samples = _joined(parts, options, options.batch_first).noting(*notes)
            own, note = own_labels(contents, samples.samples, classes)
            return samples.noting(note) if note else replace(samples, labels=own)
    labels = load_labels(options.labels, _sample_counts(first, options), classes)
    is_batch_first = options.batch_first or _labels_say_batch_first(first, labels, options)
    if is_batch_first and not options.batch_first:
        count = len(labels.classes)
        notes.append(f"read as batch first, since the {count:,} labels fit only its first axis")
    samples = _joined(parts, options, is_batch_first)
    _require_a_label_for_each(samples, labels, options)
    return replace(samples, labels=labels.classes).noting(*notes, *labels.notes)


def _sample_counts(part: Samples | Undecided, options: DataOptions) -> list[int]:
    """Return how many samples the input may have. Without a flag, either axis may count them."""
    if isinstance(part, Samples):
        return [part.samples]
    orders = [options.batch_first] if options.batch_first or options.time_first else [False, True]
    return list(dict.fromkeys(part.samples(options, order).samples for order in orders))


def _labels_say_batch_first(
    part: Samples | Undecided, labels: Labels, options: DataOptions
) -> bool:
    if isinstance(part, Samples) or part.axes != TIME_FIRST or options.time_first:
        return False
    first, second = part.array.shape[:2]
    if first == second == len(labels.classes) > 1:
        raise unusable(
            part.label,
            f"its shape is {bracketed(part.array.shape)}, so the labels fit both of its first axes",
            hint="--batch-first if the samples come first, or --time-first if the steps do",
        )
    return first == len(labels.classes) != second


def _joined(
    parts: Mapping[str, Samples | Undecided], options: DataOptions, is_batch_first: bool
) -> Samples:
    """Return the samples of all Inputs as one."""
    decided = {
        path: part if isinstance(part, Samples) else part.samples(options, is_batch_first)
        for path, part in parts.items()
    }
    first = next(iter(decided.values()))
    if any((each.steps, each.samples) != (first.steps, first.samples) for each in decided.values()):
        sizes = (f"{p} has {x.steps:,} steps of {x.samples:,} samples" for p, x in decided.items())
        hint = "the same samples for every Input, and the same steps or --steps N"
        raise unusable(first.label, *sizes, hint=hint)
    readers = {path: each.readers[path] for path, each in decided.items()}
    sparse = {p: each.sparse_readers[p] for p, each in decided.items() if each.sparse_readers}
    notes = [note for each in decided.values() for note in each.notes]
    return replace(first, readers=readers, sparse_readers=sparse).noting(*notes)


def _require_a_label_for_each(samples: Samples, labels: Labels, options: DataOptions) -> None:
    count = len(labels.classes)
    if count == samples.samples:
        return
    hint = "a label for each sample"
    if count == samples.steps and not options.hold:
        if samples.samples == 1:
            hint = "--hold T, if each row is a sample"
        elif options.batch_first or options.time_first:
            hint = f"leaving out --{'batch' if options.batch_first else 'time'}-first"
    cause = f"it has {count:,} labels, but {samples.label} has {samples.samples:,} samples"
    raise unusable(labels.label, f"{cause} of {samples.steps:,} steps", hint=hint)


def _require_within_limits(data: Samples, shapes: Mapping[str, Shape]) -> None:
    values = data.steps * data.samples * sum(map(prod, shapes.values()))
    if data.steps > MOST_STEPS or data.samples > MOST_SAMPLES or values > MOST_INPUT_VALUES:
        hint = "fewer steps or samples"
        if data.label is not None:
            hint = f"less of {data.label}, or --steps N to crop it"
        raise NirError(
            f"cannot run {data.steps:,} steps of {data.samples:,} samples",
            f"the limits are {MOST_STEPS:,} of each, and {MOST_INPUT_VALUES:.0e} values of input",
            hint=hint,
        )
