import random
from collections import Counter
from itertools import pairwise

import pytest

from nircli.analysis import find, search
from nircli.analysis.find import find_walks, unmatched_terms
from nircli.analysis.patterns import parse_pattern
from nircli.analysis.share import node_shares
from nircli.errors import NirError
from nircli.model.graph import Graph
from tests.support.command import run_json
from tests.support.memory import build
from tests.support.models import chain, graph, write
from tests.support.walks import RandomPattern, all_walks, bare, inlined, ladder, random_model

LONGEST = 5


def walks(model, text, limit=None):
    return find_walks(build(model), parse_pattern(text, None), limit)


def names(model, text, limit=None):
    return [" ".join(walk.nodes) for walk in walks(model, text, limit)]


@pytest.fixture(params=["forward", "backward where it can", "in two batches"])
def cases(request, monkeypatch):
    """Random (model, pattern), searched in each of the ways that large models bring about."""
    if request.param == "backward where it can":
        monkeypatch.setattr(search, "_FEW_LAST_NODES", 2)
    if request.param == "in two batches":
        monkeypatch.setattr(search, "_ANCHORS_FOR_A_PAGE", 2)

    def generate(count):
        rng = random.Random(request.param)
        for _ in range(count):
            model = random_model(rng, rng.randint(2, 5))
            yield model, RandomPattern(rng, inlined(model)[0])

    return generate


def test_it_agrees_with_re_over_enumerated_walks(cases):
    compared = through_ports = 0
    for model, pattern in cases(250):
        (_, users), stored = inlined(model), set(build(model).all_edges())
        shortest = {}
        for walk in filter(pattern.matches, all_walks(users, LONGEST)):
            shortest.setdefault((walk[0], walk[-1]), len(walk))
        found = walks(model, pattern.text)
        lengths = {(walk.nodes[0], walk.nodes[-1]): len(walk.nodes) for walk in found}
        assert len(lengths) == len(found)
        assert {ends: n for ends, n in lengths.items() if n <= LONGEST} == shortest, pattern.text
        for walk in found:
            assert pattern.matches(walk.nodes)
            assert all(b in users[a] for a, b in pairwise(walk.nodes))
            for path, term in zip(walk.nodes, walk.terms, strict=True):
                assert path in pattern.takes[term.text]
            assert set(walk.edges) <= stored
            through_ports += len(walk.edges) >= len(walk.nodes)
        compared += len(shortest)
    assert compared > 1000 and through_ports > 100


def test_a_limit_gives_the_start_of_the_list(cases):
    for model, pattern in cases(40):
        everything = names(model, pattern.text)
        for limit in (1, 3):
            assert names(model, pattern.text, limit) == everything[:limit]


def test_shares_count_the_walks_that_are_found(cases):
    revisits = 0
    for model, pattern in cases(100):
        found = walks(model, pattern.text)
        through = Counter(path for walk in found for path in set(walk.nodes))
        shares = node_shares(build(model), parse_pattern(pattern.text, None))
        assert shares.total == len(found)
        assert shares.through == {path: through[path] for path in inlined(model)[0]}
        revisits += sum(len(set(walk.nodes)) < len(walk.nodes) for walk in found)
    assert revisits > 5


def test_the_stored_order_has_no_say(cases):
    def reordered(tree):
        if tree["type"] != "NIRGraph":
            return tree
        nodes = {name: reordered(node) for name, node in reversed(tree["nodes"].items())}
        return graph(nodes, tree["edges"][::-1])

    for model, pattern in cases(40):
        assert names(reordered(model), pattern.text) == names(model, pattern.text)


MLP = chain(1, a=bare("Linear"), b=bare("LIF"), c=bare("Linear"), d=bare("LI"))


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("Linear LIF|LI", ["a b", "c d"]),
        ("(Linear LIF)|LI", ["a b", "d"]),
        ("Input Linear|LIF+", ["input a"]),
        ("Input (Linear|LIF)+", ["input a", "input a b", "input a b c"]),
        ("LIF !LIF* Output", ["b c d output"]),
        ("!(Linear|@neuron)", ["input", "output"]),
        ("!!LIF", ["b"]),
        ("LIF?", ["b"]),
        ("Conv2d*", []),
        ("Input LIF+? Linear", ["input a"]),
        ("name:[ac] _", ["a b", "c d"]),
        ("name:?+ Output", ["a b c d output", "b c d output", "c d output", "d output"]),
    ],
)
def test_the_language(pattern, expected):
    assert names(MLP, pattern) == expected


@pytest.mark.parametrize("pattern", ["Input _* LIF? _* Output", "Input (_|LIF)+ Output"])
def test_a_wildcard_takes_only_what_no_other_term_can(pattern):
    (walk,) = walks(MLP, pattern)
    assert [term.text for term in walk.terms] == ["Input", "_", "LIF", "_", "_", "Output"]


def test_awkward_names():
    model = chain(1, **{"x[0]": bare("LIF"), "x0": bare("LIF"), "a (b)|c": bare("My Type")})
    assert names(model, "name:x[0]") == ["x[0]"]
    assert names(model, "name:x[0-9]") == ["x0"]
    assert names(model, 'name:"a (b)|c"') == names(model, "'My Type'") == ["a (b)|c"]


def test_a_walk_lists_the_edges_through_ports():
    model = chain(1, sub=chain(1, lif=bare("LIF")))
    (walk,) = walks(model, "Input LIF Output")
    assert walk.nodes == ("input", "sub/lif", "output")
    inner = (("sub/input", "sub/lif"), ("sub/lif", "sub/output"))
    assert walk.edges == (("input", "sub"), *inner, ("sub", "output"))


def test_a_bare_node_is_a_walk_of_one():
    (walk,) = find_walks(Graph(type="LIF"), parse_pattern("@spiking+", None))
    assert walk.nodes == ("",)


def test_a_ladder_is_never_enumerated():
    (walk,) = walks(ladder(300), "Input _* Output")
    assert len(walk.nodes) == 302
    assert not walks(ladder(300), "Input _* LIF LIF _* Output")


def test_few_last_nodes_need_few_trees():
    root, pattern = build(ladder(300)), parse_pattern("LIF _* Output", None)
    assert [anchor for anchor, _ in search.Search(root, pattern).trees()] == ["output"]
    assert [walk.nodes[0] for walk in find_walks(root, pattern, 3)] == ["a1", "b1", "a3"]
    assert node_shares(root, pattern).total == 300


def test_too_much_to_list_names_a_limit_that_works(monkeypatch):
    monkeypatch.setattr(find, "MOST_STEPS", 10)
    with pytest.raises(NirError, match="--limit 3 or less"):
        walks(MLP, "_+")
    assert len(walks(MLP, "_+", limit=4)) == 4


def test_too_large_a_composition_is_refused(monkeypatch):
    monkeypatch.setattr(search, "MOST_ARCS", 100)
    with pytest.raises(NirError, match="over 100 arcs"):
        walks(ladder(20), "_* _* _*")


def test_idle_terms():
    pattern = parse_pattern("Conv2d LIF name:z !name:y !IF Conv2d", None)
    assert [term.text for term in unmatched_terms(build(MLP), pattern)] == [
        "Conv2d",
        "name:z",
        "name:y",
    ]


@pytest.mark.parametrize("seed", range(12))
def test_shares_of_long_models_agree_with_counting_every_match(seed):
    rng = random.Random(seed)
    tree = chain(1, **{f"n{n}": bare(rng.choice(["LIF", "Linear"])) for n in range(25)})
    for start in rng.sample(range(3, 20), seed // 2):
        tree["edges"].append((f"n{start}", f"n{start + rng.randint(-3, 5)}"))
    for pattern in ("_+", "LIF _* LIF", "Linear _* LIF _* Linear", "_ _ _+ LIF"):
        said = run_json("find", write("m.nir", tree), pattern, "--share")
        walks = [set(match["nodes"]) for match in said["matches"]]
        counted = {node: sum(node in walk for walk in walks) / len(walks) for node in said["share"]}
        assert said["share"] == pytest.approx(counted)
