"""`convert` and `quantize`, compared with the simulator and plain numpy."""

from itertools import count
from pathlib import Path

import numpy as np
import pytest

import nircli
from tests.support import spiking
from tests.support.command import run, run_json
from tests.support.models import FIXTURES, chain, fixture, lif, linear, write

DIGITS = fixture("digits")
SCORED = {"input": FIXTURES / "test.npz", "labels": FIXTURES / "labels.npy"}


def accuracy(model, like):
    return nircli.run(model, SCORED["input"], labels=SCORED["labels"], like=like).accuracy


@pytest.mark.parametrize("like", ["snntorch", "norse", "sinabs", "rockpool", "spikingjelly"])
def test_the_classifier_keeps_its_score(like):
    ported = nircli.convert(DIGITS, like)
    assert accuracy(ported, like) > accuracy(DIGITS, "nir") - 0.01
    assert not nircli.check(ported, target=like).failed


@pytest.mark.parametrize("like", ["norse", "sinabs"])
def test_a_port_that_would_ruin_the_score_is_an_error(like):
    assert accuracy(DIGITS, like) < 0.2
    found = run_json("check", DIGITS, "--target", like, expect=1)["files"][0]["findings"]
    assert (found[0]["effect"], found[0]["convertible"]) == ("changed", True)


def without_constants(tree):
    """With these at 0, no framework starts in another state, so a port loses nothing."""
    for node in tree["nodes"].values():
        if "nodes" in node:
            without_constants(node)
        for name in node.keys() & {"v_leak", "v_reset", "bias"}:
            node[name] = 0 * node[name]
    return tree


@pytest.mark.parametrize(
    ("source", "target"),
    [("nir", "norse"), ("norse", "nir"), ("sinabs", "rockpool"), ("nir", "snntorch")],
)
@pytest.mark.parametrize("seed", range(8))
def test_frameworks_that_reset_alike_give_the_same_spikes(source, target, seed):
    trees = (spiking.network(n, source, skips=False, kinds=["LIF"]) for n in count(seed * 20))
    # Sinabs has no LIF for images, and Rockpool no convolution.
    tree = next(each for each in trees if source != "sinabs" or "pool" not in each["nodes"])
    model, x = write("m.nir", without_constants(tree)), spiking.spikes(tree, seed)
    done = run("convert", model, "--from", source, "--to", target, "-o", "b.nir")
    assert "not carried over" not in done.stdout
    before, after = nircli.run(model, x, like=source), nircli.run("b.nir", x, like=target)
    assert before.output.any() and (before.output == after.output).mean() > 0.98


def test_what_the_target_cannot_hold_is_refused_by_name():
    write("m.nir", chain(3, wait={"type": "Delay", "delay": np.full(3, 1e-3)}, n=lif(3)))
    assert "wait" in run("convert", "m.nir", "--to", "norse", "-o", "out.nir", expect=2).stderr
    assert not Path("out.nir").exists()


@pytest.mark.parametrize("bits", [2, 4, 8])
def test_weights_land_on_the_nearest_point_of_a_symmetric_grid(bits):
    with nircli.load(DIGITS) as model:
        old = model["fc1"].fields["weight"].read()
        new = nircli.quantize(model, bits)["fc1"].fields["weight"].read()
    step = np.abs(old).max() / (2 ** (bits - 1) - 1)
    np.testing.assert_allclose(new, np.rint(old / step) * step, atol=1e-6)


def test_whole_numbers_compute_what_the_grid_does():
    grid, whole = (nircli.quantize(DIGITS, 6, integers=flag) for flag in (False, True))
    weight = whole["fc2"].fields["weight"].read()
    assert (weight == np.rint(weight)).all() and np.abs(weight).max() == 31
    assert nircli.diff(grid, whole, by="function").same


@pytest.mark.parametrize(
    ("weight", "bits", "status"), [(0, 8, 0), (np.nan, 8, 2), (1, 1, 2), (1, 33, 2)]
)
def test_odd_weights_and_widths(weight, bits, status):
    write("m.nir", chain(2, fc=linear(np.full((2, 2), weight)), n=lif(2)))
    run("quantize", "m.nir", "--bits", bits, "-o", "out.nir", expect=status)
    assert Path("out.nir").exists() == (status == 0)
