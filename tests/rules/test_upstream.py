"""The prediction, against the real `nir.read`."""

import numpy as np
import pytest

from nircli import NirError, check, load
from nircli.rules.upstream.refusals import refusals
from tests.support.checking import (
    conv,
    damaged,
    flat,
    found,
    line_of,
    pool,
    sound_model,
    upstream_reads,
)
from tests.support.memory import build
from tests.support.models import FIXTURES, chain, graph, lif, port

HARMLESS_TO_THE_READER = {"unreachable", "dead-end", "non-finite", "non-positive-tau"}


def test_on_every_fixture():
    verdicts = []
    for path in sorted(FIXTURES.glob("*.nir")):
        try:
            model = load(path)
        except NirError:
            continue
        with model:
            verdicts.append(reads := upstream_reads(path))
            assert reads == (not refusals(model)), path.name
            assert reads or check(model).findings, path.name
    assert verdicts.count(True) > 30 and verdicts.count(False) > 8


def test_on_generated_models():
    verdicts = []
    for seed in range(90):
        rng = np.random.default_rng(seed)
        model = sound_model(rng, odd=True)
        for _ in range(seed % 3):
            model = damaged(rng, model)
        verdicts.append(reads := upstream_reads(model))
        rules = {finding.rule for finding in found(model)}
        assert reads == (not refusals(build(model))), seed
        assert "upstream-rejects" not in rules if reads else rules - HARMLESS_TO_THE_READER, seed
    assert min(verdicts.count(True), verdicts.count(False)) > 20


def _two_outputs():
    nodes = {"input": port("Input", 2), "output": port("Output", 2), "probe": port("Output", 2)}
    return graph(nodes, [("input", "output"), ("input", "probe")])


def _passing(out):
    return graph({"input": port("Input", 2, 4, 4), out: port("Output", 2, 4, 4)}, [("input", out)])


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (line_of((2, 5, 5), (2, 3, 4), c=conv(2, 2, (5, 5), (3, 2))), "kernel to be square"),
        (line_of((2, 5, 5), (2, 5, 5), c=conv(2, 2, (5, 5), (3, 1), padding="same")), None),
        # The pool rounds the mistake away.
        (line_of((2, 7, 5), (2, 2, 1), c=conv(2, 2, (7, 5), (4, 3)), p=pool()), None),
        (line_of((2, 5, 5), (2, 3, 3), c=conv(2, 2, None)), "input_shape to be stored"),
        (line_of((2, 5), (2, 3), c=conv(2, 2, (5,), (3,))), "input_shape to be one integer"),
        (line_of((2, 5), (2, 3), c=conv(2, 2, 5, (3,))), None),
        (line_of((2, 5, 5), (2, 3, 3), c=conv(2, 2, (5, 5), stride=(1,))), "a list of 2"),
        (line_of((2, 3), (6,), f=flat(input_type=(0, 0))), "placeholder"),
        (line_of((2, 3), (6,), f=flat(end=(-1,))), None),
        (chain(2, **{"a/b": lif(2)}), "has a / in it"),
        (chain(2, sub=_two_outputs()), "one Input and one Output"),
        (_two_outputs(), None),
        (line_of((2, 4, 4), (2, 2, 2), sub=_passing("out"), p=pool()), "named output"),
        (line_of((2, 4, 4), (2, 2, 2), sub=_passing("output"), p=pool()), None),
    ],
)
def test_valid_models(model, words):
    assert upstream_reads(model) == (words is None)
    assert [(f.rule, words in f.message) for f in found(model)] == (
        [("upstream-rejects", True)] if words else []
    )
