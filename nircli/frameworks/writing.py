"""The fields with which a framework takes a given step: the reverse of `dynamics`."""

from collections.abc import Mapping
from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from nircli.frameworks.dynamics import Dynamics, NodeVariables, dynamics_of
from nircli.frameworks.framework import Framework, Need
from nircli.frameworks.neuron_models import Reset
from nircli.model.node import Node
from nircli.model.primitives import PRIMITIVES, Family
from nircli.model.resolve import Resolved
from nircli.model.tensor import Array, ArrayTensor

# The types besides neurons that `nir convert` knows, each with those that can stand in for it.
STAND_INS: dict[str, tuple[str, ...]] = {
    "Affine": (),
    "Linear": ("Affine",),
    "Conv1d": (),
    "Conv2d": (),
    "SumPool2d": (),
    "AvgPool2d": ("SumPool2d",),
    "Flatten": (),
    "Scale": ("Affine",),
    "Delay": (),
    "Threshold": (),
}
_DECAY_ERROR = 3e-6
# A decay of exactly 1 would need an infinite time constant.
_SLOWEST = 1 - 1e-8
_ZERO, _ONE = np.zeros(()), np.ones(())


class Written(NamedTuple):
    """A neuron node, and what its input must go through: times `gain`, plus `bias`.

    `dynamics` is the step that the framework then takes, in the source's units of voltage.
    """

    node: Node
    gain: Array
    bias: Array
    dynamics: Dynamics


class LayerPlan(NamedTuple):
    """A layer in a framework's types. A `synapse` is a node of its own, before the `neurons`."""

    neurons: Written
    synapse: Written | None = None

    @property
    def first(self) -> Written:
        return self.synapse or self.neurons


def can_hold(framework: Framework, node: Node) -> bool:
    """Return whether the framework has, or `nir convert` can build for it, a node of this type."""
    if not node.is_a(Family.NEURON):
        choices = (node.type, *STAND_INS[node.type]) if node.type in STAND_INS else ()
        return any(kind in framework.types for kind in choices)
    alike = _types_for(framework, node.is_a(Family.SPIKING))
    has_synapse = any("tau_syn" in PRIMITIVES[kind].fields for kind in alike)
    if "tau_syn" in node.specs and not has_synapse:
        return bool(alike) and "LI" in _types_for(framework, spikes=False)
    return bool(alike)


def plan_layer(
    source: Dynamics, like: Resolved, framework: Framework, dt: float
) -> LayerPlan | None:
    """Return how the framework can take this step, or None. `like` is the node that had it."""
    if neurons := written_as(source, like, framework, dt):
        if _varies_within_a_channel(neurons.gain, like):
            neurons = written_as(source, like, framework, dt, moves_gain=False)
        return LayerPlan(neurons) if neurons else None
    if not source.synapse_decay.any():
        return None
    without_synapse = replace(
        source,
        synapse_decay=_ZERO,
        synapse_offset=_ZERO,
        synapse_start=_ZERO,
        gain=_ONE,
        offset=steady_offset(source),
    )
    if not (neurons := written_as(without_synapse, like, framework, dt)):
        return None
    only_synapse = Dynamics(
        decay=source.synapse_decay,
        gain=source.gain * neurons.gain,
        offset=neurons.bias * (1 - source.synapse_decay),
        start=_ZERO,
        synapse_decay=_ZERO,
        synapse_offset=_ZERO,
        synapse_start=_ZERO,
        reset_to=_ZERO,
        reset=Reset.TO_VALUE,
    )
    fields = {name: each for name, each in like.node.fields.items() if name in like.node.specs}
    synapse = written_as(
        only_synapse, replace(like, node=Node(like.node.type, fields)), framework, dt
    )
    return LayerPlan(neurons, synapse) if synapse else None


def written_as(
    source: Dynamics, like: Resolved, framework: Framework, dt: float, moves_gain: bool = True
) -> Written | None:
    """Return the best type of neuron in which the framework has the same decays, or None.

    Without `moves_gain`, the gain goes into the threshold, and not into the weights.
    """

    def rank(kind: str) -> tuple[bool, bool, bool, int]:
        shape_needs = [need for need in _needs_of(framework, kind) if need.is_about_shape]
        variables = NodeVariables(like, framework, dt, feeds_output=True)
        needs_other_shape = not all(need.test(variables).all() for need in shape_needs)
        resets_otherwise = framework.neurons[kind].reset != source.reset
        size = len(PRIMITIVES[kind].fields)
        return needs_other_shape, resets_otherwise, kind != like.node.type, size

    spikes = source.threshold is not None
    for kind in sorted(_types_for(framework, spikes), key=rank):
        if found := _as_type(kind, source, like, framework, dt, _ONE):
            if spikes and not moves_gain and (found.gain > 0).all():
                return _as_type(kind, source, like, framework, dt, found.gain)
            return found
    return None


def steady_offset(dynamics: Dynamics) -> Array:
    """Return what is added to the membrane at each step, once the synapse has settled."""
    through_synapse = dynamics.synapse_offset / (1 - _not_one(dynamics.synapse_decay))
    return np.asarray(dynamics.offset + through_synapse)


def in_other_units(dynamics: Dynamics, scale: Array, shift: Array = _ZERO) -> Dynamics:
    """Return the same step for a membrane that is counted as `scale`·v + `shift`."""

    def voltage(values: Array | None) -> Array | None:
        return None if values is None else values * scale + shift

    return replace(
        dynamics,
        gain=dynamics.gain * scale,
        offset=dynamics.offset * scale + (1 - dynamics.decay) * shift,
        synapse_offset=dynamics.synapse_offset * scale,
        synapse_start=dynamics.synapse_start * scale,
        start=dynamics.start * scale + shift,
        reset_to=dynamics.reset_to * scale + shift,
        threshold=voltage(dynamics.threshold),
        floor=voltage(dynamics.floor),
    )


def fires_on_threshold(dynamics: Dynamics) -> bool:
    """Return whether a membrane that is exactly at the threshold gives a spike."""
    return dynamics.fires_at_threshold or dynamics.most_spikes is not None


def _types_for(framework: Framework, spikes: bool) -> list[str]:
    """Return the types of neuron that can be written, and that do or do not spike."""
    return [
        kind
        for kind, model in framework.neurons.items()
        if model.write and (Family.SPIKING in PRIMITIVES[kind].families) == spikes
    ]


def _needs_of(framework: Framework, kind: str) -> list[Need]:
    return [need for need in framework.needs if kind in need.types]


def _varies_within_a_channel(gain: Array, like: Resolved) -> bool:
    grid = np.broadcast_to(gain, like.output).reshape(like.output[0], -1)
    return not np.allclose(grid, grid[:, :1], 2e-6, 0)


@np.errstate(all="ignore")
def _as_type(
    kind: str, source: Dynamics, like: Resolved, framework: Framework, dt: float, unit: Array
) -> Written | None:
    """Return the layer as this type, with its voltages counted in `unit`s; None if that fails."""
    model = framework.neurons[kind]
    # Where the reset is always to 0, voltages are counted from the source's reset.
    writes_reset = any("reset_to" in formula.names for formula in model.write.values())
    shift = source.reset_to if source.reset is Reset.TO_VALUE and not writes_reset else _ZERO
    wanted = in_other_units(source, 1 / unit, -shift / unit)
    written = replace(like, node=_node_for(wanted, kind, like, framework, dt))

    own_dt = None if callable(framework.dt) else dt
    variables = NodeVariables(written, framework, own_dt)
    needs = [need for need in _needs_of(framework, kind) if not need.is_about_place]
    if not all(need.test(variables).all() for need in needs):
        return None
    found = dynamics_of(written, framework, own_dt)
    gaps = (found.decay - source.decay, found.synapse_decay - source.synapse_decay)
    scale = _threshold_ratio(wanted, found)
    if scale is None or not all((np.abs(gap) <= _DECAY_ERROR).all() for gap in gaps):
        return None

    found = in_other_units(found, scale * unit, shift)
    gain = np.where(source.gain == found.gain, 1, source.gain / found.gain)
    missing = steady_offset(source) - steady_offset(found)
    size = np.maximum(np.abs(steady_offset(wanted) * unit), np.abs(steady_offset(source)))
    is_negligible = np.abs(missing) <= 1e-6 * size
    bias = np.where(is_negligible, 0, missing * (1 - found.synapse_decay) / found.gain)
    if not (np.isfinite(gain).all() and np.isfinite(bias).all()):
        return None
    # The synapse must first fill up with a bias that stands in for an offset.
    unfilled = np.where(found.synapse_decay > _DECAY_ERROR, missing * (bias != 0), 0)
    found = replace(found, synapse_start=found.synapse_start - unfilled)
    return _with_the_same_test(Written(written.node, gain, bias, found), source)


def _threshold_ratio(wanted: Dynamics, found: Dynamics) -> Array | None:
    """Return how many of the wanted units of voltage make one of those found, if any do."""
    if wanted.threshold is None or found.threshold is None:
        return _ONE
    is_same = np.isclose(wanted.threshold, found.threshold, 1e-6, 0)
    ratio = np.where(is_same, 1, wanted.threshold / found.threshold)
    if found.most_spikes is not None and not (wanted.threshold > 0).all():
        return None
    return ratio if ((ratio > 0) & (ratio < inf)).all() else None


def _with_the_same_test(written: Written, source: Dynamics) -> Written:
    """Where one side fires at v > θ and the other at v ≥ θ, move θ to the next float32."""
    found, node = written.dynamics, written.node
    is_single = found.most_spikes is None and source.most_spikes is None
    if not is_single or found.fires_at_threshold == source.fires_at_threshold:
        return written
    stored = node.fields["v_threshold"]
    direction = np.float32(inf if found.fires_at_threshold else -inf)
    values = stored.read().astype(np.float32)
    moved = np.where(np.isfinite(values), np.nextafter(values, direction), values)
    fields = {**node.fields, "v_threshold": ArrayTensor(moved.astype(stored.dtype))}
    found = replace(found, fires_at_threshold=source.fires_at_threshold)
    return written._replace(node=replace(node, fields=fields), dynamics=found)


def _not_one(decay: Array) -> Array:
    return np.where(np.abs(decay - 1) < 1 - _SLOWEST, _SLOWEST, decay)


def _node_for(wanted: Dynamics, kind: str, like: Resolved, framework: Framework, dt: float) -> Node:
    """Return the node that the framework's `write` formulas give."""
    variables = {
        "decay": _not_one(wanted.decay),
        "synapse_decay": _not_one(wanted.synapse_decay),
        "gain": wanted.gain,
        "offset": steady_offset(wanted),
        "threshold": wanted.threshold,
        "reset_to": wanted.reset_to,
        "dt": dt,
    }
    stored = [tensor for name, tensor in like.node.fields.items() if name in like.node.specs]
    dtype = np.result_type(np.float32, *(tensor.dtype for tensor in stored if tensor.is_float))
    formulas = framework.neurons[kind].write
    return _node_with(like, kind, {n: f(variables).astype(dtype) for n, f in formulas.items()})


def _node_with(like: Resolved, kind: str, values: Mapping[str, Array]) -> Node:
    """Keep the tensors that are already right, and write no default that was left out."""
    old, dtype = like.node, next(iter(values.values())).dtype
    fields = {name: tensor for name, tensor in old.fields.items() if name not in old.specs}
    for name, spec in PRIMITIVES[kind].fields.items():
        value = values.get(name, np.asarray(spec.default or 0, dtype))
        stored = old.fields.get(name)
        if stored is None and (value == spec.default).all():
            continue
        if stored and stored.dtype == dtype.name and _is_as_good(stored.read(), value):
            fields[name] = stored
        else:
            fields[name] = ArrayTensor(np.broadcast_to(value, like.output))
    return replace(old, type=kind, fields=fields)


def _is_as_good(stored: Array, value: Array) -> bool:
    """Whether the stored tensor will do. Some importers need exactly one value a layer."""
    is_spread = np.ptp(value) == 0 and np.ptp(stored) != 0
    return np.allclose(stored, value, 5e-7, 0) and not is_spread
