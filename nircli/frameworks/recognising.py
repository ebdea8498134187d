"""Recognise which exporter wrote a file, from the marks that it leaves.

No exporter writes its name. A wrong guess is worse than none, so each test needs the exporter's own
relation between the fields. Where a file written by hand could have that too, it needs a second
sign, such as the types of the numbers or the names of the nodes.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nircli.frameworks.stored_layers import StoredLayer, StoredModel, joined
from nircli.frameworks.timestep import (
    TimeStep,
    fields_time_step,
    one_round_number,
    rockpool_steps,
    tau_and_r,
)
from nircli.model.primitives import PORTS
from nircli.model.tensor import Array

# Exporters work out these relations in float32.
_ROUNDING = 3e-6
_SNNTORCH_DT = _SPIKINGJELLY_DT = 1e-4
_NORSE_DT = 1e-6


class Inference(NamedTuple):
    """What the fields alone say. `also` has other exporters that write the same file."""

    framework: str | None
    time_step: TimeStep
    marks: str = ""
    also: tuple[str, ...] = ()


def infer(model: StoredModel) -> Inference:
    """Return the exporter and its time step, or else no exporter and the implied time step."""
    if model.layers:
        with np.errstate(all="ignore"):
            for recognise in _EXPORTERS:
                if found := recognise(model):
                    return found
    return Inference(None, fields_time_step(model))


def exporters_time_step(framework: str, model: StoredModel) -> TimeStep | None:
    """Return the time step that this exporter would have put in the fields, if they show one."""
    rule = _TIME_STEPS.get(framework)
    with np.errstate(all="ignore"):
        return rule(model) if rule else None


def _spikingjelly(model: StoredModel) -> Inference | None:
    is_typed_so = model.neuron_dtypes() == {"float64"} and model.weight_dtypes() <= {"float32"}
    # torch.fx, which traces its models, never names an argument `input`.
    if not is_typed_so or "input" in model.root.inputs or not model.root.inputs:
        return None
    if not model.has_only(("IF", "LIF", "CubaLIF")):
        return None
    stated = _spikingjelly_dt(model)
    dt = (stated and stated.dt) or _SPIKINGJELLY_DT
    if not all(_fits_spikingjelly(layer, dt) for layer in model.layers):
        return None
    is_named_so = "input_1" in model.root.inputs or _names_match(model, r"_\d+")
    is_timed_so = dt == _SPIKINGJELLY_DT and (stated or (tau_and_r(model)[0] < 10 * dt).all())
    if not (is_named_so or is_timed_so):
        return None
    marks = "float64 neurons beside float32 weights, with one value in each field"
    return Inference("spikingjelly", stated or TimeStep(dt, "framework"), marks)


def _fits_spikingjelly(layer: StoredLayer, dt: float) -> bool:
    if any(layer[name].ndim for name in layer.node.specs):
        return False
    if not layer.is_leaky:
        return _close(layer["r"] * dt, 1)
    takes_whole_input = _close(layer["tau"] / layer["r"], dt)
    if layer.has_synapse:
        return takes_whole_input and _close(layer["tau_syn"] / layer["w_in"], dt)
    if layer["v_leak"] != layer["v_reset"] or layer["tau"] <= dt:
        return False
    return takes_whole_input or bool(layer["r"] == 1)


def _spikingjelly_dt(model: StoredModel) -> TimeStep | None:
    tau, r = tau_and_r(model)
    if dt := one_round_number((tau / r)[r != 1], _ROUNDING):
        return TimeStep(dt, "tau/r")
    rates = joined([layer["r"] for layer in model.layers if not layer.is_leaky])
    if dt := one_round_number(1 / rates, _ROUNDING):
        return TimeStep(dt, "r")
    return None


def _snntorch(model: StoredModel) -> Inference | None:
    if not model.has_only(("LIF", "CubaLIF")) or model.all_equal("r", 1):
        return None
    if not (model.all_equal("v_leak", 0) and model.all_equal("v_reset", 0)):
        return None
    for layer in model.layers:
        pairs = [("tau", "r"), ("tau_syn", "w_in")] if layer.has_synapse else [("tau", "r")]
        # A beta of 1 makes both infinite, which counts as equal here.
        if not all(_close(layer[tau], layer[gain] * _SNNTORCH_DT) for tau, gain in pairs):
            return None
    return Inference("snntorch", TimeStep(_SNNTORCH_DT, "tau/r"), "tau/r is 0.0001 in every neuron")


def _snntorch_dt(model: StoredModel) -> TimeStep | None:
    tau, r = tau_and_r(model)
    dt = one_round_number(tau / r) if (r != 1).any() else None
    return TimeStep(dt, "tau/r") if dt else None


def _rockpool(model: StoredModel) -> Inference | None:
    if not model.has_only(("LI", "LIF", "CubaLIF")):
        return None
    if not (model.all_equal("v_leak", 0) and model.all_equal("w_in", 1)):
        return None
    # Its plain LIF was measured only with the releases of `nir` that write v_reset.
    if any(x.node.type == "LIF" and "v_reset" not in x.node.fields for x in model.layers):
        return None
    if not (step := _rockpool_dt(model)):
        return None
    return Inference("rockpool", step, "r is exp(-dt/tau)·tau/dt in every neuron")


def _rockpool_dt(model: StoredModel) -> TimeStep | None:
    tau, r = tau_and_r(model)
    # Where tau is very long, r = tau/dt would pass for Rockpool's.
    if not (r != 1).any() or one_round_number(tau / r, _ROUNDING):
        return None
    dt = one_round_number(rockpool_steps(tau, r), _ROUNDING)
    return TimeStep(dt, "rockpool") if dt else None


def _spyx(model: StoredModel) -> Inference | None:
    if not model.has_only(("IF", "LI", "LIF", "CubaLIF")) or not model.all_equal("v_leak", 0):
        return None
    decaying = [layer for layer in model.layers if layer.node.type in ("LIF", "CubaLIF")]
    if not all((layer["r"] == 1).all() for layer in model.layers if layer not in decaying):
        return None
    step = _spyx_dt(model) or TimeStep(1.0, "framework")
    for layer in decaying:
        if not np.allclose(layer["r"], 1 - (step.dt or 1) / layer["tau"], 0, _ROUNDING):
            return None
    # One pair of numbers could fit by chance, but not a pair for each neuron.
    if any(layer["r"].ndim for layer in decaying):
        return Inference("spyx", step, "r is 1 - dt/tau in every neuron")
    if "float32" in model.neuron_dtypes() and _names_match(model, r"layer_\d+(_threshold)?"):
        return Inference("spyx", step, "its values of r, in float32, and names such as layer_0")
    return None


def _spyx_dt(model: StoredModel) -> TimeStep | None:
    tau, r = tau_and_r(model)
    # Near 1, too few digits of 1 - r are left.
    dt = one_round_number((tau * (1 - r))[r < 0.999], 1e-3)
    return TimeStep(dt, "r") if dt else None


def _norse_or_sinabs(model: StoredModel) -> Inference | None:
    """Both write r = 1, and never a Linear. Only their time constants and pools differ."""
    if "Linear" in model.types or not (model.all_equal("r", 1) and model.all_equal("w_in", 1)):
        return None
    is_numbered = _names_match(model, r"\d+")
    is_from_torch = model.neuron_dtypes() | model.weight_dtypes() == {"float32"}
    tau = joined([layer["tau"] for layer in model.leaky])
    if model.leaky and ((tau > _NORSE_DT) & (tau <= 200 * _NORSE_DT)).all():
        if model.has_only(("IF", "LI", "LIF", "CubaLIF")) and (is_numbered or is_from_torch):
            marks = "r is 1, and tau is near 0.00001"
            return Inference("norse", TimeStep(_NORSE_DT, "framework"), marks)
        return None
    if not model.has_only(("IF", "LI", "LIF")) or not (tau >= 1).all():
        return None
    if not (model.all_equal("v_leak", 0) and model.all_equal("v_reset", 0)):
        return None
    pools = "SumPool2d" in model.types
    if not (is_numbered or (is_from_torch and (pools or _is_laid_out_by_an_exporter(model)))):
        return None
    step = TimeStep(1.0, "framework")
    if model.leaky:
        return Inference("sinabs", step, "r is 1, and tau is in steps")
    if model.types & {"SumPool2d", "Conv1d", "Flatten"}:
        return Inference("sinabs", step, "r is 1, and it has a layer that Norse cannot export")
    return Inference("sinabs", step, "r is 1 in every IF, and there is no Linear", ("norse",))


def _is_laid_out_by_an_exporter(model: StoredModel) -> bool:
    """Whether it has the ports that nirtorch names, and the `v_reset` that `nir.write` adds."""
    has_ports = (model.root.inputs, model.root.outputs) == (["input"], ["output"])
    spiking = [layer.node for layer in model.layers if "v_reset" in layer.node.specs]
    has_resets = bool(spiking) and all("v_reset" in node.fields for node in spiking)
    return has_ports and has_resets and bool(model.weight_dtypes())


def _names_match(model: StoredModel, pattern: str) -> bool:
    names = [name for name, node in model.root.nodes.items() if node.type not in PORTS]
    return bool(names) and all(re.fullmatch(pattern, name) for name in names)


def _close(values: Array, expected: Array | float) -> bool:
    return bool(np.allclose(values, expected, _ROUNDING, 0))


# SpikingJelly comes first, since its CUBALIFNode has snnTorch's relations.
_EXPORTERS = (_spikingjelly, _snntorch, _rockpool, _spyx, _norse_or_sinabs)
_TIME_STEPS: dict[str, Callable[[StoredModel], TimeStep | None]] = {
    "snntorch": _snntorch_dt,
    "rockpool": _rockpool_dt,
    "spikingjelly": _spikingjelly_dt,
    "spyx": _spyx_dt,
}
