"""The nodes and ops from which repairs are made."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from nircli.circuit.circuit import Circuit, lower
from nircli.importers.wiring import LayerNames
from nircli.model.blocks import Shape
from nircli.model.editable import EditableGraph
from nircli.model.graph import Edge, Graph
from nircli.model.names import bracketed, join
from nircli.model.node import Node
from nircli.model.ops import AddEdge, Op, PutNode, RemoveEdge, RemoveNode, Rename, SetContents
from nircli.model.passes import Moved, Refusal, Step
from nircli.model.primitives import INPUT, OUTPUT, Family
from nircli.model.resolve import Resolved
from nircli.model.summary import is_filled_with
from nircli.model.tensor import Array, ArrayTensor, Tensor, filled, setting_tensor

_MOST_DIAGONAL = 4096
_LAYER = LayerNames("input", "lif", "w_rec", "output")


def per_channel(values: Array, channels: int) -> Array | None:
    """Return one value for each channel; None if they vary within a channel."""
    grid = values.reshape(channels, -1)
    return grid[:, 0] if np.allclose(grid, grid[:, :1], 2e-6, 0) else None


def has_bias(node: Node) -> bool:
    """Return whether the node has a bias other than 0."""
    bias = node.fields.get("bias") if "bias" in node.specs else None
    return bias is not None and bias.is_numeric and not is_filled_with(bias, 0)


def zero_bias(node: Node) -> dict[str, Tensor]:
    bias = node.fields["bias"]
    return {"bias": filled(0, bias.shape, bias.dtype)}


def with_bias(node: Node, added: Array) -> Node:
    """Return a weight node that adds this much more to each row or channel."""
    old = node.fields.get("bias") if "bias" in node.specs else None
    dtype = "float64" if node.fields["weight"].dtype == "float64" else "float32"
    bias = ArrayTensor((added + (old.read() if old else 0)).astype(dtype))
    kind = "Affine" if node.type == "Linear" else node.type
    return replace(node, type=kind, fields={**node.fields, "bias": bias})


def diagonal_weights(path: str, gains: Array) -> Node:
    """Return weights that multiply a signal of the shape of `gains` by them."""
    rows = per_channel(gains, len(gains))
    if rows is None or gains.ndim not in (1, 3) or len(gains) > _MOST_DIAGONAL:
        raise Refusal(
            f"{path} needs a gain of {bracketed(gains.shape)} that no weights beside it can take",
            hint="a weight layer there, with one gain for each channel",
        )
    if gains.ndim == 1:
        return Node("Linear", {"weight": ArrayTensor(np.diag(rows).astype("f4"))})
    return _convolution(np.diag(rows)[..., None, None], (1, 1), (0, 0), gains.shape)


def pool_as_convolution(pool: Resolved) -> Node | None:
    """Return a convolution that equals a SumPool2d or an AvgPool2d; None if there is none."""
    window = pool.window
    if window is None or len(pool.input) != 3 or window.before != window.after:
        return None
    gain = 1 / prod(window.kernel) if pool.node.type == "AvgPool2d" else 1
    weight = np.multiply.outer(np.eye(pool.input[0]), np.full(window.kernel, gain))
    return _convolution(weight, window.stride, window.before, pool.input)


def _convolution(weight: Array, stride: Shape, padding: Shape, taken: Shape) -> Node:
    fields: dict[str, Any] = {"weight": weight.astype("f4"), "bias": np.zeros(len(weight), "f4")}
    fields |= {"stride": stride, "padding": padding, "dilation": (1, 1), "groups": 1}
    fields["input_shape"] = taken[1:]
    return Node("Conv2d", fields)


def insert_before(level: EditableGraph, name: str, nodes: Mapping[str, Node]) -> Iterator[Op]:
    """Put a chain of nodes between one node and all that feeds it. The keys end their names."""
    chain = [level.free_name(f"{name}_{suffix}") for suffix in nodes]
    for new, node in zip(chain, nodes.values(), strict=True):
        yield PutNode(level.path, new, node)
    for source in level.producers(name):
        yield RemoveEdge(level.path, source, name)
        yield AddEdge(level.path, source, chain[0])
    for source, user in zip(chain, [*chain[1:], name], strict=True):
        yield AddEdge(level.path, source, user)


def insert_identities(graph: Graph, names: Iterable[str]) -> Iterator[Op]:
    """Put weights that change nothing before each of these nodes of a flat graph."""
    if listed := list(names):
        editable, circuit = EditableGraph(graph), lower(graph)
        for name in listed:
            identity = diagonal_weights(name, np.ones(circuit.resolved[name].input))
            yield from insert_before(editable, name, {"in": identity})


def add_constant(circuit: Circuit, root: EditableGraph, path: str, constant: Array) -> list[Op]:
    """Return the ops that add to a node's input from the first step on, by way of a bias."""
    shape = circuit.resolved[path].input
    rows = per_channel(np.broadcast_to(constant, shape), shape[0])
    if rows is None:
        raise Refusal(
            f"{path} needs a constant input that varies within a channel",
            hint="one v_leak and v_reset for each channel",
        )
    sources = [source for source in circuit.producers[path] if (source, path) not in circuit.late]
    for source in sources:
        resolved = circuit.resolved[source]
        has_these_rows = resolved.node.is_a(Family.WEIGHTS) and (len(shape) == 1 or resolved.window)
        if has_these_rows and circuit.users[source] == [path]:
            return [SetContents(source, with_bias(resolved.node, rows))]
    if not sources:
        raise Refusal(f"{path} needs a constant input, and nothing feeds it", hint="`nir check`")
    parent, name = circuit.root.split(path)
    level = root.at(parent)
    # The source may be the Output of a subgraph, and then the edge names the subgraph.
    feeder = next(
        each
        for each in level.producers(name)
        if f"{sources[0]}/".startswith(join(parent, f"{each}/"))
    )
    new = level.free_name(f"{name}_bias")
    return [
        PutNode(parent, new, with_bias(diagonal_weights(path, np.ones(shape)), rows)),
        RemoveEdge(parent, feeder, name),
        AddEdge(parent, feeder, new),
        AddEdge(parent, new, name),
    ]


def nest_loops(graph: Graph, loops: Iterable[Edge]) -> Iterator[Step]:
    """Make a subgraph of each pair of neurons and their own weights, in a flat graph."""
    if not (listed := list(loops)):
        return
    circuit, editable = lower(graph), EditableGraph(graph)
    counts = Counter(neuron for neuron, _ in listed)
    names: dict[str, str] = {}
    moved: dict[str, str] = {}
    for neuron, weights in listed:
        if counts[neuron] > 1 or (weights, neuron) not in circuit.late:
            continue
        shape = {"shape": setting_tensor(circuit.resolved[neuron].output)}
        members = (Node(INPUT, shape), graph[neuron], graph[weights], Node(OUTPUT, shape))
        layer = Graph(nodes=dict(zip(_LAYER, members, strict=True)), edges=_LAYER.edges)
        yield RemoveNode("", weights)
        yield PutNode("", neuron, layer)
        # A layer that was a subgraph before gets its old name back.
        stem = neuron.removesuffix(".lif")
        name = names[neuron] = stem if editable.free_name(stem) == stem else neuron
        moved |= {neuron: join(name, _LAYER.neuron), weights: join(name, _LAYER.weights)}
    yield Rename("", names)
    yield Moved(moved)
