"""`--by function` compares what `nir run` computes with no flags, and names the cause."""

import numpy as np
import pytest

import nircli
from tests.support import spiking
from tests.support.command import run
from tests.support.memory import build
from tests.support.models import chain, lif, linear, write

W = np.random.default_rng(0).uniform(0, 1, (3, 3)).astype("f4")
X = (np.random.default_rng(0).random((40, 4, 3)) < 0.5).astype("f4")
TRAINERS = ["nir", "snntorch", "norse", "sinabs", "rockpool", "spikingjelly", "spyx"]


def model(cell=None, weight=W, **metadata):
    tree = chain(3, fc=linear(weight), n=cell or lif(3, tau=0.01, r=10))
    return build(tree | {"metadata": metadata} if metadata else tree)


def changes(a, b):
    return [(c.node, c.field) for c in nircli.diff(a, b, by="function").changes]


def test_two_recorded_time_steps_differ_in_that_alone():
    assert changes(model(dt=1e-3), model(dt=1e-4)) == [("", "time step")]
    assert changes(model(dt=1e-3), model(lif(3, tau=0.02, r=10), dt=2e-3)) == [("", "time step")]
    assert changes(model(dt=1e-3), model(weight=W * 2, dt=1e-4)) == [
        ("", "time step"),
        ("n", "weight"),
    ]


def test_a_recorded_time_step_is_compared_with_an_inferred_one():
    assert changes(model(), model(dt=1e-3)) == []
    assert changes(model(), model(dt=1e-4)) == [("", "time step")]


def test_files_that_record_no_time_step_get_one_for_both_and_the_report_says_so():
    paths = [
        write(f"{r}.nir", chain(3, fc=linear(W * 2 / r), n=lif(3, tau=4e-3, r=r))) for r in (2, 1)
    ]
    assert "dt 0.002" in run("diff", *paths, "--by", "function").stdout


def test_a_reset_and_an_origin_are_named():
    assert changes(model(), model(reset_mechanism="subtract")) == [("n", "reset")]
    assert changes(model(), model(reset_mechanism="zero")) == []
    found = changes(model(dt=1e-3), model(dt=1e-3, nir_trained_in="sinabs"))
    assert found == [("", "origin"), ("n", "reset"), ("n", "fires")]


def test_a_field_that_the_framework_ignores_makes_no_difference():
    def ported(r, weight):
        return model(lif(3, tau=10, r=r), weight, nir_converted_for="sinabs")

    assert changes(ported(1, W), ported(2, W)) == []
    assert changes(ported(1, W), ported(2, W / 2)) == [("n", "weight")]


def test_a_new_decay_is_shown_as_stored_and_not_in_the_weights():
    a, b = (model(lif(3, tau=t, r=t * 1e4), nir_trained_in="snntorch") for t in (1e-3, 2e-3))
    (change,) = nircli.diff(a, b, by="function").changes
    assert (change.field, change.after.read()[0]) == ("tau", np.float32(2e-3))


def test_a_scored_membrane_keeps_its_unit():
    def scored(unit):
        cell = lif(3, r=10, v_threshold=np.array(unit)) | {"metadata": {"nir_readout": "v"}}
        return model(cell, W * np.c_[unit])

    assert changes(scored([1.0, 1, 1]), scored([1.0, 1, 1])) == []
    assert changes(scored([1.0, 1, 1]), scored([1.0, 2, 1]))
    assert changes(model(), model(nir_decode="max")) == [("", "decode")]


@pytest.mark.parametrize("seed", range(60))
def test_what_is_the_same_under_any_records_runs_the_same(seed):
    rng = np.random.default_rng(seed)
    kind = str(rng.choice(["IF", "LIF", "CubaLIF"]))
    cell = spiking.neuron(rng, kind, (3,)) | {"v_reset": np.zeros(3, "f4")}
    choices = {"nir_trained_in": TRAINERS, "reset_mechanism": ["zero", "subtract"]}
    shared = {"dt": 1e-3} | {name: str(rng.choice(each)) for name, each in choices.items()}
    name = str(rng.choice([*choices, "r"]))
    a = model(cell, **shared)
    if name == "r":
        b = model(cell | {"r": cell["r"] * 2}, W / rng.choice([1, 2]), **shared)
    else:
        b = model(cell, **shared | {name: str(rng.choice(choices[name]))})
    runs_alike = np.array_equal(nircli.run(a, X).output, nircli.run(b, X).output)
    assert runs_alike or changes(a, b)


@pytest.mark.parametrize(
    ("cell", "target"),
    [
        (lif(3, tau=0.01, r=10), "norse"),
        (lif(3, tau=0.01, r=10), "snntorch"),
        (lif(3, tau=0.01, r=10, v_leak=-0.2, v_reset=-0.2), "snntorch"),
        (lif(3, tau=0.01, r=10, v_leak=0.1, v_reset=-0.2), "norse"),
        ({"type": "IF", "r": np.full(3, 1e3, "f4"), "v_threshold": np.ones(3, "f4")}, "snntorch"),
    ],
)
def test_a_port_and_back_is_the_same(cell, target):
    source = model(cell)
    there = nircli.convert(source, target, dt=1e-3)
    back = nircli.convert(there, "nir")
    if cell["type"] == "IF":
        source = model(cell | {"r": cell["r"] / 1e3})
    assert changes(source, back) == []
    assert changes(model(cell, W * 1.001), back)


@pytest.mark.parametrize("change", [None, "tau", "v_leak", "bias", "mixing", "second user"])
@pytest.mark.parametrize("seed", range(3))
def test_an_li_before_a_lif_is_a_cubalif_only_if_it_is_just_its_synapse(seed, change):
    cell = spiking.neuron(np.random.default_rng(seed), "CubaLIF", (3,))
    synapse = {"type": "LI", "tau": cell["tau_syn"], "r": cell["w_in"], "v_leak": np.zeros(3)}
    membrane = {k: v for k, v in cell.items() if k not in ("tau_syn", "tau_mem", "w_in")}
    membrane |= {"type": "LIF", "tau": cell["tau_mem"]}
    between = {"type": "Affine", "weight": np.eye(3) * 2, "bias": np.zeros(3)}
    if change in synapse:
        synapse[change] = synapse[change] + 0.001
    between["bias"] += 0.1 if change == "bias" else 0
    between["weight"][0, 1] = 0.1 if change == "mixing" else 0
    tree = chain(3, fc=linear(W / 2), s=synapse, between=between, n=membrane)
    if change == "second user":
        tree["edges"].append(("s", "output"))
    split, whole = build(tree | {"metadata": {"dt": 1e-3}}), model(cell, dt=1e-3)
    assert bool(changes(whole, split)) == bool(changes(split, whole)) == bool(change)
    if not change:
        assert np.array_equal(nircli.run(whole, X).output, nircli.run(split, X).output)
