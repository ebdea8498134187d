import random

import networkx as nx
import numpy as np
import pytest

import nircli
from nircli.circuit.circuit import lower
from tests.support.memory import build
from tests.support.models import FIXTURES, chain, graph, lif, port, scale


def circuit_of(edges, neurons=""):
    pairs = [tuple(edge) for edge in edges.split()]
    nodes = {name: lif(1) if name in neurons else scale(1) for pair in pairs for name in pair}
    return lower(build(graph(nodes | {"i": port("Input", 1)}, pairs)))


@pytest.mark.parametrize(
    ("edges", "neurons", "late"),
    [
        ("ia ab", "", ""),
        ("ia aa", "", "aa"),
        ("ia ab ba", "", "ba"),
        ("ia ib ab ba", "", "ab ba"),
        ("ia ab bc cb ca", "", "ca cb"),
        ("ab bc ca", "b", "ab"),
        ("ia ai", "", "ai"),
    ],
)
def test_late_edges(edges, neurons, late):
    assert sorted(map("".join, circuit_of(edges, neurons).late)) == late.split()


@pytest.mark.parametrize("seed", range(40))
def test_late_edges_cut_every_loop_whatever_the_names_and_order(seed):
    chance = random.Random(seed)
    edges = ["ia", *("".join(chance.choices("abcdef", k=2)) for _ in range(9))]
    renamed = str.maketrans("abcdef", "".join(chance.sample("abcdef", 6)))
    circuit = circuit_of(" ".join(edges), "bc")
    chance.shuffle(edges)
    other = circuit_of(" ".join(edges).translate(renamed), "bc".translate(renamed))
    assert {"".join(e).translate(renamed) for e in circuit.late} == {*map("".join, other.late)}
    rest = nx.DiGraph(edge for edge in circuit.network.edges() if edge not in circuit.late)
    assert nx.is_directed_acyclic_graph(rest)


def test_what_makes_no_sense_is_left_out_and_said():
    nodes = {"input": port("Input", 2), "sub": chain(2, n=lif(2)), "odd": {"type": "Custom"}}
    circuit = lower(build(graph(nodes, [("input", "sub"), ("sub/n", "input"), ("sub", "odd")])))
    assert circuit.loose_edges == (("sub/n", "input"),) and not circuit.loops
    assert circuit.nodes.keys() - circuit.resolved.keys() == {"odd"}
    assert list(circuit.step_network.edges()) == [("input", "sub/n"), ("sub/n", "odd")]
    assert nx.is_frozen(circuit.network)


def test_fields_have_their_full_shape_and_default():
    resolved = lower(build(chain(3, n=lif(tau=0.5)))).resolved["n"]
    assert resolved["tau"].read().tolist() == [0.5] * 3
    assert resolved["v_reset"].read().tolist() == [0] * 3


@pytest.mark.parametrize(("stride", "padding"), [(1, [(1, 1), (2, 1)]), (2, [(4, 3), (4, 4)])])
def test_same_padding_keeps_the_extent_with_the_odd_zero_last(stride, padding):
    conv = {"type": "Conv2d", "weight": np.ones((1, 1, 4, 3)), "bias": np.zeros(1), "groups": 1}
    conv |= {"padding": "same", "stride": stride, "dilation": 1}
    nodes = {"i": port("Input", 1, 6, 6), "c": conv}
    resolved = lower(build(graph(nodes, [("i", "c")]))).resolved["c"]
    assert resolved.output == (1, 6, 6)
    assert [resolved.window.before, resolved.window.after] == padding


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("[!b]*.nir")), ids=lambda path: path.stem)
def test_every_file_lowers(path):
    with nircli.load(path) as model:
        circuit = lower(model)
        assert circuit.resolved and set(circuit.network) == circuit.nodes.keys()
