"""From float neurons to Xylo's: shifts, gains, thresholds, and a place for the bias."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from nircli.chips.xylo.network import MOST_STATE, MOST_WEIGHT
from nircli.chips.xylo.neurons import exact_shift, matching_gain, nearest_shifts, synapse_steps
from nircli.frameworks.neuron_models import Reset
from nircli.model.tensor import Array
from nircli.rewrite.edit import Refusal
from nircli.rewrite.passes.chips.choices import LayerChoice
from nircli.rewrite.passes.chips.dense_model import DenseLayer

# The vendor's quantizer keeps 8 bits of a neuron's weights up to this threshold over the largest.
HIGHEST_THRESHOLD = MOST_STATE / MOST_WEIGHT
# Beside larger weights than this many thresholds, the threshold would round to almost nothing.
LARGEST_WEIGHT = 64
# A shift is tried on its other side only if the exact one is at least this far from the nearest.
_WORTH_TRYING = 0.1


@dataclass(frozen=True, eq=False)
class XyloLayer:
    """A layer in the chip's terms, before rounding. `bias` is added to the voltage at each step.

    `weights` has a matrix for each layer or Input that feeds it. `activity` is how many spikes the
    whole layer gives in a step, on average, if that was measured.
    """

    path: str
    weights: Mapping[str, Array]
    threshold: Array
    bias: Array
    synapse_shift: Array
    membrane_shift: Array
    activity: float = 0.0

    @property
    def size(self) -> int:
        return len(self.threshold)

    @property
    def largest_weights(self) -> Array:
        """The largest magnitude among each neuron's weights."""
        matrices = [np.zeros((self.size, 1)), *self.weights.values()]
        return np.asarray(np.abs(np.hstack(matrices)).max(axis=1))


def other_side(decay: Array, nearest: Array, least: int) -> Array:
    """Return the second nearest shifts, or the nearest where these are all but exact."""
    miss = exact_shift(decay) - nearest
    return np.asarray(np.maximum(nearest + np.sign(miss) * (np.abs(miss) >= _WORTH_TRYING), least))


def xylo_layer(layer: DenseLayer, choice: LayerChoice, is_voltage: bool) -> XyloLayer:
    """Return the layer that comes nearest. One that `is_voltage` is read by it, and never fires."""
    dynamics = layer.dynamics
    synapse_shift, membrane_shift = nearest_shifts(dynamics)
    if choice.is_synapse_far:
        synapse_shift = other_side(dynamics.synapse_decay, synapse_shift, 1)
    if choice.is_membrane_far:
        membrane_shift = other_side(dynamics.decay, membrane_shift, 0)
    gain = matching_gain(dynamics, synapse_shift) * choice.gain
    weights = {source: matrix * gain[:, None] for source, matrix in layer.weights.items()}
    # What the constant input adds to v at each step, once the current has settled.
    into_synapse = dynamics.gain * layer.bias + dynamics.synapse_offset
    bias = into_synapse * synapse_steps(dynamics) + dynamics.offset
    found = XyloLayer(layer.path, weights, np.ones(layer.size), bias, synapse_shift, membrane_shift)
    if is_voltage:
        # With one threshold at the top of the range, all neurons get one scale, and so compare.
        top = HIGHEST_THRESHOLD * (found.largest_weights.max() or 1) / choice.gain
        return replace(found, threshold=np.full(layer.size, top), bias=bias * choice.gain)
    assert dynamics.threshold is not None
    # The chip counts its voltage from 0, so the value that a spike resets to becomes 0.
    zero = dynamics.reset_to if dynamics.reset is Reset.TO_VALUE else 0
    threshold = dynamics.threshold - zero
    if not ((threshold > 0) & np.isfinite(threshold)).all():
        cause = f"{layer.path} has a threshold that is infinite, or not above its reset"
        raise Refusal(cause, hint="`nir replace`, to set its v_threshold")
    bias = (bias - (1 - dynamics.decay) * zero) * choice.gain
    return replace(found, threshold=threshold, bias=bias)


def bias_in_weights(layer: XyloLayer, source: str, activity: float) -> XyloLayer:
    """Spread the bias over the spikes of a source that gives `activity` of them in a step."""
    for_each_spike = layer.bias / (activity * (2**layer.synapse_shift - 1))
    weights = {**layer.weights, source: layer.weights[source] + for_each_spike[:, None]}
    return replace(layer, weights=weights, bias=np.zeros(layer.size))


def bias_in_threshold(layer: XyloLayer) -> XyloLayer:
    """Lower the threshold by the voltage at which the bias alone would settle, up to a limit."""
    settled = layer.bias * 2 ** np.minimum(layer.membrane_shift, 3)
    threshold = np.clip(layer.threshold - settled, layer.threshold / 3, layer.threshold * 3)
    return replace(layer, threshold=threshold, bias=np.zeros(layer.size))


def ready_to_round(layer: XyloLayer) -> XyloLayer:
    """Return the layer as it must be written for the vendor's quantizer to keep its meaning."""
    most = LARGEST_WEIGHT * layer.threshold[:, None]
    layer = replace(layer, weights={s: np.clip(w, -most, most) for s, w in layer.weights.items()})
    largest = layer.largest_weights
    # Where a high threshold lowers the scale of the weights, the quantizer forgets the bias.
    bias = layer.bias * np.minimum(HIGHEST_THRESHOLD * largest / layer.threshold, 1)
    # It does not scale a neuron without weights at all.
    has_none = largest == 0
    bias = np.where(has_none, layer.bias * MOST_WEIGHT / layer.threshold, bias)
    return replace(layer, threshold=np.where(has_none, MOST_WEIGHT, layer.threshold), bias=bias)


def with_first_neuron_in_range(layer: XyloLayer) -> XyloLayer:
    """Raise the first neuron's largest weight, if need be, until its threshold fits in 16 bits."""
    least = layer.threshold[0] / int(HIGHEST_THRESHOLD)
    largest = layer.largest_weights[0]
    if not 0 < largest < least:
        return layer
    weights = {source: matrix.copy() for source, matrix in layer.weights.items()}
    row = next(matrix[0] for matrix in weights.values() if np.abs(matrix[0]).max() == largest)
    row[np.abs(row).argmax()] *= least / largest
    return replace(layer, weights=weights)


def without_faint_loops(layer: XyloLayer, before: str) -> XyloLayer:
    """Drop the weights from any layer but the one `before` it, if they all round to 0."""
    step = np.maximum(layer.largest_weights / MOST_WEIGHT, layer.threshold / MOST_STATE)
    kept = {
        source: matrix
        for source, matrix in layer.weights.items()
        if source == before or np.round(matrix / step[:, None]).any()
    }
    return replace(layer, weights=kept)
