"""Models that are no file."""

import io
import sys

import nir
import numpy as np
import pytest

import nircli
from nircli.testing import assert_same
from tests.support.git import commit, init, put
from tests.support.models import fixture

PATH = fixture("snn_base")


def test_an_upstream_graph_goes_in_and_comes_back():
    model = nir.read(PATH)
    assert_same(model, PATH)
    assert nircli.run(model, steps=2).output.shape[0] == 2
    edited = nircli.replace(model, "1", {"v_threshold": 0.5}).to_nir()
    assert isinstance(edited, nir.NIRGraph) and (edited.nodes["1"].v_threshold == 0.5).all()
    assert np.array_equal(edited.nodes["0"].weight, model.nodes["0"].weight)


def test_file_objects_are_read_whole_and_written():
    nircli.save(PATH, written := io.BytesIO())
    with PATH.open("rb") as file:
        assert_same(written, file)


@pytest.mark.parametrize("thing", [{}, 3, None, b"bytes", io.StringIO("text"), io.BytesIO(b"x")])
def test_what_is_no_model_is_named_by_its_type(thing):
    with pytest.raises(nircli.NirError, match=type(thing).__name__):
        nircli.check(thing)


def test_the_way_back_says_what_stands_in_it(monkeypatch):
    with pytest.raises(nircli.NirError, match="refuses"):
        nircli.load(fixture("fault_unknown_type")).to_nir()
    monkeypatch.setitem(sys.modules, "nir", None)
    with pytest.raises(nircli.NirError, match="pip install nir"):
        nircli.load(PATH).to_nir()


def test_a_version_in_git_is_a_model():
    init()
    commit("snn_base", "m.nir")
    put("snn_trained", "m.nir")
    assert_same(nircli.load("HEAD:m.nir"), PATH)
    assert not nircli.diff("HEAD:m.nir", "m.nir").same
    with pytest.raises(nircli.NirError, match=r"has no file n\.nir\n  try: HEAD:m\.nir"):
        nircli.load("HEAD:n.nir")
