"""Neurons that cannot work, and hints and repairs that must."""

import re
import shlex

import nir
import numpy as np
import pytest

import nircli
from tests.support.checking import dense, found, line_of, pool
from tests.support.command import run
from tests.support.models import chain, graph, lif, linear, port, scale, write


def full(value):
    return np.full(3, value, "f4")


def following(hint):
    command, *flags = shlex.split(re.search(r"`nir ([^`]+)`", hint)[1])
    run(command, "m.nir", *flags, "--in-place")
    return nircli.check("m.nir").findings


@pytest.mark.parametrize(
    ("weight", "changed", "rules"),
    [
        (1, {}, []),
        (1, {"v_threshold": full(-1)}, ["always-fires"]),
        (1, {"v_threshold": full(-1), "v_reset": full(-2)}, []),
        (1, {"r": full(0)}, ["no-input"]),
        (1, {"r": np.float32([0, 1, 1])}, []),
        (0, {}, ["no-input"]),
        (1, {"tau": full(5e-6)}, ["time-step"]),
    ],
)
def test_neurons_that_cannot_work(weight, changed, rules):
    tree = chain(3, fc=linear(weight * np.eye(3)), n=lif(3) | changed)
    assert [each.rule for each in found(tree)] == rules


def test_a_readout_of_zeros_and_a_stated_time_step():
    assert found(chain(3, n=lif(3), fc=linear(np.zeros((3, 3)))), "no-input")[0].node == "output"
    quick = chain(3, n=lif(3) | {"tau": full(5e-6)})
    assert not found(quick | {"metadata": {"dt": 1e-6}})


@pytest.mark.parametrize(
    "tree",
    [
        chain(3, n=lif(3) | {"r": full(0)}),
        chain(3, n=lif(3) | {"type": "ALIF"}),
        line_of((4, 6, 6), (2,), n=lif(4, 6, 6), fc=dense(144, 2)),
    ],
)
def test_the_command_in_a_hint_fixes_the_fault(tree):
    (finding,) = nircli.check(write("m.nir", tree)).findings
    assert not following(finding.hint)


def test_hints_that_would_not_work_are_not_given():
    assert "Flatten" not in found(line_of((4, 6, 6), (2,), n=lif(4, 6, 6), fc=dense(36, 2)))[0].hint
    flat_maps = line_of((6, 6), (3, 3), n=lif(6, 6), p=pool(), m=lif(3, 3))
    assert "channel axis" in found(flat_maps, "upstream-rejects")[0].hint


def two_ways():
    nodes = {"a": port("Input", 3), "b": port("Input", 3), "s": scale(1, 2, 3)}
    return graph(
        nodes | {"output": port("Output", 3)}, [("a", "s"), ("s", "output"), ("b", "output")]
    )


ENDS = {"input": port("Input", 3), "output": port("Output", 3)}
DOTTED = {"sub.input": port("Input", 3), "sub.n": lif(3), "sub.output": port("Output", 3)}
WRONG_PORT = chain(3, n=lif(3))
WRONG_PORT["nodes"]["input"] = port("Input", 12)


@pytest.mark.parametrize(
    ("faulty", "meant"),
    [
        (
            graph(
                ENDS | {"sub": chain(3, n=lif(3))},
                [("input", "sub.input"), ("sub.output", "output")],
            ),
            chain(3, sub=chain(3, n=lif(3))),
        ),
        (
            graph(ENDS | {"sub": two_ways()}, [("input", "sub.a"), ("sub.output", "output")]),
            chain(3, **{"sub.s": scale(1, 2, 3)}),
        ),
        (
            graph(
                ENDS | DOTTED,
                [
                    ("input", "sub"),
                    ("sub.input", "sub.n"),
                    ("sub.n", "sub.output"),
                    ("sub", "output"),
                ],
            ),
            chain(3, **{"sub.n": lif(3)}),
        ),
        (chain(3, sub=WRONG_PORT), chain(3, sub=chain(3, n=lif(3)))),
        (chain(3, n=lif(1), m=lif(1)), chain(3, n=lif(3), m=lif(3))),
        (chain(3, n=lif(3) | {"r": lif(1)["r"]}), chain(3, n=lif(3))),
        (chain(3, **{"a/b": lif(3)}), chain(3, **{"a.b": lif(3)})),
    ],
)
def test_faults_with_one_right_repair(faulty, meant):
    run("fix", write("m.nir", faulty), "-o", "out.nir")
    run("diff", "out.nir", write("meant.nir", meant), "--by", "name")
    assert nir.read("out.nir").nodes


def test_a_layer_of_one_between_two_widths_is_a_guess():
    tree = chain(3, out=4, n=lif(1))
    assert not any(each.fixable for each in found(tree))
