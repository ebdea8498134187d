"""Data that is given to the library: arrays, tensors, dicts of them, and iterables of samples."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from numbers import Number
from typing import Any

import numpy as np

from nircli.data.contents import Contents, Dataset, Item, Kind, Pair, real_numbers
from nircli.data.readers.numpy_files import array_item
from nircli.data.samples import unusable
from nircli.model.tensor import Array
from nircli.storage.arrays import DiskArray

_HINT = "an array, a tensor, or an iterable of (x, label)"


def read_object(given: Any, label: str) -> Contents:
    if isinstance(given, Mapping):
        items = {str(name): _item(each, f"{name} in {label}") for name, each in given.items()}
        return Contents(label, items=items)
    if _is_array(given) or (isinstance(given, list | tuple) and not is_list_of_samples(given)):
        return Contents(label, _item(given, label))
    length, members = _members(given, label)
    first = list(islice(members, 1))
    if first and isinstance(first[0], Number | np.bool_):
        return Contents(label, _item([*first, *members], label))
    dataset = Dataset(length, _pairs(chain(first, members), label))
    item = Item(Kind.SAMPLES, (), lambda: dataset)
    return Contents(label, item, labels=partial(_labels, dataset, label), is_dataset=True)


def is_tensor(given: Any) -> bool:
    """Return whether this is one of torch's tensors, without importing torch."""
    return hasattr(given, "detach") and hasattr(given, "cpu")


def is_list_of_samples(given: Sequence[Any]) -> bool:
    """Return whether a list holds (x, label) pairs or samples of events, and is not one array."""
    first = given[0] if given else None
    if isinstance(first, np.ndarray):
        return first.dtype.names is not None
    if not isinstance(first, list | tuple) or len(first) != 2:
        return False
    try:
        x, label = (each.shape if hasattr(each, "shape") else np.shape(each) for each in first)
    except ValueError:
        return False
    return len(x) > 0 and tuple(x) != tuple(label)


def as_array(given: Any, label: str) -> Array:
    try:
        if is_tensor(given):
            given = given.detach().cpu().to_dense()
            if given.is_floating_point() and given.element_size() < 4:
                given = given.float()  # numpy has no bfloat16.
        return np.asarray(given)
    except (ValueError, TypeError, RuntimeError) as error:
        raise unusable(label, str(error), hint=_HINT) from None


def _is_array(given: Any) -> bool:
    return isinstance(given, DiskArray | Number | memoryview) or hasattr(given, "__array__")


def _item(given: Any, label: str) -> Item:
    array = given if isinstance(given, DiskArray) else as_array(given, label)
    return array_item(array.shape, array.dtype, lambda: array, label)


def _members(given: Any, label: str) -> tuple[int | None, Iterator[Any]]:
    """Return the length of an iterable, if it has one, and its members."""
    length = None
    # A DataLoader over a stream has `__len__`, and raises.
    with suppress(TypeError, NotImplementedError):
        length = len(given) if isinstance(given, Sized) else None
    if isinstance(given, Iterable):
        return length, iter(given)
    if not hasattr(given, "__getitem__"):
        raise unusable(label, f"it is of the type {type(given).__name__}", hint=_HINT)
    # Not every dataset raises IndexError at its end.
    return length, iter(given) if length is None else (given[n] for n in range(length))


def _pairs(members: Iterable[Any], label: str) -> Iterator[Pair]:
    for number, member in enumerate(members):
        name = f"item {number} of {label}"
        parts = member if isinstance(member, list | tuple) else [member]
        if isinstance(member, Mapping) or len(parts) not in (1, 2):
            raise unusable(name, "it is not a pair of (x, label)", hint=_HINT)
        has_label = len(parts) == 2 and parts[1] is not None
        # The label is copied, since a loader may fill the same memory again.
        y = as_array(parts[1], f"the label of {name}").copy() if has_label else None
        yield Pair(as_array(parts[0], name), y)


def _labels(dataset: Dataset, label: str) -> Array | None:
    """Return the labels of all samples. If the dataset is given for them alone, read it now."""
    rows = dataset.labels or [np.atleast_1d(y) for _, y, _ in dataset.pairs if y is not None]
    if not rows:
        return None
    if len({each.shape[1:] for each in rows}) > 1:
        raise unusable(label, "its labels differ in shape", hint="a whole number for each sample")
    labels: Array = real_numbers(np.concatenate(rows), label)
    return labels
