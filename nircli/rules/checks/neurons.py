"""Rules about neurons that are valid, but cannot work."""

from collections.abc import Iterator

import numpy as np

from nircli.errors import listing
from nircli.frameworks.timestep import stored_time_step
from nircli.model.names import named, path_text
from nircli.model.primitives import Family, Role, ShapeRule
from nircli.model.summary import is_filled_with, summarise
from nircli.model.tensor import Tensor
from nircli.printable import shell_word
from nircli.rules.checked_model import CheckedModel
from nircli.rules.finding import Finding, Level
from nircli.rules.rule import rule

_SHORTEST_TIME_CONSTANT = 1.05e-5
_PASSING = (ShapeRule.FLATTEN, ShapeRule.POOLING, ShapeRule.PORT)
_MOST_READ_AT_ONCE = 1 << 24


@rule("always-fires", Level.WARNING)
def always_fires(model: CheckedModel) -> Iterator[Finding]:
    """A neuron's reset is above its threshold.

    After one spike it is over the threshold again. An absent `v_reset` is 0, so a negative
    threshold needs a reset of its own.
    """
    for path, node in model.nodes.items():
        if not node.is_a(Family.SPIKING):
            continue
        threshold, reset = (_numbers(model, path, name) for name in ("v_threshold", "v_reset"))
        if not threshold or (not reset and "v_reset" in node.fields):
            continue
        sides = [each for each in (threshold, reset) if each]
        if (
            len({t.shape for t in sides if t.size > 1}) > 1
            or max(t.size for t in sides) > _MOST_READ_AT_ONCE
        ):
            continue
        low, high = np.broadcast_arrays(threshold.read(), reset.read() if reset else 0)
        if count := int(np.count_nonzero(over := high > low)):
            message = f"{named(path)} resets to {high[over][0]:.4g}, above its threshold of "
            message += f"{low[over][0]:.4g}, so it never stops firing"
            if count < over.size:
                message += f" ({count:,} of {over.size:,} neurons)"
            hint = "a v_reset below v_threshold, with `nir replace --set`"
            yield Finding(path, message, hint, field="v_reset" if reset else "v_threshold")


@rule("no-input", Level.WARNING)
def no_input(model: CheckedModel) -> Iterator[Finding]:
    """No input can reach a layer of neurons or an Output.

    Its `r` or `w_in` is 0 throughout, or so is every weight and bias that feeds it.
    """
    for path, node in model.nodes.items():
        is_layer = node.is_a(Family.NEURON)
        gains = [name for name in ("r", "w_in") if is_layer and _is_zero(model, path, name)]
        if gains:
            message = f"{gains[0]} of {named(path)} is 0, so no input reaches its neurons"
            hint = f"`nir replace --node {path_text(path)} --set {gains[0]}=1`, or its true gain"
            yield Finding(path, message, hint, field=gains[0])
        elif (is_layer or path in model.circuit.outputs) and (dead := _silencers(model, path)):
            message = f"{named(path)} gets nothing: every value in {listing(dead, 4)} is 0"
            yield Finding(path, message, "export it again, once the trained weights are loaded")


def _silencers(model: CheckedModel, path: str) -> list[str]:
    """Return the nodes of zeros that stand in every way into this one; none if a way is open."""
    circuit = model.circuit
    found = list[str]()
    seen = {path}
    pending = list(circuit.producers.get(path, ()))
    for name in pending:
        if name in seen:
            continue
        seen.add(name)
        node = model.nodes[name]
        if node.is_a(Family.WEIGHTS) or node.type == "Scale":
            values = [f for f in ("weight", "bias", "scale") if f in node.fields]
            if not values or not all(_is_zero(model, name, f) for f in values):
                return []
            found.append(name)
        elif node.rule in _PASSING or node.type == "Delay":
            if name in circuit.inputs:
                return []
            pending += circuit.producers[name]
        else:
            return []
    return found


@rule("time-step", Level.WARNING)
def time_step(model: CheckedModel) -> Iterator[Finding]:
    """A time constant is too short for any likely time step.

    It is about 10 µs or less, or under the `dt` that is given or recorded. The neuron then keeps
    nothing from step to step, or diverges. Norse's exporter multiplies time constants by `dt`:
    `nir run` allows for that, and no importer does.
    """
    options = model.settings.training
    dt = (options and options.dt) or stored_time_step(model.root)
    limit = dt * (1 - 1e-4) if dt else _SHORTEST_TIME_CONSTANT
    for path, node in model.nodes.items():
        for name, spec in node.specs.items():
            if spec.role is not Role.TIME_CONSTANT or not (tensor := _numbers(model, path, name)):
                continue
            if not any(((block > 0) & (block < limit)).any() for block in tensor.blocks()):
                continue
            if (least := summarise(tensor).low or 0) > 0:
                why, hint = _too_short(model, dt)
                message = f"{name} of {named(path)} goes down to {least:.3g}, {why}"
                yield Finding(path, message, hint, field=name)


def _too_short(model: CheckedModel, dt: float | None) -> tuple[str, str]:
    """Return what is wrong with a short time constant, and what to try."""
    if dt:
        hint = "a time constant of at least one step, or the dt that was meant"
        return f"which is shorter than the time step, {dt:g}", hint
    reading = model.reading
    if reading and reading.trainer and reading.trainer.name == "norse":
        from nircli.rules.importing import convert_command

        command = convert_command(model.root, "norse", model.settings.training)
        why = "since Norse's exporter multiplies it by dt"
        why += "; `nir run` allows for that, and no importer does"
        return why, f"{command}, or --to another framework"
    hint = f"`nir origin {shell_word(model.root.label)}`, to see which dt is assumed, and set it"
    return "which is too short for any usual time step", hint


def _numbers(model: CheckedModel, path: str, name: str) -> Tensor | None:
    tensor = model.nodes[path].fields.get(name)
    is_read = (
        tensor and tensor.is_numeric and tensor.size and (not model.scan or model.scan(tensor))
    )
    return tensor if is_read else None


def _is_zero(model: CheckedModel, path: str, name: str) -> bool:
    tensor = _numbers(model, path, name)
    # Nearly always one value settles it, and a large tensor is left unread.
    corner = tensor and tensor.read(tuple(slice(0, 1) for _ in tensor.shape))
    return bool(tensor and not np.any(corner) and is_filled_with(tensor, 0))
