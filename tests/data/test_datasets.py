"""Iterables of samples or batches, in the library."""

from pathlib import Path

import numpy as np
import pytest

from nircli.data.loading import load_samples
from nircli.data.options import DataOptions
from nircli.storage import temporary
from tests.support.data import camera_events, load, recording, refusal, values

X = np.random.default_rng(0).integers(0, 4, (5, 7, 3))
Y = np.arange(7) % 4
SAMPLES = [(X[:, n], Y[n]) for n in range(7)]


class Indexed:
    """A dataset as torch and Tonic have them, which does not end by itself."""

    def __len__(self):
        return len(SAMPLES)

    def __getitem__(self, index):
        return SAMPLES[index % len(SAMPLES)]


def batches(size, labels=Y):
    return ([X[:, n : n + size].swapaxes(0, 1), labels[n : n + size]] for n in range(0, 7, size))


FORMS = {
    "list": lambda: SAMPLES,
    "indexed": Indexed,
    "iterator": lambda: iter(SAMPLES),
    "plain lists": lambda: [(x.tolist(), int(y)) for x, y in SAMPLES],
    "frames of audio": lambda: [(x[:, None], y) for x, y in SAMPLES],
    "one-hot": lambda: [(x, np.eye(4)[y]) for x, y in SAMPLES],
    "labels in brackets": lambda: [(x, [y]) for x, y in SAMPLES],
    "batches of 1": lambda: batches(1),
    "a last batch of 1": lambda: batches(3),
    "as many as steps": lambda: batches(5),
    "one-hot batches": lambda: batches(4, np.eye(4)[Y]),
}


@pytest.mark.parametrize("form", FORMS)
def test_samples_and_batches(form):
    samples = load(FORMS[form](), (3,), 4)
    assert np.array_equal(values(samples), X) and (samples.labels == Y).all()
    assert np.array_equal(recording(FORMS[form](), (3,), 5, 7), X)


def test_batches_with_the_steps_first():
    loader = [(X[:, :4], Y[:4]), (X[:, 4:], Y[4:])]
    assert "time_first=True" in refusal(loader, (3,))
    assert np.array_equal(values(load(loader, (3,), time_first=True)), X)


def test_images_are_held():
    for loader in ([(x[0], y) for x, y in SAMPLES], [(X[0, :4], Y[:4]), (X[0, 4:], Y[4:])]):
        samples = load(loader, (3,), hold=2)
        assert np.array_equal(values(samples), X[[0, 0]]) and (samples.labels == Y).all()
        assert "hold" in refusal(loader, (3,))


def test_short_samples_are_padded():
    samples = load([(X[:2, 0].astype(bool), 0), (X[:, 1] / 2, 1)], (3,))
    expected = np.stack([np.pad(X[:2, 0] > 0, [(0, 3), (0, 0)]), X[:, 1] / 2], axis=1)
    assert np.array_equal(values(samples), expected) and "2 to 5 steps" in samples.notes[0]
    assert (samples.block(slice(0, 2), "float32")(slice(3, 5))["input"][..., 0] == 0).all()


def test_a_folder_of_frames():
    for number, (x, y) in enumerate(SAMPLES[:4]):
        Path(f"Test/{y}").mkdir(parents=True)
        np.save(f"Test/{y}/{number}.npy", x)
    samples = load("Test", (3,))
    assert np.array_equal(values(samples), X[:, :4]) and (samples.labels == Y[:4]).all()


def test_events_with_and_without_labels():
    events, frames = zip(*map(camera_events, range(3)), strict=True)
    labelled = load(zip(events, (2, 0, 1), strict=True), (2, 6, 8), bin="1ms")
    assert labelled.labels.tolist() == [2, 0, 1]
    for samples in (labelled, load(list(events), (2, 6, 8), bin="1ms")):
        assert np.array_equal(values(samples), np.stack(frames, axis=1))


def test_nested_lists_are_still_one_array():
    assert np.array_equal(values(load(X[:, :2].tolist(), (3,))), X[:, :2])
    assert np.array_equal(values(load(list(X), (3,), labels=iter(Y))), X)


def test_an_iterator_is_read_once():
    options = DataOptions(iter(SAMPLES))
    assert [load_samples(options, {"input": (3,)}, 4, None).samples for _ in "ab"] == [7, 7]
    assert "only once" in refusal(options.input, (3,))


def test_labels_that_are_no_classes_do_not_stop_a_run():
    samples = load([(x, "cat") for x, _ in SAMPLES], (3,))
    assert samples.labels is None and "it holds text" in samples.notes[0]


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (object(), "of the type object"),
        ([SAMPLES[0], (X[:, 0, :2], 0)], "item 1 of the input\n  its shape is [5, 2]"),
        (iter([{"x": X}]), "not a pair"),
        ([(camera_events(0)[0][["t", "x"]][:0], 0), SAMPLES[0]], "sample 1 of the input"),
        ([SAMPLES[0], (camera_events(0)[0], 0)], "item 1 of the input"),
    ],
)
def test_bad_datasets(given, said):
    assert said in refusal(given, (3,), bin="1ms")


@pytest.mark.parametrize("dtype", ["?", "i2", ">f8"])
def test_frames_that_are_mostly_zero_take_little_room(dtype, monkeypatch):
    rng = np.random.default_rng(0)
    x = (rng.integers(1, 9, (40, 6, 500)) * (rng.random((40, 6, 500)) < 0.005)).astype(dtype)
    x[:, 2], x[:, 4] = 0, 1
    monkeypatch.setattr(temporary, "MOST_TEMPORARY_BYTES", x.nbytes // 4)
    samples = load([(x[:, n], 0) for n in range(6)], (500,))
    assert np.array_equal(values(samples), x)
    part = samples.block(slice(1, 5), "float32")(slice(7, 19))["input"]
    assert np.array_equal(part, x[7:19, 1:5].swapaxes(1, 2))
    assert "the limit" in refusal([(x[:, 4], 0)] * 6, (500,))
