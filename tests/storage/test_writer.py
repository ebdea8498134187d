"""New tensors as plain h5py reads them, and writes that find no room."""

import errno
import io
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import pytest

import nircli
from nircli.storage import writer
from tests.support.command import run
from tests.support.memory import build
from tests.support.models import affine, chain, lif, linear, write


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "i1", "u8", "bool"])
@pytest.mark.parametrize("shape", [(1,), (1001, 333), (7, 65, 33, 31)])
def test_h5py_reads_what_was_compressed(shape, dtype):
    values = np.random.default_rng(0).integers(0, 100, shape).astype(dtype)
    nircli.save(build(chain(3, fc=linear(values))), "m.nir")
    with h5py.File("m.nir") as file:
        stored = file["node/nodes/fc/weight"]
        assert stored.compression == "gzip" and np.array_equal(stored[()], values)


class SmallDisk(io.BytesIO):
    def __init__(self, room):
        super().__init__()
        self.room = room

    def _need(self, size):
        if size > self.room:
            raise OSError(errno.ENOSPC, "No space left on device")

    def write(self, data):
        self._need(self.tell() + len(data))
        return super().write(data)

    def truncate(self, size):
        self._need(size)
        return super().truncate(size)


def test_no_room_at_any_point_is_reported_as_that(monkeypatch):
    write("m.nir", chain(64, out=10, a=affine(64, 128), m=lif(128), b=affine(128, 10), n=lif(10)))
    run("quantize", "m.nir", "--bits", 8, "-o", "full.nir")
    before, replacing = Path("m.nir").read_bytes(), writer.replacing
    for room in np.linspace(0, Path("full.nir").stat().st_size - 1, 25):

        @contextmanager
        def on_a_small_disk(path, room=room):
            with replacing(path):
                yield SmallDisk(room)

        monkeypatch.setattr(writer, "replacing", on_a_small_disk)
        error = run("quantize", "m.nir", "--bits", 8, "--in-place", expect=2).stderr
        assert "No space" in error and "damaged" not in error
        assert Path("m.nir").read_bytes() == before
    assert sorted(path.name for path in Path().glob("*nir*")) == ["full.nir", "m.nir"]
