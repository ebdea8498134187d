"""`convert --to CHIP`: the result is near the source, on the chip's integers."""

from pathlib import Path

import nir
import numpy as np
import pytest

import nircli
from nircli import NirError
from tests.support.checking import conv
from tests.support.chips import DT, XYLOS, layers, network, random_source
from tests.support.command import run
from tests.support.memory import build
from tests.support.models import FIXTURES, affine, fixture, lif, linear, write

CLASSIFIER = FIXTURES / "trained.nir"
X, LABELS = FIXTURES / "x_test.npz", FIXTURES / "y_test.npy"
SPIKES = (np.random.default_rng(0).random((200, 20, 8)) < 0.3).astype("u1")


def trained(model):
    return build(model | {"metadata": {"dt": DT, "reset_mechanism": "subtract"}})


def leaky(size, **changed):
    return lif(size, tau=8 * DT, r=8, **changed)


def dense(inputs, outputs, bias=0.0):
    weight = np.random.default_rng(inputs).uniform(0, 2 / inputs, (outputs, inputs))
    return affine(inputs, outputs, weight=weight.astype("f4"), bias=np.full(outputs, bias, "f4"))


def rates(model, name="output", **how):
    return np.asarray(
        nircli.run(model, SPIKES, record=name.removesuffix(":v"), **how).arrays[name]
    ).mean(axis=(0, 1))


@pytest.mark.parametrize("data", [{}, {"input": X, "labels": LABELS}])
def test_a_classifier_does_as_well_as_a_port_by_hand(data):
    result = nircli.convert(CLASSIFIER, "xylo-audio3", **data)
    assert nircli.run(result, X, labels=LABELS, like="xylo-audio3").accuracy >= 263 / 300


def test_the_report_says_that_it_chose_on_this_input():
    flags = "--input", X, "--labels", LABELS, "-o", "chip.nir"
    text = " ".join(run("convert", CLASSIFIER, "--to", "xylo-audio3", *flags).stdout.split())
    assert "lower on other data" in text and "the nearest port's accuracy is 87.7%" in text


@pytest.mark.parametrize("chip", XYLOS)
@pytest.mark.parametrize("hidden", [12, 140])
def test_rates_are_kept_through_any_relays(chip, hidden):
    source = trained(
        network(8, 4, a=dense(8, hidden), l=leaky(hidden), b=dense(hidden, 4), m=leaky(4))
    )
    result = nircli.convert(source, chip)
    assert ("relay_in" in result) == (chip == "xylo-imu" or (hidden > 128 and chip != XYLOS[0]))
    assert rates(result, like=chip) == pytest.approx(rates(source), rel=0.15)


def test_a_relay_repeats_every_count():
    result = nircli.convert(trained(layers(8, 4)), "xylo-audio2", force=True)
    x = np.random.default_rng(0).integers(0, 16, (300, 4, 8)) * SPIKES[:1, :4]
    x[::3] = 0
    repeated = nircli.run(result, x, like="xylo-audio2", record="relay_in").arrays["relay_in"]
    assert np.array_equal(repeated, x)


def test_a_residual_sum_becomes_one_recurrent_layer():
    edges = "input>a a>l l>c c>k k>b l>b b>m m>output"
    nodes = {
        "a": dense(8, 6),
        "l": leaky(6),
        "c": dense(6, 6),
        "k": leaky(6),
        "b": dense(6, 4),
        "m": leaky(4),
    }
    source = trained(network(8, 4, edges, **nodes))
    result = nircli.convert(source, "xylo-audio3")
    both = np.concatenate([rates(source, "l"), rates(source, "k")])
    assert rates(result, "l") == pytest.approx(both, rel=0.15)
    assert rates(result) == pytest.approx(rates(source), rel=0.15)


def test_a_loop_does_not_run_away_on_the_chips_bursts():
    """Each spike excites its own neuron, and the model holds that back with a reset to zero."""
    edges = "input>a a>l l>own own>l l>b b>m m>output"
    own = linear(np.eye(6, dtype="f4") * 0.9)
    first = linear(np.eye(6, 8, dtype="f4") * 3)
    nodes = {"a": first, "l": leaky(6), "own": own, "b": dense(6, 4), "m": leaky(4)}
    source = build(network(8, 4, edges, **nodes) | {"metadata": {"dt": DT}})
    result = nircli.convert(source, "xylo-audio2", force=True)
    assert np.asarray(result["own"].fields["weight"]).max() < 0.6
    assert rates(result, "l").max() < 2


def test_a_loop_too_faint_for_8_bits_is_dropped():
    edges = "input>w0 w0>n0 n0>own own>n0 n0>w1 w1>n1 n1>output"
    source = trained(layers(8, 6, 4, edges=edges, own=linear(np.full((6, 6), 1e-5, "f4"))))
    assert "own" not in nircli.convert(source, "xylo-audio2", force=True)


def test_biases_are_carried():
    nodes = {"a": dense(8, 6, 0.2), "l": leaky(6), "b": dense(6, 4, -0.15), "m": leaky(4)}
    source = trained(network(8, 4, **nodes))
    labels = np.zeros(20, int)  # each choice then scores alike, and the nearest stays
    result = nircli.convert(source, "xylo-audio2", input=SPIKES, labels=labels, force=True)
    assert rates(result, "l") == pytest.approx(rates(source, "l"), rel=0.1)
    assert rates(result) == pytest.approx(rates(source), rel=0.15)


@pytest.mark.parametrize("last", ["LI", "weights"])
def test_an_output_without_spikes_is_read_as_a_voltage_on_one_scale(last):
    uneven = linear(dense(6, 4)["weight"] * np.array([[1], [2], [4], [-3]], "f4"))
    nodes = {"a": dense(8, 6), "l": leaky(6), "b": uneven}
    if last == "LI":
        nodes["m"] = {name: v for name, v in leaky(4).items() if name != "v_threshold"}
        nodes["m"]["type"] = "LI"
    source = trained(network(8, 4, **nodes))
    result = nircli.convert(source, "xylo-audio2", force=True)
    voltages = rates(result, "m:v" if last == "LI" else "readout:v")
    assert voltages / voltages[0] == pytest.approx(rates(source) / rates(source)[0], rel=0.1)
    assert nircli.run(result, SPIKES, labels=np.full(20, 2)).accuracy == 1


@pytest.mark.parametrize("chip", [*XYLOS, "speck"])
def test_any_source_passes_check_and_opens_upstream(chip):
    for seed in range(12):
        model, _ = random_source(seed, is_chain=chip == "speck")
        nircli.save(nircli.convert(build(model), chip, force=True), f"{seed}.nir")
        assert not nircli.check(f"{seed}.nir", target=chip).failed
        assert {"input", "output"} <= set(nir.read(f"{seed}.nir").nodes)


def test_converting_twice_changes_nothing():
    once = nircli.convert(CLASSIFIER, "xylo-audio3")
    twice = nircli.convert(once, "xylo-audio3")
    assert np.array_equal(nircli.run(once, X).output, nircli.run(twice, X).output)


def test_speck_gets_gains_and_thresholds_in_its_weights():
    neurons = {"type": "IF", "r": np.full(4, 0.5 / DT), "v_threshold": np.arange(1.0, 5)}
    source = trained(network(8, 4, a=linear(dense(8, 4)["weight"]), n=neurons))
    result = nircli.convert(source, "speck")
    assert result["input"].integers("shape") == (8, 1, 1)
    assert rates(result, like="speck") == pytest.approx(rates(source), rel=0.03)


def test_speck_gets_one_threshold_for_each_channel():
    thresholds = np.random.default_rng(0).uniform(1, 1.2, (2, 2, 2)) * [[[1]], [[3]]]
    neurons = {"type": "IF", "r": np.full((2, 2, 2), 1 / DT), "v_threshold": thresholds}
    source = trained(network((2, 2, 2), (2, 2, 2), c=conv(2, 2, (2, 2), (1, 1)), n=neurons))
    weight = np.asarray(nircli.convert(source, "speck", force=True)["c"].fields["weight"])
    gains = (1 / thresholds).mean(axis=(1, 2))
    assert weight[0, 0].item() / weight[1, 0].item() == pytest.approx(gains[0] / gains[1], 1e-4)


def test_a_model_too_large_for_the_chip_writes_nothing():
    done = run("convert", fixture("digits"), "--to", "xylo-audio3", "-o", "chip.nir", expect=2)
    assert "has 64 (in input), but xylo-audio3 allows at most 16" in " ".join(done.stderr.split())
    assert not Path("chip.nir").exists()


def test_a_hidden_layer_without_spikes_is_refused():
    quiet = {name: v for name, v in leaky(6).items() if name != "v_threshold"} | {"type": "LI"}
    path = write("m.nir", network(8, 4, a=dense(8, 6), l=quiet, b=dense(6, 4), m=leaky(4)))
    with pytest.raises(NirError, match="l passes on its voltage"):
        nircli.convert(path, "xylo-audio2")
