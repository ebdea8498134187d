"""The tables of NIR's fields and primitives. Every command reads them from here."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, StrEnum, auto

GRAPH = "NIRGraph"
INPUT = "Input"
OUTPUT = "Output"
PORTS = (INPUT, OUTPUT)
MOST_AXES = 32


class Role(Enum):
    WEIGHT = auto()
    VOLTAGE = auto()
    TIME_CONSTANT = auto()
    DURATION = auto()
    GAIN = auto()
    SETTING = auto()


class Extent(Enum):
    """The shape that a field must have. An `EACH_` field may also be one number for all."""

    KERNEL = auto()  # outputs, inputs, then any spatial axes
    EACH_OUTPUT = auto()  # a value for each row or output channel of the kernel
    EACH_ELEMENT = auto()  # a value for each element of the signal
    EACH_AXIS = auto()  # a value for each spatial axis
    ONE = auto()
    LENGTHS = auto()  # the lengths of the spatial axes if the type has any, else of all axes


@dataclass(frozen=True)
class FieldSpec:
    """What a field means. The field may be absent if it has a `default`, or if `is_inferable`.

    A setting holds whole numbers from `least` up, or one of `words`. `alias` is the name of the
    same quantity in other types.
    """

    name: str
    role: Role
    extent: Extent = Extent.EACH_ELEMENT
    default: int | None = None
    is_inferable: bool = False
    least: int = 1
    words: tuple[str, ...] = ()
    alias: str | None = None

    @property
    def is_setting(self) -> bool:
        return self.role is Role.SETTING

    @property
    def is_optional(self) -> bool:
        return self.is_inferable or self.default is not None


FIELDS = {
    spec.name: spec
    for spec in (
        FieldSpec("weight", Role.WEIGHT, Extent.KERNEL),
        FieldSpec("bias", Role.WEIGHT, Extent.EACH_OUTPUT),
        FieldSpec("scale", Role.WEIGHT),
        FieldSpec("tau", Role.TIME_CONSTANT, alias="tau_mem"),
        FieldSpec("tau_mem", Role.TIME_CONSTANT, alias="tau"),
        FieldSpec("tau_syn", Role.TIME_CONSTANT),
        FieldSpec("delay", Role.DURATION),
        FieldSpec("r", Role.GAIN),
        FieldSpec("w_in", Role.GAIN, default=1),
        FieldSpec("v_leak", Role.VOLTAGE),
        FieldSpec("v_threshold", Role.VOLTAGE),
        FieldSpec("v_reset", Role.VOLTAGE, default=0),
        FieldSpec("threshold", Role.VOLTAGE),
        FieldSpec("shape", Role.SETTING, Extent.LENGTHS),
        FieldSpec("input_shape", Role.SETTING, Extent.LENGTHS, is_inferable=True),
        FieldSpec("input_type", Role.SETTING, Extent.LENGTHS, is_inferable=True),
        FieldSpec("kernel_size", Role.SETTING, Extent.EACH_AXIS),
        FieldSpec("stride", Role.SETTING, Extent.EACH_AXIS),
        FieldSpec("dilation", Role.SETTING, Extent.EACH_AXIS),
        FieldSpec("padding", Role.SETTING, Extent.EACH_AXIS, least=0, words=("same", "valid")),
        FieldSpec("groups", Role.SETTING, Extent.ONE),
        FieldSpec("start_dim", Role.SETTING, Extent.ONE, default=1, least=-MOST_AXES),
        FieldSpec("end_dim", Role.SETTING, Extent.ONE, default=-1, least=-MOST_AXES),
    )
}


class ShapeRule(StrEnum):
    """The keys of `SHAPE_RULES`, which work out a node's output shape."""

    PORT = auto()
    GRAPH = auto()
    DENSE = auto()
    CONVOLUTION = auto()
    POOLING = auto()
    FLATTEN = auto()
    ELEMENTWISE = auto()


class Family(StrEnum):
    NEURON = auto()
    SPIKING = auto()
    WEIGHTS = auto()
    LEAKY = auto()
    STATEFUL = auto()


@dataclass(frozen=True, eq=False)
class Primitive:
    name: str
    rule: ShapeRule
    fields: Mapping[str, FieldSpec]
    families: frozenset[Family] = frozenset()
    spatial_axes: int = 0

    @property
    def required(self) -> list[str]:
        return [name for name, spec in self.fields.items() if not spec.is_optional]

    @property
    def parameters(self) -> list[str]:
        """The fields that hold values rather than settings."""
        return [name for name, spec in self.fields.items() if not spec.is_setting]


def _entry(name: str, rule: ShapeRule, fields: str, *families: Family, axes: int = 0) -> Primitive:
    return Primitive(name, rule, {f: FIELDS[f] for f in fields.split()}, frozenset(families), axes)


def _neuron(name: str, fields: str, *families: Family) -> Primitive:
    return _entry(name, ShapeRule.ELEMENTWISE, fields, Family.NEURON, Family.STATEFUL, *families)


_CONVOLUTION = "weight bias stride padding dilation groups input_shape"
_POOLING = "kernel_size stride padding"

PRIMITIVES = {
    primitive.name: primitive
    for primitive in (
        _entry(INPUT, ShapeRule.PORT, "shape"),
        _entry(OUTPUT, ShapeRule.PORT, "shape"),
        _entry(GRAPH, ShapeRule.GRAPH, ""),
        _entry("Affine", ShapeRule.DENSE, "weight bias", Family.WEIGHTS),
        _entry("Linear", ShapeRule.DENSE, "weight", Family.WEIGHTS),
        _entry("Conv1d", ShapeRule.CONVOLUTION, _CONVOLUTION, Family.WEIGHTS, axes=1),
        _entry("Conv2d", ShapeRule.CONVOLUTION, _CONVOLUTION, Family.WEIGHTS, axes=2),
        _entry("SumPool2d", ShapeRule.POOLING, _POOLING, axes=2),
        _entry("AvgPool2d", ShapeRule.POOLING, _POOLING, axes=2),
        _entry("Flatten", ShapeRule.FLATTEN, "start_dim end_dim input_type"),
        _entry("Scale", ShapeRule.ELEMENTWISE, "scale"),
        _entry("Delay", ShapeRule.ELEMENTWISE, "delay", Family.STATEFUL),
        _entry("Threshold", ShapeRule.ELEMENTWISE, "threshold", Family.SPIKING),
        _neuron("I", "r"),
        _neuron("IF", "r v_threshold v_reset", Family.SPIKING),
        _neuron("LI", "tau r v_leak", Family.LEAKY),
        _neuron("LIF", "tau r v_leak v_threshold v_reset", Family.LEAKY, Family.SPIKING),
        _neuron("CubaLI", "tau_syn tau_mem r v_leak w_in", Family.LEAKY),
        _neuron(
            "CubaLIF",
            "tau_syn tau_mem r v_leak v_threshold v_reset w_in",
            Family.LEAKY,
            Family.SPIKING,
        ),
    )
}
