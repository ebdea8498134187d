"""The time step, which files do not record."""

from math import floor, inf, log10
from typing import NamedTuple

import numpy as np

from nircli.frameworks.stored_layers import StoredModel, joined
from nircli.model.graph import Graph
from nircli.model.tensor import Array

DT_FIELD = "metadata/dt"
# The reasons for a time step that nobody stated, from the best founded to the least.
INFERRED = ("framework", "tau/r", "rockpool", "r", "steps", "guess", "no time constants")
_AGREEMENT = 1e-4
_LARGEST_GUESS = 1e-3


class TimeStep(NamedTuple):
    """A model's time step, and how it is known.

    `dt` is None where each layer has its own. `reason` is the `dt_from` of a report.
    """

    dt: float | None
    reason: str

    @property
    def is_known(self) -> bool:
        """Whether the user or the file states it."""
        return self.reason in ("given", "metadata")


def stored_time_step(root: Graph) -> float | None:
    """Return the `dt` in the root's metadata, if that is one positive number."""
    stored = root.fields.get(DT_FIELD)
    if stored is None or not stored.is_numeric or stored.size != 1 or stored.dtype == "bool":
        return None
    # By way of text, so that a float32 of 0.001 is 0.001.
    dt = float(str(stored.read().ravel()[0]))
    return dt if 0 < dt < inf else None


def fields_time_step(model: StoredModel) -> TimeStep:
    """Return the first time step that fits the neurons' fields, in the order of docs/run.md."""
    constants = [layer["tau"] for layer in model.leaky]
    constants += [layer["tau_syn"] for layer in model.leaky if layer.has_synapse]
    every = joined(constants)
    if (least := every[_is_usable(every)].min(initial=inf)) == inf:
        return TimeStep(1.0, "no time constants")
    tau, r = tau_and_r(model)
    with np.errstate(all="ignore"):
        if (r != 1).any():
            if dt := one_round_number(tau / r):
                return TimeStep(dt, "tau/r")
            if dt := one_round_number(rockpool_steps(tau, r)):
                return TimeStep(dt, "rockpool")
    if least >= 1:
        return TimeStep(1.0, "steps")
    power = max(floor(log10(least * (1 + 1e-6))) - 1, -300)
    return TimeStep(min(float(f"1e{power}"), _LARGEST_GUESS), "guess")


def tau_and_r(model: StoredModel) -> tuple[Array, Array]:
    """Return both for each leaky neuron whose `tau` is finite and above 0."""
    pairs = [np.broadcast_arrays(layer["tau"], layer["r"]) for layer in model.leaky]
    tau, r = joined([pair[0] for pair in pairs]), joined([pair[1] for pair in pairs])
    return tau[_is_usable(tau)], r[_is_usable(tau)]


def one_round_number(values: Array, tolerance: float = _AGREEMENT) -> float | None:
    """Return the number with two significant digits that all of `values` equal, if there is one."""
    if not values.size:
        return None
    number = float(f"{values[0]:.1e}")
    return number if 0 < number < inf and np.allclose(values, number, tolerance, 0) else None


def rockpool_steps(tau: Array, r: Array) -> Array:
    """Return the dt for which r = e^−m/m, where m = dt/tau. Newton's method finds m."""
    m: Array = np.log1p(1 / r)
    for _ in range(12):
        m = m - (m - np.exp(-m) / r) / (1 + m)
    return np.asarray(tau * m)


def _is_usable(time_constants: Array) -> Array:
    return np.asarray((time_constants > 0) & (time_constants < inf))
