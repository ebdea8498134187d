"""Dense arrays in files: which one is taken, and which axis is which."""

import errno
import gzip
import io
import pickle
import sys
import tempfile
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest

from nircli.data.loading import load_samples
from nircli.data.naming import split_name
from nircli.data.options import DataOptions
from nircli.storage import data_files
from nircli.storage.arrays import scratch_array
from nircli.storage.recordings import write_recording
from nircli.storage.temporary import Spool
from tests.support.data import load, recording, refusal, values
from tests.support.models import fixture

X = np.random.default_rng(0).integers(0, 4, (5, 12, 3))
Y = np.arange(12) % 4


def saved(suffix, **arrays):
    if suffix == "npz":
        np.savez_compressed("d.npz", **arrays)
    else:
        with h5py.File("d.h5", "w") as file:
            for name, array in arrays.items():
                file.create_dataset(name, data=array, compression="gzip")
    return f"d.{suffix}"


@pytest.mark.parametrize(
    ("given", "parts"),
    [
        ("d.npz", ("d.npz", None)),
        ("d.npz:lif1:v", ("d.npz", "lif1:v")),
        ("d.npz:", ("d.npz", None)),
        ("missing.h5:test/x", ("missing.h5", "test/x")),
        (r"C:\no\x.npz", (r"C:\no\x.npz", None)),
        (r"C:\no\x.npz:x", (r"C:\no\x.npz", "x")),
        ("C:/no/folder", ("C:/no/folder", None)),
    ],
)
def test_a_name_after_a_colon(given, parts):
    Path("d.npz").touch()
    assert split_name(given) == parts


@pytest.mark.skipif(sys.platform == "win32", reason="no file's name has a colon there")
def test_a_colon_in_a_files_name():
    np.savez("12:30.npz", x=X)
    assert split_name("12:30.npz") == ("12:30.npz", None)
    assert (values(load("12:30.npz:x", (3,))) == X).all()


@pytest.mark.parametrize("suffix", ["npz", "h5"])
def test_the_one_array_that_fits(suffix, monkeypatch):
    monkeypatch.setattr(data_files, "_PIECE_VALUES", 7)
    file = saved(suffix, x=X.swapaxes(0, 1), y=Y, ids=np.arange(12), t=np.arange(5) / 10)
    samples = load(file, (3,), 4, labels=file)
    assert (values(samples) == X).all() and (samples.labels == Y).all()
    said = " ".join(samples.notes)
    assert "took x as the input" in said and "took y as the labels" in said
    assert "read as batch first, since the 12 labels" in said


@pytest.mark.parametrize("suffix", ["npz", "h5"])
def test_several_that_fit_or_none(suffix):
    file = saved(suffix, train=X, test=X[:, :2], y=Y + 1, speaker=Y // 2)
    assert "test [5, 2, 3]" in refusal(file, (3,)) and "train [5, 12, 3]" in refusal(file, (3,))
    assert "no array in it fits input" in refusal(file, (7,))
    assert "try: train" in refusal(f"{file}:trian", (3,))
    # Labels that count from 1 are not passed over in favour of the speakers.
    assert "speaker" in refusal(f"{file}:train", (3,), 4, labels=file)
    assert "the label 4" in refusal(f"{file}:train", (3,), 4, labels=f"{file}:y")


def test_an_array_under_the_inputs_name_wins():
    assert (values(load(saved("npz", input=X, other=X + 1), (3,))) == X).all()


def test_several_inputs_in_a_group():
    file = saved("h5", **{"test/p": X, "test/q": X + 1, "train/p": X[:2], "train/q": X})
    shapes = {"p": (3,), "q": (3,)}
    samples = load_samples(DataOptions(f"{file}:test"), shapes, 3, None)
    assert (samples.block(slice(0, 1), "float32")(slice(0, 5))["q"][..., 0] == X[:, 0] + 1).all()
    error = refusal(DataOptions(f"{file}:train"), shapes, 3, None, by=load_samples)
    assert "p has 2 steps" in error


def test_as_many_samples_as_steps():
    x, y = X[:, :5], Y[:5]
    assert "--batch-first if" in refusal(x, (3,), labels=y)
    assert (values(load(x, (3,), labels=y, time_first=True)) == x).all()
    assert (values(load(x, (3,), labels=y, batch_first=True)) == x.swapaxes(0, 1)).all()
    assert (values(load(x, (3,))) == x).all() and load(x[:1, :1], (3,), labels=[0]).samples == 1
    assert (recording(x, (3,), 5, 5) == x).all()
    assert (recording(x, (3,), 5, 5, batch_first=True) == x.swapaxes(0, 1)).all()


def test_a_flag_wins_over_the_labels():
    assert "leaving out --time-first" in refusal(X, (3,), labels=Y[:5], time_first=True)
    assert "leaving out --batch-first" in refusal(X, (3,), labels=Y, batch_first=True)
    assert "contradict" in refusal(X, (3,), batch_first=True, time_first=True)


def test_axes_of_length_1_may_be_left_out():
    assert (values(load(X, (3, 1, 1))).reshape(X.shape) == X).all()
    assert values(load(np.arange(4), (1,))).tolist() == [[[0]], [[1]], [[2]], [[3]]]


def test_steps_and_clip_on_an_array_but_no_bin():
    assert (values(load(X, (3,), steps=2, clip=1, bin="1ms")) == X[:2].clip(0, 1)).all()
    padded = load(X.astype("u1"), (3,), steps=9, clip=1000)
    assert (values(padded) == np.pad(X, [(0, 4), (0, 0), (0, 0)])).all()
    assert not padded.block(slice(0, 3), "float32")(slice(6, 9))["input"].any()
    assert padded.notes[0] == "--steps 9 pads its 5 steps"
    assert padded.sparse_block(slice(0, 1)) is None and not load(X, (3,), bin="1ms").notes


def test_a_recording_by_name_by_fit_or_in_the_other_order():
    file = saved("npz", **{"output": X, "lif": X + 1, "lif:v": X + 2, "wide": X[..., :2]})
    assert (recording(file, (3,), 5, 12, "lif:v") == X + 2).all()
    assert (recording(f"{file}:lif", (3,), 5, 12) == X + 1).all()
    assert (recording(file, (2,), 5, 12, "other") == X[..., :2]).all()
    assert (recording(X.swapaxes(0, 1), (3,), 5, 12) == X).all()
    assert "output gives [6, 12, 3]" in refusal(file, (3,), 6, 12, by=recording)


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("x.npy", b"", "the file is empty"),
        ("x.npy", b"1,2,3\n", "not a .npy file"),
        ("x.h5", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("x.h5.gz", gzip.compress(b"1"), "gunzip"),
        ("x.pkl", pickle.dumps([1]), "pickle"),
        ("x.pt", b"PK\x03\x04 cut", "damaged or incomplete"),
        ("x.png", b"\x89PNG\0\0", "nor any other form"),
        ("x.nir", Path(fixture("digits")).read_bytes(), "it holds a model"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_hold_no_data(name, content, said):
    Path(name).write_bytes(content)
    error = refusal(name, (3,))
    assert name in error and said in error


def test_a_torch_file_without_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with zipfile.ZipFile("x.pt", "w") as archive:
        archive.writestr("x/data.pkl", b"")
    assert "np.save('x.npy', torch.load('x.pt').numpy())" in refusal("x.pt", (3,))


def test_nothing_is_unpickled_and_nothing_outside_is_read():
    np.savez("d.npz", x=X, names=np.array([{}], object))
    assert load("d.npz", (3,)).samples == 12 and "pickle" in refusal("d.npz:names", (3,))
    saved("h5", x=X)
    with h5py.File("links.h5", "w") as file:
        file["x"] = h5py.ExternalLink("d.h5", "x")
    assert "it is empty" in refusal("links.h5", (3,))
    with h5py.File("links.h5", "w") as file:
        file.create_dataset("x", (2, 3), "u1", external=[("d.h5", 0, 6)])
    assert "nothing outside the file" in refusal("links.h5", (3,))


@pytest.mark.parametrize("failing", ["opening", "writing"])
def test_no_room_is_not_called_damage(failing, monkeypatch):
    def full(*_args, **_options):
        raise OSError(errno.ENOSPC, "No space left on device")

    def unwritable(*_args, **_options):
        file = tempfile.NamedTemporaryFile(dir=".")  # noqa: SIM115
        file.write = full
        return file

    monkeypatch.setattr(tempfile, "TemporaryFile", full if failing == "opening" else unwritable)
    errors = [
        refusal(saved("npz", x=X), (3,)),
        refusal((2, 2), "f4", by=scratch_array),
        refusal(np.zeros(20 << 20, "u1"), by=Spool("the events").append),
    ]
    assert all("there is no room" in each and "No space left" in each for each in errors)


@pytest.mark.parametrize("room", [0, 2000, 9000, 14000])
def test_no_room_to_save_a_recording(room, capfd):
    class Small(io.BytesIO):
        def write(self, data):
            if self.tell() + len(data) > room:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data)

    noise = np.random.default_rng(0).random((20, 10, 10))
    with pytest.raises(OSError, match="No space left"):
        write_recording(Small(), {(name, "v"): (noise, "float32") for name in "ab"}, 1e-3)
    assert capfd.readouterr().err == ""
