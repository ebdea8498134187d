"""Each primitive's kernel against the numpy reference, on seeded random sizes and settings."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from nircli.frameworks.neuron_models import Reset
from nircli.simulate.compiled import convolution
from nircli.simulate.compiled.plan import KERNELS
from nircli.simulate.layers import STEPS
from tests.support import spiking
from tests.support.backends import assert_backends_agree, program
from tests.support.models import graph, port


def in_a_row(shape, *layers):
    nodes = {f"n{number}": node for number, node in enumerate(layers)}
    nodes = {"input": port("Input", *shape), **nodes, "output": port("Output")}
    return graph(nodes, pairwise(nodes))


def random_input(rng, shape, steps=9, samples=5):
    """Spikes, counts or currents, from sparse to full."""
    is_active = rng.random((steps, samples, *shape)) < rng.choice([0.05, 0.3, 1])
    kind = rng.choice(["bool", "uint8", "float32"])
    if kind == "float32":
        return (is_active * rng.normal(0.5, 1, is_active.shape)).astype(kind)
    return (is_active * rng.integers(0, 4, is_active.shape)).astype(kind)


def test_every_primitive_has_a_kernel():
    assert KERNELS.keys() == STEPS.keys()


@pytest.mark.parametrize("seed", range(12))
def test_a_dense_layer(seed):
    rng = np.random.default_rng(seed)
    outputs, inputs = int(rng.choice([1, 11, 32, 77, 128, 300])), int(rng.choice([1, 7, 64, 203]))
    node = spiking.weights(rng, outputs, inputs, has_bias=seed % 2)
    node["weight"] = node["weight"].astype("f8" if seed % 3 == 0 else "f4")
    assert_backends_agree(program(in_a_row([inputs], node)), random_input(rng, [inputs]))


@pytest.mark.parametrize("seed", range(30))
def test_a_convolution_alone_and_before_neurons(seed):
    rng = np.random.default_rng(seed)
    axes, groups, is_same = int(rng.integers(1, 3)), int(rng.integers(1, 4)), seed % 5 == 0
    kernel, stride, dilation, padding = (rng.integers(low, 4, axes) for low in (1, 1, 1, 0))
    taken, given = (groups * int(rng.choice(sizes)) for sizes in ([1, 2, 5], [1, 3, 16, 150]))
    node = spiking.weights(rng, given, taken // groups, *kernel) | {"type": f"Conv{axes}d"}
    node |= {"groups": groups, "stride": stride, "dilation": dilation, "padding": padding}
    if is_same:
        node |= {"stride": np.ones(axes, int), "padding": "same"}
    shape = taken, *rng.integers(7, 12, axes)
    layers = [node]
    if seed % 2:
        layers.append(spiking.neuron(rng, "LIF", program(in_a_row(shape, node)).shape("n0")))
    ran = program(in_a_row(shape, *layers), dt=1e-3)
    assert_backends_agree(ran, random_input(rng, shape, samples=2))


@pytest.mark.parametrize("seed", range(12))
def test_a_pool(seed):
    rng = np.random.default_rng(seed)
    kernel, stride, padding = (rng.integers(low, high, 2) for low, high in ((2, 7), (1, 4), (0, 2)))
    kind, shape = ["SumPool2d", "AvgPool2d"][seed % 2], (int(rng.choice([1, 2, 19, 130])), 8, 16)
    node = {"type": kind, "kernel_size": kernel, "stride": stride, "padding": padding}
    ran = program(in_a_row(shape, node, spiking.pool() | {"kernel_size": [1, 2]}))
    assert_backends_agree(ran, random_input(rng, shape, 3, 2))


def test_a_pool_of_more_spikes_than_a_byte_holds():
    node = spiking.pool() | {"kernel_size": [16, 16]}
    ran = program(in_a_row((2, 16, 16), node))
    assert (assert_backends_agree(ran, np.ones((2, 1, 2, 16, 16), bool))["output"] == 256).all()


@pytest.mark.parametrize("is_shared", [True, False])
@pytest.mark.parametrize("field", ["scale", "threshold", "delay"])
@pytest.mark.parametrize("shape", [(37,), (3, 4, 6)])
def test_a_node_with_one_value_for_each_element(shape, field, is_shared):
    rng = np.random.default_rng(len(field))
    first = [spiking.pool() | {"kernel_size": [1, 1], "stride": [1, 1]}] if shape[1:] else []
    values = np.full(shape, 2) if is_shared else rng.integers(0, 10, shape)
    node = {"type": field.title(), field: values.astype("f4")}
    x = rng.integers(0, 10, (20, 3, *shape), np.uint8)
    assert assert_backends_agree(program(in_a_row(shape, *first, node), dt=1), x)["output"].any()


@pytest.mark.parametrize("seed", range(36))
def test_neurons_of_every_kind_give_the_same_bits(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.choice([3, 40]))
    ran = program(in_a_row([size], spiking.neuron(rng, "CubaLIF", (size,))), dt=1e-3)

    def values(*choices):
        """One of the choices for the whole layer, or one for each neuron."""
        return np.asarray(rng.choice(choices, size if rng.random() < 0.4 else ()), float)

    def sometimes(*choices):
        return values(*choices) if rng.random() < 0.4 else None

    # With eighths, a membrane often lands right on its threshold.
    ran.dynamics["n0"] = replace(
        ran.dynamics["n0"],
        reset=list(Reset)[seed % len(Reset)],
        fires_at_threshold=bool(rng.integers(2)),
        decay=values(1, 1, 0.5, 0.999),
        gain=values(1, 2, 0.3),
        offset=values(0, 0, 0.125),
        start=values(0, 1.5),
        synapse_decay=values(0, 0, 0.5),
        synapse_offset=values(0, 0, 0.25),
        synapse_start=values(0, 0.5),
        reset_to=values(0, -0.25),
        threshold=values(1, 0.5, 0.75, np.inf) if seed < 33 else None,
        floor=sometimes(-0.5, 0, -np.inf),
        most_spikes=sometimes(1, 3, np.inf),
    )
    x = rng.integers(-6, 12, (30, 3, size)).astype("f4") / 8
    assert_backends_agree(ran, x, is_exact=True)


def test_nodes_that_have_no_kernel_run_in_numpy_even_in_a_loop():
    rng = np.random.default_rng(0)
    wide = spiking.weights(rng, 2, 2, 131) | {"type": "Conv1d", "groups": 1}
    wide |= {"stride": 1, "dilation": 1, "padding": 65}
    batched = {"type": "Linear", "weight": rng.normal(0, 0.1, (2, 9, 9)).astype("f4")}
    tree = in_a_row((2, 9), wide, spiking.neuron(rng, "LIF", (2, 9)))
    tree["nodes"]["back"] = batched
    tree["edges"] += [("n1", "back"), ("back", "n1")]
    x = rng.integers(0, 30, (20, 3, 2, 9), np.uint8)
    assert assert_backends_agree(program(tree, dt=1e-3), x)["output"].any()


@pytest.mark.parametrize("seed", range(10))
def test_a_convolution_gives_the_same_bits_dense_and_scattered(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    kernel, stride, dilation, padding = (rng.integers(low, 4, 2) for low in (1, 1, 1, 0))
    node = spiking.weights(rng, int(rng.choice([1, 11, 16, 83])), 5, *kernel) | {"type": "Conv2d"}
    node |= {"groups": 1, "stride": stride, "dilation": dilation, "padding": padding}
    ran = program(in_a_row((5, 8, 15), node))
    x = rng.normal(size=(2, 2, 5, 8, 15)).astype("f4") * (rng.random((2, 2, 5, 8, 15)) < 0.7)
    dense = assert_backends_agree(ran, x)["output"]
    monkeypatch.setattr(convolution, "_DENSE_CHANNELS", 6)
    assert np.array_equal(assert_backends_agree(ran, x)["output"], dense)
