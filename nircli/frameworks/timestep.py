"""The time step, which files do not record."""

from math import floor, inf, log10
from typing import NamedTuple

import numpy as np

from nircli.circuit.circuit import Circuit
from nircli.frameworks.dynamics import values_of
from nircli.frameworks.formulas import Formula
from nircli.frameworks.framework import Framework
from nircli.model.graph import Graph
from nircli.model.primitives import Family, Role
from nircli.model.tensor import Array

_AGREEMENT = 1e-4
_LARGEST_GUESS = 1e-3


class TimeStep(NamedTuple):
    """`dt` is None where each layer has its own. `reason` is the `dt_from` of a report."""

    dt: float | None
    reason: str


def time_step(circuit: Circuit, framework: Framework, given: float | None = None) -> TimeStep:
    if given is not None:
        return TimeStep(given, "given")
    if framework.dt is None:
        return implied_time_step(circuit)
    return TimeStep(None if isinstance(framework.dt, Formula) else framework.dt, "framework")


def stored_time_step(root: Graph) -> float | None:
    """Return the `dt` in the root's metadata, if that is one positive number."""
    stored = root.fields.get("metadata/dt")
    if stored is None or not stored.is_numeric or stored.size != 1 or stored.dtype == "bool":
        return None
    # By way of text, so that a float32 of 0.001 is 0.001.
    dt = float(str(stored.read().ravel()[0]))
    return dt if 0 < dt < inf else None


def implied_time_step(circuit: Circuit) -> TimeStep:
    """Return the first time step that the model bears out, in the order of docs/run.md."""
    if dt := stored_time_step(circuit.root):
        return TimeStep(dt, "metadata")
    leaky = [each for each in circuit.resolved.values() if each.node.is_a(Family.LEAKY)]
    constants = [
        values_of(each, name).ravel()
        for each in circuit.resolved.values()
        for name, spec in each.node.specs.items()
        if spec.role is Role.TIME_CONSTANT
    ]
    every = np.concatenate([np.empty(0), *constants])
    if (least := every[_counts(every)].min(initial=inf)) == inf:
        return TimeStep(1.0, "no time constants")
    pairs = [
        np.reshape(np.broadcast_arrays(values_of(each, name), values_of(each, "r")), (2, -1))
        for each in leaky
        for name in each.node.specs.keys() & {"tau", "tau_mem"}
    ]
    tau, r = np.hstack([np.empty((2, 0)), *pairs])
    tau, r = tau[_counts(tau)], r[_counts(tau)]
    with np.errstate(all="ignore"):
        if (r != 1).any():
            if dt := one_round_number(tau / r):
                return TimeStep(dt, "tau/r")
            if dt := one_round_number(tau * _lambert(1 / r)):
                return TimeStep(dt, "rockpool")
    if least >= 1:
        return TimeStep(1.0, "steps")
    power = max(floor(log10(least * (1 + 1e-6))) - 1, -300)
    return TimeStep(min(float(f"1e{power}"), _LARGEST_GUESS), "guess")


def _counts(time_constants: Array) -> Array:
    return np.asarray((time_constants > 0) & (time_constants < inf))


def one_round_number(values: Array) -> float | None:
    """Return the number of two significant digits that all of `values` are, if there is one."""
    number = float(f"{values[0]:.1e}")
    return number if 0 < number < inf and np.allclose(values, number, _AGREEMENT, 0) else None


def _lambert(y: Array) -> Array:
    """Return the m for which m·e^m = y, by Newton's method."""
    m: Array = np.log1p(y)
    for _ in range(12):
        m = m - (m - y * np.exp(-m)) / (1 + m)
    return m
