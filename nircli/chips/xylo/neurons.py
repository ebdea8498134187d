"""Xylo's neuron beside a float one: which shifts and which gain come nearest."""

import numpy as np

from nircli.chips.xylo.network import MOST_SHIFT
from nircli.frameworks.dynamics import Dynamics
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


def matching_gain(dynamics: Dynamics, synapse_shift: Array) -> Array:
    """Return the factor for the weights with which a spike adds as much to v as it did before.

    Over time, a weight w adds w·gain/(1 − synapse_decay) in the float neuron, and w·(2^shift − 1)
    on the chip.
    """
    steps = 2 ** exact_shift(dynamics.synapse_decay)
    return np.asarray(dynamics.gain * steps / (2.0**synapse_shift - 1))
