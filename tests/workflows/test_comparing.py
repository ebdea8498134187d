"""`nir diff --run`."""

import copy
import json
import shutil
from pathlib import Path

import jsonschema
import numpy as np
import pytest

import nircli
from nircli.simulate import tiling
from nircli.testing import assert_same
from nircli.workflows import blaming, comparison
from tests.support import spiking
from tests.support.command import run, run_json
from tests.support.disguises import disguised, layers, reordered
from tests.support.git import git
from tests.support.memory import build
from tests.support.models import FIXTURES, chain, fixture, lif, linear, write

BASE, RETRAINED, SPOILED = (fixture(f"digits{n}") for n in ("", "_retrained", "_spoiled"))
DATA = ("--input", FIXTURES / "test.npz", "--labels", FIXTURES / "labels.npy", "--reset", "zero")
SCHEMA = json.loads((FIXTURES.parent / "docs/diff.schema.json").read_text())


def behaviour(a, b, **options):
    return nircli.diff(build(a), build(b), dt=1e-3, **options).to_dict()["behaviour"]


def planted(seed):
    """A network, a copy with one layer's weights doubled, those weights, and that layer."""
    tree = spiking.network(seed)
    other, number = copy.deepcopy(tree), seed % len(list(layers(tree)))
    other["nodes"][f"w{number}"]["weight"] *= 2
    return (
        tree,
        other,
        f"w{number}",
        f"n{number}" + "/cell" * ("nodes" in tree["nodes"][f"n{number}"]),
    )


@pytest.mark.parametrize("seed", range(30))
def test_a_planted_change_is_found_at_its_layer_and_blamed(seed, monkeypatch):
    monkeypatch.setattr(tiling, "BLOCK_VALUES", 20)
    monkeypatch.setattr(tiling, "STRETCH_VALUES", 100)
    tree, other, weights, layer = planted(seed)
    other["nodes"]["n1"].get("nodes", {"cell": other["nodes"]["n1"]})["cell"]["v_reset"] += 1e-9
    x = spiking.spikes(tree, seed, samples=5)
    found = behaviour(tree, spiking.renamed(other, seed), input=x, blame=True)
    a, b = (
        nircli.run(build(each), x, dt=1e-3, record=layer).arrays[layer] for each in (tree, other)
    )
    step, sample, *_ = np.argwhere(a != b)[0]
    assert found["first"] == {"node": layer, "step": step, "sample": sample}
    assert next(x for x in found["layers"] if x["node"] == layer)["rate"] == pytest.approx(
        [a.mean(), b.mean()]
    )
    assert found["same"] or (found["blame"][0]["node"], found["blame"][0]["same"]) == (
        weights,
        False,
    )


@pytest.mark.parametrize("seed", range(20))
def test_reordered_neurons_neither_differ_nor_hide_a_change(seed):
    tree, other, _, _ = planted(seed)
    same = behaviour(tree, disguised(tree, seed, [reordered]), run=True)
    assert same["same"] and same["first"] is None
    expected = behaviour(tree, other, run=True)["first"]
    assert behaviour(tree, disguised(other, seed, [reordered]), run=True)["first"] == expected


@pytest.mark.parametrize("like", [("nir", "nir"), ("nir", "norse"), ("norse", "norse")])
@pytest.mark.parametrize("seed", range(12))
def test_sharing_layers_changes_nothing(seed, like, monkeypatch):
    tree = spiking.network(seed, "norse")
    other = copy.deepcopy(tree)
    other["nodes"]["w1"]["weight"] *= 2
    expected = behaviour(tree, other, like=like, blame=True)
    for module in (blaming, comparison):
        monkeypatch.setattr(module, "shared_nodes", lambda *_: {})
    assert behaviour(tree, other, like=like, blame=True) == expected


@pytest.mark.parametrize(
    ("other", "flags", "status"),
    [
        (RETRAINED, (), 1),
        (RETRAINED, ("--max-drop", "1%"), 0),
        (RETRAINED, ("--min-agreement", "99%"), 1),
        (RETRAINED, ("--max-drop", 0, "--fail-on", "values"), 1),
        (SPOILED, ("--max-drop", "1%", "--fail-on", "none", "--ignore", "behaviour"), 1),
        (SPOILED, ("--ignore", "values"), 1),
        (SPOILED, ("--max-drop", "1%", "-q"), 1),
        (fixture("digits_reordered"), ("--fail-on", "behaviour"), 0),
        (fixture("digits_reordered"), ("--by", "function"), 0),
        (BASE, ("--like", "snntorch,norse"), 1),
        (BASE, ("--dt", "1e-4,2e-4"), 1),
    ],
)
def test_gates(other, flags, status):
    jsonschema.validate(run_json("diff", BASE, other, *DATA, *flags, expect=status), SCHEMA)


def test_from_a_configuration_on_revisions_and_folders():
    for folder, model in (("old", BASE), ("new", SPOILED)):
        Path(folder).mkdir()
        shutil.copyfile(model, f"{folder}/m.nir")
    Path("nir.toml").write_text(
        f'[diff]\ninput = "{DATA[1]}"\nlabels = "{DATA[3]}"\nmax-drop = 0.01\nreset = "zero"\n'
    )
    for words in ("init -q", "add .", "commit -qm models"):
        git(*words.split())
    run("diff", "HEAD:old/m.nir", RETRAINED)
    assert "0.6%" in run("diff", "old", "new", expect=1).stdout
    assert "behaviour" not in run("diff", "old", "new", "--no-run", expect=1).stdout


def test_in_a_users_test():
    given = {"input": DATA[1], "labels": DATA[3], "max_drop": "1%", "reset": "zero"}
    assert_same(BASE, RETRAINED, **given)
    with pytest.raises(AssertionError, match=r"96\.1% → 0\.6%"):
        assert_same(BASE, SPOILED, **given)


@pytest.mark.parametrize("form", ["text", "markdown", "github", "junit", "html"])
def test_every_format_has_the_scores_the_first_difference_and_the_blame(form):
    said = run("diff", BASE, SPOILED, *DATA, "--blame", "--format", form, expect=1).stdout
    assert all(
        part in said.replace("%25", "%")
        for part in ("96.1% → 0.6%", "first differs at lif1", "of answers the same")
    )


@pytest.mark.parametrize("form", ["text", "json", "markdown", "github", "junit", "html"])
def test_models_that_do_not_fit_each_other_never_pass(form):
    flags = ("--run", "--fail-on", "none", "--format", form)
    assert "[64] in one" in run("diff", BASE, fixture("snn_base"), *flags, expect=1).stdout


def test_a_node_that_cannot_be_swapped_alone():
    a, b = (
        chain(2, a=linear(np.ones((n, 2))), n=lif(n, r=20), b=linear(np.ones((2, n))))
        for n in (3, 4)
    )
    found = behaviour(a, b, blame=True)
    assert [each["agreement"] for each in found["blame"]] == [None] * 3
    assert found["first"]["node"] == "output" and not found["layers"][0]["same"]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--run",), "--rate"),
        (("--fail-on", "behaviour"), "needs a run"),
        (("--max-drop", "1%"), "--labels"),
        (("--min-agreement", "2"), "from 0 to 1"),
        (("--like", "nir,nir,nir"), "A's and B's"),
        (("--dt", "soon"), "--dt cannot"),
        (("--no-run", "--blame"), "contradicts"),
    ],
)
def test_nothing_passes_without_evidence(flags, said):
    silent = write("m.nir", chain(3, n=lif(3, v_threshold=100)))
    assert said in run("diff", silent, silent, *flags, expect=2).stderr


def test_a_reset_and_a_readout_follow_their_layer_to_another_name():
    swapped = nircli.rename(
        nircli.rename(nircli.rename(BASE, "lif1", "x"), "lif2", "lif1"), "x", "lif2"
    )
    found = nircli.diff(BASE, swapped, by="structure", reset="lif2=none", readout="lif2:v")
    assert found.to_dict()["behaviour"]["same"]
