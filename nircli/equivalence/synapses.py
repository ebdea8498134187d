"""Joining a neuron layer with the layer before it, where that only serves as its synapse.

A port writes a CubaLIF in this way, as an LI and a LIF, for a framework that has no CubaLIF.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from nircli.equivalence.factors import Diagonal, Kernel
from nircli.equivalence.layers import NormalLayer, Route
from nircli.equivalence.maps import LinearMap
from nircli.equivalence.neurons import SAME_STEP, has_synapse
from nircli.equivalence.normal_form import NormalForm
from nircli.model.primitives import Family
from nircli.model.tensor import Array


def with_synapses_joined(form: NormalForm) -> NormalForm:
    """Return a form that computes the same; `form` itself if it has no such layers."""
    layers = dict(form.layers)
    user_counts = Counter(source for source, _ in form.edges())
    for path, layer in form.layers.items():
        if path not in layers or not _is_plain_neuron(layer) or len(layer.maps) != 1:
            continue
        ((route, linear),) = layer.maps.items()
        before = layers.get(route.source or "")
        if before is None or route != Route(before.path) or user_counts[before.path] > 1:
            continue
        has_bias = any(bias.values.any() for bias in layer.biases.values())
        if has_bias or not _is_a_filter(before) or (gains := _gains(linear)) is None:
            continue
        fed = before.with_input_times(gains)
        fields = {**layer.fields, "tau_syn": before.values_of("tau")}
        layers[path] = replace(layer, fields=fields, maps=fed.maps, biases=fed.biases)
        del layers[before.path]
    return form if len(layers) == len(form.layers) else replace(form, layers=layers)


def _is_plain_neuron(layer: NormalLayer) -> bool:
    """Return whether these are neurons with no current of their own."""
    if layer.is_opaque or not layer.node.is_a(Family.NEURON) or has_synapse(layer.fields):
        return False
    return not layer.fields.keys() & {"constant current", "start current"}


def _is_a_filter(layer: NormalLayer) -> bool:
    """Return whether a layer does nothing but let its input decay."""
    if not _is_plain_neuron(layer) or layer.rules != {"output": SAME_STEP}:
        return False
    return layer.fields.keys() <= {"tau", "tau_syn"}


def _gains(linear: LinearMap) -> Array | None:
    """Return the gain of each element, if the map mixes none."""
    match linear.chains:
        case [[Diagonal(values)]]:
            return values
        case [[Kernel(window=None) as kernel]] if linear.inputs == linear.outputs:
            if np.count_nonzero(kernel.weight) == np.count_nonzero(kernel.weight.diagonal()):
                return np.asarray(kernel.weight.diagonal() * kernel.rows * kernel.columns)
    return None
