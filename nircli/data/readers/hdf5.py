"""HDF5 files: plain arrays, or one of the layouts that have a reader of their own."""

from functools import partial
from typing import NoReturn

from nircli.data.contents import Contents, Item, Kind
from nircli.data.readers import heidelberg, nir_recordings
from nircli.data.readers.numpy_files import array_item
from nircli.data.samples import unusable
from nircli.storage.data_files import DataFile, StoredArray


def read_hdf5(file: DataFile) -> Contents:
    if file.is_recording():
        return nir_recordings.read_recordings(file)
    arrays = file.arrays()
    if "node/type" in arrays:
        raise file.refusal("it holds a model", hint="a file of data, such as a .npy")
    items = {name: _item(file, name, stored) for name, stored in arrays.items()}
    # HDF5's own tools write paths with a slash in front.
    contents = Contents(file.label, items=items, find=lambda name: items.get(name.strip("/")))
    if heidelberg.is_heidelberg(arrays):
        heidelberg.add_events(contents, file, arrays)
    return contents


def _item(file: DataFile, name: str, stored: StoredArray) -> Item:
    label = f"{file.label}:{name}"
    if stored.is_ragged:
        return Item(Kind.OTHER, stored.shape, partial(_refuse_ragged, label))
    if stored.dtype.names:
        return array_item(stored.shape, stored.dtype, partial(file.rows, name, slice(None)), label)
    return array_item(stored.shape, stored.dtype, partial(file.numbers, name), label)


def _refuse_ragged(label: str) -> NoReturn:
    hint = "for events, the file alone, with spikes/times and spikes/units in it"
    raise unusable(label, "its rows differ in length", hint=hint)
