import random

import networkx as nx
import pytest

from nircli import NirError, diff
from nircli.compare.diff import diff_graphs
from nircli.compare.options import By, Options
from nircli.compare.pairing import structure
from tests.support.graphs import renamed, shuffled, small_graph
from tests.support.memory import build
from tests.support.models import chain, graph, scale


def isomorphic(a, b, atol=0):
    def network(tree):
        found = nx.MultiDiGraph(tree["edges"])
        found.add_nodes_from((name, {"node": node}) for name, node in tree["nodes"].items())
        return found

    def agree(one, other):
        old, new = one.get("node", {"type": None}), other.get("node", {"type": None})
        if old["type"] != new["type"]:
            return False
        if old["type"] == "NIRGraph":
            return isomorphic(old, new, atol)
        return old["type"] != "Scale" or abs(old["scale"] - new["scale"]) <= atol

    return nx.is_isomorphic(network(a), network(b), node_match=agree)


def nudged(tree, rng, values):
    """Nearly the same graph, so that many pairs are hard to tell apart."""
    nodes, edges = dict(tree["nodes"]), list(tree["edges"])
    if len(edges) > 1 and rng.random() < 0.5:
        (a, b), (c, d) = edges[:2]
        edges[:2] = (a, d), (c, b)
    for name, node in nodes.items():
        if node["type"] == "Scale" and rng.random() < 0.25:
            nodes[name] = scale(rng.choice(values))
    return shuffled(graph(nodes, edges), rng)


@pytest.mark.parametrize(
    ("values", "options", "atol"),
    [
        ((1,), {}, 0),
        ((1, 2), {}, 0),
        ((1, 2, 3, 4), {"atol": 1}, 1),
        ((1, 2, 3), {"ignore": "values"}, 9),
    ],
)
def test_structure_agrees_with_networkx(values, options, atol):
    rng, verdicts = random.Random(len(values)), []
    for _ in range(600):
        a = small_graph(rng, values=values)
        b = nudged(a, rng, values)
        verdicts.append(isomorphic(a, b, atol))
        assert diff(build(a), build(b), by="structure", **options).same == verdicts[-1], (a, b)
    assert 100 < sum(verdicts) < 550


def undirected(network, value=lambda name: 1):
    nodes = {str(name): scale(value(name)) for name in network}
    return graph(nodes, [(str(a), str(b)) for a, b in network.to_directed().edges])


def test_regular_graphs():
    rng = random.Random(0)
    for seed in range(30):
        one, other = (nx.random_regular_graph(3, 8, 2 * seed + side) for side in (0, 1))
        a, b = build(undirected(one)), build(shuffled(undirected(other), rng))
        assert diff(a, b, by="structure").same == nx.is_isomorphic(one, other)


def rook_and_shrikhande():
    """Strongly regular with equal parameters: refinement cannot tell them apart."""
    cells = [(x, y) for x in range(4) for y in range(4)]
    steps = [(0, 1), (0, 2), (1, 0), (2, 0)], [(0, 1), (1, 0), (1, 1)]
    return [
        undirected(nx.Graph([((x, y), ((x + i) % 4, (y + j) % 4)) for x, y in cells for i, j in s]))
        for s in steps
    ]


def test_strongly_regular_graphs():
    rook, shrikhande = rook_and_shrikhande()
    assert not diff(build(rook), build(shrikhande), by="structure").same
    assert diff(build(rook), build(shuffled(rook, random.Random(0))), by="structure").same


def test_a_search_out_of_budget_says_so(monkeypatch):
    monkeypatch.setattr(structure, "_BASE_STEPS", 0)
    monkeypatch.setattr(structure, "_STEPS_PER_ITEM", 1)
    with pytest.raises(NirError, match="budget"):
        diff(*map(build, rook_and_shrikhande()), by="structure")


def test_many_twins_under_a_tolerance_do_not_explode():
    star = nx.star_graph(60)
    a = undirected(star, lambda name: 1 + name % 2)
    b = undirected(star, lambda name: 3 if name > 29 else 1)
    assert not diff(build(a), build(b), by="structure", atol=1).same
    b = undirected(star, lambda name: 3 if name > 30 else 1)
    assert diff(build(a), build(b), by="structure", atol=1).same


def test_an_ignored_node_may_have_another_name_on_the_other_side():
    a, b = chain(1, x=scale(1), y=scale(2)), chain(1, p=scale(5), q=scale(2))
    assert diff(build(a), build(b), by="structure", ignore_nodes="x").same
    assert not diff(build(a), build(b), by="structure", ignore_nodes="y").same


def test_port_names_count_only_for_the_interface_gate():
    a = chain(1, x=scale(1))
    b = build(renamed(a, {"input": "camera"}))
    assert not diff(build(a), b, by="structure").failed
    report = diff(build(a), b, by="structure", fail_on="interface")
    assert report.same and report.failed
    changed = build(renamed(chain(1, x=scale(2)), {"input": "camera"}))
    options = Options(By.STRUCTURE, port_names_count=True, verdict_only=True)
    assert not diff_graphs(build(a), changed, options).same
