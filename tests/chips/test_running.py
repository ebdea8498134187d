"""`--like CHIP`, against what the vendors' simulators gave."""

import numpy as np
import pytest

import nircli
from nircli import NirError
from nircli.chips.deployment import Deployment
from nircli.chips.description import load_chip
from nircli.chips.xylo.stepping import Stepper
from tests.support.chips import (
    RECORDED,
    XYLOS,
    cuba,
    layers,
    random_xylo,
    recording,
    states_on_xylo,
    weights,
)
from tests.support.command import run
from tests.support.memory import build
from tests.support.models import FIXTURES, linear, write

ON_XYLO = [case for case in RECORDED if case.name.startswith("xylo")]
CASES = FIXTURES / "chips"


def network_of(graph, like, scaling="channel", dt=None):
    mapping = Deployment(graph, load_chip(like), scaling, dt).mapping
    return mapping and mapping.network


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: case.name)
def test_the_output_is_the_vendors(case):
    how, x, theirs = recording(case)
    ours = np.asarray(nircli.run(case.with_suffix(".nir"), x, **how).output)
    ours = ours.reshape(*x.shape[:2], -1)
    assert theirs["z"].any() and np.array_equal(ours, theirs["z"][..., -ours.shape[2] :])


@pytest.mark.parametrize("case", ON_XYLO, ids=lambda case: case.name)
def test_spikes_voltages_and_currents_are_xylosims(case):
    how, x, theirs = recording(case)
    ours = states_on_xylo(network_of(nircli.load(case.with_suffix(".nir")), **how), x)
    assert all(np.array_equal(ours[name], theirs[name]) for name in "zvi")


def test_a_recording_has_the_integers():
    how, x, theirs = recording(CASES / "xylo_loop_nested")
    names = ["lif1/lif", "lif1/lif:v", "lif2:v"]
    arrays = nircli.run(CASES / "xylo_loop_nested.nir", x, record=["lif1", "lif2"], **how).arrays
    spikes, voltages, readout = (np.asarray(arrays[name]) for name in names)
    assert np.array_equal(spikes, theirs["z"][..., : spikes.shape[2]])
    assert np.array_equal(np.concatenate([voltages, readout], 2), theirs["v"])


def test_weights_give_the_sums_of_their_integers():
    model = layers(2, 2, 2, w0=linear(np.array([[1, -0.5], [0.1, 0.4]], "f4")))
    found = nircli.run(build(model), np.array([[[1, 20]]]), like="xylo-audio2", record="w0")
    assert np.asarray(found.arrays["w0"]).tolist() == [[[127 - 15 * 64, 32 + 15 * 127]]]


def test_the_compiled_step_gives_the_same_integers():
    pytest.importorskip("llvmlite")
    from nircli.chips.xylo.compiled import CompiledStepper

    cases = [(nircli.load(c.with_suffix(".nir")), *recording(c)[:2]) for c in ON_XYLO[-5:]]
    for seed in range(20):
        model, x = random_xylo(seed)
        cases.append((build(model), {"like": XYLOS[seed % 3]}, x))
    overflows = np.zeros(3)
    for graph, how, x in cases:
        if network := network_of(graph, **how):
            reference, compiled = Stepper(network, x.shape[1]), CompiledStepper(network, x.shape[1])
            for part in np.array_split(np.minimum(x, 15).swapaxes(1, 2), 3):
                assert np.array_equal(reference.advance(part, True), compiled.advance(part, True))
            assert np.array_equal(reference.overflows(), compiled.overflows())
            overflows += np.sum(reference.overflows(), axis=1)
    assert overflows.all()


def test_the_report_counts_what_was_clipped():
    """The first neuron fires 31 times at each step, and its voltage soon stands at the top."""
    first = linear(np.array([[1, 1], [1e-3, 1]], "f4") * [[1], [-1e-3]])
    model = layers(2, 2, 2, w0=first, n0=cuba(2, tau_syn=1.0, v_threshold=[0.05, 1e-3]))
    found = nircli.run(build(model), np.full((20, 3, 2), [16, 0.5]), like="xylo-audio2")
    counts = found.counts
    assert counts["input", "clipped spikes"] == counts["input", "inputs that lost a fraction"] == 60
    assert counts["n0", "clipped spikes"] == 60
    # 15 × 127 a step passes 32,767 at the 18th.
    assert counts["n0", "saturated currents"] == 3 * 3 < counts["n0", "saturated voltages"]
    assert "1 weight rounded to 0: 1 in node w0" in found.notes


def test_the_report_says_what_the_vendor_dropped():
    text = run("run", CASES / "xylo_bias.nir", "--like", "xylo-audio2").stdout
    assert "has a bias, which Rockpool's mapper leaves out" in " ".join(text.split())


def test_the_report_does_not_claim_to_be_a_speck():
    text = run("run", CASES / "speck_conv.nir", "--like", "speck").stdout
    assert "stepped as in Sinabs" in " ".join(text.split())


@pytest.mark.parametrize(
    ("case", "like", "value"),
    [
        ("xylo_plain", "xylo-audio2", -1),
        ("xylo_plain", "xylo-audio2", 256),
        ("speck_conv", "speck", -0.5),
    ],
)
def test_input_that_the_chip_cannot_take_is_named(case, like, value):
    x = recording(CASES / case)[1].astype("f4")
    x[-1, -1] = value
    np.save("counts.npy", x)
    with pytest.raises(NirError, match=rf"cannot use counts.npy\s+it has the value {value}"):
        nircli.run(CASES / f"{case}.nir", "counts.npy", like=like)


@pytest.mark.parametrize(("like", "scaling"), [("speck", "global"), ("xylo-audio2", "chanel")])
def test_a_scaling_that_does_not_apply(like, scaling):
    with pytest.raises(NirError, match="--scaling"):
        nircli.run(CASES / "xylo_plain.nir", like=like, scaling=scaling)


def test_blame_finds_the_changed_layer_on_the_chip():
    write("a.nir", layers(6, 8, 4))
    write("b.nir", layers(6, 8, 4, w0=weights(6, 8, seed=9)))
    text = run("diff", "a.nir", "b.nir", "--like", "xylo-audio2", "--blame", expect=1).stdout
    assert "w0" in text.split("blame")[-1]
