"""One `[neurons.TYPE]` table of a framework's file: how that type of neuron steps."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from nircli.frameworks.formulas import Formula
from nircli.model.primitives import PRIMITIVES, Family
from nircli.toml_files import SchemaError, table_of, text_of

# What a neuron's `write` formulas are given: the step that its fields are to produce.
WANTED = ("decay", "synapse_decay", "gain", "offset", "threshold", "reset_to", "dt")
_STEP_KEYS = (
    "decay",
    "gain",
    "offset",
    "start",
    "synapse-decay",
    "synapse-offset",
    "synapse-start",
)
_SPIKE_KEYS = ("threshold", "reset-to", "floor", "most-spikes", "reset", "fires", "output")


class Reset(StrEnum):
    """What a spike does to the membrane. docs/frameworks.md gives the equation of each."""

    TO_VALUE = "to-value"
    ZERO_NEXT_STEP = "zero-next-step"
    SUBTRACT = "subtract"
    SUBTRACT_NEXT_STEP = "subtract-next-step"
    SUBTRACT_AND_HOLD = "subtract-and-hold"
    NONE = "none"


class NeuronModel(NamedTuple):
    """How a framework steps one type of neuron.

    `formulas` give the coefficients of `Dynamics` from the fields, and `write` the reverse.

    A neuron that `fires_at_threshold` tests v ≥ θ, not v > θ. If it `is_late`, the layers after it
    get its spikes at the next step.
    """

    formulas: Mapping[str, Formula]
    reset: Reset
    write: Mapping[str, Formula]
    fires_at_threshold: bool = False
    is_late: bool = False


def variable_names(kind: str) -> set[str]:
    """Return what a formula about a node of this type may use."""
    fields = PRIMITIVES[kind].fields
    names = {name for name, spec in fields.items() if not spec.is_setting}
    if "v_leak" in fields:
        names |= {"m", "tau"}
    if "tau_syn" in fields:
        names.add("s")
    if "stride" in fields:
        names |= {"kernel_size", "stride", "padding", "pads_same"}
    return names | {"dt", "axes", "size", "feeds_output"}


def parse_neuron_model(kind: str, written: object) -> NeuronModel:
    place = f"[neurons.{kind}]"
    keys = [*_STEP_KEYS, "write"]
    is_spiking = Family.SPIKING in PRIMITIVES[kind].families
    if is_spiking:
        keys += _SPIKE_KEYS
    table = table_of(written, place, keys)

    def choice(key: str, *choices: str) -> str:
        return text_of(table.pop(key, choices[0]), f"{key} in {place}", choices)

    reset = Reset(choice("reset", *Reset))
    fires_at_threshold = choice("fires", "above", "at-or-above") == "at-or-above"
    is_late = choice("output", "same-step", "next-step") == "next-step"
    inverse = table_of(table.pop("write", {}), f"write in {place}", PRIMITIVES[kind].fields)
    write = {key: Formula(text, f"write.{key} in {place}", WANTED) for key, text in inverse.items()}
    if write and (missing := [name for name in PRIMITIVES[kind].required if name not in write]):
        raise SchemaError(f"write in {place} has no {missing[0]}", f"write.{missing[0]} = 0")
    if is_spiking:
        table.setdefault("threshold", "v_threshold")
    names = variable_names(kind)
    formulas = {key: Formula(text, f"{key} in {place}", names) for key, text in table.items()}
    return NeuronModel(formulas, reset, write, fires_at_threshold, is_late)
