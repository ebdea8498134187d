"""The `.bin` files of N-MNIST and N-Caltech101.

An event has five bytes: x, y, and then the polarity as the top bit of a big-endian time in µs.
"""

from pathlib import Path

import numpy as np

from nircli.data.contents import Contents, Item, Kind
from nircli.data.readers.tonic_events import one_sample, require_one_sample
from nircli.model.tensor import Array
from nircli.storage.arrays import opened_file, unreadable

_EVENT_BYTES = 5
_EVENT = np.dtype([("t", np.int64), ("x", np.uint8), ("y", np.uint8), ("p", np.uint8)])
# A record with this y is no event. It says that the clock has wrapped around.
_WRAP_Y, _WRAP_MICROSECONDS = 240, 1 << 13


def read_sample(path: Path) -> Contents:
    events, label = read_events(path), str(path)
    item = Item(Kind.SAMPLES, (), lambda: one_sample(events.shape, lambda: events, label))
    return Contents(label, item, noun="sample")


def read_events(path: Path) -> Array:
    """Return the events of one file as a structured array."""
    with opened_file(path) as file:
        size = path.stat().st_size
        require_one_sample((size // _EVENT_BYTES,), str(path))
        stored = file.read()
    if len(stored) % _EVENT_BYTES:
        cause = f"it is cut short, or not of N-MNIST: {len(stored):,} bytes are no whole events"
        raise unreadable(path, f"{cause} of {_EVENT_BYTES} bytes", "download it again")
    records = np.frombuffer(stored, [("x", np.uint8), ("rest", ">u4")])
    rest = records["rest"].astype(np.uint32)
    events = np.empty(len(records), _EVENT)
    events["x"], events["y"] = records["x"], rest >> 24
    events["p"], events["t"] = (rest >> 23) & 1, rest & 0x7FFFFF
    if (is_wrap := rest >> 24 == _WRAP_Y).any():
        events["t"] += np.cumsum(is_wrap) * _WRAP_MICROSECONDS
        events = events[~is_wrap]
    return events
