"""Convolutions and pools against a plain loop."""

import numpy as np
import pytest

import nircli
from tests.support.memory import build
from tests.support.models import graph, port
from tests.support.spiking import plain_window


def through(node, x):
    nodes = {"i": port("Input", *x.shape[2:]), "n": node, "o": port("Output")}
    return nircli.run(build(graph(nodes, [("i", "n"), ("n", "o")])), x)


@pytest.mark.parametrize("seed", range(60))
def test_a_convolution_and_its_synaptic_operations(seed):
    rng = np.random.default_rng(seed)
    axes, groups, is_same = int(rng.integers(1, 3)), int(rng.integers(1, 4)), seed % 3 == 0
    kernel, stride, dilation, padding = (rng.integers(low, 4, axes) for low in (1, 1, 1, 0))
    before = after = padding
    if is_same:
        stride, total = np.ones(axes, int), dilation * (kernel - 1)
        before, after = total // 2, total - total // 2
    weight = rng.normal(size=(2 * groups, 3, *kernel)) * (
        rng.random((2 * groups, 3, *kernel)) < 0.7
    )
    bias, x = (
        rng.normal(size=2 * groups),
        rng.integers(0, 3, (2, 2, 3 * groups, *rng.integers(7, 10, axes))),
    )
    node = {"type": f"Conv{axes}d", "weight": weight, "bias": bias, "groups": groups}
    node |= {"stride": stride, "dilation": dilation, "padding": "same" if is_same else padding}

    def plain(x, weight):
        def visit(channel, patch):
            return (weight[channel] * patch[channel // 2 * 3 :][:3]).sum()

        settings = kernel, stride, dilation, before, after
        return np.array(
            [[plain_window(each, *settings, visit, len(weight)) for each in step] for step in x]
        )

    run = through(node, x)
    assert run.output == pytest.approx(plain(x, weight) + bias.reshape(-1, *[1] * axes))
    assert run.synaptic_ops == plain(x != 0, weight != 0).sum()


@pytest.mark.parametrize("seed", range(30))
def test_a_pool_counts_its_padding(seed):
    rng = np.random.default_rng(seed)
    kernel, stride, padding = (rng.integers(low, high, 2) for low, high in ((1, 4), (1, 4), (0, 2)))
    kind, total = [("SumPool2d", np.sum), ("AvgPool2d", np.mean)][seed % 2]
    x = rng.random((1, 1, 2, 7, 8))
    x = x < 0.5 if seed % 3 else x
    expected = plain_window(
        x[0, 0], kernel, stride, (1, 1), padding, padding, lambda c, p: total(p[c]), 2
    )
    node = {"type": kind, "kernel_size": kernel, "stride": stride, "padding": padding}
    assert through(node, x).output[0, 0] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("shape", "samples"), [((300, 400), 3), ((300, 400), 70), ((2, 3, 4), 2)])
def test_a_dense_layer(shape, samples):
    rng = np.random.default_rng(0)
    weight, x = rng.normal(size=shape), rng.normal(size=(4, samples, *shape[:-2], shape[-1]))
    found = through({"type": "Linear", "weight": weight}, x).output
    assert np.allclose(found, np.einsum("...oi,tb...i->tb...o", weight, x))
