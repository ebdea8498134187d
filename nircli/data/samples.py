"""What a run is fed, in whatever form people have it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import prod
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nircli.data.events import event_reader
from nircli.data.options import MOST_SAMPLES, MOST_STEPS, DataOptions
from nircli.data.sparse import SparseSignal
from nircli.errors import NirError, listing
from nircli.model.blocks import Shape
from nircli.model.names import bracketed
from nircli.model.tensor import Array
from nircli.storage.arrays import DiskArray, opened_file, read_npy, read_npz
from nircli.storage.recordings import Events, Gridded, is_hdf5, read_recording

MOST_INPUT_VALUES = 10**12

# From a range of samples to a function from a range of steps to steps × samples × shape.
# Within a block, the steps are asked for in order.
Reader = Callable[[slice], Callable[[slice], Array]]
# The same for events. It also takes the dtype of the counts.
SparseReader = Callable[[slice, str], Callable[[slice], SparseSignal]]


class DataSummary(NamedTuple):
    """What a report says about the data. `label` is None for random spikes.

    `dt` is the time step that a recording states. `notes` say how the data was understood.
    """

    label: str | None
    steps: int
    samples: int
    rate: float | None = None
    seed: int | None = None
    dt: float | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Samples:
    """Data of any form, with a reader for each Input. `labels` has each sample's class."""

    label: str | None
    steps: int
    samples: int
    readers: Mapping[str, Reader]
    dt: float | None = None
    labels: Array | None = None
    rate: float | None = None
    seed: int | None = None
    notes: tuple[str, ...] = ()
    sparse_readers: Mapping[str, SparseReader] = field(default_factory=dict)

    @property
    def summary(self) -> DataSummary:
        return DataSummary(
            self.label, self.steps, self.samples, self.rate, self.seed, self.dt, self.notes
        )

    def block(self, samples: slice, dtype: str) -> Callable[[slice], dict[str, Array]]:
        """Return a function from a range of steps to each Input's steps × shape × samples.

        Ask for the steps in order. Booleans stay booleans, and other numbers become `dtype`.
        """
        readers = {path: reader(samples) for path, reader in self.readers.items()}

        def signal(path: str, steps: slice) -> Array:
            values = readers[path](steps)
            if values.dtype != bool:
                is_float = values.dtype.kind == "f"
                with np.errstate(over="ignore"):
                    values = values.astype(dtype, order="C", copy=False)
                if is_float and not (finite := np.isfinite(values)).all():
                    step, sample = np.add(np.argwhere(~finite)[0, :2], (steps.start, samples.start))
                    cause = f"at step {step} of sample {sample} it is not a finite {dtype}"
                    raise unusable_array(self.label, cause, hint="an input with no NaN or infinity")
            return np.moveaxis(values, 1, -1)

        return lambda steps: {path: signal(path, steps) for path in readers}

    def sparse_block(
        self, samples: slice, dtype: str = "float32"
    ) -> Callable[[slice], dict[str, SparseSignal]] | None:
        """Return a function from a range of steps to each Input's events; None for dense data."""
        if self.sparse_readers.keys() != self.readers.keys():
            return None
        readers = {path: reader(samples, dtype) for path, reader in self.sparse_readers.items()}
        return lambda steps: {path: read(steps) for path, read in readers.items()}

    def only(self, chosen: Sequence[int]) -> "Samples":
        """Return the chosen samples alone, in that order. It is meant for a few of them."""

        def pick(reader: Reader, samples: slice) -> Callable[[slice], Array]:
            singles = [reader(slice(n, n + 1)) for n in chosen[samples]]
            return lambda steps: np.concatenate([read(steps) for read in singles], axis=1)

        readers = {path: partial(pick, reader) for path, reader in self.readers.items()}
        labels = None if self.labels is None else self.labels[list(chosen)]
        return replace(self, samples=len(chosen), readers=readers, labels=labels, sparse_readers={})


def silence(shapes: Mapping[str, Shape], steps: int) -> Samples:
    """Return one sample that is 0 throughout."""
    readers = {p: array_reader(np.zeros(shape, bool), shape, "") for p, shape in shapes.items()}
    return Samples(None, steps, 1, readers)


def unusable_array(label: object, *cause: str, hint: str) -> NirError:
    return NirError(f"cannot use {label}", *cause, hint=hint)


def array_from(given: Any, role: str) -> tuple[Array | DiskArray, str]:
    """Return the real numbers of a `.npy` file or an array, and what to call it."""
    label = str(given) if isinstance(given, str | PathLike) else role
    if isinstance(given, str | PathLike):
        given = read_npy(Path(given))
    try:
        array = given if isinstance(given, DiskArray) else np.asarray(given)
    except (ValueError, TypeError, RuntimeError) as error:
        raise unusable_array(label, str(error), hint="a numpy array") from None
    if array.dtype.kind not in "biuf":
        hint = "booleans, integers or floats"
        raise unusable_array(label, f"it holds {array.dtype}, not real numbers", hint=hint)
    if 0 in array.shape:
        cause = f"it is empty: its shape is {bracketed(array.shape)}"
        raise unusable_array(label, cause, hint="at least one step of one sample")
    return array, label


def stimulus_of(options: DataOptions, shapes: Mapping[str, Shape], dt: float) -> Samples:
    """`shapes` has each Input's. Events fall into steps of `dt`."""
    given = options.input
    readers: dict[str, Reader]
    if given is None:
        readers = {p: partial(_random, options, n, s) for n, (p, s) in enumerate(shapes.items())}
        steps, rate = options.steps or 100, options.rate
        spikes = Samples(None, steps, options.samples, readers, rate=rate, seed=options.seed)
        return _within_limits(spikes, shapes)
    label = str(given) if isinstance(given, str | PathLike) else "the input"
    wanted = partial(_by_input, label, list(shapes))
    arrays: Mapping[str, Any]
    if isinstance(given, Mapping):
        arrays = {path: given[name] for path, name in wanted(list(given)).items()}
    elif not isinstance(given, str | PathLike):
        arrays = dict.fromkeys(wanted([None]), given)
    elif (form := _form_of(Path(given))) == "npy":
        arrays = dict.fromkeys(wanted([None]), read_npy(Path(given)))
    else:
        arrays = (read_npz if form == "npz" else read_recording)(Path(given), wanted)
    parts = {
        path: _part(array, label, path, shapes[path], options, dt) for path, array in arrays.items()
    }
    if len({(each.steps, each.samples) for each in parts.values()}) > 1:
        sizes = (f"{p} has {x.steps:,} steps of {x.samples:,} samples" for p, x in parts.items())
        raise unusable_array(label, *sizes, hint="the same steps and samples for every Input")
    readers = {path: parts[path].readers[path] for path in shapes}
    return _within_limits(replace(next(iter(parts.values())), readers=readers), shapes)


def _within_limits(stimulus: Samples, shapes: Mapping[str, Shape]) -> Samples:
    values = stimulus.steps * stimulus.samples * sum(map(prod, shapes.values()))
    if stimulus.steps > MOST_STEPS or stimulus.samples > MOST_SAMPLES or values > MOST_INPUT_VALUES:
        raise NirError(
            f"cannot run {stimulus.steps:,} steps of {stimulus.samples:,} samples",
            f"the limits are {MOST_STEPS:,} of each, and {MOST_INPUT_VALUES:.0e} values of input",
            hint="fewer steps or samples"
            if stimulus.label is None
            else f"less of {stimulus.label}",
        )
    return stimulus


def _form_of(path: Path) -> str:
    with opened_file(path) as file:
        head = file.read(6)
    if head.startswith(b"PK"):
        return "npz"
    return "hdf5" if not head.endswith(b"NUMPY") and is_hdf5(path) else "npy"


def _by_input(label: str, inputs: list[str], names: list[Any]) -> dict[str, Any]:
    """Return the name of each Input's array. A lone array for a lone Input may have any name."""
    if len(inputs) == len(names) == 1:
        return {inputs[0]: names[0]}
    if missing := [path for path in inputs if path not in names]:
        has = (
            "it is one array" if names == [None] else f"it has {listing(map(str, names)) or 'none'}"
        )
        cause = f"the model needs an array named {listing(missing)}, but {has}"
        raise unusable_array(
            label, cause, hint="`np.savez`, with an array for each Input by its name"
        )
    return {path: path for path in inputs}


def _random(
    options: DataOptions, number: int, shape: Shape, samples: slice
) -> Callable[[slice], Array]:
    """Each sample has a generator of its own, so that it is the same in any block."""
    seeds = ([options.seed, number, sample] for sample in range(samples.start, samples.stop))
    generators = [np.random.default_rng(seed) for seed in seeds]

    def read(steps: slice) -> Array:
        draws = np.empty((len(generators), steps.stop - steps.start, *shape), np.float32)
        for generator, out in zip(generators, draws, strict=True):
            generator.random(dtype=np.float32, out=out)
        return np.less(draws, float(options.rate)).swapaxes(0, 1)

    return read


def _part(
    given: Any, label: str, path: str, shape: Shape, options: DataOptions, dt: float
) -> Samples:
    """Return the stimulus of one Input."""
    if isinstance(given, Gridded | Events):
        if options.hold:
            raise unusable_array(label, "a recording has its own steps", hint="leaving out --hold")
        neurons = given.neurons if isinstance(given, Events) else given.data.shape[2]
        if neurons != prod(shape):
            cause = f"it has {neurons:,} neurons, but {path} takes {bracketed(shape)}"
            raise unusable_array(label, cause, hint="a recording of this model's Input")
    if isinstance(given, Events):
        steps, reader = event_reader(given, label, shape, dt)
        return Samples(label, steps, given.indexes.shape[0], {path: reader})
    if isinstance(given, Gridded):
        array, _ = array_from(given.data, label)
        reader = array_reader(array, shape, "samples steps")
        return Samples(label, array.shape[1], array.shape[0], {path: reader}, given.dt)
    array, _ = array_from(given, label)
    axes = _leading_axes(array.shape, label, path, shape, options)
    lengths = dict(zip(axes.split(), array.shape, strict=False))
    steps, samples = options.hold or lengths["steps"], lengths.get("samples", 1)
    return Samples(label, steps, samples, {path: array_reader(array, shape, axes)})


def _leading_axes(found: Shape, label: str, path: str, shape: Shape, options: DataOptions) -> str:
    extra = len(found) - len(shape)
    both = "samples steps" if options.batch_first else "steps samples"
    forms = {1: "samples", 0: ""} if options.hold else {2: both, 1: "steps"}
    if extra in forms and found[extra:] == shape:
        return forms[extra]
    wanted = " × ".join([*forms[max(forms)].split(), bracketed(shape)])
    hint = "an array of that shape"
    if extra >= 0 and found[extra:] == shape and extra in (0, 2):
        hint = "leaving out --hold" if options.hold else "--hold T, to hold it for T steps"
    elif sorted(found[-len(shape) :]) == sorted(shape) or found[: len(shape)] == shape:
        hint = "`np.transpose`, to put the axes in that order"
    elif any(prod(found[cut:]) == prod(shape) for cut in (1, 2)):
        hint = "`np.reshape`: it has as many values at each step"
    cause = f"its shape is {bracketed(found)}, but {path} needs {wanted}"
    raise unusable_array(label, cause, hint=hint)


def array_reader(array: Array | DiskArray, shape: Shape, axes: str) -> Reader:
    """`axes` names those in front of `shape`. An array with no steps is held."""

    def read(samples: slice, steps: slice) -> Array:
        ranges = {"steps": steps, "samples": samples}
        key: Any = (*(ranges[name] for name in axes.split()), ...)
        values = array[key]
        values = values.swapaxes(0, 1) if axes == "samples steps" else values
        count, width = steps.stop - steps.start, samples.stop - samples.start
        return np.broadcast_to(values.reshape(-1, width, *shape), (count, width, *shape))

    return lambda samples: partial(read, samples)
