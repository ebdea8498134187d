"""Each rule on a model that has its fault, and on the nearest model that has not."""

import numpy as np
import pytest

from nircli import check
from nircli.model.graph import Graph
from nircli.model.node import Node
from nircli.model.tensor import ArrayTensor
from nircli.rules.engine import RULES, errors
from tests.support.checking import conv, found, line_of, places, sound_model
from tests.support.memory import build
from tests.support.models import affine, chain, graph, lif, port, scale


def with_edges(tree, *edges, **nodes):
    return graph({**tree["nodes"], **nodes}, [*tree["edges"], *edges])


def without(node, name):
    return {key: value for key, value in node.items() if key != name}


def stamped(node_id):
    return scale(1, 1, metadata={"nir_id": node_id})


GOOD = chain(2, fc=affine(2, 2), lif=lif(2))
# rule: (the faulty model, the node named, words in the message, a sound twin)
CASES = {
    "dangling-edge": (with_edges(GOOD, ("fc", "gone")), "gone", "fc → gone", GOOD),
    "shape-mismatch": (chain(2, out=3, lif=lif(2)), "output", "[2], but output takes [3]", GOOD),
    "field-shape": (
        chain(2, fc=affine(2, 2, bias=np.zeros(7))),
        "fc",
        "[7], but its weight asks for [2]",
        GOOD,
    ),
    "missing-field": (
        chain(2, lif=without(lif(2), "tau")),
        "lif",
        "no tau",
        chain(2, lif=without(lif(2, v_reset=0), "v_reset")),
    ),
    "missing-port": (graph({"a": lif(2), "o": port("Output", 2)}, [("a", "o")]), "", "Input", GOOD),
    "non-finite": (
        chain(2, s=scale(1, np.nan)),
        "s",
        "NaN in 1 of 2",
        chain(2, s=scale(1, 3e38, metadata={"loss": np.nan})),
    ),
    "non-positive-tau": (
        chain(2, lif=lif(2, tau=np.array([0, -3]))),
        "lif",
        "2 of 2 values, down to -3",
        chain(2, lif=lif(2, tau=1e-4, v_leak=-1)),
    ),
    "always-fires": (chain(2, lif=lif(2, v_reset=2)), "lif", "above its threshold", GOOD),
    "no-input": (chain(2, lif=lif(2, r=0)), "lif", "r of lif is 0", GOOD),
    "time-step": (chain(2, lif=lif(2, tau=5e-6)), "lif", "5e-06", GOOD),
    "duplicate-id": (
        chain(2, a=stamped("x"), b=stamped("x")),
        "b",
        "a, b have the same id",
        chain(2, a=stamped("x"), b=stamped("y")),
    ),
    "scalar-field": (chain(2, lif=lif(2, r=np.array(1.0))), "lif", "for r", chain(1, lif=lif(1))),
    "batch-axis": (
        line_of((8, 2), (2,), fc=affine(2, 2)),
        "input",
        "[8, 2]",
        line_of((1, 2), (1, 2), lif=lif(1, 2)),
    ),
    "duplicate-edge": (
        with_edges(GOOD, ("fc", "lif")),
        "lif",
        "2 times",
        with_edges(GOOD, ("lif", "fc")),
    ),
    "unreachable": (
        with_edges(GOOD, ("a", "b"), ("b", "lif"), a=lif(2), b=lif(2)),
        "a",
        "after it: b",
        with_edges(GOOD, ("a", "b"), ("b", "lif"), a=port("Input", 2), b=lif(2)),
    ),
    "dead-end": (
        with_edges(GOOD, ("fc", "a"), ("a", "b"), a=lif(2), b=lif(2)),
        "b",
        "before it: a",
        with_edges(GOOD, ("fc", "a"), ("a", "b"), a=lif(2), b=port("Output", 2)),
    ),
    "unknown-type": (chain(2, n={**lif(2), "type": "ALIF"}), "n", "ALIF", GOOD),
    "unknown-field": (
        chain(2, lif=lif(2, refractory=1)),
        "lif",
        "refractory",
        chain(2, s=scale(1, 1, metadata={"refractory": 1})),
    ),
    "upstream-rejects": (
        line_of((2, 5, 5), (2, 3, 3), c=conv(2, 2, (5, 5), groups=2)),
        "c",
        "2 groups",
        line_of((2, 5, 5), (2, 3, 3), c=conv(2, 2, (5, 5))),
    ),
}


def test_every_rule_has_a_case():
    elsewhere = {"target", "policy", "misleading-export"}
    assert {rule.name for rule in RULES} == {*CASES, *elsewhere}


@pytest.mark.parametrize("rule", CASES)
def test_a_fault_gives_its_rule_and_no_other(rule):
    faulty, node, words, _ = CASES[rule]
    (finding,) = found(faulty)
    assert (finding.rule, finding.node) == (rule, node)
    assert words in finding.message and finding.remedy


@pytest.mark.parametrize("rule", CASES)
def test_the_sound_twin_is_clean(rule):
    assert found(CASES[rule][3]) == []


@pytest.mark.parametrize("rule", CASES)
def test_a_fault_is_found_inside_a_subgraph(rule):
    faulty, node, _, _ = CASES[rule]
    inputs = [n for n in faulty["nodes"].values() if n["type"] == "Input"]
    outputs = [n for n in faulty["nodes"].values() if n["type"] == "Output"]
    outer = line_of((inputs or outputs)[0]["shape"], outputs[0]["shape"], sub=faulty)
    assert (rule, f"sub/{node}".rstrip("/")) in places(outer)


@pytest.mark.parametrize("rule", CASES)
def test_a_level_can_be_changed(rule):
    model = build(CASES[rule][0])
    assert check(model, levels={rule: "error"}).failed
    assert not check(model, levels={rule: "warning"}).failed
    assert check(model, levels={rule: "warning"}, strict=True).failed
    assert not check(model, levels={rule: "off"}).findings


def test_random_sound_models_are_clean():
    for seed in range(100):
        assert found(sound_model(np.random.default_rng(seed))) == [], seed


@pytest.mark.parametrize(
    ("changed", "field"),
    [
        ({"stride": 0}, "stride"),
        ({"stride": (1, 1, 1)}, "stride"),
        ({"stride": 1.5}, "stride"),
        ({"padding": "full"}, "padding"),
        ({"padding": -1}, "padding"),
        ({"input_shape": (2, 5, 5)}, "input_shape"),
        ({"weight": np.ones((2, 2, 3))}, "weight"),
        ({"weight": np.ones((0, 2, 3, 3))}, "weight"),
        ({"weight": "lost"}, "weight"),
        ({"bias": np.zeros(3)}, "bias"),
        ({"groups": 0}, "groups"),
    ],
)
def test_a_field_that_does_not_fit_is_the_only_finding(changed, field):
    model = line_of((2, 5, 5), (2, 3, 3), c=conv(2, 2, (5, 5)) | changed)
    assert [(f.rule, f.field) for f in found(model)] == [("field-shape", field)]


def test_the_odd_one_among_neuron_fields_is_named():
    assert [f.field for f in found(chain(2, lif=lif(2, tau=np.ones(3))))] == ["tau"]


def test_minus_infinity_is_one_fault():
    assert places(chain(2, lif=lif(2, tau=-np.inf))) == [("non-finite", "lif")]


def test_the_last_value_of_a_tensor_of_many_blocks_is_seen():
    weight = np.zeros((700, 1000), "f2")
    weight[-1, -1] = np.inf
    (finding,) = found(chain(1000, out=700, fc={"type": "Linear", "weight": weight}))
    assert "infinite in 1 of 700,000" in finding.message


def test_a_missing_node_is_one_finding_however_much_it_cuts_off():
    model = chain(2, a=lif(2), b=lif(2), c=lif(2))
    del model["nodes"]["b"]
    assert places(model) == [("dangling-edge", "b")]
    assert [finding.edge for finding in errors(build(model))] == [("a", "b"), ("b", "c")]


def test_a_bare_node_needs_no_ports():
    assert [f.rule for f in check(Graph(**vars(build(lif(2))))).findings] == ["upstream-rejects"]


def test_guards_can_keep_tensors_from_being_read():
    class Unreadable(ArrayTensor):
        def read(self, box=None):
            raise AssertionError("read")

    model = build(chain(2, old=lif(2), new=scale(np.nan, 1)))
    fields = {name: Unreadable(np.ones(2)) for name in model.nodes["old"].fields}
    model = Graph(nodes={**model.nodes, "old": Node("LIF", fields)}, edges=model.edges)
    scanned = errors(model, scan=lambda tensor: not isinstance(tensor, Unreadable))
    assert [finding.node for finding in scanned] == ["new"]
