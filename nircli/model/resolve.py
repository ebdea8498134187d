"""Work out the full value of a node's fields, or the faults that make that impossible."""

from collections.abc import Iterator
from dataclasses import dataclass

from nircli.model.blocks import Shape
from nircli.model.names import bracketed
from nircli.model.node import Node, is_metadata
from nircli.model.primitives import FIELDS, Extent, FieldSpec
from nircli.model.shape_rules import (
    Window,
    declared_shape,
    elementwise_shape,
    node_shapes,
    per_axis,
    window_of,
)
from nircli.model.tensor import Tensor, filled


@dataclass(frozen=True, eq=False)
class Resolved:
    """A valid node with its shapes. `resolved["tau"]` is that parameter, in its full shape.

    A parameter that is not stored has its default.
    """

    node: Node
    input: Shape
    output: Shape
    window: Window | None

    def __getitem__(self, name: str) -> Tensor:
        spec, stored = self.node.specs[name], self.node.fields.get(name)
        if stored is not None and stored.ndim:
            return stored
        shape = wanted_shape(self.node, spec) or self.output
        if stored is None:
            return filled(spec.default or 0, shape, "int8")
        return filled(stored.read().item(), shape, stored.dtype)


def resolve(node: Node, arriving: Shape | None = None) -> Resolved | None:
    """Resolve a node. Return None if it has a fault, or its shapes are not known."""
    input_shape, output_shape = node_shapes(node, arriving)
    if not (input_shape and output_shape and is_sound(node)):
        return None
    window = window_of(node, input_shape[-node.spatial_axes :]) if "stride" in node.specs else None
    return Resolved(node, input_shape, output_shape, window)


def setting_spec(node: Node, name: str) -> FieldSpec | None:
    """Return the spec of a field if it is a setting.

    A setting of any type counts, even one that this node's type lacks. Digests depend on that.
    """
    spec = node.specs.get(name) or FIELDS.get(name)
    return spec if spec and spec.is_setting else None


def wanted_shape(node: Node, spec: FieldSpec) -> Shape | None:
    """Return the shape that a parameter must have, if the node's other fields determine it."""
    if spec.extent is Extent.EACH_ELEMENT:
        if shape := elementwise_shape(node):
            return shape
        for name, other in node.specs.items():
            stored = node.fields.get(name)
            if other.extent is Extent.EACH_ELEMENT and stored and stored.shape:
                return stored.shape
        return None
    kernel = next((each for each in node.specs.values() if each.extent is Extent.KERNEL), None)
    if kernel in (None, spec) or kernel.name not in node.fields or _parameter_fault(node, kernel):
        return None
    shape = node.fields[kernel.name].shape
    return shape[:1] if node.spatial_axes else shape[:-1]


def is_sound(node: Node) -> bool:
    """Whether the node is a known primitive, has every required field, and each is valid."""
    return bool(node.primitive) and not missing_fields(node) and not any(faults(node))


def missing_fields(node: Node) -> list[str]:
    return [f for f, spec in node.specs.items() if not spec.is_optional and f not in node.fields]


def unknown_fields(node: Node) -> list[str]:
    stored = dict.fromkeys(name.partition("/")[0] for name in (*node.fields, *node.empty_groups))
    return [name for name in stored if name not in node.specs and not is_metadata(name)]


def faults(node: Node) -> Iterator[tuple[str, str]]:
    """Yield the name of each invalid field, and the rest of a sentence that says what is wrong."""
    for name, spec in node.specs.items():
        find_fault = _setting_fault if spec.is_setting else _parameter_fault
        if name in node.fields and (fault := find_fault(node, spec)):
            yield name, fault


def _parameter_fault(node: Node, spec: FieldSpec) -> str | None:
    tensor, axes = node.fields[spec.name], node.spatial_axes
    if not tensor.is_numeric:
        return f"holds {tensor.dtype}, not real numbers"
    has_kernel_axes = tensor.ndim == axes + 2 if axes else tensor.ndim >= 2
    if not tensor.size:
        fault = "which holds no values"
    elif spec.extent is Extent.KERNEL and not has_kernel_axes:
        fault = f"but that of a {node.type} has {axes + 2} axes"
    elif tensor.shape and (wanted := wanted_shape(node, spec)) and wanted != tensor.shape:
        is_bias = spec.extent is Extent.EACH_OUTPUT
        source = "its weight asks for" if is_bias else "its other fields have"
        fault = f"but {source} {bracketed(wanted)}"
    else:
        return None
    return f"has the shape {bracketed(tensor.shape)}, {fault}"


def _setting_fault(node: Node, spec: FieldSpec) -> str | None:
    name, axes = spec.name, node.spatial_axes
    tensor, values = node.fields[name], node.integers(name)
    if tensor.text() in spec.words:
        return None
    if spec.extent is Extent.LENGTHS:
        wanted = {0: "a list of lengths", 1: "one length"}.get(axes, f"{axes} lengths")
        is_placeholder = values is not None and not any(values)
        shape = declared_shape(node, name)
        is_valid = is_placeholder or bool(shape and len(shape) == (axes or len(shape)))
    elif spec.extent is Extent.EACH_AXIS:
        wanted = f"a whole number from {spec.least} up"
        if axes > 1:
            wanted += ", or one for each axis"
        is_valid = min(per_axis(node, name, axes) or (-1,)) >= spec.least
    elif name == "groups":
        channels = (wanted_shape(node, spec) or (0,))[0]
        wanted = f"a whole number that divides its {channels or 'number of'} output channels"
        (groups,) = per_axis(node, name, 1) or (0,)
        is_valid = groups > 0 and channels % groups == 0
    else:
        wanted = "one whole number"
        is_valid = per_axis(node, name, 1) is not None
    return None if is_valid else f"is {_shown(tensor)}, but must be {wanted}"


def _shown(tensor: Tensor) -> str:
    if tensor.size > 8:
        return f"{tensor.dtype} of the shape {bracketed(tensor.shape)}"
    return repr(tensor.read().tolist())[:60]
