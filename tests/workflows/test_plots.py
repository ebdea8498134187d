"""What the plots hold, against whole recordings of the same run."""

import numpy as np
import pytest

import nircli
from nircli.simulate.plot_data import SpikeOverlay
from tests.support.memory import build
from tests.support.models import FIXTURES, chain, fixture, linear
from tests.support.spiking import convolution, flatten, network, neuron, spikes, weights

DIGITS = {"input": FIXTURES / "test.npz", "labels": FIXTURES / "labels.npy"}


def recorded(run, name, sample):
    values = run.arrays[name][:, sample]
    return values.reshape(len(values), -1)


def summed(values, raster):
    cells = np.zeros_like(raster.cells)
    for step, neuron_number in np.argwhere(values):
        cell = step // raster.steps_per_cell, neuron_number // raster.neurons_per_cell
        cells[cell] += abs(values[step, neuron_number])
    return cells


@pytest.mark.parametrize(("seed", "steps"), [(0, 1), (1, 30), (2, 30), (3, 251), (4, 700)])
def test_plots_show_the_recording_of_the_sample_asked_for(seed, steps):
    tree = network(seed)
    data = spikes(tree, seed, steps, samples=5)
    run = nircli.run(build(tree), data, like="nir", dt=1e-3, record="/", sample=3)
    (sample,) = run.plots().samples
    assert (sample.number, sample.answer) == (3, run.output[:, 3].sum(axis=0).argmax())
    totals = recorded(run, "output", 3).cumsum(axis=0)
    np.testing.assert_array_equal(sample.scores, totals[sample.score_steps])
    assert sample.score_steps[-1] == steps - 1
    for layer in sample.layers:
        output = recorded(run, layer.path, 3)
        np.testing.assert_array_equal(layer.raster.cells, summed(output, layer.raster))
        assert bool(layer.traces) == (layer.path != "input")
        for trace in layer.traces:
            place = layer.window, trace.neuron
            membrane = recorded(run, f"{layer.path}:v", 3)
            np.testing.assert_allclose(trace.values, membrane[place], atol=1e-4)
            np.testing.assert_array_equal(trace.spikes, output[place] != 0)
            stored = build(tree)[layer.path].fields["v_threshold"].read()
            assert trace.threshold == pytest.approx(stored.flat[trace.neuron])


def test_the_samples_are_the_commonest_mistakes_and_one_that_is_right():
    run = nircli.run(fixture("digits"), **DIGITS)
    *wrong, right = run.plots().samples
    mistakes = run.confusion - np.diag(run.confusion.diagonal())
    assert mistakes[wrong[0].label, wrong[0].answer] == mistakes.max()
    assert len({(each.label, each.answer) for each in wrong if each.label != each.answer}) == 4
    assert right.label == right.answer == wrong[0].label
    last_layer = wrong[0].layers[-1]
    assert [trace.neuron for trace in last_layer.traces] == [wrong[0].label, wrong[0].answer]


@pytest.mark.parametrize("decode", ["sum", "max", "last", "first"])
def test_the_last_scores_give_the_answer(decode):
    run = nircli.run(fixture("digits"), **DIGITS, readout="lif2:v", decode=decode)
    for sample in run.plots().samples:
        assert sample.scores[-1].argmax() == sample.answer == run.answers[sample.number, 0]


def test_late_activity_in_the_last_neurons_of_a_large_layer_is_shown():
    rng = np.random.default_rng(0)
    nodes = {"conv": convolution(rng, 2, (1, 24, 24)), "n": neuron(rng, "LIF", (2, 24, 24))}
    nodes["conv"]["bias"][:] = 0
    nodes["n"]["v_leak"][:] = 0
    tree = chain(1, out=2, **nodes, flat=flatten(2, 24, 24), fc=weights(rng, 2, 1152))
    tree["nodes"]["input"]["shape"] = np.array([1, 24, 24])
    data = np.zeros((1200, 1, 1, 24, 24), bool)
    data[1000:, ..., 20:, 20:] = True
    run = nircli.run(build(tree), data, like="nir", dt=1e-3)
    layer = run.plots().samples[0].layers[1]
    assert layer.raster.cells.sum() == run.layers[0].spikes > 0
    assert all(trace.spikes.any() for trace in layer.traces)


def test_nothing_is_run_again_until_the_plots_are_wanted(monkeypatch):
    monkeypatch.setattr("nircli.workflows.plots.drive", None)
    assert "accuracy" in str(nircli.run(fixture("digits"), **DIGITS))
    assert "accuracy" in str(nircli.diff(fixture("digits"), fixture("digits_spoiled"), **DIGITS))


def test_each_overlay_is_of_the_sample_in_which_its_layer_first_differs():
    files = fixture("digits"), fixture("digits_retrained")
    behaviour = nircli.diff(*files, **DIGITS).behaviour
    runs = [nircli.run(file, **DIGITS, record="type:LIF") for file in files]
    assert len({layer.first.sample for layer in behaviour.layers}) == 2
    assert list(behaviour.plots()) == ["lif1", "lif2"]
    for layer in behaviour.layers:
        overlay = behaviour.plots()[layer.node]
        assert isinstance(overlay, SpikeOverlay) and overlay.sample == layer.first.sample
        a, b = (recorded(run, layer.node, overlay.sample) for run in runs)
        np.testing.assert_array_equal(overlay.in_both.cells, a * b)
        np.testing.assert_array_equal(overlay.more_in_a.cells, a > b)
        np.testing.assert_array_equal(overlay.more_in_b.cells, b > a)


def test_an_overlay_of_values_holds_the_first_difference():
    data = np.zeros((900, 3, 2))
    data[800:, 2, 1] = 1
    data[:, :, 0] = np.random.default_rng(0).random((900, 3))
    a, b = (build(chain(2, fc=linear(np.diag([1.0, gain])))) for gain in (1, 3))
    overlay = nircli.diff(a, b, input=data).behaviour.plots()["output"]
    assert (overlay.sample, overlay.element) == (2, 1) and overlay.window.start < 800
    np.testing.assert_array_equal(overlay.b, 3 * data[overlay.window, 2, 1])
    np.testing.assert_array_equal(overlay.a, data[overlay.window, 2, 1])


def test_on_a_chip_the_threshold_is_in_the_units_of_the_membrane():
    run = nircli.run(fixture("sinabs_cnn"), like="speck", rate=0.5, steps=30, samples=1)
    for trace in run.plots().samples[0].layers[1].traces:
        assert trace.threshold > 10 and 0.5 < trace.values.max() / trace.threshold <= 1
