"""Walking a file in several processes, against walking it in one."""

import os
import shutil

import h5py
import pytest

from nircli import NirError, diff, load
from nircli.storage import forking, walk
from tests.support.models import chain, scale, write
from tests.support.system import not_on_windows

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
    not_on_windows("fork"),
]


@pytest.fixture
def shared(monkeypatch):
    def load_in_three(path):
        with monkeypatch.context() as patch:
            patch.setattr(forking, "processes", 3)
            patch.setattr(walk, "_LEAST_LINKS_TO_SHARE", 9)
            return load(path)

    nodes = {f"s{i}": scale(*range(i * 500 + 1), metadata={"name": f"é{i}"}) for i in range(12)}
    with h5py.File(write("m.nir", chain(1, **nodes), compression="gzip"), "r+") as file:
        file["node/nodes/s9/scale"].attrs["unit"] = "V"
    write("copy.nir", chain(1))
    return load_in_three


def edit(change):
    with h5py.File("m.nir", "r+") as file:
        change(file["node/nodes"])


def assert_read_alike(load_in_three):
    shutil.copyfile("m.nir", "copy.nir")
    with load_in_three("m.nir") as together, load("copy.nir") as alone:
        assert list(together.nodes) == list(alone.nodes) and diff(together, alone, by="name").same


def test_the_same_graph_comes_out(shared, monkeypatch):
    adopted = []
    adopt = walk._Walker._adopt
    monkeypatch.setattr(walk._Walker, "_adopt", lambda *a: adopted.append(adopt(*a)) or adopted[-1])
    assert_read_alike(shared)
    assert adopted == [False, True, True]


def test_a_soft_link_across_shares(shared):
    edit(lambda nodes: nodes["s9"].update(tied=h5py.SoftLink("/node/nodes/s0/scale")))
    assert_read_alike(shared)


def test_a_process_that_dies_is_made_up_for(shared, monkeypatch):
    monkeypatch.setattr(forking, "_work", lambda *_: os._exit(1))
    assert_read_alike(shared)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda nodes: nodes["s9"].update(x=nodes["s8/metadata"]), "twice"),
        (lambda nodes: nodes["s9"].update(x=nodes.file["/"]), "twice"),
        (lambda nodes: nodes["s9"].update(x=h5py.ExternalLink("copy.nir", "/")), "external"),
        (
            lambda nodes: [nodes[n].create_dataset("x", (7 << 27,), "i1") for n in ("s8", "s9")],
            "declare",
        ),
    ],
)
def test_refusals_hold_across_shares(shared, change, cause):
    edit(change)
    with pytest.raises(NirError, match=cause):
        shared("m.nir")
