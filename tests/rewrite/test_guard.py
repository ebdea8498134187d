import nir
import numpy as np
import pytest

import nircli
from nircli.model.graph import Graph
from nircli.model.node import Node
from nircli.model.tensor import Tensor
from nircli.rewrite.edits.replacing import Replacement, replace_nodes
from nircli.rewrite.guard import added_errors
from tests.support.memory import build
from tests.support.models import FIXTURES, affine, chain, fixture, graph, lif, scale

SCALE = {"type": "Scale", "fields": {"scale": 2}}


def faulty():
    """a → b does not fit, n has an infinite tau, and g has a dangling and a repeated edge."""
    inner = chain(3, s=scale(1, 2, 3))
    inner["edges"] += [("ghost", "s"), ("s", "output")]
    twins = {name: scale(1, 2, 3, metadata={"nir_id": "twin"}) for name in "pq"}
    return build(
        chain(2, out=3, a=affine(2, 2), b=affine(3, 3), n=lif(3, tau=np.inf), g=inner, **twins)
    )


@pytest.mark.parametrize(
    "edit",
    [
        lambda m: nircli.replace(m, "n", {"r": 2}),
        lambda m: nircli.replace(m, "n", {"tau": [1, 1, np.inf]}),
        lambda m: nircli.replace(m, "n", {"tau_syn": 1}, type="CubaLIF"),
        *(lambda m, p=p: nircli.rename(m, p, "0") for p in ("a", "b", "n", "g", "g/s", "p", "q")),
        lambda m: nircli.insert(m, "a", "x", **SCALE),
        lambda m: nircli.insert(m, "g/s", "x", **SCALE),
        lambda m: nircli.remove(m, "a"),
        nircli.flatten,
        lambda m: nircli.nest(m, ["b", "n"], "x"),
        lambda m: nircli.nest(m, ["a", "b"], "x"),
        lambda m: nircli.extract(m, ["a", "b", "n"]),
        lambda m: nircli.extract(m, "g/*"),
        lambda m: nircli.compose(build(chain(2, a=scale(1, 2))), m),
    ],
)
def test_faults_that_a_model_had_do_not_block_an_edit(edit):
    assert nircli.check(edit(faulty()))


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda m: nircli.replace(m, "n", {"r": np.nan}), "r of n is NaN"),
        (lambda m: nircli.replace(m, "n", {"tau": -1}), "zero or less"),
        (
            lambda m: nircli.replace(m, "p", {"metadata/nir_id": "x", "scale": [1]}),
            r"p takes \[1\]",
        ),
        # One fault fixed and another made is still a new fault.
        (lambda m: nircli.replace(m, "b", {"weight": np.ones((2, 2)), "bias": [0, 0]}), "n takes"),
        (lambda m: nircli.insert(m, "a", "x", {"scale": [1] * 9}, type="Scale"), r"x takes \[9\]"),
        (lambda m: nircli.insert(m, "n", "x", source=m, source_node="n"), "tau of x is infinite"),
        (lambda m: nircli.replace(m, "n", {"metadata/nir_id": "twin"}), "the same id"),
        (lambda m: nircli.replace(m, "n", {"r": m["n"].fields["tau"]}), "r of n is infinite"),
        (lambda m: nircli.remove(m, "g/input"), "g has no Input"),
    ],
)
def test_a_new_fault_is_refused_among_old_ones(edit, cause):
    with pytest.raises(nircli.NirError, match=cause):
        edit(faulty())


def test_values_are_judged_when_an_unknown_type_becomes_a_known_one():
    model = build(chain(2, n=lif(2, tau=-1) | {"type": "Leaky"}))
    with pytest.raises(nircli.NirError, match="zero or less"):
        nircli.replace(model, "n", type="LIF")


def test_an_error_that_either_of_two_models_had_is_not_new():
    sound, broken = (build(chain(2, n=lif(2, tau=tau))) for tau in (1, np.nan))
    result = build(chain(2, m=lif(2, tau=np.nan)))
    assert not added_errors([(sound, {"n": "m"}), (broken, {"n": "m"})], result)
    assert [found.node for found in added_errors([(broken, {"n": None})], result)] == ["m"]


@pytest.mark.parametrize(
    "edit",
    [
        lambda **how: nircli.rewire(fixture("snn_rleaky_nested"), "lif1/lif", "lif1/input", **how),
        lambda **how: nircli.replace(fixture("snn_base"), "input", {"shape": [1, 12]}, **how),
    ],
)
def test_what_upstream_read_it_still_reads(edit):
    with pytest.raises(nircli.NirError, match=r"afterwards, nir\.read refuses"):
        edit()
    nircli.save(edit(force=True), "forced.nir")
    with pytest.raises(ValueError, match="mismatch"):
        nir.read("forced.nir")


def test_a_transposed_weight_is_recognised():
    with pytest.raises(nircli.NirError, match="try: the weight transposed"):
        nircli.replace(fixture("snn_base"), "0", {"weight": np.ones((12, 16))})


class Unreadable(Tensor):
    def __init__(self, *shape):
        self.shape, self.dtype = shape, "float32"

    def read(self, box=None):
        raise AssertionError("an untouched tensor was read")


def test_untouched_tensors_are_not_read_by_the_edit_the_guard_or_the_diff():
    small = build(chain(4096, w=scale(1), n=lif(4096, tau=np.inf)))
    heavy = Node("Linear", {"weight": Unreadable(4096, 4096)})
    model = Graph(nodes={**small.nodes, "w": heavy}, edges=small.edges)
    assert nircli.rename(model, "w", "x")["x"] is heavy
    assert nircli.replace(model, "n", {"tau": np.nan})["w"] is heavy
    report = replace_nodes(model, "n", Replacement({"r": 2})).report()
    assert [(change.node, change.field) for change in report.changes] == [("n", "r")]


@pytest.mark.parametrize(
    "path",
    sorted(set(FIXTURES.glob("*.nir")) - set(FIXTURES.glob("broken_*"))),
    ids=lambda path: path.stem,
)
def test_no_real_model_is_refused_an_edit_that_changes_no_signal(path):
    with nircli.load(path) as model:
        for name in model.order[1:-1]:
            assert nircli.rename(model, name, "moved")["moved"] is model[name]


def test_a_second_copy_of_an_edge_is_refused_beside_an_old_one():
    nodes = chain(1, a=scale(1), b=scale(1))["nodes"]
    pairs = [("input", "a"), ("input", "a"), ("a", "b"), ("a", "output"), ("b", "output")]
    with pytest.raises(nircli.NirError, match="output would read a twice"):
        nircli.remove(build(graph(nodes, pairs)), "b")
