"""Each neuron against its closed form."""

import numpy as np
import pytest

import nircli
from tests.support.memory import build
from tests.support.models import chain

STEPS, DT, X = 60, 1e-3, 0.75
T = np.arange(1, STEPS + 1)


def steady(kind, x=X, steps=STEPS, like="nir", dt=DT, reset=None, **fields):
    node = {"type": kind, **{name: np.full(2, value, "f8") for name, value in fields.items()}}
    model = build(chain(2, n=node))
    run = nircli.run(model, np.full(2, x), hold=steps, like=like, dt=dt, reset=reset, record="n")
    return run.output[:, 0, 0], run.arrays.get("n:v", run.output)[:, 0, 0]


def test_an_integrator_is_a_ramp():
    assert steady("I", r=3)[0] == pytest.approx(3 * X * DT * T)


def test_a_leaky_integrator_goes_from_rest_to_its_level():
    expected = -0.5 + 2 * X * (1 - 0.9**T)
    assert steady("LI", tau=0.01, r=2, v_leak=-0.5)[0] == pytest.approx(expected)


def test_a_slow_leak_keeps_its_digits_in_float32():
    node = {
        "type": "LI",
        **{k: np.full(1, v, "f4") for k, v in {"tau": 1e4, "r": 1, "v_leak": 0}.items()},
    }
    out = nircli.run(build(chain(1, n=node)), np.ones(1), hold=20_000, dt=1).output
    assert out.dtype == "f4" and out[-1, 0, 0] == pytest.approx(1 - (1 - 1e-4) ** 20_000, rel=2e-5)


def test_a_synapse_and_a_membrane_are_two_filters():
    a, b = 0.75, 0.9
    expected = 0.1 + 2 * 3 * X * (1 - b**T - (1 - b) * a * (a**T - b**T) / (a - b))
    found, _ = steady("CubaLI", tau_syn=0.004, tau_mem=0.01, r=2, w_in=3, v_leak=0.1)
    assert found == pytest.approx(expected)


def test_an_if_fires_above_its_threshold_and_not_on_it():
    found, _ = steady("IF", x=0.25, dt=1, r=1, v_threshold=1, v_reset=-0.5)
    assert np.flatnonzero(found).tolist() == list(range(4, STEPS, 7))


def test_a_lif_has_the_period_of_its_closed_form():
    first, period = (int(np.log((1.5 - 1) / (1.5 - v)) / np.log(0.9)) + 1 for v in (0, 0.4))
    found, _ = steady("LIF", tau=0.01, r=2, v_leak=0, v_threshold=1, v_reset=0.4)
    assert np.flatnonzero(found).tolist() == list(range(first - 1, STEPS, period))


def test_a_cuba_lif_is_a_cuba_li_until_it_fires():
    fields = {"tau_syn": 0.004, "tau_mem": 0.01, "r": 2, "v_leak": 0}
    free, (found, v) = steady("CubaLI", **fields)[0], steady("CubaLIF", v_threshold=1, **fields)
    first = np.argmax(free > 1)
    assert (
        found.argmax() == first > 3 and v[first] == 0 and v[:first] == pytest.approx(free[:first])
    )


@pytest.mark.parametrize(("reset", "count"), [("subtract", 44), ("zero", 30), ("v_reset", 20)])
def test_the_reset_can_be_overridden(reset, count):
    assert steady("IF", dt=1, reset=reset, r=1, v_threshold=1, v_reset=-1)[0].sum() == count


def test_snntorch_subtracts_at_the_next_step_as_in_training():
    v, expected = 0, []
    for _ in range(STEPS):
        expected.append(v := 0.9 * v + 0.3 - (v > 1))
    fields = {"tau": 0.01, "r": 10, "v_leak": 0, "v_threshold": 1}
    assert steady("LIF", 0.3, like="snntorch", reset="subtract", **fields)[1] == pytest.approx(
        expected
    )


def test_sinabs_fires_in_bursts_and_has_a_floor():
    assert steady("IF", 2.5, 4, "sinabs", r=7, v_threshold=1)[0].tolist() == [2, 3, 2, 3]
    assert steady("IF", -0.75, 3, "sinabs", r=7, v_threshold=1)[1].tolist() == [-0.75, -1, -1]


@pytest.mark.parametrize("reset", ["zero", "subtract"])
def test_an_infinite_threshold_is_silence(reset):
    assert not steady("IF", reset=reset, r=1, v_threshold=np.inf)[0].any()


def test_a_threshold_and_a_delay():
    nodes = {"t": {"type": "Threshold", "threshold": np.array([0.5, 0.5, 0.5])}}
    nodes["d"] = {"type": "Delay", "delay": np.array([0, 0.0014, 0.0025], "f4")}
    x = np.random.default_rng(0).random((300, 2, 3))
    out = nircli.run(build(chain(3, **nodes)), x, dt=DT).output
    for element, lag in enumerate([0, 1, 3]):
        assert (out[lag:, :, element] == (x[: 300 - lag, :, element] > 0.5)).all()
        assert not out[:lag, :, element].any()
