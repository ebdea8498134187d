"""After an edit that claims to keep the function, `run` with no flags gives the same result."""

import numpy as np
import pytest

import nircli
from tests.support.command import run
from tests.support.exporters import EXPORTERS, INPUTS, exported
from tests.support.memory import build
from tests.support.models import chain, graph, lif, linear, port, scale, write

X = (np.random.default_rng(0).random((30, 6, INPUTS)) < 0.4).astype("f4")


def hidden(model):
    return [path for path, node in model.nodes.items() if node.type not in ("Input", "Output")]


def renamed(model, rng):
    for path in hidden(model):
        model = nircli.rename(model, path, f"my{rng.integers(10**9)}")
    return model


def nested(model, rng):
    return nircli.nest(model, str(rng.choice(hidden(model))), f"box{rng.integers(10**9)}")


EDITS = {
    "simplify": lambda model, rng: nircli.simplify(model),
    "flatten": lambda model, rng: nircli.flatten(nested(model, rng)),
    "nest": nested,
    "rename": renamed,
    "stamp": lambda model, rng: nircli.stamp(model),
    "fix": lambda model, rng: nircli.fix(model),
    "quantize": lambda model, rng: nircli.quantize(model, int(rng.integers(24, 33))),
    "integers": lambda model, rng: nircli.quantize(model, int(rng.integers(24, 33)), integers=True),
}


def assert_runs_alike(before, after, **flags):
    old, new = (nircli.run(each, X, **flags).output for each in (before, after))
    assert np.ptp(old) > 0
    np.testing.assert_allclose(new, old, atol=1e-4 * np.abs(old).max())


@pytest.mark.parametrize("exporter", EXPORTERS)
def test_the_models_are_taken_for_what_they_imitate(exporter):
    origin = nircli.run(build(exported(exporter, 0)), X).to_dict()["origin"]
    assert origin["framework"] == (None if exporter == "by hand" else exporter)


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("exporter", EXPORTERS)
def test_one_edit(exporter, seed, edit):
    model = build(exported(exporter, seed))
    nircli.save(EDITS[edit](model, np.random.default_rng(seed)), "edited.nir")
    assert_runs_alike(model, "edited.nir")
    if edit not in ("quantize", "integers"):
        assert nircli.diff(model, "edited.nir", by="function").same


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("exporter", EXPORTERS)
def test_several_edits_in_a_row(exporter, seed):
    rng = np.random.default_rng(seed)
    model = edited = build(exported(exporter, seed))
    for edit in rng.choice(list(EDITS), 4):
        edited = EDITS[edit](edited, rng)
    assert_runs_alike(model, edited)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("exporter", EXPORTERS)
def test_whole_numbers_run_as_the_grid_does_wherever_the_model_runs(exporter, seed):
    model = build(exported(exporter, seed))
    grid, whole = (nircli.quantize(model, 6, integers=flag) for flag in (False, True))
    assert_runs_alike(grid, whole)
    for like in EXPORTERS[:-1]:
        findings = nircli.check(grid, target=like).findings
        if any(each.effect in ("refused", "dropped") for each in findings):
            continue
        # Few steps, since Norse's importer makes Norse's own export diverge.
        expected = nircli.run(grid, X[:6], like=like).output
        found = nircli.run(whole, X[:6], like=like).output
        np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max())


def test_simplify_keeps_the_layer_that_snntorch_needs_in_a_loop():
    rng = np.random.default_rng(0)
    first, second, back = (linear(each) for each in rng.uniform(0, 0.4, (3, 3, 3)).astype("f4"))
    tree = chain(3, a=first, b=second, n=lif(3, tau=1e-3, r=10))
    nodes = tree["nodes"] | {"back": back, "same": linear(np.eye(3, dtype="f4"))}
    write("m.nir", graph(nodes, [("n", "back"), ("back", "same"), ("same", "n"), *tree["edges"]]))
    run("check", "m.nir", "--target", "snntorch")
    assert "snnTorch" in run("simplify", "m.nir", "-o", "out.nir").stdout
    run("check", "out.nir", "--target", "snntorch")
    with nircli.load("out.nir") as result:
        assert "a" not in result and "same" in result


def test_simplify_keeps_the_node_that_is_scored():
    tree = chain(3, fc=linear(np.eye(3) * 2), n=lif(3))
    nodes = tree["nodes"] | {"probe": scale(1, 1, 1), "unused": scale(2, 2, 2)}
    edges = [*tree["edges"], ("fc", "probe"), ("n", "unused")]
    short = nircli.simplify(build(graph(nodes, edges, metadata={"nir_readout": "probe"})))
    assert "probe" in short and "unused" not in short


def test_whole_numbers_follow_a_loop_as_spyx_wires_it():
    tree = exported("spyx", 0)
    cell = tree["nodes"]["layer_2"]
    size = len(cell["tau"])
    back = linear(np.random.default_rng(0).normal(0, 0.2, (size, size)).astype("f4"))
    nodes = {
        "input": port("Input", size),
        "lif": cell,
        "w_rec": back,
        "output": port("Output", size),
    }
    edges = [("input", "w_rec"), ("w_rec", "lif"), ("lif", "w_rec"), ("lif", "output")]
    tree["nodes"]["layer_2"] = graph(nodes, edges)
    model = build(tree | {"metadata": {"nir_trained_in": "spyx"}})
    assert_runs_alike(*(nircli.quantize(model, 6, integers=flag) for flag in (False, True)))


@pytest.mark.parametrize("field", ["nir_trained_in", "nir_assumed", "nir_chip", "dt"])
def test_a_record_that_makes_no_sense_stops_no_edit(field):
    write("m.nir", exported("snntorch", 0) | {"metadata": {field: "nonsense"}})
    run("quantize", "m.nir", "--bits", 8, "--integers", "--dry-run")
    run("simplify", "m.nir", "--dry-run", expect=2 if field == "nir_chip" else 0)
    run("diff", "m.nir", "m.nir", "--by", "function")
