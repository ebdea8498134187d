"""One entry makes a new primitive known to diff, check and edits. What computes needs more."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import nircli
from nircli.circuit.circuit import lower
from nircli.equivalence.factors import LINEAR_FACTORS, applied, bias_of, factors_of
from nircli.frameworks.framework import load_framework
from nircli.model.primitives import (
    GRAPH,
    PORTS,
    PRIMITIVES,
    Extent,
    Family,
    FieldSpec,
    Primitive,
    Role,
    ShapeRule,
)
from nircli.model.shape_rules import SHAPE_RULES, elementwise_shape
from nircli.simulate.layers import STEPS
from tests.support import spiking
from tests.support.command import run, run_json
from tests.support.memory import build
from tests.support.models import chain, graph, port, write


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


@pytest.fixture
def max_pool(monkeypatch):
    """A `MaxPool2d` has the fields and the shapes of a SumPool2d, and no entry in other tables."""
    monkeypatch.setitem(PRIMITIVES, "MaxPool2d", replace(PRIMITIVES["SumPool2d"], name="MaxPool2d"))
    for kind in ("MaxPool2d", "SumPool2d"):
        write(f"{kind}.nir", model_with(kind))


@pytest.mark.usefixtures("max_pool")
@pytest.mark.parametrize(
    "command",
    [
        "run MaxPool2d.nir",
        "diff MaxPool2d.nir SumPool2d.nir --by function",
        "diff SumPool2d.nir MaxPool2d.nir --by function",
        "simplify MaxPool2d.nir -o out.nir",
        "quantize MaxPool2d.nir --bits 8 -o out.nir",
        "convert MaxPool2d.nir --to norse -o out.nir",
        "convert MaxPool2d.nir --to nir -o out.nir",
    ],
)
def test_a_type_with_no_entry_is_refused_by_name(command):
    error = run(*command.split(), expect=2).stderr
    assert "MaxPool2d" in error.replace("MaxPool2d.nir", "") and not Path("out.nir").exists()


def model_with(kind):
    """Return a model in which a node of this type follows a convolution."""
    rng, shape = np.random.default_rng(0), (2, 4, 4)
    primitive = PRIMITIVES[kind]
    nodes = {"input": port("Input", *shape), "first": spiking.convolution(rng, 2, shape)}
    if primitive.rule is ShapeRule.DENSE:
        nodes["flat"] = spiking.flatten(*shape)
        node = spiking.weights(rng, 3, 32, has_bias="bias" in primitive.fields)
    elif primitive.spatial_axes == 1:
        nodes["flat"] = spiking.flatten(*shape) | {"start_dim": 1}
        node = spiking.weights(rng, 2, 2, 3) | {"type": kind, "input_shape": 16}
        node |= {"stride": 1, "padding": 1, "dilation": 1, "groups": 1}
    elif primitive.rule is ShapeRule.CONVOLUTION:
        node = spiking.convolution(rng, 2, shape)
    elif primitive.rule is ShapeRule.POOLING:
        node = spiking.pool(kind)
    elif primitive.rule is ShapeRule.FLATTEN:
        node = spiking.flatten(*shape)
    else:
        values = {name: 0 if name == "v_leak" else 2 for name in primitive.required}
        node = {"type": kind, **{k: np.full(shape, v, "f4") for k, v in values.items()}}
    nodes |= {"x": node, "output": port("Output")}
    return graph(nodes, pairwise(nodes), metadata={"dt": 1})


@pytest.mark.parametrize("kind", sorted(PRIMITIVES.keys() - {GRAPH, *PORTS}))
def test_every_primitive_goes_through_every_table(kind):
    primitive, tree = PRIMITIVES[kind], model_with(kind)
    assert primitive.rule in SHAPE_RULES and kind in STEPS and kind in load_framework("nir").types
    assert (kind in LINEAR_FACTORS) != (Family.NEURON in primitive.families)
    source = nircli.fix(build(tree))
    x = np.random.default_rng(0).uniform(0, 4, (6, 2, 2, 4, 4))
    expected = nircli.run(source, x).output
    assert np.ptp(expected) > 0
    for edited in (
        nircli.simplify(source),
        nircli.quantize(source, 24, integers=True),
        nircli.convert(source, "nir", input=x),
    ):
        np.testing.assert_allclose(nircli.run(edited, x).output, expected, atol=1e-4)
        assert nircli.diff(source, edited, by="function", rtol=1e-3).same
    tree["nodes"]["first"]["weight"] = tree["nodes"]["first"]["weight"] * 2
    assert not nircli.diff(source, build(tree), by="function").same


@pytest.mark.parametrize(
    "kind", sorted(k for k, f in LINEAR_FACTORS.items() if f and k not in (*PORTS, "Delay"))
)
def test_each_linear_factor_computes_what_the_step_does(kind):
    source = nircli.fix(build(model_with(kind)))
    x = np.random.default_rng(0).normal(size=(1, 1, 2, 4, 4))
    signal = x.reshape(-1, 1)
    for resolved in lower(source).resolved.values():
        for factor in factors_of(resolved):
            signal = applied(factor, signal)
        signal = signal + bias_of(resolved)[:, None]
    np.testing.assert_allclose(signal.ravel(), nircli.run(source, x).output.ravel(), atol=1e-5)
