"""`.npy` and `.npz` files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from nircli.data.contents import Contents, Item, Kind, real_numbers
from nircli.data.readers.tonic_events import one_sample
from nircli.model.blocks import Shape
from nircli.storage.arrays import Archive, read_npy, unreadable


def array_item(shape: Shape, dtype: np.dtype[Any], load: Callable[[], Any], label: str) -> Item:
    """Return the item for an array that may not be loaded yet. One with fields holds events."""
    if dtype.names:
        kind = Kind.SAMPLES if {"t", "x"} <= set(dtype.names) else Kind.OTHER
        return Item(kind, shape, lambda: one_sample(shape, load, label))
    kind = Kind.ARRAY if dtype.kind in "biuf" else Kind.OTHER
    return Item(kind, shape, lambda: real_numbers(load(), label))


def read_array(path: Path) -> Contents:
    array = read_npy(path)
    return Contents(str(path), array_item(array.shape, array.dtype, lambda: array, str(path)))


def read_archive(archive: Archive, label: str) -> Contents:
    items = {
        name: array_item(shape, dtype, partial(archive.unpacked, name), f"{label}:{name}")
        for name, (shape, _, dtype) in archive.headers().items()
    }
    if not items and "xl/workbook.xml" in archive.members:
        raise unreadable(label, "it is a spreadsheet", "save the sheet as CSV")
    if not items:
        raise unreadable(label, "it is a zip archive with no .npy arrays", "unzip it first")
    return Contents(label, items=items)
