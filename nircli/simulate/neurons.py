"""A layer of neurons, stepped through time."""

from typing import Any

import numpy as np

from nircli.frameworks.dynamics import Dynamics
from nircli.frameworks.neuron_models import Reset
from nircli.model.blocks import Shape
from nircli.model.tensor import Array

# A decay this near to 1 loses too many digits of its leak in float32.
_SLOW_LEAK = 1e-2
_LATE_RESETS = (Reset.SUBTRACT_NEXT_STEP, Reset.SUBTRACT_AND_HOLD, Reset.ZERO_NEXT_STEP)


def per_sample(values: Array, samples: int, dtype: str) -> Array:
    """Repeat a node's values for each sample, since numpy is slow to broadcast that axis."""
    with np.errstate(over="ignore"):
        values = values.astype(dtype)
    return np.repeat(values[..., None], samples, -1) if values.ndim else values


def coefficients_of(dynamics: Dynamics, dtype: str) -> dict[str, Array]:
    """Return the coefficients of a step, without those that change nothing.

    A slow decay is given as its `leak`, which is 1 − decay.
    """
    wanted = {
        "gain": (dynamics.gain, 1),
        "synapse_decay": (dynamics.synapse_decay, 0),
        "synapse_offset": (dynamics.synapse_offset, 0),
        "offset": (dynamics.offset, 0),
        "threshold": (dynamics.threshold, None),
        "floor": (dynamics.floor, None),
        "reset_to": (dynamics.reset_to, 0),
        "most_spikes": (dynamics.most_spikes, None),
    }
    if (np.abs(1 - dynamics.decay) < _SLOW_LEAK).any():
        wanted["leak"] = np.asarray(1 - dynamics.decay), 0
    else:
        wanted["decay"] = dynamics.decay, None
    found = {}
    for name, (values, neutral) in wanted.items():
        if values is None:
            continue
        with np.errstate(over="ignore"):
            values = values.astype(dtype)
        if neutral is None or (values != neutral).any():
            found[name] = values
    if "threshold" in found:  # no spike times an infinite threshold must be 0
        found["threshold"] = np.asarray(np.nan_to_num(found["threshold"]))
    return found


class Neurons:
    """The state of one layer for a block of samples. `trace` is v after each of the last steps."""

    def __init__(self, dynamics: Dynamics, shape: Shape, samples: int, dtype: str) -> None:
        def spread(values: Array) -> Array:
            return per_sample(values, samples, dtype)

        self.v = np.zeros((*shape, samples), dtype) + spread(dynamics.start)
        self.i = np.zeros_like(self.v) + spread(dynamics.synapse_start)
        self.trace: Array | None = None
        self.is_traced = False
        self._scratch, self._mask = np.empty_like(self.v), np.empty(self.v.shape, bool)
        self._reset = dynamics.reset
        self._reaches = np.greater_equal if dynamics.fires_at_threshold else np.greater
        c: Any = {name: spread(x) for name, x in coefficients_of(dynamics, dtype).items()}
        self._gain, self._offset = c.get("gain"), c.get("offset")
        self._synapse_decay, self._synapse_offset = c.get("synapse_decay"), c.get("synapse_offset")
        self._decay, self._leak = c.get("decay"), c.get("leak")
        self._threshold, self._floor = c.get("threshold"), c.get("floor")
        self._reset_to, self._most_spikes = c.get("reset_to"), c.get("most_spikes")

    def __call__(self, x: Array) -> Array:
        """Take a step for each of the inputs, and return the spikes, or else the membranes."""
        drive = x if self._gain is None else x * self._gain
        if self._synapse_offset is not None:
            drive = drive + self._synapse_offset
        fires = self._threshold is not None
        out = np.empty(x.shape, bool if fires and self._most_spikes is None else self.v.dtype)
        if not fires:
            self.trace = out
        elif self.is_traced:
            self.trace = np.empty(x.shape, self.v.dtype)
        for step in range(len(x)):
            pending_reset = None
            if fires and self._reset in _LATE_RESETS:
                pending_reset = self._reaches(self.v, self._threshold)
            self._integrate(drive[step])
            if fires:
                self._fire(out[step], pending_reset)
            if self.trace is not None:
                self.trace[step] = self.v
        return out

    def _integrate(self, drive: Array) -> None:
        v, i = self.v, self.i
        if self._synapse_decay is not None:
            i *= self._synapse_decay
            i += drive
            drive = i
        if self._decay is not None:
            v *= self._decay
        elif self._leak is not None:
            drive = np.subtract(drive, v * self._leak, out=self._scratch)
        v += drive
        if self._offset is not None:
            v += self._offset

    def _fire(self, z: Array, pending_reset: Any) -> None:
        """Write the spikes to `z`, and reset. `pending_reset` marks those that began above θ."""
        v, threshold = self.v, self._threshold
        tested = v
        if self._reset is Reset.SUBTRACT_NEXT_STEP:
            v -= np.multiply(pending_reset, threshold, out=self._scratch)
        elif self._reset is Reset.ZERO_NEXT_STEP:
            v *= ~pending_reset
        elif self._reset is Reset.SUBTRACT_AND_HOLD:
            tested = v - np.multiply(pending_reset, threshold, out=self._scratch)
        if self._most_spikes is None:
            self._reaches(tested, threshold, out=z)
        else:
            np.floor(np.divide(tested, threshold, out=z), out=z)
            np.clip(z, 0, self._most_spikes, out=z)
        # Products, since masked writes are slow, and would hide a membrane that overflowed.
        if self._reset is Reset.TO_VALUE:
            v *= np.logical_not(z, out=self._mask)
            if self._reset_to is not None:
                v += np.multiply(~self._mask, self._reset_to, out=self._scratch)
        elif self._reset in (Reset.SUBTRACT, Reset.SUBTRACT_AND_HOLD):
            v -= np.multiply(z, threshold, out=self._scratch)
        if self._floor is not None:
            np.maximum(v, self._floor, out=v)
