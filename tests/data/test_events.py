"""Events in every form, against frames that a plain loop made."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import nir
import numpy as np
import pytest

from nircli.storage import temporary
from tests.support.data import (
    camera_events,
    load,
    recording,
    refusal,
    values,
    write_heidelberg,
    write_nmnist,
)

CAMERA = (2, 6, 8)
AUDIO = [("t", "i8"), ("x", "i8"), ("p", "i8")]


def write_data(data, name="input"):
    nir.write_data("x.h5", nir.NIRGraphData({name: nir.NIRNodeData({"spikes": data})}))
    return "x.h5"


def folder_of(classes, suffix=".npy"):
    """Write two samples of each class, and return their frames."""
    frames = []
    for number, name in enumerate(classes):
        Path("Test", name).mkdir(parents=True)
        Path("Test", name, "._a.npy").write_bytes(b"\0")
        for sample, file in enumerate("ab"):
            events, expected = camera_events(2 * number + sample)
            (np.save if suffix == ".npy" else write_nmnist)(f"Test/{name}/{file}{suffix}", events)
            frames.append(expected)
    return np.stack(frames, axis=1)


@pytest.mark.parametrize("seed", range(6))
def test_any_block_and_any_steps_both_sparse_and_dense(seed, monkeypatch):
    monkeypatch.setattr(temporary, "_IN_MEMORY_BYTES", 1000 if seed % 2 else 10**6)
    rng, clip = np.random.default_rng(seed), [None, 1, 2][seed % 3]
    counts = rng.integers(0, 200, 40) * (rng.random(40) < 0.8)
    steps, units = ([rng.integers(most, size=n) for n in counts] for most in (30, 5))
    expected = np.zeros((30, 40, 5))
    for sample in range(40):
        np.add.at(expected[:, sample], (steps[sample], units[sample]), 1)
    write_heidelberg("x.h5", [each / 100 for each in steps], units)
    samples = load("x.h5", (5,), bin="10ms", clip=clip, steps=25)

    def check(ends):
        block, asked = (slice(min(each), max(each) + 1) for each in ends)
        wanted = expected[asked, block].clip(0, clip)
        assert (samples.block(block, "float32")(asked)["input"] == wanted.swapaxes(1, 2)).all()
        sparse = samples.sparse_block(block)(asked)["input"]
        assert (sparse.dense() == wanted.swapaxes(0, 1)).all()
        assert len(sparse.indexes) == np.count_nonzero(wanted) and sparse.indexes.dtype == "i4"

    ends = zip(rng.integers(40, size=(50, 2)), rng.integers(25, size=(50, 2)), strict=True)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, ends))
    assert (values(samples.only([7, 2])) == expected[:25, [7, 2]].clip(0, clip)).all()
    assert f"crops {int(expected[25:].sum())} of them" in samples.notes[1]


def test_large_counts_and_keys():
    events = np.zeros(301, AUDIO)
    events[-1] = 9_000_000, 999, 0
    samples = load(events, (1000,), bin="1us")
    read = samples.block(slice(0, 1), "float32")
    assert samples.steps == 9_000_001 and read(slice(0, 1))["input"][0, 0, 0] == 300
    assert read(slice(9_000_000, 9_000_001))["input"][0, 999, 0] == 1


def test_the_bin_wins_over_dt_and_one_is_needed():
    events, frames = camera_events(0)
    assert (values(load(events, CAMERA, dt=float(np.float32(1e-3))))[:, 0] == frames).all()
    samples = load(events, CAMERA, dt=1e-4, bin="1ms", steps=23)
    assert (values(samples)[:, 0] == np.pad(frames, [(0, 3), *[(0, 0)] * 3])).all()
    assert samples.notes == ("300 events binned at 1 ms",) and samples.dt is None
    assert "--bin" in refusal(events, CAMERA)


@pytest.mark.parametrize("shape", [(4,), (1, 4), (1, 1, 4), (4, 1, 1)])
def test_audio_has_one_polarity_that_means_nothing(shape):
    events = np.array([(0, 3, 1), (1500, 0, 1)], AUDIO)
    assert values(load(events, shape, bin="1ms")).reshape(2, 4).argmax(1).tolist() == [3, 0]


def test_events_inside_other_files():
    events, frames = camera_events(1)
    np.savez("x.npz", events=events, label=3)
    with h5py.File("x.h5", "w") as file:
        file["camera/events"] = events
    write_nmnist("x.bin", events)
    for given in ("x.npz", "x.h5", "x.h5:/camera/events", "x.bin"):
        assert (values(load(given, CAMERA, bin="1ms"))[:, 0] == frames).all()


def test_the_clock_of_a_bin_file_wraps_around():
    Path("x.bin").write_bytes(bytes([1, 0, 0, 0, 5, 0, 240, 0, 0, 0, 2, 0, 128, 0, 5]))
    found = values(load("x.bin", (2, 1, 3), bin="1us"))
    assert np.argwhere(found[:, 0]).tolist() == [[5, 0, 0, 1], [8197, 1, 0, 2]]


@pytest.mark.parametrize("suffix", [".npy", ".bin"])
def test_classes_go_by_their_number(suffix):
    frames = folder_of(["0", "2", "10"], suffix)
    Path("Test/notes").mkdir()
    samples = load("Test", CAMERA, classes=11, bin="1ms")
    assert (values(samples) == frames).all() and samples.labels.tolist() == [0, 0, 2, 2, 10, 10]
    assert load(frames, CAMERA, classes=11, labels="Test").labels.tolist() == [0, 0, 2, 2, 10, 10]
    assert load("Test/2", CAMERA, bin="1ms").labels is None


def test_words_go_in_sorted_order():
    folder_of(["up", "down"])
    samples = load("Test", CAMERA, bin="1ms")
    assert samples.labels.tolist() == [0, 0, 1, 1] and "down is 0, up is 1" in samples.notes[-1]
    Path("Test/left").mkdir()
    assert "left holds no samples" in refusal("Test", CAMERA, bin="1ms")
    assert "try: Test," in refusal(".", CAMERA, bin="1ms")


def test_a_bad_file_in_a_folder_is_named():
    folder_of(["0", "1"], ".bin")
    write_nmnist("Test/1/a.bin", camera_events(0, shape=(2, 7, 8))[0])
    assert f"{Path('Test/1/a.bin')}\n  event" in refusal("Test", CAMERA, bin="1ms")
    write_nmnist("Test/1/a.bin", camera_events(0, milliseconds=8000)[0])
    assert f"{Path('Test/1/a.bin')}\n  an event" in refusal("Test", CAMERA, bin="0.1us")
    Path("Test/1/b.bin").write_bytes(bytes(7))
    assert f"{Path('Test/1/b.bin')}\n  it is cut short" in refusal("Test", CAMERA, bin="1ms")
    Path("empty").mkdir()
    assert "no .npy or .bin" in refusal("empty", CAMERA)


def test_labels_that_come_with_the_data():
    write_heidelberg("x.h5", [[0], [0.5]], [[1], [0]], [1, 7])
    assert load("x.h5", (2,), bin="0.1s").labels.tolist() == [1, 7]
    assert load("x.h5", (2,), bin="0.1s", labels=[3, 4]).labels.tolist() == [3, 4]
    assert load("x.h5", (2,), bin="0.1s", labels="x.h5:extra/speaker").labels.tolist() == [0, 0]
    for classes in (5, None):
        samples = load("x.h5", (2,), classes, bin="0.1s")
        assert samples.labels is None and "labels in x.h5 are not used" in samples.notes[-1]
        assert "x.h5" in refusal("x.h5", (2,), classes, bin="0.1s", labels="x.h5")


@pytest.mark.parametrize(
    ("times", "units", "said"),
    [
        ([[0], [0.1]], [[0], [2]], "an event of sample 1 is for neuron 2, outside input"),
        ([[0], [-0.1]], [[0], [1]], "sample 1 is at -100 ms, before the start"),
        ([[np.nan], [0]], [[0], [1]], "sample 0 is at time nan"),
        ([[0], [1e9]], [[0], [1]], "--steps N to crop"),
        ([[0], [0, 1]], [[0], [1]], "sample 1 has 2 times and 1 units"),
        ([[0], [0]], [[0]], "times for 2 samples"),
        ([[], []], [[], []], "it is empty"),
    ],
)
def test_bad_heidelberg_files(times, units, said):
    error = refusal(write_heidelberg("x.h5", times, units), (2,), bin="1ms")
    assert "x.h5" in error and said in error


@pytest.mark.parametrize(
    ("events", "shape", "flags", "said"),
    [
        (np.array([(0, 0, 0), (1, 0, 1)], AUDIO), (4,), {}, "several polarities"),
        (np.array([(0, 0, -1), (1, 0, 1)], AUDIO), (2, 4), {}, "event 0 has p = -1"),
        (np.array([(0, 0, 0)], AUDIO), CAMERA, {}, "have no y"),
        (camera_events(0)[0], (96,), {}, "polarity × y × x"),
        (np.array([(0, 0.5)], [("t", "i8"), ("x", "f4")]), (4,), {}, "x = 0.5"),
        (np.array([(0.25, 0)], [("t", "f8"), ("x", "i8")]), (4,), {}, "if it is in seconds"),
        (np.array([(0, 0)], [("time", "i8"), ("x", "i8")]), (4,), {}, "the fields time, x"),
        (np.array([(10**15, 0, 0)], AUDIO), (4,), {"steps": 9}, "times that start at 0"),
        (np.zeros((2, 2), AUDIO), (4,), {}, "one list"),
        (np.zeros(2, AUDIO), (4,), {"hold": 3}, "leaving out --hold"),
    ],
)
def test_bad_events(events, shape, flags, said):
    np.save("x.npy", events)
    error = refusal("x.npy", shape, bin="1ms", **flags)
    assert "x.npy" in error and said in error


def test_recorded_events_keep_their_duration_and_values():
    indexes = np.array([[0, 0, 1, -1], [1, 1, -1, -1]])
    times = np.array([[0.0, 0.009, 0.05, np.inf], [0.02, 0.021, np.inf, np.inf]])
    weights = np.array([[0.5, 0.25, 3, 0], [1, -1, 0, 0]])
    samples = load(write_data(nir.ValuedEventData(indexes, times, 2, 0.05, weights)), (2,), dt=0.01)
    expected = np.zeros((5, 2, 2))
    expected[0, 0, 0], expected[4, 0, 1] = 0.75, 3
    assert (values(samples) == expected).all()
    assert samples.sparse_block(slice(0, 2))(slice(0, 5))["input"].counts.tolist() == [0.75, 3]
    assert "lasts 50 ms" in refusal("x.h5", (2,), bin="1s")
    assert "2 neurons" in refusal("x.h5", (3,), bin="1ms")
    assert "lasts 10 ms" in refusal(
        write_data(nir.EventData(indexes, times, 2, 0.01)), (2,), dt=0.01
    )


def test_events_as_a_recording():
    spikes = np.random.default_rng(0).random((3, 6, 4)) < 0.3
    write_data(nir.TimeGriddedData(spikes, 0.01).to_event(24), "output")
    assert (recording("x.h5", (4,), 6, 3, bin="10ms") == spikes.swapaxes(0, 1)).all()
    assert "after the run's 3 steps" in refusal("x.h5", (4,), 3, 3, bin="10ms", by=recording)
    assert "--bin" in refusal("x.h5", (4,), 6, 3, by=recording)
