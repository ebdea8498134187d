"""`check --target` on what the vendors' steps refuse or damage, and that `run` agrees with it."""

import numpy as np
import pytest

import nircli
from nircli import NirError
from tests.support.checking import spiking
from tests.support.chips import XYLOS, cuba, layers, network, random_xylo, weights
from tests.support.memory import build
from tests.support.models import affine, lif, linear, write

CHAIN = "input>w0 w0>n0 n0>w1 w1>n1 n1>output"
DEEP = "input>w0 w0>n0 n0>w1 w1>n1 n1>w2 w2>n2 n2>output"


def small(edges=None, **changed):
    return layers(6, 8, 4, edges=edges, **changed)


def renamed(model, old, new):
    nodes = {new if name == old else name: node for name, node in model["nodes"].items()}
    edges = [tuple(new if end == old else end for end in edge) for edge in model["edges"]]
    return model | {"nodes": nodes, "edges": edges}


REFUSED = {
    "to be named 'input'": renamed(small(), "input", "x"),
    "to be named 'output'": renamed(small(), "output", "y"),
    "reaches own last": small(f"{CHAIN} n0>own own>n0", own=weights(8, 8)),
    "reaches s last": layers(6, 8, 8, 4, edges=f"{DEEP} n0>s s>n2", s=weights(8, 4)),
    "w2 sums several": layers(6, 8, 8, 4, edges=f"{DEEP} n0>w2"),
    "input feeds several": small(f"{CHAIN} input>s s>n1", s=weights(6, 4)),
    "joins the same layers": small(f"{CHAIN} n0>x x>n1", x=weights(8, 4)),
    "feeds more than the Output": small(f"n1>own own>n1 {CHAIN}", own=weights(4, 4)),
    "must alternate": small("input>x x>w0 " + CHAIN[9:], x=weights(6, 6)),
    "needs at least 2": layers(6, 4),
    "the type LIF": small(n0=lif(8)),
    "is a subgraph": small(n0=network(8, 8, inner=cuba(8))),
    "n1 has a time step of 0.002": small(n1=cuba(4, r=3)),
    "tau_syn of 0.001": small(n0=cuba(8, tau_syn=1e-3)),
    "at most 32,768 time steps": small(n0=cuba(8, tau_mem=100.0)),
}
DAMAGED = {
    "threshold that rounds to 0": small(w0=weights(6, 8, spread=1e4)),
    "receives nothing": small(n0=cuba(8, tau_syn=1.3e-3)),
    "w1 has a bias": small(w1=affine(8, 4)),
    "n0 has a v_leak": small(n0=cuba(8, v_leak=0.1)),
}
ON_OTHER_XYLOS = {
    "a hidden layer for each": ("xylo-imu", small(), "refused"),
    "quantizer fails": (
        "xylo-audio3",
        layers(6, 8, 8, 4, n1=cuba(8, v_threshold=[1e3] + [1] * 7)),
        "refused",
    ),
    "allows at most 128": ("xylo-audio3", layers(6, 130, 8, 4), "dropped"),
    "those of side": (
        "xylo-audio3",
        small(f"n0>a a>side side>b b>n0 {CHAIN}", a=weights(8, 3), side=cuba(3), b=weights(3, 8)),
        "dropped",
    ),
}
CASES = {
    **{words: ("xylo-audio2", model, "refused") for words, model in REFUSED.items()},
    **{words: ("xylo-audio2", model, "dropped") for words, model in DAMAGED.items()},
    **ON_OTHER_XYLOS,
}


def errors(model, chip):
    findings = nircli.check(model, target=chip).findings
    return [each for each in findings if each.rule == "target" and each.level == "error"]


def runs(model, chip):
    try:
        nircli.run(model, like=chip, steps=3, samples=1)
    except NirError:
        return False
    return True


@pytest.mark.parametrize("words", CASES)
def test_check_says_it_run_agrees_and_convert_fixes_it(words):
    chip, model, effect = CASES[words]
    path = write("m.nir", model | {"metadata": {"dt": 1e-3}})
    finding = next(each for each in errors(path, chip) if words in each.message)
    assert finding.effect == effect and runs(path, chip) == (effect == "dropped")
    assert finding.hint == f"`nir convert m.nir --to {chip} -o chip.nir`"
    result = nircli.convert(path, chip, force=True)
    assert not errors(result, chip) and runs(result, chip)


def test_only_audio_3_takes_a_tau_of_one_step():
    model = build(layers(6, 8, 8, 4, n0=cuba(8, tau_mem=1e-3)))
    assert [runs(model, chip) for chip in XYLOS] == [False, False, True]


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (layers(17, 8, 4), "has 17 (in input), but xylo-audio2 allows at most 16"),
        (layers(6, 8, 9), "has 9 (in output)"),
        (layers(6, 1001, 4), "has 1,001 (in n0)"),
        (small(n0=cuba(8, v_threshold=-1)), "n0 has a threshold"),
        (small(w0=linear(np.full((8, 6), np.nan, "f4"))), "w0"),
        (
            small("input>d d>w0 " + CHAIN[9:], d={"type": "Delay", "delay": np.full(6, 2e-3)}),
            "Delay",
        ),
    ],
)
def test_what_convert_cannot_fix(model, words):
    graph = build(model | {"metadata": {"dt": 1e-3}})
    assert any(words in f.message and not f.is_convertible for f in errors(graph, "xylo-audio2"))
    assert not runs(graph, "xylo-audio2")
    with pytest.raises(NirError) as caught:
        nircli.convert(graph, "xylo-audio2", force=True)
    assert words in str(caught.value)


def test_check_and_run_agree_on_random_networks():
    verdicts = []
    for seed in range(60):
        model, chip = build(random_xylo(seed, is_wild=True)[0]), XYLOS[seed % 3]
        verdicts.append(runs(model, chip))
        assert verdicts[-1] != any(each.effect == "refused" for each in errors(model, chip)), seed
    assert 10 < sum(verdicts) < 50


def warnings(model, chip):
    findings = nircli.check(build(model), target=chip).findings
    return " ".join(each.message for each in findings if each.level == "warning")


def test_a_layer_that_maps_is_compared_with_its_training():
    """Under the format's equations, these neurons add 0.875 of their input, and the chip's 3."""
    model = small() | {"metadata": {"dt": 1e-3, "reset_mechanism": "zero"}}
    found = warnings(model, "xylo-audio2")
    assert "resets a neuron by subtracting" in found and "n0: on xylo-audio2 it gets 3.4" in found
    converted = nircli.convert(build(model), "xylo-audio2", force=True)
    assert not nircli.check(converted, target="xylo-audio2").findings


@pytest.mark.parametrize(
    ("bias", "level", "largest"), [(0.5, None, 0), (2.5, "warning", 51), (40, "error", 3)]
)
def test_on_speck_the_bias_shares_the_weights_bits(bias, level, largest):
    dense = affine(6, 2, weight=np.eye(2, 6, dtype="f4"), bias=np.array([bias, 0], "f4"))
    findings = nircli.check(build(network(6, 2, fc=dense, n=spiking(2))), target="speck").findings
    found = [(each.level, each.message) for each in findings if "bits" in each.message]
    assert [each for each, _ in found] == ([level] if level else [])
    assert all("its bias" in text and f"weight is {largest}," in text for _, text in found)
