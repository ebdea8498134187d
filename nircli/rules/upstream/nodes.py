"""What upstream's reader makes of one node: the shapes that it computes, or why it gives up.

This follows `nir` 1.0.8, mistakes included, and the tests compare it with that release.
"""

from math import floor, prod

from nircli.model.blocks import Shape
from nircli.model.names import bracketed
from nircli.model.node import Node
from nircli.model.primitives import Primitive, ShapeRule
from nircli.model.resolve import unknown_fields
from nircli.model.shape_rules import InAndOut

_TYPES = {"Input", "Output", "NIRGraph", "Affine", "Linear", "Scale", "Conv1d", "Conv2d", "Flatten"}
_TYPES |= {"SumPool2d", "AvgPool2d", "Delay", "Threshold", "I", "IF", "LI", "LIF"}
_TYPES |= {"CubaLI", "CubaLIF"}


class Refused(Exception):
    """`nir.read` refuses a node.

    `reason` completes "nir.read refuses NODE: ...".
    """

    def __init__(self, reason: str, field: str | None = None) -> None:
        super().__init__(reason)
        self.reason, self.field = reason, field


def own_shapes(node: Node) -> InAndOut:
    """The shapes that a node has once it is built; None for those that wait for an edge."""
    primitive = node.primitive
    if primitive is None or node.type not in _TYPES:
        raise Refused(f"it does not know the type {node.type}")
    for name in unknown_fields(node):
        raise Refused(f"it does not know the field {name}", name)
    for name, spec in primitive.fields.items():
        if name not in node.fields and (not spec.is_optional or name == "input_shape"):
            raise Refused(f"it needs {name} to be stored", name)
    match primitive.rule:
        case ShapeRule.PORT:
            return _lengths(node, "shape"), _lengths(node, "shape")
        case ShapeRule.ELEMENTWISE:
            return _elementwise(node, primitive)
        case ShapeRule.DENSE:
            *leading, outputs, inputs = _weight(node, 2)
            return (*leading, inputs), (*leading, outputs)
        case ShapeRule.CONVOLUTION:
            return _convolution(node, primitive.spatial_axes)
        case ShapeRule.FLATTEN if "input_type" in node.fields:
            return _lengths(node, "input_type"), given_for(node, _lengths(node, "input_type"))
    return None, None


def given_for(node: Node, taken: Shape) -> Shape:
    """What a pool or a Flatten gives. A pool takes every axis but the first to be spatial."""
    if node.type == "Flatten":
        start = _one_number(node, "start_dim") if "start_dim" in node.fields else 1
        end = -1 if node.integers("end_dim") == (-1,) else _one_number(node, "end_dim")
        stop = len(taken) if end == -1 else end + 1
        given = (*taken[:start], prod(taken[start:stop]), *taken[stop:])
        if prod(given) != prod(taken):
            raise Refused(f"it cannot flatten axes {start} to {end} of {bracketed(taken)}")
        return given
    if not taken:
        raise Refused("it cannot pool a signal that has no shape")
    return (taken[0], *_slide(node, taken[1:], None))


def _elementwise(node: Node, primitive: Primitive) -> InAndOut:
    present = {name: node.fields[name] for name in primitive.fields if name in node.fields}
    shape = node.fields[primitive.required[0]].shape
    for name, tensor in present.items():
        sides = zip(tensor.shape[::-1], shape[::-1], strict=False)
        broadcasts = name == "w_in" and all(a == b or 1 in (a, b) for a, b in sides)
        if (tensor.shape != shape and not broadcasts) or tensor.text() is not None:
            raise Refused("it needs arrays of one shape for all its fields", name)
    return shape, shape


def _convolution(node: Node, axes: int) -> InAndOut:
    outputs, inputs, height, *_ = _weight(node, 3)
    extent = (_one_number(node, "input_shape"),) if axes == 1 else _lengths(node, "input_shape")
    return (inputs, *extent), (outputs, *_slide(node, extent, height))


def _slide(node: Node, extent: Shape, kernel: int | None) -> Shape:
    """Return the extent after a window has slid over it.

    `kernel` is a convolution's first side, which upstream uses for every axis.
    """
    axes = len(extent)
    padding = node.fields["padding"].text()
    if padding == "same":
        return extent
    pads = (0,) * axes if padding == "valid" else _for_each_axis(node, "padding", axes)
    strides = _for_each_axis(node, "stride", axes)
    gaps = (1,) * axes if kernel is None else _for_each_axis(node, "dilation", axes)
    sides = _for_each_axis(node, "kernel_size", axes) if kernel is None else (kernel,) * axes
    if 0 in strides:
        raise Refused("it divides by the stride", "stride")
    return tuple(
        floor((length + 2 * pad - gap * (side - 1) - 1) / stride + 1)
        for length, pad, gap, side, stride in zip(extent, pads, gaps, sides, strides, strict=True)
    )


def _weight(node: Node, least_axes: int) -> Shape:
    if node.fields["weight"].ndim < least_axes:
        raise Refused(f"it needs a weight with {least_axes} axes or more", "weight")
    return node.fields["weight"].shape


def _lengths(node: Node, name: str) -> Shape:
    if node.fields[name].ndim != 1 or (values := node.integers(name)) is None:
        raise Refused(f"it needs {name} to be a list of whole numbers", name)
    return values


def _one_number(node: Node, name: str) -> int:
    stored, values = node.fields[name], node.integers(name)
    if stored.ndim or "int" not in stored.dtype or not values:
        raise Refused(f"it needs {name} to be one integer, not a list or a float", name)
    return values[0]


def _for_each_axis(node: Node, name: str, axes: int) -> Shape:
    if not node.fields[name].ndim:
        return (_one_number(node, name),) * axes
    if len(values := _lengths(node, name)) < axes:
        raise Refused(f"it needs {name} to be one integer, or a list of {axes}", name)
    return values[:axes]
