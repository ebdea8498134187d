"""The `.bin` files of N-MNIST and N-Caltech101.

An event has five bytes: x, y, and then the polarity as the top bit of a big-endian time in µs.
"""

import os
from pathlib import Path

import numpy as np

from nircli.data.contents import require_one_sample
from nircli.model.tensor import Array
from nircli.storage.arrays import opened_file, unreadable

RECORD = np.dtype([("x", np.uint8), ("y, p and t", ">u4")])
_EVENT = np.dtype([("t", np.int64), ("x", np.uint8), ("y", np.uint8), ("p", np.uint8)])
# A record with this y is no event. It says that the clock has wrapped around.
_WRAP_Y, _WRAP_MICROSECONDS = 240, 1 << 13


def read_events(path: Path) -> Array:
    """Return the events of one file. They stay `RECORD`s, since many unpack faster at once."""
    with opened_file(path) as file:
        count, rest = divmod(os.fstat(file.fileno()).st_size, RECORD.itemsize)
        require_one_sample((count,), str(path))
        stored = file.read()
    if rest or len(stored) != count * RECORD.itemsize:
        cause = f"it is cut short, or not of N-MNIST: {len(stored):,} bytes end inside an event"
        raise unreadable(path, f"{cause} of {RECORD.itemsize} bytes", "download it again")
    records = np.frombuffer(stored, RECORD)
    if _WRAP_Y not in stored[1 :: RECORD.itemsize]:
        return records
    events = np.empty(count, _EVENT)
    for name, values in unpacked(records).items():
        events[name] = values
    is_wrap = events["y"] == _WRAP_Y
    events["t"] += np.cumsum(is_wrap) * _WRAP_MICROSECONDS
    kept: Array = events[~is_wrap]
    return kept


def unpacked(records: Array) -> dict[str, Array]:
    """Return the fields t, x, y and p."""
    packed = records["y, p and t"].astype(np.uint32)
    return {"t": packed & 0x7FFFFF, "x": records["x"], "y": packed >> 24, "p": (packed >> 23) & 1}
