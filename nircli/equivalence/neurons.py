"""A neuron layer's step, in numbers that are equal whenever two layers step alike.

They are the fields that would give this step under the format's own equations, with time counted
in steps. So they do not depend on the framework, or on the fields that it ignores.
"""

from collections.abc import Mapping
from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from nircli.equivalence.tolerance import DEFAULT_RTOL
from nircli.frameworks.dynamics import Dynamics
from nircli.frameworks.neuron_models import Reset
from nircli.model.blocks import Shape
from nircli.model.tensor import Array

# A layer lists a number only if some neuron has another value than this.
USUAL_VALUES = {
    "tau_syn": 1.0,
    "tau": inf,
    "v_leak": 0.0,
    "v_threshold": inf,
    "v_reset": 0.0,
    "start voltage": 0.0,
    "constant current": 0.0,
    "start current": 0.0,
    "lowest voltage": -inf,
    "most spikes": inf,
}
TIMES = frozenset({"tau_syn", "tau", "delay"})
VOLTAGES = frozenset({*USUAL_VALUES, "threshold"} - TIMES - {"most spikes"})
SAME_STEP = "in the same step"

# In float32, a decay that is this near to 1 is 1. Ports write a neuron with no leak in this way.
_NO_LEAK = 6e-8
_SAME_VOLTAGE = 1e-6
_RESET_WORDS = {
    Reset.TO_VALUE: "set to a value",
    Reset.ZERO_NEXT_STEP: "set to 0, a step later",
    Reset.SUBTRACT: "subtract",
    Reset.SUBTRACT_NEXT_STEP: "subtract, a step later",
    Reset.SUBTRACT_AND_HOLD: "subtract, and hold",
    Reset.NONE: "none",
}


class NeuronForm(NamedTuple):
    """A layer's neurons in normal form.

    `fields` and the gains are flat.

    An input is multiplied by `step_gain` at each step. `gain` is that times the time constants:
    the voltage at which a constant input of 1 settles.
    """

    fields: dict[str, Array]
    gain: Array
    step_gain: Array


def neuron_form(dynamics: Dynamics, shape: Shape) -> NeuronForm:
    tau, tau_syn = _time_constant(dynamics.decay), _time_constant(dynamics.synapse_decay)
    leaks = np.isfinite(tau)
    rest = dynamics.offset * np.where(leaks, tau, 1)
    found = {
        "tau_syn": tau_syn,
        "tau": tau,
        "v_leak": rest,
        "v_threshold": dynamics.threshold,
        "v_reset": dynamics.reset_to if dynamics.reset is Reset.TO_VALUE else None,
        "start voltage": _difference(dynamics.start, np.where(leaks, rest, 0)),
        "constant current": dynamics.synapse_offset,
        "start current": dynamics.synapse_start,
        "lowest voltage": dynamics.floor,
        "most spikes": dynamics.most_spikes,
    }
    gain = dynamics.gain * np.where(leaks, tau, 1) * np.where(np.isfinite(tau_syn), tau_syn, 1)

    def flat(values: Array) -> Array:
        return np.broadcast_to(np.asarray(values, np.float64), shape).ravel()

    fields = {
        name: flat(values)
        for name, values in found.items()
        if values is not None and (values != USUAL_VALUES[name]).any()
    }
    return NeuronForm(fields, flat(gain), flat(dynamics.gain))


def way_of_firing(dynamics: Dynamics) -> dict[str, str]:
    """Return in words what the numbers of a `NeuronForm` do not say."""
    found = {"output": "a step late" if dynamics.is_late else SAME_STEP}
    if dynamics.threshold is None:
        return found
    if dynamics.most_spikes is not None:
        fires = "several spikes in a step"
    elif dynamics.fires_at_threshold:
        fires = "at or above the threshold"
    else:
        fires = "above the threshold"
    return {"reset": _RESET_WORDS[dynamics.reset], "fires": fires, **found}


def has_synapse(fields: Mapping[str, Array]) -> bool:
    return "tau_syn" in fields and bool((np.abs(fields["tau_syn"] - 1) > DEFAULT_RTOL).any())


def neuron_kind(fields: Mapping[str, Array], is_spiking: bool) -> str:
    """Return the name of the simplest type of neuron that has these numbers."""
    if has_synapse(fields):
        stem = "CubaLI"
    elif "tau" in fields:
        stem = "LI"
    else:
        stem = "I"
    return f"{stem}F" if is_spiking else stem


def with_reset_at_zero(dynamics: Dynamics) -> Dynamics:
    """Return a layer with the same spikes, whose voltages are counted from the one of its reset."""
    is_set = dynamics.reset is Reset.TO_VALUE and dynamics.most_spikes is None
    if dynamics.threshold is None or not is_set:
        return dynamics
    shift = dynamics.reset_to
    return replace(
        dynamics,
        offset=_difference(dynamics.offset, shift / _time_constant(dynamics.decay)),
        start=_difference(dynamics.start, shift),
        threshold=dynamics.threshold - shift,
        floor=None if dynamics.floor is None else dynamics.floor - shift,
        reset_to=np.zeros(()),
    )


def _time_constant(decay: Array) -> Array:
    leak = np.asarray(1 - decay, np.float64)
    return np.where(np.abs(leak) < _NO_LEAK, inf, 1 / leak)


def _difference(a: Array, b: Array) -> Array:
    """Return a - b, or 0 where that is only rounding."""
    return np.where(np.abs(a - b) < _SAME_VOLTAGE * np.abs(a), 0, a - b)
