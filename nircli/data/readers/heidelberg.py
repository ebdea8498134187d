"""The Heidelberg files, SHD and SSC: a list of times in seconds and of units for each sample."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from nircli.data.contents import (
    SECOND,
    Contents,
    EventChunk,
    Events,
    Item,
    Kind,
    Target,
    real_numbers,
    require_one_sample,
)
from nircli.data.options import MOST_SAMPLES
from nircli.storage.data_files import DataFile, StoredArray

_TIMES = "spikes/times"
_UNITS = "spikes/units"
_LABELS = "labels"
_SAMPLES_AT_ONCE = 16
_HINT = "a list of times and an equally long list of units for each sample"


def is_heidelberg(arrays: Mapping[str, StoredArray]) -> bool:
    return _TIMES in arrays and _UNITS in arrays


def add_events(contents: Contents, file: DataFile, arrays: Mapping[str, StoredArray]) -> None:
    """Make the events what the file gives if no array is named, and add its labels."""
    contents.whole = Item(Kind.SAMPLES, (), partial(_events, file, arrays))
    if _LABELS in arrays:
        contents.labels = lambda: real_numbers(file.numbers(_LABELS), file.label)[...]


def _events(file: DataFile, arrays: Mapping[str, StoredArray]) -> Events:
    for name in (_TIMES, _UNITS):
        stored = arrays[name]
        if not stored.is_ragged or len(stored.shape) != 1 or stored.dtype.kind not in "iuf":
            raise file.refusal(f"{name} is not a list of numbers for each sample", hint=_HINT)
    (samples,), (others,) = arrays[_TIMES].shape, arrays[_UNITS].shape
    if samples != others:
        cause = f"it has times for {samples:,} samples, and units for {others:,}"
        raise file.refusal(cause, hint=_HINT)
    if samples > MOST_SAMPLES:
        raise file.refusal(f"it has over {MOST_SAMPLES:,} samples", hint="fewer")
    return Events(samples, partial(_chunks, file, samples), SECOND)


def _chunks(file: DataFile, samples: int, _target: Target) -> Iterator[EventChunk]:
    for first in range(0, samples, _SAMPLES_AT_ONCE):
        rows = slice(first, first + _SAMPLES_AT_ONCE)
        times, units = file.rows(_TIMES, rows), file.rows(_UNITS, rows)
        for sample, (its_times, its_units) in enumerate(zip(times, units, strict=True), first):
            require_one_sample(its_times.shape, f"sample {sample} of {file.label}")
            if len(its_times) != len(its_units):
                cause = f"sample {sample} has {len(its_times):,} times and {len(its_units):,} units"
                raise file.refusal(cause, hint=_HINT)
        all_times = np.concatenate(list(times))
        if all_times.dtype.itemsize == 2:
            # numpy is slow on float16, and every one is exact as a float64.
            all_times = all_times.astype(np.float64)
        lengths = np.array([len(each) for each in times])
        yield EventChunk(lengths, all_times, np.concatenate(list(units)))
