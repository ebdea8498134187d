"""Arrays with a value for every step: which axis is which, and reading them in blocks."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np

from nircli.data.contents import Grid, Target
from nircli.data.samples import Reader, Samples, unusable
from nircli.errors import NirError
from nircli.model.blocks import Shape
from nircli.model.names import bracketed
from nircli.model.tensor import Array
from nircli.storage.arrays import DiskArray

# The names of the axes in front of a signal's own shape.
Axes = tuple[str, ...]
TIME_FIRST: Axes = ("steps", "samples")
BATCH_FIRST: Axes = ("samples", "steps")


def leading_axes(found: Shape, shape: Shape, is_held: bool) -> Axes | None:
    """Return the axes of an input array, taken as time first. None if it does not fit."""
    forms: list[Axes] = [("samples",), ()] if is_held else [TIME_FIRST, ("steps",)]
    for own in (shape, without_last_ones(shape)):
        for axes in forms:
            if found[len(axes) :] == own and len(found) >= len(axes):
                return axes
    return None


def without_last_ones(shape: Shape) -> Shape:
    """Return [16] for [16, 1, 1]. A chip may need such an Input, while the data stays flat."""
    while len(shape) > 1 and shape[-1] == 1:
        shape = shape[:-1]
    return shape


def is_trace(found: Shape, shape: Shape) -> bool:
    """Return whether an array is a plain list, for a signal of one value."""
    return len(found) == 1 and prod(shape) == 1


def wrong_shape(found: Shape, label: str, target: Target, axes: Axes) -> NirError:
    """Return the error for an array that should have been `axes` and the target's shape."""
    shape, is_held = target.shape, "steps" not in axes
    extra = len(found) - len(shape)
    hint = "an array of that shape"
    if extra in (0, 2) and found[extra:] == shape:
        hint = "leaving out --hold" if is_held else "--hold T, to hold it for T steps"
    elif sorted(found[-len(shape) :]) == sorted(shape) or found[: len(shape)] == shape:
        hint = "`np.transpose`, to put the axes in that order"
    elif any(prod(found[cut:]) == prod(shape) for cut in (1, 2)):
        hint = "`np.reshape`: it has as many values at each step"
    elif len(found) == 2 and found[1] == 4 and len(shape) == 3:
        hint = "for events, a structured array with the fields x, y, t and p"
    wanted = " × ".join([*axes, bracketed(shape)])
    cause = f"its shape is {bracketed(found)}, but {target.path} needs {wanted}"
    return unusable(label, cause, hint=hint)


def array_samples(
    array: Array | DiskArray, label: str, target: Target, axes: Axes, hold: int | None = None
) -> Samples:
    """Return the samples in an array. One with no axis of steps is held for `hold` steps."""

    def read(samples: slice, steps: slice) -> Array:
        ranges = {"steps": steps, "samples": samples}
        key: Any = (*(ranges[name] for name in axes), ...)
        values = array[key]
        if axes == BATCH_FIRST:
            values = values.swapaxes(0, 1)
        shape = samples.stop - samples.start, *target.shape
        return np.broadcast_to(values.reshape(-1, *shape), (steps.stop - steps.start, *shape))

    lengths = dict(zip(axes, array.shape, strict=False))
    steps, samples = hold or lengths["steps"], lengths.get("samples", 1)
    return Samples(label, steps, samples, {target.path: lambda block: partial(read, block)})


def grid_samples(grid: Grid, label: str, target: Target) -> Samples:
    require_neurons(grid.array.shape[2], label, target)
    return replace(array_samples(grid.array, label, target, BATCH_FIRST), dt=grid.dt)


def require_neurons(neurons: int, label: str, target: Target) -> None:
    if neurons != prod(target.shape):
        cause = f"it has {neurons:,} neurons, but is for {target}"
        raise unusable(label, cause, hint=f"a recording of this model's {target.path}")


def framed(data: Samples, target: Target, steps: int | None, clip: int | None) -> Samples:
    """Return dense samples that are cropped or padded to `steps`, and capped at `clip`."""
    reader = data.readers[target.path]
    if steps is not None and steps != data.steps:
        verb = "crops" if steps < data.steps else "pads"
        reader = partial(_padded, reader, data.steps, target.shape)
        data = replace(data, steps=steps).noting(f"--steps {steps} {verb} its {data.steps:,} steps")
    if clip is not None:
        reader = partial(_clipped, reader, clip)
        data = data.noting(f"values clipped to {clip:,}")
    return replace(data, readers={target.path: reader})


def _padded(reader: Reader, length: int, shape: Shape, samples: slice) -> Callable[[slice], Array]:
    read = reader(samples)

    def read_padded(steps: slice) -> Array:
        if steps.stop <= length:
            return read(steps)
        values = read(slice(min(steps.start, length), length))
        padded = np.zeros((steps.stop - steps.start, values.shape[1], *shape), values.dtype)
        padded[: len(values)] = values
        return padded

    return read_padded


def _clipped(reader: Reader, clip: int, samples: slice) -> Callable[[slice], Array]:
    read = reader(samples)

    def read_clipped(steps: slice) -> Array:
        values = read(steps)
        # A value above the cap shows that the cap fits the dtype.
        if values.dtype == bool or not float(values.max()) > clip:
            return values
        return np.asarray(np.minimum(values, clip))

    return read_clipped
