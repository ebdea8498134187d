"""The fields with which a framework takes a given step: the reverse of `dynamics`."""

from collections.abc import Mapping
from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from nircli.frameworks.dynamics import Dynamics, dynamics_of
from nircli.frameworks.framework import Framework
from nircli.frameworks.neuron_models import Reset
from nircli.model.node import Node
from nircli.model.primitives import PRIMITIVES, Family
from nircli.model.resolve import Resolved
from nircli.model.tensor import Array, ArrayTensor

_DECAY_ERROR = 3e-6
# A decay of exactly 1 would need an infinite time constant.
_SLOWEST = 1 - 1e-8


class Written(NamedTuple):
    """A neuron node, and what its input must go through: times `gain`, plus `bias`."""

    node: Node
    gain: Array
    bias: Array
    dynamics: Dynamics
    starts_alike: bool


def written_as(
    source: Dynamics, like: Resolved, framework: Framework, dt: float, moves_gain: bool = True
) -> Written | None:
    """Return the first type of neuron in which the framework has the same decays, or None.

    `like` is the node that had this step. Without `moves_gain`, the gain goes into the threshold.
    """
    spikes = source.threshold is not None
    kinds = sorted(
        framework.neurons, key=lambda kind: (kind != like.node.type, len(PRIMITIVES[kind].fields))
    )
    for kind in kinds:
        is_alike = (Family.SPIKING in PRIMITIVES[kind].families) == spikes
        if (
            is_alike
            and framework.neurons[kind].write
            and (found := _as_type(kind, source, like, framework, dt, np.ones(())))
        ):
            if spikes and not moves_gain and (found.gain > 0).all():
                return _as_type(kind, source, like, framework, dt, found.gain)
            return found
    return None


def _as_type(
    kind: str, source: Dynamics, like: Resolved, framework: Framework, dt: float, unit: Array
) -> Written | None:
    model = framework.neurons[kind]
    # Where the reset is always to 0, voltages are counted from the source's reset.
    keeps_reset = "reset-to" in model.formulas or source.reset is not Reset.TO_VALUE
    shift = np.zeros(()) if keeps_reset else source.reset_to
    with np.errstate(all="ignore"):
        offset = (_steady_offset(source) - (1 - source.decay) * shift) / unit
        threshold = None if source.threshold is None else (source.threshold - shift) / unit
        wanted = {"gain": source.gain / unit, "offset": offset, "threshold": threshold, "dt": dt}
        wanted |= {"decay": _not_one(source.decay), "synapse_decay": _not_one(source.synapse_decay)}
        wanted["reset_to"] = source.reset_to / unit
        dtype = np.result_type(
            np.float32,
            *(
                like[name].dtype
                for name in like.node.specs
                if name in like.node.fields and like[name].is_float
            ),
        )
        node = _node_with(
            like, kind, {name: f(wanted).astype(dtype) for name, f in model.write.items()}
        )
        found = dynamics_of(
            replace(like, node=node), framework, None if callable(framework.dt) else dt
        )
        decays = (found.decay - source.decay, found.synapse_decay - source.synapse_decay)
        if not all((np.abs(gap) <= _DECAY_ERROR).all() for gap in decays):
            return None
        scale = np.ones(())
        if threshold is not None and found.threshold is not None:
            scale = np.where(
                np.isclose(threshold, found.threshold, 1e-6, 0), 1, threshold / found.threshold
            )
            needs_positive = found.most_spikes is not None
            if not ((scale > 0) & (scale < inf)).all() or (
                needs_positive and not (threshold > 0).all()
            ):
                return None
        gain = np.where(
            source.gain == found.gain * scale * unit, 1, source.gain / unit / scale / found.gain
        )
        missing = offset / scale - _steady_offset(found)
        missing = np.where(np.abs(missing) <= 1e-6 * np.abs(offset / scale), 0, missing)
        bias = np.where(missing == 0, 0, missing * (1 - found.synapse_decay) / found.gain)
        pairs = [(source.start - shift, found.start), (source.synapse_start, found.synapse_start)]
        starts_alike = all(np.allclose(a / unit / scale, b, 1e-5, 1e-9) for a, b in pairs)
        starts_alike &= not ((found.synapse_decay > _DECAY_ERROR) & (bias != 0)).any()
    if not (np.isfinite(gain).all() and np.isfinite(bias).all()):
        return None
    return Written(node, gain, bias, found, starts_alike)


def _steady_offset(dynamics: Dynamics) -> Array:
    through_synapse = dynamics.synapse_offset / (1 - _not_one(dynamics.synapse_decay))
    return np.asarray(dynamics.offset + through_synapse)


def _not_one(decay: Array) -> Array:
    return np.where(np.abs(decay - 1) < 1 - _SLOWEST, _SLOWEST, decay)


def _node_with(like: Resolved, kind: str, values: Mapping[str, Array]) -> Node:
    """Keep the tensors that are already right, and spell out no default that was not."""
    old, fields = like.node, {n: t for n, t in like.node.fields.items() if n not in like.node.specs}
    for name, spec in PRIMITIVES[kind].fields.items():
        value = values.get(name, np.asarray(spec.default or 0, next(iter(values.values())).dtype))
        stored = old.fields.get(name)
        if stored is None and (value == spec.default).all():
            continue
        is_right = (
            stored
            and stored.dtype == value.dtype.name
            and np.allclose(stored.read(), value, 5e-7, 0)
        )
        fields[name] = (
            stored if stored and is_right else ArrayTensor(np.broadcast_to(value, like.output))
        )
    return replace(old, type=kind, fields=fields)


def can_hold(framework: Framework, node: Node) -> bool:
    """Whether the framework has, or `nir convert` can build for it, a node of this type."""
    written = [PRIMITIVES[kind] for kind, model in framework.neurons.items() if model.write]
    if node.is_a(Family.NEURON):
        spikes = node.is_a(Family.SPIKING)
        alike = [each for each in written if (Family.SPIKING in each.families) == spikes]
        has_synapse = any("tau_syn" in each.fields for each in alike) or any(
            each.name == "LI" for each in written
        )
        return bool(alike) and ("tau_syn" not in node.specs or has_synapse)
    equals = {"Linear": "Affine", "Scale": "Affine", "AvgPool2d": "SumPool2d"}
    return node.type in framework.types or equals.get(node.type) in framework.types
