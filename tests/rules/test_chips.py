"""Each limit at its figure and one past it, and mistakes in a target's file."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest

from nircli import NirError, check
from nircli.chips.chip_model import Layer
from nircli.chips.cores import unplaced
from nircli.chips.description import load_chip
from nircli.chips.names import chip_names
from nircli.cli.commands.check import command
from nircli.render.terminal.check import use_text
from nircli.rules.chips.target import load_target
from tests.support.checking import conv, dense, flat, found, line_of, pool, spiking
from tests.support.chips import layers as mlp
from tests.support.memory import build
from tests.support.models import FIXTURES, affine, chain, lif, linear

# A user's copy of the file that the first release had for this chip.
RELEASED = FIXTURES / "chips" / "released-xylo-imu.toml"


def faults(model, target, level="error"):
    """The chip's own, without those of its importer, or those that compare it with training."""
    messages = [f.message for f in found(model, "target", target=target) if f.level == level]
    return [
        text for text in messages if not re.match(r"(\S+: )?(Rockpool|Sinabs) |.* resets ", text)
    ]


@pytest.mark.parametrize(
    ("target", "sizes", "axis"),
    [
        ("xylo-audio2", (16, 9, 8), 0),
        ("xylo-audio2", (16, 9, 8), 2),
        ("xylo-audio2", (4, 1000, 4), 1),
        ("xylo-imu", (16, 9, 9, 16), 0),
        ("xylo-imu", (16, 9, 9, 16), 3),
        ("xylo-imu", (4, 100, 296, 100, 4), 2),
        ("xylo-imu", (4, 128, 128, 4), 1),
        ("xylo-imu", (4, 128, 128, 4), 2),
        ("xylo-audio3", (16, 9, 32), 0),
        ("xylo-audio3", (16, 9, 32), 2),
        ("xylo-audio3", (4, 100, 792, 100, 4), 2),
        ("xylo-audio3", (4, 128, 128, 4), 1),
        ("xylo-audio3", (4, 128, 128, 4), 2),
    ],
)
def test_xylo_limits_are_inclusive(target, sizes, axis):
    assert faults(mlp(*sizes), target) == []
    (message,) = faults(mlp(*(size + (n == axis) for n, size in enumerate(sizes))), target)
    assert "at most" in message


def test_xylo_warnings_do_not_fail():
    assert faults(mlp(4, 63, 9, 16), "xylo-audio3", "warning") == []
    model = mlp(4, 64, 9, 17)
    assert len(faults(model, "xylo-audio3", "warning")) == 2
    assert not check(build(model), target="xylo-audio3").failed


def test_fan_in_counts_only_weights_that_are_not_zero():
    model = mlp(4, 100, 9, 4)
    model["nodes"]["w1"] = linear(np.tri(9, 100, 54, "f4"))
    assert faults(model, "xylo-audio2", "warning") == []
    model["nodes"]["w1"] = linear(np.tri(9, 100, 55, "f4"))
    assert "n1 has 64" in faults(model, "xylo-audio2", "warning")[0]


def changed(model, *edges, **nodes):
    return {**model, "nodes": model["nodes"] | nodes, "edges": [*model["edges"], *edges]}


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (changed(mlp(2, 2, 2), w0=affine(2, 2)), "w0 has a bias"),
        (changed(mlp(2, 2, 2), w0=affine(2, 2, bias=np.zeros(2))), None),
        (changed(mlp(2, 2, 2), ("n0", "r"), ("r", "n0"), r=dense(2, 2)), None),
        (changed(mlp(2, 2, 2), ("n1", "r"), ("r", "n1"), r=dense(2, 2)), "recurrent output"),
        (changed(mlp(2, 2, 2), ("input", "n0")), "input (Input) feeds n0"),
        (changed(mlp(2, 2, 2), ("w0", "w1")), "w0 (Linear) feeds w1"),
        (changed(mlp(2, 2, 2), w1={"type": "Scale", "scale": np.ones(2)}), "the type Scale"),
        (changed(mlp(2, 2, 2), n0=chain(2, inner=lif(2))), None),
        (mlp(2, 2), "at least 2"),
        (changed(mlp(2, 2, 2, 2), ("n0", "s"), ("s", "n2"), s=dense(2, 2)), "skips"),
        (
            changed(mlp(2, 2, 2), ("input", "s"), ("s", "n1"), s=dense(2, 2)),
            "several weight layers",
        ),
        (changed(mlp(2, 2, 2), ("n0", "x"), ("x", "n1"), x=dense(2, 2)), "the same layers as w1"),
        (changed(mlp(16, 2, 2), input={"type": "Input", "shape": (100, 16)}), None),
    ],
)
def test_a_released_target_keeps_its_meaning(model, words):
    assert [words in each for each in faults(model, RELEASED)] == ([True] if words else [])


def core(size=8, channels=(2, 2), after=(), **settings):
    """One convolution, its neurons, and pools. 0-d neurons and an empty Output fit any shape."""
    extent = (size, size)
    nodes = {"c": conv(*channels, extent, **settings), "n": spiking()}
    return line_of((channels[0], *extent), (), **nodes, **{f"p{i}": p for i, p in enumerate(after)})


def sensed(channels, size):
    nodes = {"p": pool(), "c": conv(channels, 2, (size // 2,) * 2), "n": spiking()}
    return line_of((channels, size, size), (), **nodes)


def classifier(*shape):
    return line_of(
        shape, (2,), f=flat(), w=affine(int(np.prod(shape)), 2, bias=np.zeros(2)), n=spiking(2)
    )


def fanned(count):
    model = core()
    for number in range(count):
        w, n = f"w{number}", f"n{number}"
        nodes = {w: conv(2, 2, (6, 6), padding=1), n: spiking()}
        model = changed(model, ("n", w), (w, n), (n, "output"), **nodes)
    return model


@pytest.mark.parametrize(
    ("fits", "does_not", "words"),
    [
        (core(128, stride=4), core(129, stride=4), "into a layer"),
        (core(66), core(67), "out of a layer"),
        (core(20, kernel=(16, 16)), core(20, kernel=(17, 17)), "in a kernel"),
        (core(3, (1, 1024)), core(3, (1, 1025)), "channels"),
        (core(stride=8), core(stride=3), "stride"),
        (core(padding=7), core(padding=8), "padding"),
        (core(), core(kernel=(3, 1)), "[3, 1] kernel"),
        (core(padding=1), core(padding="same"), 'the word "same"'),
        (core(), changed(core(), n=spiking(r=np.array(2.0))), "r other than 1"),
        (core(after=[pool(4)]), core(after=[pool(3)]), "pool size"),
        (core(18, after=[pool(), pool()]), core(18, after=[pool(4), pool()]), "p1 has 8"),
        (core(after=[pool()]), core(after=[pool(stride=1)]), "stride [1, 1]"),
        (core(), core(dilation=2), "dilation 2"),
        (core(), core(groups=2), "groups 2"),
        # 16 × 64 × 64 neurons fill the largest core, however they are pooled.
        (core(66, (1, 16), [pool(4)]), core(66, (1, 17), [pool(4)]), "69,632 neuron entries"),
        (core(3, (64, 64)), core(3, (64, 65)), "131,072 kernel entries"),
        (classifier(2, 16, 16), classifier(2, 17, 17), "w has 17"),
        (
            core(),
            changed(core(), n=spiking(2, 6, 6, v_threshold=np.eye(72)[0].reshape(2, 6, 6))),
            "threshold",
        ),
        (core(padding=1), changed(core(padding=1), ("n", "c")), "cycle"),
    ],
)
def test_speck_limits(fits, does_not, words):
    assert faults(fits, "speck") == []
    (message,) = faults(does_not, "speck")
    assert words in message


def test_a_pool_after_the_input_is_held_to_the_sensors_limits():
    Path("chip.toml").write_text("[limits]\nsensor-size = 128\nsensor-channels = 2")
    assert faults(sensed(2, 128), "chip.toml") == []
    assert "rows or columns into the sensor" in faults(sensed(2, 130), "chip.toml")[0]
    assert "channels into the sensor" in faults(sensed(3, 16), "chip.toml")[0]
    assert "pools the Input" in faults(sensed(2, 16), "speck")[0]


def test_speck_takes_no_branch_from_a_file():
    merged = changed(core(), ("input", "d"), ("d", "n"), d=conv(2, 2, (8, 8)))
    assert "in one chain" in faults(fanned(2), "speck")[0] and faults(merged, "speck")
    Path("chip.toml").write_text('without = ["shared-neurons"]\n[limits]\nfan-out = 2')
    assert faults(fanned(2), "chip.toml") == []
    assert "n has 3" in faults(fanned(3), "chip.toml")[0]
    assert "sums several" in faults(merged, "chip.toml")[0]


def cores_in_a_row(count, size=1, channels=2):
    nodes = {}
    for number in range(count):
        nodes[f"c{number}"] = conv(channels, channels, (size, size), (1, 1))
        nodes[f"n{number}"] = spiking()
    return line_of((channels, size, size), (), **nodes)


def test_the_cores_line_says_when_no_placement_fits():
    """Only three cores have room for 16 × 64 × 64 neurons."""
    use = check(build(cores_in_a_row(4, 64, 16)), target="speck").usage[0]
    assert use_text(use) == "4 cores needed; no placement on the 9 gives each enough room"


def test_speck_has_nine_cores():
    use = check(build(cores_in_a_row(9)), target="speck").usage[0]
    assert (use.name, use.used, use.limit, use.fits) == ("cores", 9, 9, True)
    assert faults(cores_in_a_row(10), "speck") == ["the model needs 10 cores, but speck has 9"]


def test_placement_agrees_with_trying_every_order():
    speck, rng, verdicts = load_chip("speck"), np.random.default_rng(0), set()
    for _ in range(60):
        needs = [(16, 1), (32, 1), (64, 1), (1, 32), (1, 64), (32, 32)]
        chosen = [needs[index] for index in rng.integers(len(needs), size=4)]
        layers = [
            Layer(str(i), k * 1024, 1, (1, 1), (1, 1), (n, 1024)) for i, (k, n) in enumerate(chosen)
        ]
        possible = any(
            all(
                k * 1024 <= km and n * 1024 <= nm
                for (k, n), (km, nm) in zip(chosen, cores, strict=True)
            )
            for cores in itertools.permutations(speck.cores[:7], 4)
        )
        assert possible == (not list(unplaced(layers, speck))), chosen
        verdicts.add(possible)
    assert verdicts == {True, False}


def test_an_input_with_no_shape_does_not_pass_unchecked():
    model = changed(mlp(20, 2, 2), input={"type": "Input", "shape": np.array([], int)})
    assert "cannot be checked" in faults(model, "xylo-audio2")[0]


def test_help_names_every_built_in_target():
    (option,) = (each for each in command.params if each.name == "target")
    assert all(load_target(name).name == name and name in option.help for name in chip_names())


OWN = 'name = "Büro"\n[limits]\nneurons = 4\nweights = 100\n'


@pytest.mark.parametrize("saved", [OWN.encode(), OWN.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_target_of_ones_own(saved):
    Path("chip.toml").write_bytes(saved)
    assert faults(mlp(2, 2, 2), "chip.toml") == []
    assert faults(mlp(2, 3, 2), "chip.toml") == [
        "neurons: the model has 5, but Büro allows at most 4"
    ]


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        (OWN.encode("utf-16"), "not UTF-8"),
        (OWN.encode("cp1252"), "not UTF-8"),
        (b"[limits\n", "not valid TOML"),
        (b"", "sets no limit"),
        (b"inputs = 3", "under [limits]"),
        (b"[limits]\ninput = 3", "try: inputs"),
        (b"[limits]\ninputs = 3\ntypes = []", "above the first table"),
        (b"[limits]\ninputs = -1", "from 0 up"),
        (b"[limits]\ninputs = true", "whole number"),
        (b'[limits]\ninputs = "16"', "whole number"),
        (b"[limits]\nstride = []", "whole number"),
        (b"[limits]\nfan-in = 1\nfan_in = 2", "twice"),
        (b"limits = 3", "must be a table"),
        (b'types = "LIF"', "list of text"),
        (b'types = ["Lif"]', "try: LIF"),
        (b'without = ["cycle"]', "try: cycles"),
        (b'[edges]\nLIF = ["Linar"]', "try: Linear"),
        (b"cores = 9", "a table for each core"),
        (b"[[cores]]\nkernel-memory = 1", "no neuron-memory"),
    ],
)
def test_a_mistake_in_a_target(saved, words):
    Path("chip.toml").write_bytes(saved)
    with pytest.raises(NirError) as caught:
        load_target("chip.toml")
    assert "chip.toml" in str(caught.value) and words in str(caught.value)


def test_an_unknown_target():
    with pytest.raises(NirError, match="try: speck"):
        load_target("spek")
    with pytest.raises(NirError, match="No such file"):
        load_target("absent.toml")
