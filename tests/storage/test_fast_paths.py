"""Chunk comparison and our own inflating, against h5py and numpy on random storage settings."""

import random

import h5py
import nir
import numpy as np
import pytest

from nircli import diff, load, save
from nircli.compare.digest import model_digest
from nircli.model import blocks
from nircli.storage import datasets, tensors
from tests.support.models import chain, write


@pytest.fixture(autouse=True)
def read_on_demand(monkeypatch):
    monkeypatch.setattr(datasets, "_MEDIUM_BYTES", 0)


def store(path, values, rng, chunks):
    """Sometimes leaves chunks unwritten, so that the fill value stands in for them."""
    options = rng.choice([{}, {"compression": "lzf"}, *[{"compression": "gzip"}] * 6])
    if options:
        options |= {"chunks": chunks, "shuffle": rng.random() < 0.3}
        options |= {"fletcher32": rng.random() < 0.15, "fillvalue": rng.choice([0, 0, 3])}
        options |= {"maxshape": rng.choice([None] * 5 + [(*values.shape[:-1], None)])}
    dtype = values.dtype.newbyteorder(rng.choice("<<<>"))
    container = {"libver": rng.choice(["earliest", "latest"])}
    container |= {"userblock_size": rng.choice([0] * 7 + [512])}
    with h5py.File(path, "w", **container) as file:
        file["node/type"], file["node/edges"], file["node/nodes/x/type"] = "NIRGraph", [], "Linear"
        dataset = file["node/nodes/x"].create_dataset("weight", values.shape, dtype, **options)
        written = rng.choice([len(values)] * 4 + [len(values) // 2])
        dataset[:written] = values[:written]
        return dataset[()]


@pytest.mark.parametrize("seed", range(300))
def test_random_storage_against_the_plain_path(seed, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 700)
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    shape = rng.choice([(3001,), (47, 61), (64, 64), (13, 17, 11), (40,), (6, 7)])
    values = (numbers.normal(size=shape) * 40).astype(rng.choice(["f2", "f4", "f8", "i2", "i8"]))
    changed = values.copy()
    for _ in range(rng.choice([0, 0, 1, 5])):
        changed.flat[rng.choice([0, -1, rng.randrange(values.size)])] += 1
    layouts = [tuple(rng.randint(1 + n // 8, n) for n in shape) for _ in range(2)]
    if values.size < 100 and rng.random() < 0.8:
        layouts = [shape, shape]
    old = store("a.nir", values, rng, layouts[0])
    new = store("b.nir", changed, rng, layouts[rng.random() < 0.3])

    gaps = np.abs(old.astype("f8") - new.astype("f8"))
    expected = [(np.count_nonzero(gaps), gaps.max())] if gaps.any() else []
    with load("a.nir") as a, load("b.nir") as b:
        np.testing.assert_array_equal(a["x"].fields["weight"].read(), old)
        changes = diff(a, b).to_dict()["changes"]
        assert [(change["count"], change["max_abs"]) for change in changes] == expected
        assert diff(a, b, by="structure").same == (not expected)
        assert (model_digest(a) == model_digest(b)) == (not expected)
        save(b, "copy.nir")
    with h5py.File("copy.nir") as file:
        np.testing.assert_array_equal(file["node/nodes/x/weight"][()], new)


def test_equal_chunks_under_different_filters_are_not_taken_for_equal_values():
    values = np.random.default_rng(0).normal(size=2048).astype("f4")
    for name, shuffle in (("a.nir", False), ("b.nir", True)):
        node = {"type": "Scale", "scale": values}
        write(name, chain(2048, x=node), compression="gzip", chunks=(2048,), shuffle=shuffle)
    with h5py.File("a.nir") as a, h5py.File("b.nir", "r+") as b:
        stored = a["node/nodes/x/scale"].id.read_direct_chunk((0,))[1]
        b["node/nodes/x/scale"].id.write_direct_chunk((0,), stored)
    assert not diff("a.nir", "b.nir").same


def test_what_upstream_writes_takes_the_fast_path(monkeypatch):
    weight = np.random.default_rng(0).normal(size=(301, 703)).astype("f4")
    nir.write("m.nir", nir.NIRGraph.from_list(nir.Linear(weight)))
    monkeypatch.delattr(tensors, "plain_values")
    with load("m.nir") as model:
        tensor = model["linear"].fields["weight"]
        np.testing.assert_array_equal(tensor.read(np.s_[7:299, 650:703]), weight[7:299, 650:])
