"""A program with one swapped node, against one that is made from nothing."""

import numpy as np
import pytest

from nircli.frameworks.reading import ReadingOptions
from nircli.simulate.numpy_backend import NumpyBackend
from nircli.simulate.variants import Variant, with_node
from nircli.workflows.preparing import program_of, runnable
from tests.support import spiking
from tests.support.backends import results, samples_of
from tests.support.memory import build


@pytest.mark.parametrize("kind", ["IF", "LI", "CubaLIF", "Scale"])
@pytest.mark.parametrize("seed", range(3))
def test_it_runs_as_the_changed_model_does(seed, kind):
    tree, options = spiking.network(seed), ReadingOptions("nir", dt=1e-3)
    circuit = runnable(build(tree))
    original = program_of(circuit, options)
    path = original.neuron_layers[-1]
    tree["nodes"][path] = {"type": "Scale", "scale": np.arange(4.0)}
    if kind != "Scale":
        tree["nodes"][path] = spiking.neuron(np.random.default_rng(9), kind, (4,))
    changed = program_of(runnable(build(tree)), options)
    variant = with_node(original, circuit, path, changed.nodes[path], original.reading)
    assert isinstance(variant, Variant)
    samples = samples_of(changed, spiking.spikes(tree))
    found, expected = (results(NumpyBackend(each), samples) for each in (variant, changed))
    assert found.keys() == expected.keys()
    assert all(np.array_equal(found[name], values) for name, values in expected.items())
