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
        """How many places it takes along each axis; None if it does not fit."""
        places = tuple(
            (length + before + after - gap * (side - 1) - 1) // step + 1
            for length, side, step, gap, before, after in zip(extent, *self[:5], strict=True)
        )
        return places if min(places) > 0 else None


def node_shapes(node: Node, arriving: Shape | None) -> InAndOut:
    """Return what the node takes and gives. Its own fields win; `arriving` fills in the rest."""
    rule = SHAPE_RULES.get(node.rule or "")
    return rule(node, arriving) if rule else (arriving, None)


def inferred_field(node: Node, arriving: Shape | None) -> Shape | None:
    """Return what the node's inferable field should hold, going by the shape that arrives."""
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
    stored = (node.fields[f] for f in required if f in node.fields and not node.specs[f].is_setting)
    shapes = [tensor.shape for tensor in stored if tensor.shape]
    if len(set(shapes)) > 1:
        votes = Counter(shapes)
        return max(shapes, key=lambda shape: (prod(shape) > 1, votes[shape]))
    return shapes[0] if shapes else None


def window_of(node: Node, extent: Shape) -> Window | None:
    """Return a convolution's or a pool's window over `extent`; None if a setting is unusable.

    "same" pads until the output has the input's extent, with the odd zero last. PyTorch allows it
    only with stride 1; upstream keeps the extent whatever the stride.
    """
    axes, weight = len(extent), node.fields.get("weight") if "weight" in node.specs else None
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
    sides = zip(extent, kernel, stride, dilation, padding, strict=True)
    totals = [
        (n - 1) * (s - 1) + d * (k - 1) if word == "same" else 2 * p for n, k, s, d, p in sides
    ]
    before, after = tuple(t // 2 for t in totals), tuple(t - t // 2 for t in totals)
    return Window(kernel, stride, dilation, before, after, groups[0])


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
    places = window.places(extent) if (window := window_of(node, extent)) else None
    return (weight.shape[1] * groups[0], *extent), places and (weight.shape[0], *places)


def _pooling(node: Node, arriving: Shape | None) -> InAndOut:
    axes = node.spatial_axes
    if arriving is None or len(arriving) < axes:
        return arriving, None
    extent = arriving[-axes:]
    places = window.places(extent) if (window := window_of(node, extent)) else None
    return arriving, places and (*arriving[:-axes], *places)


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
