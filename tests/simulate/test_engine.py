"""Whole networks: what must not change a result, and when edges are late."""

import numpy as np
import pytest

import nircli
from nircli.simulate import drive, tiling
from tests.support import spiking
from tests.support.memory import build
from tests.support.models import chain, graph, lif, port, scale

SEEDS = range(25)


@pytest.mark.parametrize("seed", SEEDS)
def test_names_edge_order_and_other_samples_change_nothing(seed):
    tree = spiking.network(seed)
    x = spiking.spikes(tree, seed)
    expected = nircli.run(build(tree), x, dt=1e-3).output
    assert expected.any()
    assert (nircli.run(build(spiking.renamed(tree, seed)), x, dt=1e-3).output == expected).all()
    assert (nircli.run(build(tree), x[:, 1], dt=1e-3).output == expected[:, 1:2]).all()


@pytest.mark.parametrize("like", spiking.DT)
@pytest.mark.parametrize("seed", range(8))
def test_blocks_stretches_and_threads_change_nothing(seed, like, monkeypatch):
    model = build(spiking.network(seed, like))

    def result():
        run = nircli.run(model, like=like, steps=300 if seed == 0 else 23, samples=5, record="*")
        return run.to_dict(), run.arrays

    expected, arrays = result()
    for block, stretch, cores in [(1, 1, 1), (30, 200, 3)]:
        monkeypatch.setattr(tiling, "BLOCK_VALUES", block)
        monkeypatch.setattr(tiling, "STRETCH_VALUES", stretch)
        monkeypatch.setattr(drive, "CORES", cores)
        found, others = result()
        assert found == expected
        assert all(np.allclose(others[name], array, atol=1e-4) for name, array in arrays.items())


@pytest.mark.parametrize("seed", SEEDS)
def test_counts_agree_with_the_recording(seed):
    model = build(spiking.network(seed))
    run = nircli.run(model, dt=1e-3, steps=270, samples=2, record="*")
    for layer in run.to_dict()["nodes"]:
        fired = run.arrays[layer["path"]].reshape(540, -1)
        assert (layer["spikes"], layer["rate"]) == (fired.sum(), pytest.approx(fired.mean()))
        assert (layer["silent"], layer["saturated"]) == ((~fired.any(0)).sum(), fired.all(0).sum())


def impulse(nodes, edges, like="nir"):
    nodes = {"i": port("Input", 1), "o": port("Output", 1), **nodes}
    model = build(graph(nodes, [tuple(edge) for edge in edges.split()]))
    return nircli.run(model, [[1], [0], [0]], like=like).output.ravel().tolist()


def affine(weight, bias=0):
    return {
        "type": "Affine",
        "weight": np.full((1, 1), weight, "f4"),
        "bias": np.full(1, bias, "f4"),
    }


def test_a_loop_is_one_step_late():
    assert impulse({"a": scale(1), "b": scale(0.5)}, "ia ab ba ao") == [1, 0.5, 0.25]


def test_the_second_of_two_branches_is_late_depth_first():
    nodes = {"a": affine(1), "b": affine(10), "c": affine(1)}
    assert impulse(nodes, "ia ib ac bc co") == [11, 0, 0]
    assert impulse(nodes, "ia ib ac bc co", "norse") == [1, 10, 0]
    assert impulse(nodes, "ib ia ac bc co", "norse") == [10, 1, 0]


def test_a_loops_bias_is_there_from_the_start_only_under_nir():
    counter = {"type": "IF", "r": np.ones(1), "v_threshold": np.full(1, 1.5)}
    nodes = {"n": counter, "w": affine(0, 1)}
    assert impulse(nodes, "in nw wn no") == [1, 0, 1]
    assert impulse(nodes, "in nw wn no", "norse") == [0, 1, 0]


def test_a_subgraph_hands_on_the_last_node_that_it_visited():
    inner = graph(
        {"i": port("Input", 1), "o": port("Output", 1), "w": affine(7)}, [("i", "o"), ("i", "w")]
    )
    assert impulse({"s": inner}, "is so") == [1, 0, 0]
    assert impulse({"s": inner}, "is so", "norse") == [7, 0, 0]


@pytest.mark.parametrize(
    ("node", "metadata", "dt", "reason"),
    [
        (lif(2), {"dt": np.float32(0.003)}, 0.003, "metadata"),
        (scale(1, 1), {}, 1, "no time constants"),
        (lif(2, tau=0.0025, r=10), {}, 0.00025, "tau/r"),
        (lif(2, tau=0.02, r=20 * np.exp(-0.05)), {}, 0.001, "rockpool"),
        (lif(2, tau=5), {}, 1, "steps"),
        (lif(2, tau=0.01), {}, 1e-3, "guess"),
        (lif(2, tau=0.5), {}, 1e-3, "guess"),
        (lif(2, tau=np.array([0.0099, np.inf], "f4")), {}, 1e-4, "guess"),
    ],
)
def test_the_time_step(node, metadata, dt, reason):
    report = nircli.run(build(chain(2, n=node) | {"metadata": metadata}), steps=1).to_dict()
    assert (report["dt"], report["dt_from"]) == (dt, reason)
