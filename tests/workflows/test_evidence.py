"""No gate passes without evidence."""

import copy
from itertools import pairwise

import numpy as np
import pytest

import nircli
from tests.support import spiking
from tests.support.command import run, run_json
from tests.support.memory import build
from tests.support.models import affine, chain, graph, lif, linear, port, scale, write

GATES = [{"run": True}, {"min_agreement": "99%"}]


def compared(a, b, **options):
    """Return whether the gate fails, or None if there is no evidence."""
    try:
        return nircli.diff(build(a), build(b), dt=1e-3, fail_on="behaviour", **options).failed
    except nircli.NirError as error:
        assert "evidence" in str(error) or "does not test" in str(error)
        return None


def with_a_quiet_branch(seed):
    """An active network, with a side branch whose neurons fire only on strong input."""
    rng, tree = np.random.default_rng(seed), spiking.network(seed, skips=False)
    shape = tuple(tree["nodes"]["input"]["shape"])
    last = next(source for source, target in tree["edges"] if target == "output")
    tree["nodes"] |= {
        "flatten": spiking.flatten(*shape),
        "into": spiking.weights(rng, 6, int(np.prod(shape)), size=0.03, has_bias=False),
        "quiet": lif(6, tau=4e-3, r=4),
        "out_of": spiking.weights(rng, 4, 6, size=3, has_bias=False),
    }
    path = ["input", "flatten", "into", "quiet", "out_of", last]
    tree["edges"] += pairwise(path)
    return tree


@pytest.mark.parametrize("gate", GATES, ids=str)
@pytest.mark.parametrize("seed", range(16))
def test_a_change_in_a_silent_layer_never_passes_where_livelier_input_fails(seed, gate):
    a = with_a_quiet_branch(seed)
    b = copy.deepcopy(a)
    if seed % 4 == 0:
        b["nodes"]["into"]["weight"] *= -1
    elif seed % 4 == 1:
        b["nodes"]["quiet"]["v_threshold"] *= 30
    elif seed % 4 == 2:
        b["nodes"]["out_of"]["weight"] *= -1
    else:
        b["edges"].remove(("quiet", "out_of"))
        b["edges"].append(("input", "again"))
        b["nodes"]["again"] = copy.deepcopy(a["nodes"]["flatten"])
        b["nodes"]["none"] = linear(np.zeros_like(a["nodes"]["into"]["weight"]))
        b["edges"] += [("again", "none"), ("none", "out_of")]
    x = spiking.spikes(a, seed, samples=8)
    assert not nircli.run(build(a), x, dt=1e-3, record="quiet").arrays["quiet"].any()
    strong = x * (np.random.default_rng(seed).random((30, 8) + (1,) * (x.ndim - 2)) < 0.1) * 300
    assert compared(a, b, input=strong, run=True)
    assert compared(a, b, input=x, **gate) is None
    assert compared(a, a, input=x, **gate) is False


@pytest.mark.parametrize("gate", GATES, ids=str)
@pytest.mark.parametrize("threshold", [1e3, -1e3], ids=["silent", "saturated"])
def test_a_bias_behind_constant_neurons_is_no_evidence(threshold, gate):
    readout = affine(6, 3)
    a, b = (
        chain(4, 3, w=affine(4, 6, s), n=lif(6, v_threshold=threshold), out_=readout)
        for s in (1, 2)
    )
    assert compared(a, b, **gate) is None


@pytest.mark.parametrize("samples", [1, 3])
def test_equal_samples_are_compared_with_no_input(samples):
    x = np.ones((9, samples, 3))
    active, deaf = (
        chain(3, w=linear(np.eye(3) * gain), n=lif(3, r=20, v_leak=2)) for gain in (1, 0)
    )
    assert compared(active, active, input=x) is False
    assert compared(deaf, deaf, input=x) is None


def test_a_large_output_hides_no_other():
    nodes = {"input": port("Input", 2), "big": port("Output", 2), "small": port("Output", 2)}
    edges = [("input", "up"), ("up", "big"), ("input", "s"), ("s", "small")]
    a, b = (graph(nodes | {"up": scale(1e6, 1), "s": scale(1e6, x)}, edges) for x in (1, 1.001))
    assert compared(a, b, run=True)


def test_silence_agrees_only_with_silence():
    x = np.zeros((6, 4, 2), "f4")
    x[:, :2, 0], x[:, 2:, 1] = 1, 1
    a, b = (chain(2, s=scale(first, 1)) for first in (1, 0))
    found = nircli.diff(build(a), build(b), input=x, labels=[0, 0, 1, 1]).to_dict()["behaviour"]
    assert (found["agreement"], found["accuracy"], found["silent_samples"]) == (0.5, [1, 1], [0, 2])


def labelled(right):
    """Return flags for 80 samples, of which a model that copies its input gets so many right."""
    labels = np.arange(80) % 4
    answers = np.where(np.arange(80) < right, labels, (labels + 1) % 4)
    np.save("x.npy", np.eye(4, dtype="f4")[answers][None].repeat(3, 0))
    np.save("y.npy", labels)
    return "--input", "x.npy", "--labels", "y.npy"


@pytest.mark.parametrize(("right", "status"), [(20, 2), (27, 2), (28, 0)])
def test_a_score_within_chance_is_no_evidence_of_no_drop(right, status):
    model = write("m.nir", chain(4, s=scale(1, 1, 1, 1)))
    run("diff", model, model, *labelled(right), "--max-drop", "1%", expect=status)


def test_a_constant_answer_meets_no_accuracy():
    model = write("m.nir", chain(4, w=affine(4, 4) | {"weight": np.zeros((4, 4), "f4")}))
    said = run("run", model, *labelled(80), "--min-accuracy", "20%", expect=2).stderr
    assert "does not depend on the input" in said


def test_one_output_value_gives_no_answers():
    model = write("m.nir", chain(4, 1, w=affine(4, 1)))
    assert "one value" in run("diff", model, model, "--min-agreement", "9%", expect=2).stderr
    assert run_json("diff", model, model, "--run")["behaviour"]["same"]


@pytest.mark.parametrize(("drop", "status"), [("1", 2), ("0.3", 2), ("0.2", 0), ("30%", 0)])
def test_a_large_drop_needs_its_percent_sign(drop, status):
    model = write("m.nir", chain(4, s=scale(1, 1, 1, 1)))
    done = run("diff", model, model, *labelled(80), "--max-drop", drop, "-q", expect=status)
    assert status or "passes: accuracy did not fall, within" in " ".join(done.stdout.split())


def test_shared_silence_alone_meets_no_agreement():
    x = np.zeros((5, 20, 2), "f4")
    x[:, 0] = 1, 2
    a, b = (chain(2, s=scale(1, second)) for second in (1, 0.1))
    assert compared(a, b, input=x, min_agreement="90%") is None
    assert compared(a, chain(2, s=scale(1, 3)), input=x, min_agreement="90%") is False


def test_an_answer_that_a_bias_decides_is_no_agreement():
    a, b = (chain(4, w=affine(4, 4, seed, bias=np.array([50, 0, 0, 0], "f4"))) for seed in (1, 2))
    assert compared(a, b, min_agreement="99%") is None
