"""Samples that come one by one or in batches, from a folder or from an iterable."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from math import prod

import numpy as np

from nircli import progress
from nircli.data.contents import (
    MICROSECOND,
    Dataset,
    Events,
    Pair,
    Target,
    real_numbers,
)
from nircli.data.dense import framed, wrong_shape
from nircli.data.events import Framing, binned
from nircli.data.frame_store import FrameStore
from nircli.data.options import MOST_SAMPLES, DataOptions
from nircli.data.readers.tonic_events import chunks_of
from nircli.data.samples import Samples, unusable
from nircli.model.blocks import Shape
from nircli.model.names import bracketed
from nircli.model.tensor import Array


def dataset_samples(
    dataset: Dataset, label: str, target: Target, options: DataOptions, framing: Framing
) -> Samples:
    """Read a dataset once, and keep it in a temporary file. Its first sample shows its kind."""
    first = next(dataset.pairs, None)
    if first is None:
        hint = "at least one sample; an iterator can be read only once"
        raise unusable(label, "it is empty", hint=hint)
    pairs = chain([first], dataset.pairs)
    if not first.x.dtype.names:
        return _dense_samples(dataset, pairs, label, target, options, framing)
    if options.hold:
        raise unusable(label, "events have their own steps", hint="leaving out --hold")

    def named_samples() -> Iterator[tuple[Array, str]]:
        for number, pair in enumerate(pairs):
            if pair.label is not None:
                dataset.labels.append(pair.label[None])
            yield pair.x, pair.file or f"sample {number} of {label}"

    events = Events(dataset.length, partial(chunks_of, named_samples()), MICROSECOND)
    return binned(events, label, target, framing)


def _dense_samples(
    dataset: Dataset,
    pairs: Iterator[Pair],
    label: str,
    target: Target,
    options: DataOptions,
    framing: Framing,
) -> Samples:
    store = FrameStore(label, target.shape)
    with progress.task(f"Reading {label}", dataset.length or 0):
        for number, pair in enumerate(pairs):
            name = pair.file or f"item {number} of {label}"
            batch, labels = _as_batch(pair, name, target, options)
            for sample in batch:
                store.add(sample)
            if labels is not None:
                dataset.labels.append(labels)
            if len(store) > MOST_SAMPLES:
                raise unusable(label, f"it has over {MOST_SAMPLES:,} samples", hint="fewer")
            progress.advance(1)
    lengths, reader = store.lengths, partial(store.reader, bool(options.hold))
    samples = Samples(label, options.hold or max(lengths), len(store), {target.path: reader})
    if min(lengths) < max(lengths):
        note = f"samples have {min(lengths):,} to {max(lengths):,} steps; zeros pad the short ones"
        samples = samples.noting(note)
    return framed(samples, target, framing.steps, framing.clip)


def _as_batch(
    pair: Pair, name: str, target: Target, options: DataOptions
) -> tuple[Array, Array | None]:
    """Return samples × steps × the target's shape, and their labels. Held samples have 1 step."""
    x, y = real_numbers(pair.x, name), pair.label
    step_axes = 0 if options.hold else 1
    can_be_sample = x.ndim >= step_axes and _fits(x.shape[step_axes:], target.shape)
    can_be_batch = x.ndim > step_axes and _fits(x.shape[step_axes + 1 :], target.shape)
    if pair.file or (y is not None and y.ndim == 0):
        can_be_batch = False
    sample_axis = 1 if options.time_first and step_axes else 0
    if can_be_batch and can_be_sample:
        # An axis of length 1 may be that of the samples, the steps or the polarity.
        if y is None:
            can_be_batch = x.ndim == step_axes + 1 + len(target.shape) and x.shape[0] == 1
        else:
            can_be_batch = len(y) == x.shape[sample_axis]
    if can_be_batch:
        if y is not None and len(y) != x.shape[sample_axis]:
            cause = f"it has {len(y):,} labels for a batch of {bracketed(x.shape)}"
            hint = "samples first in each batch, or time_first=True if the steps are first"
            raise unusable(name, cause, hint=hint)
        x = x.swapaxes(0, sample_axis)
        return x.reshape(len(x), -1, *target.shape), y
    if not can_be_sample:
        axes = () if options.hold else ("steps",)
        raise wrong_shape(x.shape, name, target, axes)
    if y is not None and step_axes and y.shape == x.shape[:1] and np.count_nonzero(y) > 1:
        cause = f"its shape is {bracketed(x.shape)}, and it has a label for each row"
        raise unusable(name, cause, hint="hold=T, if each row is a sample to hold for T steps")
    return x.reshape(1, -1, *target.shape), None if y is None else y[None]


def _fits(found: Shape, shape: Shape) -> bool:
    """Return whether one step fits a signal. Axes of length 1 do not count.

    A flat signal also takes frames, which training code flattens on their way into the model.
    """
    long_axes = [length for length in shape if length != 1]
    if len(long_axes) <= 1:
        return prod(found) == prod(shape)
    return [length for length in found if length != 1] == long_axes
