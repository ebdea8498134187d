import random
from collections import Counter
from itertools import combinations, permutations

import numpy as np
import pytest

from nircli import diff
from nircli.compare.diff import diff_graphs
from nircli.compare.options import Options
from nircli.compare.pairing.auto import ambiguous
from tests.support import graphs
from tests.support.graphs import cost_of_pairs, cost_of_report, planted_cost, shuffled, small_graph
from tests.support.memory import build
from tests.support.models import affine, chain, fixture, graph, lif, linear, port, scale


def facts(model):
    """Every node as its type and values, and every edge."""
    nodes = {
        path: {"type": node.type, **{name: t.read().tolist() for name, t in node.fields.items()}}
        for path, node in model.walk()
    }
    return nodes, Counter(model.all_edges())


def applied(report, old, new):
    """`old` after the report's changes. Only what the report points at is taken from `new`."""
    (nodes, edges), (new_nodes, new_edges) = old, new
    changes = report["changes"]

    def roots(kind):
        return [change["node"] for change in changes if change["kind"] == kind]

    def under(path, tops):
        return any(path.startswith(f"{top}/") for top in tops)

    def moved(path):
        parent, slash, name = path.rpartition("/")
        return report["renames"].get(path) or (moved(parent) + slash + name if slash else name)

    def listed(kind):
        return Counter((c["source"], c["target"]) for c in changes if c["kind"] == kind)

    removed, added = roots("node_removed"), roots("node_added")
    nodes = {
        moved(p): dict(n) for p, n in nodes.items() if p not in removed and not under(p, removed)
    }
    nodes |= {p: node for p, node in new_nodes.items() if p in added or under(p, added)}
    for change in changes:
        if change["kind"] == "field_removed":
            del nodes[moved(change["node"])][change["field"]]
        elif "field" in change or change["kind"] == "type_changed":
            path, field = moved(change["node"]), change.get("field", "type")
            nodes[path][field] = new_nodes[path][field]
    kept = (edges - listed("edge_removed")).elements()
    edges = Counter((moved(a), moved(b)) for a, b in kept if not under(a, removed))
    inside = Counter(edge for edge in new_edges.elements() if under(edge[0], added))
    return nodes, edges + listed("edge_added") + inside


def test_applying_any_report_to_a_gives_b():
    rng = random.Random(0)
    for _ in range(400):
        a, b = build(small_graph(rng)), build(shuffled(small_graph(rng), rng))
        report = diff(a, b).to_dict()
        assert applied(report, facts(a), facts(b)) == facts(b)
        assert report["same"] == diff(a, b, by="name").same


def test_small_graphs_get_the_least_cost_that_brute_force_finds():
    rng = random.Random(1)
    for _ in range(120):
        a, b = (small_graph(rng, most=5, depth=0) for _ in range(2))
        least = min(
            cost_of_pairs(a, b, dict(zip(ours, theirs, strict=True)))
            for size in range(min(len(a["nodes"]), len(b["nodes"])) + 1)
            for ours in combinations(a["nodes"], size)
            for theirs in permutations(b["nodes"], size)
        )
        assert cost_of_report(diff(build(a), build(b))) == least


def test_reports_on_residual_networks_are_no_longer_than_the_planted_edit():
    rng, short = random.Random(0), 0

    def new_node():
        return rng.choice([lif(4), affine(4, 4, rng.randrange(2**32))])

    for _ in range(100):
        a = graphs.residual_network(rng, rng.randint(3, 12))
        b = graphs.retrained(graphs.edited(a, rng, rng.randint(1, 5), new_node), rng)
        short += cost_of_report(diff(build(a), build(graphs.renumbered(b)))) <= planted_cost(a, b)
    assert short >= 95


@pytest.mark.parametrize("shape", [graphs.equal_chain, graphs.equal_ladder, graphs.equal_residual])
def test_edits_among_equal_nodes_stay_local(shape):
    rng = random.Random(0)
    a = shape(1000)
    b = graphs.edited(a, rng, 10, lambda: lif(4))
    assert cost_of_report(diff(build(a), build(shuffled(b, rng)))) <= 2 * planted_cost(a, b)
    assert cost_of_report(diff(build(a), build(shuffled(a, rng)))) == 0


def test_an_inserted_layer_is_two_added_nodes():
    report = diff(fixture("snn_base"), fixture("snn_inserted"))
    assert report.renames == {"2": "4", "3": "5", "4": "6", "5": "7"}


def test_two_nodes_that_swap_names():
    a, b = chain(1, p=scale(1), q=scale(2)), chain(1, q=scale(1), p=scale(2))
    assert diff(build(a), build(b)).renames == {"p": "q", "q": "p"}


def test_a_changed_type_under_a_new_name():
    a, b = chain(1, p=lif(1)), chain(1, q=lif(1) | {"type": "Other"})
    kinds = [change["kind"] for change in diff(build(a), build(b)).to_dict()["changes"]]
    assert kinds == ["node_renamed", "type_changed"]


def test_renames_inside_a_renamed_and_retrained_subgraph():
    a = chain(1, sub=chain(1, **{f"s{i}": scale(i + 1) for i in range(9)}))
    b = chain(1, block=chain(1, **{f"t{i}": scale(i + 1.01) for i in range(9)}))
    renames = diff(build(a), build(b)).renames
    assert renames["sub/s8"] == "block/t8" and renames["sub/input"] == "block/input"


def test_retrained_twins_pair_with_their_former_selves():
    a = graph({f"a{i}": affine(4, 4, i) for i in range(40)}, [])
    b = graphs.retrained(
        graph({f"b{39 - i}": affine(4, 4, i) for i in range(40)}, []), random.Random(0)
    )
    assert diff(build(a), build(b)).renames == {f"a{i}": f"b{39 - i}" for i in range(40)}


def test_large_twins_that_differ_only_far_from_their_corner():
    sparse = np.zeros((2, 100, 100), "f4")
    sparse[1, -1, -1] = 1
    a = graph({"p": linear(sparse[0]), "q": linear(sparse[1])}, [])
    b = graph({"p": linear(sparse[1]), "q": linear(sparse[0])}, [])
    assert diff(build(a), build(b)).renames == {"p": "q", "q": "p"}


def test_ids_settle_what_content_cannot():
    def twins(**ids):
        return build(graph({n: scale(1, metadata={"nir_id": i}) for n, i in ids.items()}, []))

    assert diff(twins(x="1", y="2"), twins(p="2", q="1")).renames == {"x": "q", "y": "p"}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [("ab", "ab", ""), ("ab", "xy", "ab"), ("ab", "x", "ab"), ("a", "xy", "a"), ("ab", "ax", "")],
)
def test_ambiguous_pairings(before, after, expected):
    a, b = (build(graph(dict.fromkeys(names, scale(1)), [])) for names in (before, after))
    assert ambiguous(diff(a, b)) == set(expected)


def two_branches(left, right):
    ports = {name: port("Input", 4) for name in ("i", "j")} | {"out": port("Output", 4)}
    edges = [("i", "l"), ("j", "r"), ("l", "out"), ("r", "out")]
    return build(graph({**ports, "l": left, "r": right}, edges))


def test_fresh_random_weights_do_not_swap_names():
    for seed in range(0, 160, 4):
        a, b = (two_branches(affine(4, 4, seed + n), affine(4, 4, seed + n + 1)) for n in (0, 2))
        assert diff(a, b).renames == {}


def test_a_neuron_that_takes_its_twin_s_old_values_is_ambiguous():
    a, b = (two_branches(lif(4, r=low + 1), lif(4, r=low)) for low in (2, 1))
    assert {"l", "r"} <= ambiguous(diff(a, b))


def test_an_edited_neuron_beside_a_new_one_is_ambiguous():
    def numbered(*layers):
        return build(chain(4, **{str(number): layer for number, layer in enumerate(layers)}))

    first, last, new = (affine(4, 4, seed) for seed in range(3))
    base = numbered(first, lif(4), last, lif(4))
    assert not ambiguous(diff(base, numbered(first, lif(4), new, lif(4), last, lif(4))))
    edited = numbered(first, lif(4, r=2), new, lif(4), last, lif(4))
    assert ambiguous(diff(base, edited)) == {"1"}


def test_ids_can_decide_against_the_cost():
    def stamped(low):
        ids = [{"metadata": {"nir_id": name}} for name in "lr"]
        return two_branches(lif(4, r=low + 1) | ids[0], lif(4, r=low) | ids[1])

    report = diff_graphs(stamped(2), stamped(1), Options(ids_decide=True))
    assert not report.renames and not ambiguous(report)
