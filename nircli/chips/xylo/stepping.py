"""Xylo's integer arithmetic in numpy. It is the reference for the compiled step.

At each step a neuron with the current i and the voltage v does this, where sat keeps a value within
16 bits, and loss(a, d) is a >> d, but at least 1 for an a above 0:

    i = sat(i + n·w)        for each source in turn, with its n spikes and its weight w
    i = i - loss(i, synapse_shift)
    v = sat(v + sat(sat(i - loss(v, membrane_shift)) + bias))
    z = v // threshold      within 0 and the most spikes of a step
    v = v - z·threshold

The sources are this step's input, and the hidden spikes of the step before.
"""

from typing import NamedTuple

import numpy as np

from nircli.chips.xylo.network import (
    LEAST_STATE,
    MOST_HIDDEN_SPIKES,
    MOST_READOUT_SPIKES,
    MOST_STATE,
    Network,
)
from nircli.model.tensor import Array


class Steps(NamedTuple):
    """Some steps of all neurons, as steps × neurons × samples. States are kept only on request."""

    spikes: Array
    voltages: Array | None
    currents: Array | None


class Overflows(NamedTuple):
    """For each neuron, at how many steps it met a limit."""

    currents: Array
    voltages: Array
    spikes: Array


def most_spikes(network: Network) -> Array:
    is_hidden = np.arange(network.size) < network.hidden
    return np.where(is_hidden, MOST_HIDDEN_SPIKES, MOST_READOUT_SPIKES).astype(np.int32)


class Stepper:
    """The state of a network for a block of samples."""

    def __init__(self, network: Network, samples: int) -> None:
        def per_sample(values: Array) -> Array:
            # numpy is slow to broadcast along the last axis.
            return np.repeat(values[:, None], samples, axis=1)

        self._network = network
        # All sums stay under 2^24, so a product of float32 is exact, and it is the quickest.
        self._weights = np.ascontiguousarray(network.weights.T, np.float32)
        self._sources = np.zeros((len(network.weights), samples), np.float32)
        self._largest_weights = np.abs(self._weights).max(axis=0)
        self._current = np.zeros((network.size, samples), np.int32)
        self._voltage = np.zeros_like(self._current)
        self._synapse_shift = per_sample(network.synapse_shift)
        self._membrane_shift = per_sample(network.membrane_shift)
        self._bias = per_sample(network.bias) if network.bias.any() else None
        self._threshold = per_sample(network.threshold)
        self._most_spikes = per_sample(most_spikes(network))
        self._divisor = np.maximum(self._threshold, 1).astype(np.float32)
        self._always_fire = np.flatnonzero(network.threshold == 0)
        self._wrap = np.flatnonzero(network.membrane_shift == 0)
        self._overflows = Overflows(*np.zeros((3, network.size), np.int64))

    def advance(self, inputs: Array, keeps_states: bool) -> Steps:
        """Take a step for each of the `inputs`: steps × channels × samples, of 0 to 15 spikes."""
        network, shape = self._network, (len(inputs), *self._current.shape)
        spikes = np.empty(shape, np.uint8)
        voltages, currents = np.empty((2, *shape), np.int16) if keeps_states else (None, None)
        for step, counts in enumerate(inputs):
            self._sources[: network.inputs] = counts
            self._receive()
            self._integrate()
            spikes[step] = self._fire()
            self._sources[network.inputs :] = spikes[step, : network.hidden]
            if voltages is not None and currents is not None:
                voltages[step], currents[step] = self._voltage, self._current
        return Steps(spikes, voltages, currents)

    def overflows(self) -> Overflows:
        return self._overflows

    def _receive(self) -> None:
        before, sources = self._current, self._sources
        self._current = before + (self._weights @ sources).astype(np.int32)
        reach = (self._largest_weights @ sources).max()
        if max(before.max(), -before.min()) + reach <= MOST_STATE:
            return
        # Only where a partial sum might saturate does the order of the sources matter.
        at_risk = np.abs(before) + np.abs(self._weights) @ sources > MOST_STATE
        neurons, samples = np.nonzero(at_risk)
        if not len(neurons):
            return
        current, has_saturated = before[at_risk], np.zeros(len(neurons), bool)
        for source in np.flatnonzero(sources.any(axis=1)):
            added = self._weights[neurons, source] * sources[source, samples]
            total = current + added.astype(np.int32)
            current = _saturated(total)
            has_saturated |= current != total
        self._current[at_risk] = current
        np.add.at(self._overflows.currents, neurons, has_saturated)

    def _integrate(self) -> None:
        current, voltage = self._current, self._voltage
        current -= _loss(current, self._synapse_shift)
        leak = -_loss(voltage, self._membrane_shift)
        if len(self._wrap):  # the simulator negates in 16 bits, where 32,768 wraps around
            leak[self._wrap] = leak[self._wrap].astype(np.int16)
        change = current + leak
        has_saturated = np.zeros(voltage.shape, bool)
        _saturate(change, has_saturated)
        if self._bias is not None:
            change += self._bias
            _saturate(change, has_saturated)
        voltage += change
        _saturate(voltage, has_saturated)
        if has_saturated.any():
            self._overflows.voltages[:] += has_saturated.sum(axis=1)

    def _fire(self) -> Array:
        voltage = self._voltage
        # Of two numbers of 16 bits, the float32 quotient has the right whole part.
        quotient = np.divide(np.maximum(voltage, 0), self._divisor, dtype=np.float32)
        wanted = quotient.astype(np.int32)
        if len(self._always_fire):
            wanted[self._always_fire] = np.where(voltage[self._always_fire] >= 0, MOST_STATE, 0)
        is_clipped = wanted > self._most_spikes
        if is_clipped.any():
            self._overflows.spikes[:] += is_clipped.sum(axis=1)
            np.minimum(wanted, self._most_spikes, out=wanted)
        voltage -= wanted * self._threshold
        return np.asarray(wanted)


def _loss(values: Array, shifts: Array) -> Array:
    # For a value of 0 or less, the second term is the value, which is never the larger.
    return np.asarray(np.maximum(values >> shifts, np.minimum(values, 1)))


def _saturated(values: Array) -> Array:
    return np.asarray(np.clip(values, LEAST_STATE, MOST_STATE))


def _saturate(values: Array, has_saturated: Array) -> None:
    """Keep the values within 16 bits, and mark those that were not."""
    if values.max() > MOST_STATE or values.min() < LEAST_STATE:
        has_saturated |= (values > MOST_STATE) | (values < LEAST_STATE)
        values[:] = _saturated(values)
