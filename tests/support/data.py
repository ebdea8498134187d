"""Loading data as a run would, and making files of events."""

import h5py
import numpy as np
import pytest

from nircli import NirError
from nircli.data.loading import load_recording, load_samples
from nircli.data.options import DataOptions

EVENT = [("x", "i2"), ("y", "i2"), ("t", "i8"), ("p", "?")]


def load(given, shape, classes=10, dt=None, **flags):
    return load_samples(DataOptions(given, **flags), {"input": shape}, classes, dt)


def values(samples):
    """Return all of the one signal, as steps × samples × shape."""
    (signal,) = samples.block(slice(0, samples.samples), "float64")(
        slice(0, samples.steps)
    ).values()
    return np.moveaxis(signal, -1, 1)


def recording(given, shape, steps, samples, name="output", **flags):
    options = DataOptions(
        np.zeros((steps, samples, 1)), time_first=True, bin=flags.pop("bin", None)
    )
    fed = load_samples(options, {"input": (1,)}, None, None)
    return values(load_recording(given, name, shape, fed, DataOptions("x.npy", **flags)))


def refusal(*args, by=load, **flags):
    with pytest.raises(NirError) as caught:
        by(*args, **flags)
    return str(caught.value)


def camera_events(seed, count=300, shape=(2, 6, 8), milliseconds=20):
    """Return events, many on the edge of a step and in no order, and their frames at 1 ms."""
    rng, events = np.random.default_rng(seed), np.zeros(count, EVENT)
    for name, length in zip("pyx", shape, strict=True):
        events[name] = rng.integers(length, size=count)
    events["t"] = rng.integers(milliseconds, size=count) * 1000 + rng.choice([0, 1, 999], count)
    frames = np.zeros((milliseconds, *shape))
    for x, y, t, p in events.tolist():
        frames[t // 1000, int(p), y, x] += 1
    return events, frames


def write_nmnist(path, events):
    t = events["t"] | events["p"].astype(int) << 23
    columns = [events["x"], events["y"], t >> 16, t >> 8 & 255, t & 255]
    np.stack(columns, axis=1).astype("u1").tofile(path)


def write_heidelberg(path, times, units, labels=None, dtype="f4"):
    with h5py.File(path, "w") as file:
        for name, rows, kind in (("times", times, dtype), ("units", units, "u2")):
            stored = file.create_dataset(f"spikes/{name}", (len(rows),), h5py.vlen_dtype(kind))
            for sample, row in enumerate(rows):
                stored[sample] = np.asarray(row, kind)
        if labels is not None:
            file["labels"] = np.asarray(labels, "u2")
        file["extra/speaker"] = np.zeros(len(times), "u2")
        file["extra/keys"] = [b"zero", b"one"]
    return path
