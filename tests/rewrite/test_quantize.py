"""`quantize`: what it says of whole numbers, and large tensors."""

import numpy as np
import pytest

import nircli
from nircli.rewrite.passes import quantize
from tests.support.command import run
from tests.support.memory import build
from tests.support.models import affine, chain, lif, linear, write


def said(tree):
    done = run("quantize", write("m.nir", tree), "--bits", 8, "--integers", "-o", "out.nir")
    return " ".join(done.stdout.split())


def test_the_report_names_what_is_not_whole():
    assert "not whole: fc bias, n v_threshold" in said(chain(3, fc=affine(3, 3), n=lif(3)))
    assert "not whole" not in said(chain(3, fc=linear(np.eye(3) * 0.5), n=lif(3)))


@pytest.mark.parametrize(
    ("layer", "metadata", "reason"),
    [
        ({"type": "LI", "tau": 5, "r": 1, "v_leak": 0}, {"dt": 1}, "in Rockpool"),
        ({"type": "LI", "tau": 5, "r": 1, "v_leak": 0}, {"nir_converted_for": "sinabs"}, "trained"),
        (
            {"type": "IF", "r": 1, "v_threshold": 1},
            {"nir_trained_in": "sinabs+from-model"},
            "trained",
        ),
    ],
)
def test_a_step_stays_in_the_weights_where_a_layer_cannot_take_it(layer, metadata, reason):
    layer = {k: v if k == "type" else np.full(3, v, "f4") for k, v in layer.items()}
    text = said(chain(3, fc=affine(3, 3), n=layer) | {"metadata": metadata})
    assert "no whole numbers" in text and reason in text
    assert {change.field for change in nircli.diff("m.nir", "out.nir").changes} == {"weight"}


@pytest.mark.parametrize("room", [0, 1 << 30])
@pytest.mark.parametrize("bits", [8, 9, 16, 17, 32])
def test_a_large_tensor_is_rounded_alike_whether_or_not_it_is_kept(bits, room, monkeypatch):
    monkeypatch.setattr(quantize, "_MOST_KEPT_BYTES", room)
    weight = np.random.default_rng(0).normal(size=(700, 500)).astype("f4")
    weight[0, :2] = 8, -8
    model = build(chain(500, out=700, fc=linear(weight), n=lif(700)))
    step = 8 / (2 ** (bits - 1) - 1)
    found = nircli.quantize(model, bits)["fc"].fields["weight"].read()
    assert np.array_equal(found, (np.rint(weight.astype("f8") / step) * step).astype(found.dtype))


def test_an_edge_to_no_node_may_hide_an_input_and_so_rules_out_whole_numbers():
    tree = chain(3, fc=affine(3, 3), n=lif(3))
    tree["edges"].append(("gone", "n"))
    assert "no whole numbers: some edges name no node" in said(tree)
