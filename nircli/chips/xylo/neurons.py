"""Xylo's neuron beside a float one: which shifts and which gain come nearest."""

import numpy as np

from nircli.chips.xylo.network import MOST_SHIFT, Network
from nircli.chips.xylo.stepping import most_spikes
from nircli.frameworks.dynamics import Dynamics
from nircli.frameworks.neuron_models import Reset
from nircli.model.tensor import Array


def decay_of(shift: Array) -> Array:
    """Return the share of a value that a shift keeps at each step."""
    return np.asarray(1 - 0.5**shift)


def exact_shift(decay: Array) -> Array:
    """Return the shift, with its fraction, that keeps this share of a value at each step."""
    return np.asarray(-np.log2(np.clip(1 - decay, 0.5**MOST_SHIFT, 1)))


def nearest_shifts(dynamics: Dynamics) -> tuple[Array, Array]:
    """Return the synapse's shift and the membrane's. With a shift of 0 a synapse passes nothing."""
    synapse = np.maximum(np.round(exact_shift(dynamics.synapse_decay)), 1)
    return synapse, np.round(exact_shift(dynamics.decay))


def synapse_steps(dynamics: Dynamics) -> Array:
    """Return how many times over the synapse passes on its input, in the long run."""
    return np.asarray(1 / np.maximum(1 - dynamics.synapse_decay, 0.5**MOST_SHIFT))


def matching_gain(dynamics: Dynamics, synapse_shift: Array) -> Array:
    """Return the factor for the weights with which a spike adds as much to v as it did before.

    Over time, a weight w adds w·gain/(1 − synapse_decay) in the float neuron, and w·(2^shift − 1)
    on the chip.
    """
    return np.asarray(dynamics.gain * synapse_steps(dynamics) / (2.0**synapse_shift - 1))


def float_neurons(network: Network, path: str, threshold: Array) -> Dynamics:
    """Return a layer's step as it would be without rounding, in the units of its `threshold`."""
    place, zero = network.columns[path], np.zeros(())
    synapse_decay = decay_of(network.synapse_shift[place])
    return Dynamics(
        decay=decay_of(network.membrane_shift[place]),
        gain=synapse_decay,
        offset=network.bias[place] * threshold / np.maximum(network.threshold[place], 1),
        start=zero,
        synapse_decay=synapse_decay,
        synapse_offset=zero,
        synapse_start=zero,
        reset_to=zero,
        reset=Reset.SUBTRACT,
        threshold=threshold,
        most_spikes=most_spikes(network)[place].astype(np.float64),
        fires_at_threshold=True,
    )
