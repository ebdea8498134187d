"""Moving gains and constants into the weights around them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from nircli.circuit.circuit import Circuit, lower
from nircli.model.blocks import Shape
from nircli.model.editable import EditableGraph
from nircli.model.graph import Graph
from nircli.model.names import bracketed
from nircli.model.node import Node
from nircli.model.ops import AddEdge, Op, PutNode, RemoveEdge, RemoveNode, SetContents, SetFields
from nircli.model.primitives import Family, ShapeRule
from nircli.model.resolve import Resolved
from nircli.model.tensor import Array, ArrayTensor, Tensor
from nircli.rewrite.assigning.arrays import MappedTensor
from nircli.rewrite.edit import Refusal, Remark

_MOST_DIAGONAL = 4096


def times(tensor: Tensor, factors: Array) -> Tensor:
    """`factors` covers the tensor's leading axes."""
    padded = factors.reshape(factors.shape + (1,) * (tensor.ndim - factors.ndim))
    spread = np.broadcast_to(padded, tensor.shape)
    return MappedTensor(tensor, lambda values, box: values * spread[box])


def per_channel(values: Array, channels: int) -> Array | None:
    grid = values.reshape(channels, -1)
    return grid[:, 0] if np.allclose(grid, grid[:, :1], 2e-6, 0) else None


def with_bias(node: Node, added: Array) -> Node:
    """Return a weight node that adds this much more to each row or channel."""
    old = node.fields.get("bias") if "bias" in node.specs else None
    dtype = "float64" if node.fields["weight"].dtype == "float64" else "float32"
    bias = ArrayTensor((added + (old.read() if old else 0)).astype(dtype))
    return replace(
        node,
        type="Affine" if node.type == "Linear" else node.type,
        fields={**node.fields, "bias": bias},
    )


def diagonal_weights(path: str, gains: Array) -> Node:
    """Return weights that multiply a signal of the shape of `gains` by them."""
    rows = per_channel(gains, len(gains))
    if rows is None or gains.ndim not in (1, 3) or len(gains) > _MOST_DIAGONAL:
        cause = (
            f"{path} needs a gain of {bracketed(gains.shape)} that no weights beside it can take"
        )
        raise Refusal(cause, hint="a weight layer there, with one gain for each channel")
    if gains.ndim == 1:
        return Node("Linear", {"weight": ArrayTensor(np.diag(rows).astype("f4"))})
    return convolution_node(np.diag(rows)[..., None, None], (1, 1), (0, 0), gains.shape)


def convolution_node(weight: Array, stride: Shape, padding: Shape, taken: Shape) -> Node:
    fields: dict[str, Any] = {"weight": weight.astype("f4"), "bias": np.zeros(len(weight), "f4")}
    fields |= {"stride": stride, "padding": padding, "dilation": (1, 1), "groups": 1}
    fields["input_shape"] = taken[1:]
    return Node("Conv2d", fields)


def fold_scales(graph: Graph) -> Iterator[Op | Remark]:
    """Move each Scale into the weights before it, or after it, or else write it as weights."""
    circuit, touched = lower(graph), set[str]()
    for path in (path for path, node in graph.nodes.items() if node.type == "Scale"):
        gains = circuit.resolved[path]["scale"].read().astype(np.float64)
        ops = _absorbed(circuit, path, gains, backwards=True) or _absorbed(
            circuit, path, gains, backwards=False
        )
        if ops is None:
            yield PutNode("", path, diagonal_weights(path, gains))
        elif touched.isdisjoint(near := [path, *(op.path for op in ops)]):
            touched.update(near)
            yield from ops
            yield RemoveNode("", path, bypass=True)


def _absorbed(
    circuit: Circuit, path: str, gains: Array, *, backwards: bool
) -> list[SetFields] | None:
    """Return the ops that put these gains, of the node's shape, into its neighbours on one side."""
    graph, found = circuit.root, list[SetFields]()
    onward, back = (graph.producers, graph.users) if backwards else (graph.users, graph.producers)
    for name in onward[path]:
        resolved = circuit.resolved[name]
        node, near, far = (
            resolved.node,
            *(
                (resolved.output, resolved.input)
                if backwards
                else (resolved.input, resolved.output)
            ),
        )
        channels, ops = per_channel(gains, near[0]), None
        if back[name] != [path]:
            return None
        if node.type == "Scale":
            ops = [SetFields(name, {"scale": times(resolved["scale"], gains)})]
        elif node.type == "Flatten":
            ops = _absorbed(circuit, name, gains.reshape(far), backwards=backwards)
        elif channels is not None and node.rule is ShapeRule.POOLING and len(near) == 3:
            ops = _absorbed(
                circuit, name, np.broadcast_to(channels[:, None, None], far), backwards=backwards
            )
        elif (
            channels is not None
            and node.is_a(Family.WEIGHTS)
            and (len(near) == 1 or resolved.window)
        ):
            ops = [SetFields(name, _scaled(resolved, channels, backwards))]
        if ops is None:
            return None
        found += ops
    return found or None


def _scaled(resolved: Resolved, gains: Array, are_rows: bool) -> dict[str, Tensor]:
    if are_rows:
        return {
            name: times(resolved[name], gains)
            for name in ("weight", "bias")
            if name in resolved.node.specs
        }
    weight, groups = resolved["weight"], resolved.window.groups if resolved.window else 1
    columns = (
        np.repeat(gains.reshape(groups, -1), weight.shape[0] // groups, axis=0)
        if groups > 1
        else gains[None]
    )
    return {"weight": times(weight, columns)}


def add_constant(graph: Graph, path: str, constant: Array) -> Iterator[Op]:
    """Add to a node's input from the first step on, by way of a bias that is not late."""
    circuit = lower(graph)
    shape = circuit.resolved[path].input
    if (rows := per_channel(np.broadcast_to(constant, shape), shape[0])) is None:
        raise Refusal(
            f"{path} needs a constant input that varies within a channel",
            hint="one v_leak and v_reset for each channel",
        )
    for name in graph.producers[path]:
        resolved = circuit.resolved[name]
        is_whole = len(shape) == 1 or resolved.window
        if (
            resolved.node.is_a(Family.WEIGHTS)
            and is_whole
            and graph.users[name] == [path]
            and (name, path) not in circuit.late
        ):
            yield SetContents(name, with_bias(resolved.node, rows))
            return
    source = next(
        (name for name in graph.producers[path] if (name, path) not in circuit.late), None
    )
    if source is None:
        raise Refusal(f"{path} needs a constant input, and nothing feeds it", hint="`nir check`")
    name = EditableGraph(graph).free_name(f"{path}_bias")
    yield PutNode("", name, with_bias(diagonal_weights(path, np.ones(shape)), rows))
    yield from (RemoveEdge("", source, path), AddEdge("", source, name), AddEdge("", name, path))


def before(graph: EditableGraph, path: str, suffix: str, node: Node) -> Iterator[Op]:
    """Put a node between another and all that feeds it."""
    name = graph.free_name(f"{path}_{suffix}")
    yield PutNode(graph.path, name, node)
    for source in graph.producers(path):
        yield from (RemoveEdge(graph.path, source, path), AddEdge(graph.path, source, name))
    yield AddEdge(graph.path, name, path)
