"""The right answer for each sample."""

from collections.abc import Collection
from math import prod
from typing import NamedTuple

import numpy as np

from nircli.data.choosing import named, the_one_that_fits
from nircli.data.contents import Contents, Item, Kind, first_outside
from nircli.data.options import MOST_SAMPLES
from nircli.data.readers.opening import opened
from nircli.data.samples import unusable
from nircli.errors import NirError
from nircli.model.names import bracketed
from nircli.model.tensor import Array
from nircli.storage.arrays import DiskArray


class Labels(NamedTuple):
    """A class for each sample, and what to call their source."""

    classes: Array
    label: str
    notes: tuple[str, ...] = ()


def load_labels(given: object, counts: Collection[int], classes: int | None) -> Labels:
    """Return the labels of `--labels`. The input has one of `counts` samples."""
    with opened(given, "the labels") as (contents, name, label):
        if classes is None:
            raise _several_outputs(label)
        if name is None and contents.labels and (own := contents.labels()) is not None:
            return Labels(class_numbers(own, label, classes), label)
        item = named(contents, name) if name else _chosen(contents, counts, classes)
        array = _rows(item, label, counts)
        return Labels(class_numbers(array, label, classes), label, item.notes)


def own_labels(contents: Contents, samples: int, classes: int | None) -> tuple[Array | None, str]:
    """Return the labels that come with the input, or else a note on why they are of no use.

    The user did not ask for them, so they must not stop a run.
    """
    try:
        array = contents.labels() if contents.labels else None
        if array is None:
            return None, ""
        if classes is None:
            raise _several_outputs(contents.label)
        numbers = class_numbers(array, contents.label, classes)
    except NirError as error:
        return None, f"the labels in {contents.label} are not used: {error.details[0]}"
    if len(numbers) != samples:
        cause = f"it has {len(numbers):,} for {samples:,} samples"
        return None, f"the labels in {contents.label} are not used: {cause}"
    return numbers, ""


def class_numbers(array: Array, label: str, classes: int) -> Array:
    """Return a class for each row, from whole numbers or from one-hot rows."""
    rows = array.reshape(len(array) if array.ndim else 1, -1)
    if _is_one_hot(rows, classes):
        return np.asarray((rows != 0).argmax(axis=1))
    if rows.shape[1] > 1:
        cause = f"its shape is {bracketed(array.shape)}, and its rows are not one-hot"
        raise unusable(label, f"{cause} of {classes:,}", hint="a whole number for each sample")
    values = rows[:, 0]
    if (sample := first_outside(values, classes)) is not None:
        cause = f"sample {sample} has the label {float(values[sample]):g}"
        cause += f", but the model's classes are 0 to {classes - 1:,}"
        hint = "a whole number for each sample, which counts the Output's values from 0"
        raise unusable(label, cause, hint=hint)
    return values.astype(np.int64)


def _several_outputs(label: str) -> NirError:
    cause = "labels are for one Output, but the model has several"
    return unusable(label, cause, hint="--readout NODE, to score one of them")


def _is_one_hot(rows: Array, classes: int) -> bool:
    return 1 < rows.shape[1] == classes and bool((np.count_nonzero(rows, axis=1) == 1).all())


def _is_row_of_labels(item: Item, counts: Collection[int]) -> bool:
    return len(item.shape) == 2 and item.shape[0] == 1 and item.shape[1] in counts


def _rows(item: Item, label: str, counts: Collection[int]) -> Array:
    array = item.load()
    if not isinstance(array, np.ndarray | DiskArray):
        raise unusable(label, "it holds signals, and no labels", hint="a number for each sample")
    if len(array.shape) > 1 and prod(array.shape) > 100 * MOST_SAMPLES:
        cause = f"its shape is {bracketed(array.shape)}"
        raise unusable(label, cause, hint="a whole number for each sample")
    values = np.array(array[...])
    is_table_row = item.kind is Kind.TABLE and item.shape[0] == 1 and 1 not in counts
    return values[0] if is_table_row or _is_row_of_labels(item, counts) else values


def _chosen(contents: Contents, counts: Collection[int], classes: int) -> Item:
    def could_be_labels(item: Item) -> bool:
        if item.kind not in (Kind.ARRAY, Kind.TABLE):
            return False
        length, width = (*item.shape, 1)[0], prod(item.shape[1:])
        if not _is_row_of_labels(item, counts) and not (length in counts and width in (1, classes)):
            return False
        try:
            values = _rows(item, contents.label, counts)
        except NirError:
            return False
        rows = values.reshape(len(values) if values.ndim else 1, -1)
        if rows.shape[1] > 1:
            return _is_one_hot(rows, classes)
        # Labels that count from 1 still fit here. They must be refused, not passed over.
        return bool((np.floor(rows) == rows).all()) and len(np.unique(rows)) <= classes

    needs = f"as labels of {' or '.join(f'{count:,}' for count in counts)} samples"
    return the_one_that_fits(contents, [could_be_labels], "the labels", needs)
