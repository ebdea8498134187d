"""What a reader finds in a file or an object, before anything is known of the model."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from nircli.data.options import MOST_EVENTS_IN_A_SAMPLE
from nircli.data.samples import unusable
from nircli.model.blocks import Shape
from nircli.model.names import bracketed
from nircli.model.tensor import Array
from nircli.storage.arrays import DiskArray

SECOND, MICROSECOND = Fraction(1), Fraction(1, 10**6)


class Target(NamedTuple):
    """The Input that data is for, or the signal that it is a recording of."""

    path: str
    shape: Shape

    def __str__(self) -> str:
        return f"{self.path}, which is {bracketed(self.shape)}"


class EventChunk(NamedTuple):
    """The events of one sample or a few, one sample after another.

    `lengths` has the number of events in each sample. `indexes` point into the flattened target.
    `names` say what to call each sample, if it has a file or a name of its own.
    """

    lengths: Array
    times: Array
    indexes: Array
    values: Array | None = None
    names: Sequence[str] = ()


class Events(NamedTuple):
    """Events that are still to be read. `unit` is the seconds in a time of 1.

    `samples` is None if it is not known yet. `duration` is the length that a recording states.
    """

    samples: int | None
    chunks: Callable[[Target], Iterable[EventChunk]]
    unit: Fraction
    duration: float | None = None


class Grid(NamedTuple):
    """An array of samples × steps × neurons, and the time step that it states."""

    array: Array | DiskArray
    dt: float | None


class Pair(NamedTuple):
    """One sample or one batch of a `Dataset`. `file` is where it is from."""

    x: Array
    label: Array | None
    file: str | None = None


@dataclass
class Dataset:
    """Samples that come one by one, or in batches. `labels` fills up as they are read."""

    length: int | None
    pairs: Iterator[Pair]
    labels: list[Array] = field(default_factory=list)


Data = Array | DiskArray | Grid | Events | Dataset


class Kind(Enum):
    ARRAY = auto()
    TABLE = auto()  # Rows × columns.
    GRID = auto()
    SAMPLES = auto()  # Events or a dataset, which have no shape until they are read.
    OTHER = auto()  # Such as text. Loading it says why it is of no use.


class Item(NamedTuple):
    """One thing that `FILE:NAME` can pick. `notes` are reported if it is used."""

    kind: Kind
    shape: Shape
    load: Callable[[], Data]
    notes: tuple[str, ...] = ()


@dataclass
class Contents:
    """All that a file or an object offers.

    `whole` is taken if no name is given. `items` are the named parts, and `find` knows other
    names for them. `labels` are those that come with the data. `doubts` are added to an error
    about which item to take.
    """

    label: str
    whole: Item | None = None
    items: Mapping[str, Item] = field(default_factory=dict)
    find: Callable[[str], Item | None] = lambda _name: None
    labels: Callable[[], Array | None] | None = None
    noun: str = "array"
    is_dataset: bool = False
    doubts: tuple[str, ...] = ()


def real_numbers(array: Any, label: str) -> Any:
    """Return an array, unless it is empty or holds something else."""
    if array.dtype.kind not in "biuf":
        holds = "text" if array.dtype.kind in "SU" else array.dtype
        hint = "booleans, integers or floats"
        raise unusable(label, f"it holds {holds}, not real numbers", hint=hint)
    if 0 in array.shape:
        cause = f"it is empty: its shape is {bracketed(array.shape)}"
        raise unusable(label, cause, hint="at least one step of one sample")
    return array


def require_one_sample(shape: Shape, label: str) -> None:
    if len(shape) != 1:
        cause = f"its shape is {bracketed(shape)}, but a sample's events are one list"
        raise unusable(label, cause, hint="a folder with a file for each sample")
    if shape[0] > MOST_EVENTS_IN_A_SAMPLE:
        cause = f"it has {shape[0]:,} events, and the limit is {MOST_EVENTS_IN_A_SAMPLE:,}"
        raise unusable(label, cause, hint="a folder of shorter samples")


def first_outside(values: Array, length: int) -> int | None:
    """Return the place of the first value that is not a whole number from 0 to `length` − 1."""
    if not values.size:
        return None
    if values.dtype.kind != "f" and int(values.min()) >= 0 and int(values.max()) < length:
        return None
    with np.errstate(invalid="ignore"):
        numbers = values.astype(np.float64)
        is_wrong = ~((numbers >= 0) & (numbers < length) & (numbers == np.floor(numbers)))
    return int(is_wrong.argmax()) if is_wrong.any() else None
