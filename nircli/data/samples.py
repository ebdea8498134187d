"""The one type that data of every form becomes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from nircli.data.sparse import SparseSignal
from nircli.errors import NirError
from nircli.model.blocks import Shape
from nircli.model.tensor import Array

# From a range of samples to a function from a range of steps to steps × samples × shape.
# Within a block, the steps are asked for in order.
Reader = Callable[[slice], Callable[[slice], Array]]
# The same for events. It also takes the dtype of the counts.
SparseReader = Callable[[slice, str], Callable[[slice], SparseSignal]]


def unusable(label: object, *cause: str, hint: str) -> NirError:
    return NirError(f"cannot use {label}", *cause, hint=hint)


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
    """Data of any form, with a reader for each Input. `labels` has each sample's class.

    `bin` is the seconds of events that make one step, if the user said so in any way.
    Any thread may read any block, any number of times.
    """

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
    bin: Fraction | None = None

    @property
    def summary(self) -> DataSummary:
        return DataSummary(
            self.label, self.steps, self.samples, self.rate, self.seed, self.dt, self.notes
        )

    def noting(self, *notes: str) -> "Samples":
        return replace(self, notes=tuple(dict.fromkeys((*self.notes, *notes))))

    def block(
        self, samples: slice, dtype: str, keeps_bytes: bool = False
    ) -> Callable[[slice], dict[str, Array]]:
        """Return a function from a range of steps to each Input's steps × shape × samples.

        Ask for the steps in order. Booleans stay booleans, and other numbers become `dtype`.
        With `keeps_bytes`, uint8 stays too. An Input's dtype is the same for all steps.
        """
        readers = {path: reader(samples) for path, reader in self.readers.items()}

        def signal(path: str, steps: slice) -> Array:
            values = readers[path](steps)
            if values.dtype != bool and not (keeps_bytes and values.dtype == np.uint8):
                is_float = values.dtype.kind == "f"
                with np.errstate(over="ignore", invalid="ignore"):
                    values = values.astype(dtype, order="C", copy=False)
                if is_float and not (finite := np.isfinite(values)).all():
                    step, sample = np.add(np.argwhere(~finite)[0, :2], (steps.start, samples.start))
                    cause = f"at step {step} of sample {sample} it is not a finite {dtype}"
                    raise unusable(self.label, cause, hint="data with no NaN or infinity")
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

    def zeros(shape: Shape, _samples: slice) -> Callable[[slice], Array]:
        return lambda asked: np.zeros((asked.stop - asked.start, 1, *shape), bool)

    return Samples(None, steps, 1, {path: partial(zeros, shape) for path, shape in shapes.items()})
