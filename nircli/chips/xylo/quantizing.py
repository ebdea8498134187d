"""Rockpool's two ways from floats to Xylo's integers, with their mistakes."""

from dataclasses import replace

import numpy as np

from nircli.chips.xylo.network import MOST_STATE, MOST_WEIGHT, Network
from nircli.model.tensor import Array


def quantized(network: Network, scaling: str) -> Network:
    """Return the network with whole numbers, as the vendor's quantizer of that name rounds them."""
    return _by_channel(network) if scaling == "channel" else _globally(network)


def _full_scale(largest: Array) -> Array:
    """Return the factor that makes `largest` the largest weight; 1 where that is 0."""
    return np.asarray(MOST_WEIGHT / np.where(largest == 0, MOST_WEIGHT, largest))


def limited_by_threshold(network: Network) -> Array:
    """Return which neurons get smaller weights under `channel`, so that their threshold fits."""
    largest = np.abs(network.weights).max(axis=0)
    is_over = np.abs(np.round(network.threshold * _full_scale(largest))) > MOST_STATE
    return np.asarray(is_over & (largest != 0))


def _by_channel(network: Network) -> Network:
    scale = _full_scale(np.abs(network.weights).max(axis=0))
    # The bias keeps this scale, even where the threshold then lowers it for the weights.
    bias = np.round(network.bias * scale)
    is_limited = limited_by_threshold(network)
    scale[is_limited] = MOST_STATE / network.threshold[is_limited]
    weights, threshold = np.round(network.weights * scale), np.round(network.threshold * scale)
    return replace(network, weights=weights, threshold=threshold, bias=bias)


def _globally(network: Network) -> Network:
    hidden, readout = slice(network.hidden), slice(network.hidden, None)
    scale = np.empty(network.size)
    for part in (hidden, readout):
        largest = max(np.abs(network.weights[:, part]).max(), np.abs(network.bias[part]).max())
        scale[part] = _full_scale(largest)
    weights, threshold = np.round(network.weights * scale), np.round(network.threshold * scale)
    # The readout's bias takes the scale of the hidden neurons.
    bias = np.round(network.bias * scale[0])
    for part in (hidden, readout):
        if threshold[part].max() > MOST_STATE:
            factor = MOST_STATE / threshold[part].max()
            threshold[part] = np.round(threshold[part] * factor)
            weights[:, part] = np.round(weights[:, part] * factor)
            if part is readout:  # its factor also hits the weights between hidden neurons
                between = slice(network.inputs, None), hidden
                weights[between] = np.round(weights[between] * factor)
    return replace(network, weights=weights, threshold=threshold, bias=bias)
