"""Telling batch and time axes from a model's own, so that one fault is not taken for many."""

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
    """An axis is extra only where the rest of the shape is what a neighbour asks for."""
    nodes, shapes = dict(root.walk()), infer_shapes(root)
    implied: dict[Signal, PartialShape] = {}
    for path, node in nodes.items():
        if node.rule is ShapeRule.FLATTEN:
            implied |= _around_flatten(node, shapes[path], signals.into(path), signals.out_of(path))
    stripped: dict[str, dict[str, Tensor]] = {}
    for signal in signals:
        wanted = list(signal.demands) or ([implied[signal]] if signal in implied else _core(signal))
        for claim in signal.claims:
            if claim.shape in wanted:
                continue
            counts = (claim.extra_axes(partial) for partial in wanted)
            if extra := min((count for count in counts if count is not None), default=0):
                stored = nodes[claim.path].fields[claim.field]
                stripped.setdefault(claim.path, {})[claim.field] = (
                    setting_tensor(claim.shape[extra:], stored)
                    if claim.field == "shape"
                    else WithoutLeadingOnes(stored, extra)
                )
    return {path: SetFields(path, stripped[path]) for path in nodes if path in stripped}


def _core(signal: Signal) -> list[PartialShape]:
    """With no weights to go by: the shortest shape that all agree on, else the neurons' own."""
    shapes = sorted({claim.shape for claim in signal.claims}, key=lambda s: (len(s), s))
    if len(shapes) == 1 or (shapes and signal.accepts(shapes[0])):
        return [shapes[0]]
    return list({claim.shape for claim in signal.claims if claim.field != "shape"})


def _around_flatten(
    node: Node, shapes: NodeShapes, before: Signal, after: Signal
) -> Iterator[tuple[Signal, PartialShape]]:
    if not (shapes.input and shapes.output):
        return
    yield after, shapes.output
    (start,) = per_axis(node, "start_dim", 1) or (0,)
    for spared in range(1, start + 1):
        # A 1 in front of an image may be its one channel, so it stays.
        may_be_channel = len(shapes.input) <= _IMAGE_AXES and shapes.input[:spared] == (1,)
        if not may_be_channel and any(fits(shapes.output[spared:], d) for d in after.demands):
            yield before, shapes.input[spared:]


def flatten_repairs(root: Graph, signals: Signals) -> dict[str, SetFields]:
    """For each Flatten at odds with its place, the one change that satisfies both sides."""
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
    first, last = per_axis(node, "start_dim", 1), per_axis(node, "end_dim", 1)
    arriving = arriving or declared_shape(node, "input_type")
    if not (first and last and arriving):
        return {}
    retyped = {}
    if "input_type" in node.fields and declared_shape(node, "input_type") != arriving:
        retyped["input_type"] = setting_tensor(arriving, node.fields["input_type"])
    counted = len(node.integers("input_type") or arriving) - len(arriving)
    steps = range(min(max(first[0], 0), len(arriving) + 2) + 1)
    for step in sorted(steps, key=lambda step: step != counted):
        fields = dict(retyped)
        for name, (axis,) in (("start_dim", first), ("end_dim", last)):
            if 0 < step <= axis:
                fields[name] = setting_tensor(axis - step, node.fields.get(name))
        _, given = node_shapes(replace(node, fields={**node.fields, **fields}), arriving)
        if given and after.accepts(given):
            return fields
    return {}
