"""The files of `nir.write_data`, and of `nir run --save OUT.h5`."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from nircli.data.contents import (
    SECOND,
    Contents,
    EventChunk,
    Events,
    Grid,
    Item,
    Kind,
    Target,
    real_numbers,
    require_one_sample,
)
from nircli.data.dense import require_neurons
from nircli.storage.data_files import DataFile
from nircli.storage.recordings import StoredEvents, StoredGrid, observables_of, read_observable
from nircli.storage.walk import Group

_EVENTS_AT_ONCE = 1 << 18


def read_recordings(file: DataFile) -> Contents:
    """List the nodes. A path means a node's spikes or its one observable; `PATH:v` names one."""
    items: dict[str, Item] = {}
    by_observable: dict[str, Item] = {}
    for path, groups in observables_of(file).items():
        own = {f"{path}:{name}": _item(file, group) for name, group in groups.items()}
        by_observable |= own
        if "spikes" in groups:
            items[path] = own[f"{path}:spikes"]
        elif len(own) == 1:
            items[path] = next(iter(own.values()))
        else:
            items |= own
    return Contents(file.label, items=items, find=by_observable.get, noun="node")


def _item(file: DataFile, group: Group) -> Item:
    data = group.members.get("data")
    if data is None or isinstance(data, Group) or data.ndim != 3:
        return Item(Kind.SAMPLES, (), partial(_loaded, file, group))
    return Item(Kind.GRID, data.shape, partial(_loaded, file, group))


def _loaded(file: DataFile, group: Group) -> Grid | Events:
    stored = read_observable(file, group)
    if isinstance(stored, StoredGrid):
        return Grid(real_numbers(file.copied(stored.data), file.label), stored.dt)
    return Events(stored.indexes.shape[0], partial(_chunks, file, stored), SECOND, stored.duration)


def _chunks(file: DataFile, stored: StoredEvents, target: Target) -> Iterator[EventChunk]:
    require_neurons(stored.neurons, file.label, target)
    samples, width = stored.indexes.shape
    require_one_sample((width,), file.label)
    all_indexes, all_times = file.copied(stored.indexes), file.copied(stored.times)
    all_values = None if stored.values is None else file.copied(stored.values)
    at_once = max(1, _EVENTS_AT_ONCE // max(1, width))
    for first in range(0, samples, at_once):
        rows = slice(first, first + at_once)
        indexes = all_indexes[rows]
        is_event = indexes != -1
        values = None if all_values is None else all_values[rows][is_event]
        lengths = np.count_nonzero(is_event, axis=1)
        yield EventChunk(lengths, all_times[rows][is_event], indexes[is_event], values)
