"""What a check can say once it knows which framework trained the model."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nircli.model.graph import Graph
from nircli.model.ops import SetFields
from nircli.model.primitives import Family, ShapeRule
from nircli.model.resolve import Resolved, resolve
from nircli.model.tensor import ArrayTensor, Tensor
from nircli.rules.checked_model import CheckedModel
from nircli.rules.finding import Finding, Level
from nircli.rules.rule import rule

if TYPE_CHECKING:
    from nircli.frameworks.framework import Framework

# With a time constant of this many steps, the decay is exactly 1 in float32.
_ENDLESS = 1e8
# Each time constant, with the field that an exporter works out from it.
_PARTNERS = {"tau": "r", "tau_mem": "r", "tau_syn": "w_in"}


@rule("misleading-export", Level.WARNING)
def misleading_export(model: CheckedModel) -> Iterator[Finding]:
    """The file means one thing to the framework that wrote it, and another to every other reader.

    Spyx writes the weights after a Flatten for images with their channels last. In a recurrent
    layer it writes an edge from the input to the recurrent weights, though the input goes to the
    neurons. `nir run` and `nir convert` allow for both. With `--target`, that rule reports them.
    """
    target = model.settings.target
    if target and target.importer and not target.is_chip:
        return
    if not any(isinstance(n, Graph) or n.rule is ShapeRule.FLATTEN for n in model.nodes.values()):
        return
    from nircli.importers.reading import surprises_of
    from nircli.rules.importing import convert_command

    if reading := model.reading:
        command = convert_command(model.root, "nir", model.settings.training)
        for habit, (path, own, usual, _) in surprises_of(model.fixed, reading.framework):
            message = f"{path}: {reading.framework.title} {own}, but every other reader {usual}"
            hint = f"{command}, or --to the framework that will read it"
            yield Finding(path, message, hint, reason=str(habit.name))


class DecayRepair(NamedTuple):
    """The op that gives a layer's time constants usable values, and the words for it."""

    op: SetFields
    hint: str


def clamped_decay_repair(model: CheckedModel, path: str) -> DecayRepair | None:
    """Return the repair for negative or infinite time constants that stand for a decay of 1.

    That is certain if the training framework is known, and clamps a decay factor above 1.
    """
    resolved = resolve(model.root[path])
    if resolved is None or not resolved.node.is_a(Family.LEAKY) or not (reading := model.reading):
        return None
    framework = reading.framework
    dt = reading.time_step.dt
    origin = reading.origin
    if not (origin and origin.framework and dt) or origin.also:
        return None
    fields = _without_leak(resolved, dt)
    node = replace(resolved.node, fields={**resolved.node.fields, **fields})
    if not fields or not _step_alike(resolved, replace(resolved, node=node), framework, dt):
        return None
    hint = f"writes the decay of 1 that {framework.title} used in training"
    return DecayRepair(SetFields(path, fields), hint)


@np.errstate(all="ignore")
def _without_leak(resolved: Resolved, dt: float) -> dict[str, Tensor]:
    fields: dict[str, Tensor] = {}
    for name in _PARTNERS.keys() & resolved.node.specs.keys():
        tau, partner = resolved[name].read(), resolved[_PARTNERS[name]].read()
        is_faulty = (tau < 0) | np.isinf(tau)
        if not is_faulty.any() or not resolved[name].is_float:
            continue
        fields[name] = ArrayTensor(np.where(is_faulty, _ENDLESS * dt, tau).astype(tau.dtype))
        # snnTorch writes tau/dt as the partner, and Spyx writes the decay factor.
        for stored, endless in ((tau / dt, _ENDLESS), (1 - dt / tau, 1)):
            if np.allclose(partner[is_faulty], stored[is_faulty], 1e-4, 0):
                values = np.where(is_faulty, endless, partner).astype(partner.dtype)
                fields[_PARTNERS[name]] = ArrayTensor(values)
                break
    return fields


def _step_alike(before: Resolved, after: Resolved, framework: "Framework", dt: float) -> bool:
    from nircli.frameworks.dynamics import dynamics_of

    if before.node.type not in framework.neurons:
        return False
    old, new = (dynamics_of(each, framework, dt).arrays() for each in (before, after))
    return all(np.allclose(old[name], new[name], 1e-6, 1e-7) for name in old)
