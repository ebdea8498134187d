"""A new primitive is one entry and its shape rule."""

import numpy as np
import pytest

import nircli
from nircli.model.primitives import PRIMITIVES, Extent, FieldSpec, Primitive, Role
from nircli.model.shape_rules import SHAPE_RULES, elementwise_shape
from tests.support.command import run, run_json
from tests.support.models import chain, write


@pytest.fixture(autouse=True)
def repeat(monkeypatch):
    """`Repeat` gives each input `times` times, after a gain and a filter."""

    def shapes(node, arriving):
        taken = elementwise_shape(node) or arriving
        return taken, taken and (taken[0] * node.integers("times")[0],)

    specs = [
        FieldSpec("smoothing", Role.TIME_CONSTANT),
        FieldSpec("boost", Role.GAIN, default=3),
        FieldSpec("times", Role.SETTING, Extent.ONE, default=2),
    ]
    monkeypatch.setitem(SHAPE_RULES, "repeat", shapes)
    entry = Primitive("Repeat", "repeat", {spec.name: spec for spec in specs})
    monkeypatch.setitem(PRIMITIVES, "Repeat", entry)


def model(name, **fields):
    node = {"type": "Repeat", "smoothing": np.ones(4, "f4"), **fields}
    return write(f"{name}.nir", chain(4, out=8, x=node))


def errors(path):
    found = run_json("check", path, expect=(0, 1))["files"][0]["findings"]
    return [(each["rule"], each.get("field")) for each in found if each["level"] == "error"]


def test_it_is_diffed():
    assert nircli.diff(model("a"), model("b", boost=np.full(4, 3.0), times=2)).same
    for fields, kind in [
        ({"boost": np.ones(4)}, "values"),
        ({"boost": np.full(5, 3.0)}, "structure"),
        ({"times": 3}, "structure"),
    ]:
        (change,) = nircli.diff(model("a"), model("b", **fields)).changes
        assert change.change_class == kind


def test_it_is_checked():
    assert errors(model("m")) == []
    assert errors(model("m", times=3)) == [("shape-mismatch", None)]
    assert errors(model("m", boost=np.ones(5))) == [("field-shape", "boost")]
    assert errors(model("m", smoothing=np.zeros(4))) == [("non-positive-tau", "smoothing")]


def test_it_is_edited():
    boost = nircli.replace(model("m"), "x", {"boost": 5})["x"].fields["boost"]
    assert (boost.dtype, boost.read().tolist()) == ("float32", [5] * 4)
    refused = run("replace", model("m"), "--node", "x", "--set", "times=3", "--dry-run", expect=2)
    assert "[12]" in refused.stderr
    assert (
        "smoothing"
        in run(
            "insert",
            "m.nir",
            "--after",
            "x",
            "--name",
            "y",
            "--type",
            "Repeat",
            "--dry-run",
            expect=2,
        ).stderr
    )
