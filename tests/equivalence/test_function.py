"""`--by function`, against the simulator, brute force, and changes planted under disguises."""

import copy
from itertools import pairwise, permutations

import numpy as np
import pytest

import nircli
from nircli.equivalence import ordering
from tests.support import spiking
from tests.support.command import run
from tests.support.disguises import disguised, layers, rescaled, spelled_out
from tests.support.memory import build
from tests.support.models import chain, fixture, graph, lif, linear, port, scale

SEEDS = range(30)
W, V = np.random.default_rng(0).normal(size=(2, 3, 3))


def compare(a, b, **options):
    return nircli.diff(build(a), build(b), by="function", **options)


def left(report):
    return [(c["node"], c["field"], c["count"]) for c in report.to_dict()["changes"]]


def assert_run_alike(a, b, x):
    ours, theirs = (nircli.run(m, x, dt=1e-3).output for m in (a, b))
    assert ours.any() and np.allclose(ours, theirs, atol=1e-4 * abs(ours).max())


@pytest.mark.parametrize("seed", SEEDS)
def test_what_is_called_the_same_gives_the_same_spikes(seed):
    tree = spiking.network(seed)
    a, b = disguised(tree, seed), disguised(tree, seed + 100)
    report = compare(a, b)
    assert report.same and {"neuron_order", "voltage_unit", "gain"} <= {
        n.kind for n in report.neutral
    }
    assert_run_alike(build(a), build(b), spiking.spikes(tree))


@pytest.mark.parametrize("field", ["weight", "bias", "v_threshold"])
@pytest.mark.parametrize("seed", SEEDS)
def test_one_change_under_every_disguise_is_one_change(seed, field):
    tree = spiking.network(seed)
    name, cell, into, _ = next(layers(tree))
    into[-1] |= (
        {} if "bias" in into[-1] else {"type": "Affine", "bias": np.zeros(len(cell["r"]), "f4")}
    )
    cell["v_reset"] = cell["v_reset"] - 0.1
    other = copy.deepcopy(tree)
    _, cell, into, _ = next(layers(other))
    (cell if field in cell else into[-1])[field].flat[seed % 3] += [0.003, 2][seed % 2]
    path = name + "/cell" * ("nodes" in tree["nodes"][name])
    assert left(compare(tree, disguised(other, seed))) == [(path, field, 1)]


@pytest.mark.parametrize("seed", range(150))
def test_against_brute_force_where_neurons_look_alike(seed):
    rng = np.random.default_rng(seed)
    into = np.ones((5, 1)) if seed % 2 else rng.integers(0, 2, (5, 1)) * 1.0
    loop = sum(np.eye(5)[rng.permutation(5)] for _ in range(2))
    order = rng.permutation(5)
    other = (
        loop[order][:, order] if seed % 3 else sum(np.eye(5)[rng.permutation(5)] for _ in range(2))
    )

    def model(into, loop):
        tree = chain(1, a=linear(into), n=lif(5), b=linear(np.ones((1, 5))))
        return graph(tree["nodes"] | {"r": linear(loop)}, [*tree["edges"], ("n", "r"), ("r", "n")])

    orders = map(list, permutations(range(5)))
    expected = any(
        (into[p] == into[order]).all() and (loop[p][:, p] == other).all() for p in orders
    )
    assert compare(model(into, loop), model(into[order], other)).same == expected


def test_many_dead_neurons_do_not_slow_a_no():
    into, out = np.vstack([W, np.zeros((300, 3))]), np.hstack([V, np.zeros((3, 300))])
    a, b = (
        chain(3, a=linear(w), n=lif(303), b=linear(out))
        for w in (into, into[[1, 0, *range(2, 303)]])
    )
    assert not compare(a, b).same


def test_a_search_out_of_budget_says_so(monkeypatch):
    def rings(*sizes):
        loop = np.eye(6)[
            np.concatenate([np.roll(np.arange(n), 1) + sum(sizes[:i]) for i, n in enumerate(sizes)])
        ]
        tree = chain(1, a=linear(np.ones((6, 1))), n=lif(6), b=linear(np.ones((1, 6))))
        return graph(tree["nodes"] | {"r": linear(loop)}, [*tree["edges"], ("n", "r"), ("r", "n")])

    assert not compare(rings(6), rings(3, 3)).same
    monkeypatch.setattr(ordering, "_BASE_BUDGET", 0)
    with pytest.raises(nircli.NirError, match="budget"):
        compare(rings(6), rings(3, 3))


def test_twin_branches_pair_by_their_weights():
    def model(first, second):
        nodes = {"input": port("Input", 3), "output": port("Output", 3)}
        nodes |= {
            "a": linear(W),
            "m": lif(3),
            "c": linear(first),
            "b": linear(W),
            "n": lif(3),
            "d": linear(second),
        }
        return graph(nodes, [e for b in ("amc", "bnd") for e in pairwise(["input", *b, "output"])])

    assert compare(model(V, V[::-1]), model(V[::-1], V)).same
    assert not compare(model(V, V[::-1]), model(V, V)).same


def test_outputs_that_swap_names_differ():
    def model(*names):
        nodes = {
            "i": port("Input", 3),
            "p": linear(W),
            "q": linear(V),
            **dict.fromkeys(names, port("Output", 3)),
        }
        return graph(nodes, [("i", "p"), ("i", "q"), *zip("pq", names, strict=True)])

    assert not compare(model("x", "y"), model("y", "x")).same
    assert compare(model("x", "y"), model("v", "u")).same


def delay(*seconds):
    return {"type": "Delay", "delay": np.resize(seconds, 3)}


def affine(weight, bias):
    return {"type": "Affine", "weight": weight, "bias": np.full(3, bias)}


@pytest.mark.parametrize(
    ("a", "b", "is_same"),
    [
        ([delay(0.002), linear(W)], [linear(W), delay(0.002)], True),
        ([delay(0.002), affine(W, 1.0)], [affine(W, 1.0), delay(0.002)], False),
        ([delay(0.0), linear(W)], [linear(W)], True),
        ([delay(0.0014), delay(0.0014)], [delay(0.0028)], False),
        ([scale(1, 2, 3), delay(0.001, 0.002)], [delay(0.001, 0.002), scale(1, 2, 3)], True),
        ([linear(W), delay(0.001, 0.002)], [delay(0.001, 0.002), linear(W)], False),
        ([scale(1, 2, 3)], [linear(np.diag([1.0, 2, 3]))], True),
        ([linear(W), lif(3)], [linear(-W), lif(3, v_threshold=-1)], False),
        ([linear(W), lif(3, v_threshold=0)], [linear(V), lif(3, v_threshold=0)], False),
        ([linear(W), lif(3, r=0)], [linear(W), lif(3)], False),
        ([linear(W), lif(3, r=np.nan)], [linear(W), lif(3, r=np.nan)], True),
        ([linear(W), lif(3, r=np.inf)], [linear(2 * W), lif(3, r=np.inf)], False),
        ([linear(W * 1e-200), linear(V * 1e-200)], [linear(V * 1e-200), linear(V * 1e-200)], False),
        ([linear(W), lif(3, adapts=1)], [linear(2 * W), lif(3, adapts=1, v_threshold=2)], False),
        ([linear(W), lif(3)], [linear(W[::-1]), lif(3), linear(np.eye(3)[::-1])], True),
        ([linear(W), lif(3)], [linear(W[::-1]), lif(3)], False),
        (
            [linear(W), lif(3), lif(3), linear(V)],
            [linear(W[::-1]), lif(3), lif(3), linear(V[:, ::-1])],
            True,
        ),
        ([{"type": "Odd", "k": 1}], [{"type": "Odd", "k": 2}], False),
        ([lif(3)], [lif(3), lif(3)], False),
    ],
)
def test_small_cases(a, b, is_same):
    a, b = (chain(3, **{f"x{n}": node for n, node in enumerate(nodes)}) for nodes in (a, b))
    assert compare(a, b).same == compare(b, a).same == is_same


def test_where_a_loop_is_entered_matters():
    def model(*entries):
        nodes = {
            "i": port("Input", 3),
            "w": linear(W),
            "v": linear(V),
            "m": lif(3),
            "n": lif(3),
            "o": port("Output", 3),
        }
        edges = [("i", "m"), ("m", "w"), ("w", "n"), ("n", "v"), ("v", "m"), ("n", "o")]
        return graph(
            nodes | {"z": linear(0 * W)},
            edges + [e for x in entries for e in (("i", "z"), ("z", x))],
        )

    assert not compare(model(), model("n")).same


def spatial(*nodes, taken=(2, 7, 7)):
    nodes = {
        "input": port("Input", *taken),
        **{f"x{n}": node for n, node in enumerate(nodes)},
        "output": port("Output"),
    }
    return graph(nodes, pairwise(nodes))


def random_window(rng, channels):
    kernel, stride, padding, dilation = (rng.integers(low, 3, 2) for low in (1, 1, 0, 1))
    if rng.random() < 0.3:
        return {"type": "AvgPool2d", "kernel_size": kernel, "stride": stride, "padding": padding}
    groups = int(rng.choice([1, channels]))
    node = {"type": "Conv2d", "weight": rng.normal(size=(channels, channels // groups, *kernel))}
    node |= {"bias": rng.normal(size=channels) * (rng.random() < 0.5), "groups": groups}
    return node | {"stride": stride, "padding": padding, "dilation": dilation}


@pytest.mark.parametrize("seed", range(80))
def test_windows_in_a_row_equal_their_matrix_and_their_simplest_form(seed):
    rng = np.random.default_rng(seed)
    windows = [random_window(rng, 2) for _ in range(2)]
    windows.insert(int(rng.integers(3)), {"type": "Scale", "scale": np.array(1.5)})
    flat = {"type": "Flatten", "start_dim": 0, "end_dim": -1}
    model = nircli.fix(build(spatial(*windows, flat)))
    responses = nircli.run(
        model, np.vstack([np.zeros(98), np.eye(98)]).reshape(1, 99, 2, 7, 7)
    ).output[0]
    weight = (responses[1:] - responses[0]).T.round(14)  # a weight of 1e-17 would not be one of 0
    dense = {"type": "Affine", "weight": weight, "bias": responses[0]}
    assert nircli.diff(model, build(spatial(flat, dense)), by="function").same
    dense["weight"][0, 0] += 0.01
    assert not nircli.diff(model, build(spatial(flat, dense)), by="function").same
    assert_run_alike(model, nircli.simplify(model, force=True), rng.normal(size=(1, 2, 2, 7, 7)))


def test_a_residual_is_a_convolution_with_one_more_in_the_middle():
    rng = np.random.default_rng(0)
    conv = spiking.convolution(rng, 2, (2, 300, 300))
    a = spatial(conv, taken=(2, 300, 300))
    a["edges"].append(("input", "output"))
    weight = conv["weight"].copy()
    weight[[0, 1], [0, 1], 1, 1] += 1
    assert compare(a, spatial(conv | {"weight": weight}, taken=(2, 300, 300))).same
    assert left(compare(a, spatial(conv, taken=(2, 300, 300)))) == [("output", "weight", 2)]


def test_a_wide_tolerance_still_answers():
    base, retrained = fixture("digits"), fixture("digits_retrained")
    assert not nircli.diff(base, retrained, by="function", rtol=0.02).same
    assert nircli.diff(fixture("digits_reordered"), retrained, by="function", rtol=0.9).same


def test_a_reordered_retraining_is_reported_as_the_retraining():
    plain, moved = (
        nircli.diff(fixture("digits_retrained"), fixture(b), by="function")
        for b in ("digits", "digits_reordered")
    )
    assert left(plain) == left(moved) and [n.kind for n in moved.neutral] == ["neuron_order"]


@pytest.mark.parametrize(
    "form", ["text", "json", "markdown", "html", "svg", "mermaid", "github", "junit"]
)
@pytest.mark.parametrize(
    "pair",
    [
        ("before", "after"),
        ("snn_rleaky_nested", "snn_synaptic"),
        ("sinabs_cnn", "fault_unknown_type"),
    ],
)
def test_every_format(pair, form):
    assert run("diff", *map(fixture, pair), "--by", "function", "--format", form, expect=1).stdout


@pytest.mark.parametrize("seed", SEEDS)
def test_simplify_undoes_the_spelling_and_keeps_the_spikes(seed):
    tree = spiking.network(seed)
    long = build(disguised(tree, seed, (rescaled, spelled_out), renames=False))
    short = nircli.simplify(long)
    assert len(list(short)) == len(list(build(tree)))
    assert all(short[path] is node for path, node in long.walk() if "r" in node.fields)
    assert_run_alike(long, short, spiking.spikes(tree))
    assert nircli.diff(short, nircli.simplify(short)).same


def test_simplify_drops_what_does_nothing_and_keeps_a_bottleneck():
    nodes = {
        "one": scale(1, 1, 1),
        "wait": delay(0.0),
        "n": lif(3),
        "same": linear(np.eye(3)),
        "m": lif(3),
    }
    nodes |= {"down": linear(np.ones((1, 3))), "up": linear(np.ones((3, 1)))}
    assert list(nircli.simplify(build(chain(3, **nodes))))[1:-1] == ["n", "m", "down", "up"]
