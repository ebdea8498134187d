"""`--expect` finds the flags that reproduce a recording, or says how near it came."""

import numpy as np
import pytest

import nircli
from tests.support.command import run, run_json
from tests.support.models import FIXTURES, affine, chain, fixture, lif, write

MODEL = fixture("trained")
X = np.load(FIXTURES / "x_test.npz")["x"][:, :12]


def expecting(recording, *flags, model=MODEL, x=X):
    np.save("x.npy", x)
    np.save("y.npy", recording)
    return "run", model, "--input", "x.npy", "--expect", "y.npy", *flags


@pytest.mark.parametrize(
    "given", [(), ("--like", "norse"), ("--reset", "3=hold"), ("--dt", 2e-4)], ids=str
)
@pytest.mark.parametrize(
    "made",
    [
        {"reset": "zero"},
        {"reset": ["zero", "3=none"]},
        {"like": "snntorch", "dt": 2e-4},
        {"like": "spyx"},
    ],
    ids=str,
)
def test_the_flags_make_the_same_command_pass(made, given):
    command = expecting(nircli.run(MODEL, X, **made).output, *given)
    found = run_json(*command, expect=1)["expect"]
    assert run_json(*command, *found["flags"])["expect"]["flags"] == []


@pytest.mark.parametrize("lag", [1, 4])
@pytest.mark.parametrize("reset", ["subtract", "zero"])
def test_a_late_recording(lag, reset):
    y = nircli.run(MODEL, X, reset=reset).output
    command = expecting(np.concatenate([np.zeros_like(y[:lag]), y[:-lag]]))
    assert run_json(*command, expect=1)["expect"]["lag"] == lag
    assert ("--reset zero" in run(*command, expect=1).stdout.split("differs")[1]) == (
        reset == "zero"
    )


def test_the_nearest_reading_and_both_rates():
    y = nircli.run(MODEL, X, reset="zero").output
    y[20, 5, 0] = 1 - y[20, 5, 0]
    found = run_json(*expecting(y), expect=1)["expect"]
    assert found["flags"] is None and found["matches"] == []
    assert found["nearest"] == {
        "flags": ["--trained-in", "snntorch", "--reset", "zero"],
        "step": 20,
        "same_samples": 11,
    }
    assert found["rates"] == pytest.approx([nircli.run(MODEL, X).output.mean(), y.mean()])


def test_a_membrane_settles_the_time_step():
    model = write("m.nir", chain(16, 4, fc=affine(16, 4), n=lif(4, v_threshold=100)))
    v = nircli.run(model, X, dt=5e-3, record="n").arrays["n:v"]
    assert nircli.run(nircli.origin(model, input=X, expect={"n:v": v})).to_dict()["dt"] == 5e-3


def test_a_silent_recording_names_only_an_importer():
    command = expecting(np.zeros((30, 12, 10)))
    found = run_json(*command, expect=1)["expect"]
    assert found["lag"] is None and "--trained-in" not in (found["flags"] or ())
    assert "0 throughout" in run(*command, expect=1).stdout
    assert "0 throughout" in run("origin", *command[1:], expect=2).stderr


def test_the_first_layer_that_differs_is_named():
    arrays = nircli.run(MODEL, X, reset="zero", record="1").arrays
    found = nircli.run(MODEL, X, expect={"output": arrays["output"], "1": arrays["1"]})
    assert found.to_dict()["expect"]["node"] == "1"
