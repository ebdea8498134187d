"""`check --target` and `convert` start from the model as it was trained."""

import re
import shlex

import numpy as np
import pytest

import nircli
from nircli.circuit.circuit import lower
from nircli.frameworks.framework import load_framework
from nircli.frameworks.reading import ReadingOptions, reading_of
from nircli.importers.predicting import Training, predictions
from nircli.importers.prediction import Import
from nircli.rewrite.edit import RemarkKind
from tests.importers import cases
from tests.importers.cases import conv, dense, model, neurons, port_of
from tests.support import spiking
from tests.support.command import run
from tests.support.models import write

X = np.random.default_rng(0).random((40, 4, 3), "f4")


def target_findings(path, like, **options):
    return [f for f in nircli.check(path, target=like, **options).findings if f.rule == "target"]


def reasons(path, like, level, **options):
    return {f.reason for f in target_findings(path, like, **options) if f.level == level}


def losses(edit):
    return [note.subject for note in edit.notes if note.kind is RemarkKind.NOT_CARRIED]


def follow(hint):
    run(*shlex.split(re.search(r"`nir ([^`]+)`", hint)[1]))


def one_layer(cells, **more):
    return write("m.nir", model({"0": dense(), "1": cells}) | more)


def leaky(steps=5, dt=1e-4, **changed):
    """What snnTorch exports for a Leaky."""
    steps = np.asarray(steps)
    return neurons(
        "LIF", **{"tau": steps * dt, "r": steps, "v_leak": 0, "v_threshold": 1} | changed
    )


def spyx_export():
    """A convolution, a Flatten and a recurrent layer, written as Spyx writes them."""
    cells = neurons("LIF", tau=5, r=0.8, v_leak=0, v_threshold=1)
    loop = cases.recurrent(cells, "input>back>cell>back cell>output")
    layers = [conv(), spiking.flatten(2, 4, 4), dense(3, 32), loop]
    return write(
        "m.nir", model({f"layer_{n}": each for n, each in enumerate(layers)}, taken=(2, 4, 4))
    )


@pytest.mark.parametrize(
    ("like", "changed", "trained", "errors"),
    [
        ("norse", {}, {"dt": 1e-4}, {"time-step", "gain"}),
        ("norse", {"tau": 5e-3, "r": 1.005}, {"dt": 1e-3}, set()),
        ("norse", {"tau": 5e-3, "r": 1.02}, {"dt": 1e-3}, {"gain"}),
        ("norse", {"tau": 5e-3, "r": 1, "v_reset": -1}, {"dt": 1e-3}, {"reset-value"}),
        ("sinabs", {"tau": 5}, {"dt": 1}, {"decay"}),
        ("spyx", {"tau": 5, "v_leak": 0.5}, {"dt": 1}, {"offset"}),
        # snnTorch divides the threshold by the gain, which comes to the same.
        ("snntorch", {"r": 2}, {"dt": 1e-4}, set()),
        ("snntorch", {"r": -2, "v_threshold": -1}, {"dt": 1e-4}, {"threshold"}),
        ("sinabs", {"tau": 5, "r": 1}, {"trained_in": "sinabs"}, {"gain"}),
    ],
)
def test_each_number_of_the_step_is_compared(like, changed, trained, errors):
    options = {"trained_in": "nir"} | trained
    assert reasons(one_layer(leaky(**changed)), like, "error", **options) == errors


def test_an_ignored_field_is_named():
    found = target_findings(one_layer(leaky()), "norse", trained_in="snntorch", reset="zero")
    assert "ignores r, which is 5 here, so the layer gets 0.2 times the input" in found[1].message


def test_another_reset_is_a_warning():
    path = one_layer(leaky())
    (found,) = target_findings(path, "snntorch", trained_in="snntorch")
    assert (found.level, found.effect, found.reason) == ("warning", "convention", "reset")
    assert "snnTorch's default" in found.message
    assert not target_findings(path, "snntorch", trained_in="snntorch", reset="zero")


def test_an_open_origin_gives_a_warning_that_asks_for_it():
    cells = neurons("LIF", tau=5, r=1, v_leak=0, v_threshold=1)
    path = one_layer(cells)
    root = nircli.load(path)
    first, second = (reading_of(root, ReadingOptions(trained_in=n)) for n in ("spyx", "sinabs"))
    case = Import(root, lower(root), load_framework("spyx"), first.framework)
    (found,) = predictions(case, Training(first, (second,)))
    assert found.effect == "convention" and "if the model was trained in Sinabs" in found.text
    assert "--trained-in" in found.advice


def test_a_guessed_time_step_gives_a_warning_that_asks_for_it():
    path = write("m.nir", model({"fc": dense(), "cells": leaky(tau=0.02, r=1)}))
    (found,) = target_findings(path, "spikingjelly", trained_in="nir")[-1:]
    assert (found.level, found.reason) == ("warning", "time-step") and "--dt" in found.hint
    assert "time-step" in reasons(path, "spikingjelly", "error", trained_in="nir", dt=1e-3)


def test_the_advice_carries_what_the_user_said():
    path = one_layer(leaky())
    found = target_findings(path, "norse", trained_in="snntorch", reset="zero")
    follow(found[0].hint)
    assert not target_findings("ported.nir", "norse")
    before = nircli.run(path, X, trained_in="snntorch", reset="zero").output
    assert before.any() and (nircli.run("ported.nir", X, like="norse").output == before).all()


@pytest.mark.parametrize("said", [{}, {"trained_in": "snntorch"}, {"reset": "hold"}])
def test_the_advice_on_another_reset_shows_its_cost(said):
    (found,) = target_findings(one_layer(leaky()), "snntorch", **said)
    words = shlex.split(re.search(r"`nir ([^`]+)`", found.hint)[1])
    assert "differs" in run(*words, expect=(0, 1)).stdout


def test_the_advice_names_an_origin_where_several_fit():
    found = target_findings(one_layer(neurons("IF", r=1, v_threshold=1)), "spikingjelly")
    assert found[0].hint.count("--trained-in") == 2
    follow(found[0].hint)


def test_the_advice_names_a_users_framework(tmp_path):
    text = 'dt = 1e-3\n[neurons.LIF]\ndecay = "1 - m"\nwrite.tau = "dt / (1 - decay)"\n'
    text += 'write.r = 1\nwrite.v_leak = 0\nwrite.v_threshold = "threshold"\n'
    (tmp_path / "board.toml").write_text(text)
    follow(target_findings(one_layer(leaky()), "board.toml", reset="zero")[0].hint)
    assert not target_findings("ported.nir", "board.toml")


def test_flags_that_do_not_fit_the_model_are_refused():
    assert "nope" in run("check", one_layer(leaky()), "--reset", "nope=zero", expect=2).stderr


def test_a_spyx_export_means_something_else_to_other_readers():
    path, x = spyx_export(), np.random.default_rng(0).random((30, 2, 2, 4, 4), "f4")
    habits = {"channels-last", "recurrent-layers"}
    found = [f for f in nircli.check(path, trained_in="spyx").findings if f.reason]
    assert {(f.rule, f.reason) for f in found} == {("misleading-export", each) for each in habits}
    assert habits <= reasons(path, "norse", "error", trained_in="spyx")
    assert not target_findings(path, "spyx", trained_in="spyx")

    # The format cannot state Spyx's reset, so compare with a reset that it can.
    edit = port_of(path, "nir", trained_in="spyx", reset="zero")
    trained = nircli.run(path, x, trained_in="spyx", reset="zero").output
    assert not losses(edit) and trained.any()
    assert (nircli.run(edit.after, x, like="nir").output == trained).all()


def test_the_advice_on_a_norse_export_keeps_its_spikes():
    path = one_layer(leaky(tau=1e-5, r=1, v_threshold=0.3))
    (found,) = nircli.check(path).findings
    assert found.rule == "time-step" and "Norse" in found.message
    follow(found.hint)
    before = nircli.run(path, X).output
    assert before.any() and (nircli.run("ported.nir", X, like="norse").output == before).all()


@pytest.mark.parametrize(
    ("trained", "like", "lost"),
    [
        ({"trained_in": "snntorch"}, "norse", ["the reset"]),
        ({"trained_in": "snntorch", "reset": "none"}, "nir", ["the reset"]),
        ({"trained_in": "snntorch"}, "spyx", ["the delay of the spikes"]),
        ({"trained_in": "spyx"}, "norse", ["the reset", "the delay of the spikes"]),
        ({"trained_in": "spyx"}, "nir", ["the reset"]),
        ({"trained_in": "sinabs"}, "spikingjelly", ["the reset", "the most spikes in a step"]),
        ({"trained_in": "sinabs"}, "rockpool", []),
    ],
)
def test_what_a_port_loses_is_reported(trained, like, lost):
    cells = leaky() if trained["trained_in"] == "snntorch" else leaky(tau=5, r=1)
    edit = port_of(one_layer(cells), like, **trained)
    assert [each.partition(" (")[0] for each in losses(edit)] == lost


def test_a_floor_and_a_start_are_losses_too():
    counter = one_layer(neurons("IF", r=1, v_threshold=1))
    assert losses(port_of(counter, "sinabs", trained_in="sinabs")) == [
        "the membrane's floor (none becomes -1)"
    ]
    resting = write("resting.nir", model({"0": dense(), "1": leaky(v_leak=0.2)}))
    assert losses(port_of(resting, "snntorch", dt=1e-4)) == ["the state at the start"]


@pytest.mark.parametrize(
    ("source", "like", "spikes"),
    [("spikingjelly", "norse", [0, 1, 0, 1, 0, 1]), ("nir", "spikingjelly", [0, 0, 1, 0, 0, 1])],
)
def test_a_membrane_exactly_at_the_threshold_fires_as_it_did(source, like, spikes):
    path = write("m.nir", model({"n": neurons("IF", r=1e4, v_threshold=1)}))
    edit = port_of(path, like, trained_in=source, dt=1e-4)
    found = nircli.run(edit.after, np.full((6, 1, 3), 0.5, "f4"), like=like).output
    assert found[:, 0, 0].tolist() == spikes and not losses(edit)


@pytest.mark.parametrize(
    ("trained_in", "fields"),
    [
        ("snntorch", {"tau": [-2e-3, np.inf, 5e-4], "r": [-20, np.inf, 5]}),
        ("spyx", {"tau": [-20, np.inf, 5], "r": [1.05, 1, 0.8]}),
    ],
)
def test_fix_writes_the_decay_that_training_clamped(trained_in, fields):
    path = one_layer(leaky(**fields), metadata={"nir_trained_in": trained_in})
    found = nircli.check(path).findings
    assert {f.rule for f in found} == {"non-finite", "non-positive-tau"}
    assert all(f.fixable for f in found)
    run("fix", path, "-o", "fixed.nir")
    assert not nircli.check("fixed.nir").findings
    before = nircli.run(path, X).output
    assert before.any() and (nircli.run("fixed.nir", X).output == before).all()


def test_a_negative_tau_of_unknown_origin_is_left():
    path = write("m.nir", model({"fc": dense(), "cells": leaky(tau=-0.02, r=3)}))
    assert [(f.rule, f.fixable) for f in nircli.check(path).findings] == [
        ("non-positive-tau", False)
    ]
