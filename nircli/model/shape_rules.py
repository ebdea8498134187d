"""The input and output shape of one node, from its fields and the shape that arrives at it."""

from collections import Counter
from collections.abc import Callable
from math import prod
from typing import NamedTuple

from nircli.model.blocks import Shape
from nircli.model.node import Node
from nircli.model.primitives import FIELDS, ShapeRule

InAndOut = tuple[Shape | None, Shape | None]


class Window(NamedTuple):
    """How a convolution or a pool slides. `before` and `after` are its padding on each axis."""

    kernel: Shape
    stride: Shape
    dilation: Shape
    before: Shape
    after: Shape
    groups: int

    def places(self, extent: Shape) -> Shape | None:
        """The output's length along each axis; None if the window does not fit in `extent`."""
        lengths = []
        for axis, length in enumerate(extent):
            padded = length + self.before[axis] + self.after[axis]
            reach = self.dilation[axis] * (self.kernel[axis] - 1) + 1
            lengths.append((padded - reach) // self.stride[axis] + 1)
        return tuple(lengths) if min(lengths) > 0 else None


def node_shapes(node: Node, arriving: Shape | None) -> InAndOut:
    """Return the node's input and output shapes: from its fields, or else from `arriving`."""
    rule = SHAPE_RULES.get(node.rule or "")
    return rule(node, arriving) if rule else (arriving, None)


def inferred_field(node: Node, arriving: Shape | None) -> Shape | None:
    """Return the value of the node's inferable field that follows from the shape that arrives."""
    axes = node.spatial_axes
    return arriving[-axes:] if arriving and len(arriving) > axes else None


def per_axis(node: Node, name: str, axes: int) -> tuple[int, ...] | None:
    """A setting such as `stride`, with one number for each spatial axis."""
    values = node.integers(name)
    if values is not None and len(values) == 1:
        return values * axes
    return values if values is not None and len(values) == axes else None


def declared_shape(node: Node, name: str) -> Shape | None:
    """A stored shape, unless it is one of the placeholders that exporters write: empty, or 0s."""
    shape = node.integers(name)
    return shape if shape and min(shape) > 0 else None


def elementwise_shape(node: Node) -> Shape | None:
    """The shape that most of an elementwise node's fields have. A 0-d field fits any."""
    required = node.primitive.required if node.primitive else ()
    shapes = []
    for name in required:
        tensor = node.fields.get(name)
        if tensor and tensor.shape and not node.specs[name].is_setting:
            shapes.append(tensor.shape)
    if len(set(shapes)) > 1:
        votes = Counter(shapes)
        return max(shapes, key=lambda shape: (prod(shape) > 1, votes[shape]))
    return shapes[0] if shapes else None


def window_of(node: Node, extent: Shape) -> Window | None:
    """Return a convolution's or a pool's window over `extent`; None if a setting is unusable.

    "same" pads until the output has the input's extent; if the padding is odd, the extra zero goes
    at the end. PyTorch allows "same" only with stride 1. Upstream keeps the extent at any stride.
    """
    axes = len(extent)
    weight = node.fields.get("weight") if "weight" in node.specs else None
    kernel = weight.shape[2:] if weight else per_axis(node, "kernel_size", axes)
    dilation = per_axis(node, "dilation", axes) if weight else (1,) * axes
    groups = per_axis(node, "groups", 1) if weight and "groups" in node.fields else (1,)
    stride = per_axis(node, "stride", axes)
    word = node.fields["padding"].text() if "padding" in node.fields else None
    padding = (0,) * axes if word in FIELDS["padding"].words else per_axis(node, "padding", axes)
    if not (stride and kernel and dilation and padding and groups):
        return None
    if min(*stride, *kernel, *dilation) < 1 or min(padding) < 0:
        return None

    before = after = padding
    if word == "same":
        totals = [
            (length - 1) * (step - 1) + gap * (size - 1)
            for length, size, step, gap in zip(extent, kernel, stride, dilation, strict=True)
        ]
        before = tuple(total // 2 for total in totals)
        after = tuple(total - total // 2 for total in totals)
    return Window(kernel, stride, dilation, before, after, groups[0])


def _output_extent(node: Node, extent: Shape) -> Shape | None:
    window = window_of(node, extent)
    return window.places(extent) if window else None


def _port(node: Node, arriving: Shape | None) -> InAndOut:
    shape = declared_shape(node, "shape") or arriving
    return shape, shape


def _elementwise(node: Node, arriving: Shape | None) -> InAndOut:
    shape = elementwise_shape(node) or arriving
    return shape, shape


def _dense(node: Node, arriving: Shape | None) -> InAndOut:
    weight = node.fields.get("weight")
    if weight is None or weight.ndim < 2:
        return arriving, None
    *leading, outputs, inputs = weight.shape
    return (*leading, inputs), (*leading, outputs)


def _convolution(node: Node, arriving: Shape | None) -> InAndOut:
    axes, weight = node.spatial_axes, node.fields.get("weight")
    extent = declared_shape(node, "input_shape") or inferred_field(node, arriving)
    groups = per_axis(node, "groups", 1) if "groups" in node.fields else (1,)
    if weight is None or weight.ndim != axes + 2 or not extent or len(extent) != axes or not groups:
        return arriving, None
    input_shape = (weight.shape[1] * groups[0], *extent)
    places = _output_extent(node, extent)
    return input_shape, (weight.shape[0], *places) if places else None


def _pooling(node: Node, arriving: Shape | None) -> InAndOut:
    axes = node.spatial_axes
    if arriving is None or len(arriving) < axes:
        return arriving, None
    places = _output_extent(node, arriving[-axes:])
    return arriving, (*arriving[:-axes], *places) if places else None


def _flatten(node: Node, arriving: Shape | None) -> InAndOut:
    shape = declared_shape(node, "input_type") or arriving
    first, last = per_axis(node, "start_dim", 1), per_axis(node, "end_dim", 1)
    if not shape or not first or not last:
        return shape, None
    start, end = (axis + len(shape) if axis < 0 else axis for axis in (*first, *last))
    if not 0 <= start <= end < len(shape):
        return shape, None
    return shape, (*shape[:start], prod(shape[start : end + 1]), *shape[end + 1 :])


SHAPE_RULES: dict[str, Callable[[Node, Shape | None], InAndOut]] = {
    ShapeRule.PORT: _port,
    ShapeRule.ELEMENTWISE: _elementwise,
    ShapeRule.DENSE: _dense,
    ShapeRule.CONVOLUTION: _convolution,
    ShapeRule.POOLING: _pooling,
    ShapeRule.FLATTEN: _flatten,
}
