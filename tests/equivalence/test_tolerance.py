"""Each number has a tolerance of its own, which also covers the rounding of sums."""

from itertools import permutations

import numpy as np
import pytest

import nircli
from tests.support import spiking
from tests.support.disguises import disguised, layers, reordered, rescaled
from tests.support.memory import build
from tests.support.models import chain, graph, lif, linear, port, scale

SEEDS = range(10)


def compare(a, b, **options):
    return nircli.diff(build(a), build(b), by="function", **options)


def is_same(a, b):
    forwards, backwards = compare(a, b).same, compare(b, a).same
    assert forwards == backwards
    return forwards


def affine(weight, bias):
    return {"type": "Affine", "weight": np.asarray(weight), "bias": np.asarray(bias)}


def side_by_side(size, *nodes):
    names = [f"x{n}" for n in range(len(nodes))]
    ports = {"input": port("Input", size), "output": port("Output", size)}
    edges = [edge for name in names for edge in (("input", name), (name, "output"))]
    return graph(ports | dict(zip(names, nodes, strict=True)), edges)


@pytest.mark.parametrize("field", ["weight", "bias", "v_leak", "v_threshold", "tau", "r"])
@pytest.mark.parametrize("large", ["weight", "bias", "v_reset"])
def test_a_large_value_hides_no_other_change(large, field):
    def model(factor):
        fc, cell = affine(np.full((2, 2), 0.5, "f4"), np.full(2, 0.1, "f4")), lif(2, v_leak=0.1)
        cell["v_reset"] = np.zeros(2, "f4")
        (fc if field in fc else cell)[field].flat[0] *= factor
        (fc if large in fc else cell)[large].flat[1 if large != "v_reset" else 0] = -1e7
        return chain(2, fc=fc, n=cell) | {"metadata": {"dt": 1e-3}}

    assert is_same(model(1), model(1 + 2e-6))
    assert not is_same(model(1), model(1.001))


def test_a_large_gain_hides_no_other_within_a_channel():
    def model(gain):
        gains = np.array([1e7, 1, 1, gain], "f4").reshape(1, 2, 2)
        nodes = {"i": port("Input", 1, 2, 2), "s": {"type": "Scale", "scale": gains}}
        return graph(nodes | {"o": port("Output", 1, 2, 2)}, [("i", "s"), ("s", "o")])

    assert not is_same(model(1), model(1.001))


@pytest.mark.parametrize("seed", SEEDS)
def test_one_change_beside_large_weights_is_one_change_in_any_order(seed):
    rng, tree = np.random.default_rng(seed), spiking.network(seed)
    for _, _, into, _ in layers(tree):
        for node in into:
            node["weight"][:, 0] = -1e6
    other = disguised(tree, seed, (reordered, rescaled), renames=False)
    assert is_same(tree, other)
    weight = next(layers(other))[2][0]["weight"]
    weight.flat[rng.choice(np.flatnonzero(np.abs(weight) < 100))] *= 1.001
    changes = compare(tree, other).to_dict()["changes"]
    assert [(each["field"], each["count"]) for each in changes] == [("weight", 1)]


@pytest.mark.parametrize("seed", range(60))
def test_against_brute_force_where_neurons_differ_only_in_small_numbers(seed):
    rng = np.random.default_rng(seed)
    # The last column is the bias.
    rows = np.c_[np.full(5, 1e6), rng.choice([0, 1e-3], (5, 2)), rng.choice([0, 1e-6], 5)]
    out = np.c_[rng.choice([1, 1.001], (2, 5))]
    order = rng.permutation(5)
    new_rows, new_out = rows[order], out[:, order]
    if seed % 3:
        column = int(rng.integers(1, 4))
        new_rows[:, column] = rng.permutation(new_rows[:, column])

    def model(rows, out):
        return chain(3, out=2, a=affine(rows[:, :3], rows[:, 3]), n=lif(5), b=linear(out))

    orders = map(list, permutations(range(5)))
    expected = any((rows[p] == new_rows).all() and (out[:, p] == new_out).all() for p in orders)
    assert is_same(model(rows, out), model(new_rows, new_out)) == expected


@pytest.mark.parametrize("dtypes", [("f4", "f4"), ("f4", "f8"), ("f8", "f4"), ("f8", "f8")])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_chain_equals_its_product_in_any_precision(seed, dtypes):
    rng, (stored, fused) = np.random.default_rng(seed), dtypes
    sizes = [6, *rng.integers(2, 300, rng.integers(1, 4)), 7]
    nodes, weight, bias = {}, np.eye(6, dtype=fused), np.zeros(6, fused)
    for number, shape in enumerate(zip(sizes[1:], sizes, strict=False)):
        w, b = (rng.normal(size=each) * 10 ** rng.uniform(-3, 3) for each in (shape, shape[0]))
        nodes[f"x{number}"] = affine(w.astype(stored), b.astype(stored))
        weight, bias = w.astype(fused) @ weight, w.astype(fused) @ bias + b.astype(fused)
    long, order = chain(6, out=1, **nodes, n=lif(7), z=linear(np.ones((1, 7), stored))), range(7)
    order = rng.permutation(order)

    def short(weight):
        fc = affine(weight[order], bias[order])
        return chain(6, out=1, fc=fc, n=lif(7), z=linear(np.ones((1, 7), fused)))

    assert is_same(long, short(weight))
    weight.flat[np.abs(weight).argmax()] *= 1.01
    assert not is_same(long, short(weight))


@pytest.mark.parametrize("kind", ["weights", "scales", "both", "bias"])
@pytest.mark.parametrize("seed", SEEDS)
def test_sums_that_cancel_get_room_for_their_rounding_and_no_more(seed, kind):
    rng = np.random.default_rng(seed)
    total, large = rng.uniform(1, 2, 3) * [1, 1, 0], rng.uniform(1e3, 2e3, 3) * [1, 0, 1]
    makers = {
        "weights": [lambda v: linear(np.diag(v).astype("f4"))] * 2,
        "scales": [lambda v: scale(*v)] * 2,
        "both": [lambda v: linear(np.diag(v).astype("f4")), lambda v: scale(*v)],
        "bias": [lambda v: affine(np.zeros((3, 3), "f4"), v.astype("f4"))] * 2,
    }
    first, second = makers[kind]
    parts = side_by_side(3, first(total + large), second(-large))
    assert is_same(parts, side_by_side(3, first(total)))
    # The first sum is rounded to about 1e-4, and the second, which cancels nothing, to 1e-7.
    assert not is_same(parts, side_by_side(3, first(total + np.array([1e-2, 0, 0]))))
    assert not is_same(parts, side_by_side(3, first(total + np.array([0, 1e-4, 0]))))


def test_float64_sums_get_only_the_room_of_float64():
    parts = side_by_side(1, linear([[1e9 + 0.5]]), linear([[-1e9]]))
    assert is_same(parts, side_by_side(1, linear([[0.5]])))
    assert not is_same(parts, side_by_side(1, linear([[0.51]])))


def test_weights_near_underflow_may_round():
    weight = np.array([[1, 3e-44]], "f4")
    a = chain(2, out=1, fc=linear(weight), n=lif(1))
    assert is_same(
        a, chain(2, out=1, fc=linear(weight * np.float32(0.3)), n=lif(1, v_threshold=0.3))
    )


def test_a_large_weight_does_not_make_other_changes_look_like_one_factor():
    a, b = (chain(3, out=1, fc=linear([row])) for row in ([1e7, 1, 1], [2e7, 5, -3]))
    assert compare(a, b).changes[0].pattern is None


@pytest.mark.parametrize("seed", SEEDS)
def test_a_given_tolerance_lets_a_quantized_model_pass_in_any_order(seed):
    tree = spiking.network(seed)
    grid = nircli.quantize(build(disguised(tree, seed, (reordered,))), 10)
    assert nircli.diff(build(tree), grid, by="function", rtol=0.02).same
    assert not nircli.diff(build(tree), grid, by="function").same


def test_a_given_tolerance_does_not_let_a_large_weight_hide_others():
    a, b = (chain(3, out=1, fc=linear([[w, w, -1e6]]), n=lif(1)) for w in (1.5, 0))
    assert not compare(a, b, rtol=0.01).same and not compare(b, a, rtol=0.01).same


def test_an_order_is_found_where_most_weights_are_large():
    rng = np.random.default_rng(0)
    into, out, order = rng.normal(size=(300, 40)), np.ones((1, 300)), rng.permutation(300)
    into[:, :30] = -1e6
    a, b = (chain(40, out=1, a=linear(w), n=lif(300), b=linear(out)) for w in (into, into[order]))
    assert is_same(a, b)
