"""Find batch and time axes that an exporter left in shapes, and the fixes that remove them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from nircli.circuit.signals import PartialShape, Signal, Signals, fits
from nircli.model.blocks import Shape
from nircli.model.editable import apply
from nircli.model.graph import Graph
from nircli.model.node import Node
from nircli.model.ops import SetFields
from nircli.model.primitives import ShapeRule
from nircli.model.shape_rules import declared_shape, node_shapes, per_axis
from nircli.model.shapes import NodeShapes, infer_shapes
from nircli.model.tensor import Tensor, WithoutLeadingOnes, setting_tensor

_IMAGE_AXES = 3


def batch_repairs(root: Graph, signals: Signals) -> dict[str, SetFields]:
    """Return the fixes that remove extra leading axes, by path.

    An axis is extra only if the rest of the shape is what a neighbour needs.
    """
    nodes, shapes = dict(root.walk()), infer_shapes(root)
    implied: dict[Signal, PartialShape] = {}
    for path, node in nodes.items():
        if node.rule is ShapeRule.FLATTEN:
            implied |= _around_flatten(node, shapes[path], signals.into(path), signals.out_of(path))

    stripped: dict[str, dict[str, Tensor]] = {}
    for signal in signals:
        if signal.demands:
            wanted = list(signal.demands)
        elif signal in implied:
            wanted = [implied[signal]]
        else:
            wanted = _likeliest_shapes(signal)
        for claim in signal.claims:
            if claim.shape in wanted:
                continue
            counts = (claim.extra_axes(partial) for partial in wanted)
            extra = min((count for count in counts if count is not None), default=0)
            if not extra:
                continue
            stored = nodes[claim.path].fields[claim.field]
            if claim.field == "shape":
                fixed = setting_tensor(claim.shape[extra:], stored)
            else:
                fixed = WithoutLeadingOnes(stored, extra)
            stripped.setdefault(claim.path, {})[claim.field] = fixed
    return {path: SetFields(path, stripped[path]) for path in nodes if path in stripped}


def _likeliest_shapes(signal: Signal) -> list[PartialShape]:
    """The shape of a signal that no weights fix: the shortest that all fit, else the neurons'."""
    shapes = sorted({claim.shape for claim in signal.claims}, key=lambda s: (len(s), s))
    if len(shapes) == 1 or (shapes and signal.accepts(shapes[0])):
        return [shapes[0]]
    return list({claim.shape for claim in signal.claims if claim.field != "shape"})


def _around_flatten(
    node: Node, shapes: NodeShapes, before: Signal, after: Signal
) -> Iterator[tuple[Signal, PartialShape]]:
    """Yield the shapes that a Flatten implies for the signals before and after it."""
    if not (shapes.input and shapes.output):
        return
    yield after, shapes.output
    (start,) = per_axis(node, "start_dim", 1) or (0,)
    for kept_axes in range(1, start + 1):
        # A 1 in front of an image may be its one channel, so it stays.
        may_be_channel = len(shapes.input) <= _IMAGE_AXES and shapes.input[:kept_axes] == (1,)
        if not may_be_channel and any(fits(shapes.output[kept_axes:], d) for d in after.demands):
            yield before, shapes.input[kept_axes:]


def flatten_repairs(root: Graph, signals: Signals) -> dict[str, SetFields]:
    """For each Flatten that does not fit its neighbours, the one change that fits both."""
    flattens = {path: node for path, node in root.walk() if node.rule is ShapeRule.FLATTEN}
    shapes = infer_shapes(root)
    if any(shapes[path].input != shapes[path].arriving for path in flattens):
        # One wrong input_type must not be the evidence for another.
        blanks = (SetFields(path, {"input_type": setting_tensor(())}) for path in flattens)
        shapes = infer_shapes(apply(root, blanks))
    return {
        path: SetFields(path, fields)
        for path, node in flattens.items()
        if (fields := _flatten_fields(node, shapes[path].arriving, signals.out_of(path)))
    }


def _flatten_fields(node: Node, arriving: Shape | None, after: Signal) -> Mapping[str, Tensor]:
    """The fields to set so that a Flatten takes `arriving`, and gives what `after` needs."""
    first, last = per_axis(node, "start_dim", 1), per_axis(node, "end_dim", 1)
    arriving = arriving or declared_shape(node, "input_type")
    if not (first and last and arriving):
        return {}
    new_input = {}
    if "input_type" in node.fields and declared_shape(node, "input_type") != arriving:
        new_input["input_type"] = setting_tensor(arriving, node.fields["input_type"])

    # The exporter may have counted batch and time axes, so try moving both axis numbers down.
    # The likeliest shift is the number of extra axes in the stored input_type.
    likeliest = len(node.integers("input_type") or arriving) - len(arriving)
    largest = min(max(first[0], 0), len(arriving) + 2)
    for shift in sorted(range(largest + 1), key=lambda shift: shift != likeliest):
        fields = dict(new_input)
        for name, (axis,) in (("start_dim", first), ("end_dim", last)):
            if 0 < shift <= axis:
                fields[name] = setting_tensor(axis - shift, node.fields.get(name))
        _, output = node_shapes(replace(node, fields={**node.fields, **fields}), arriving)
        if output and after.accepts(output):
            return fields
    return {}
