"""Moving gains into the weights around them."""

from collections.abc import Iterator

import numpy as np

from nircli.circuit.circuit import Circuit, lower
from nircli.importers.building import diagonal_weights, per_channel
from nircli.model.graph import Graph
from nircli.model.ops import PutNode, RemoveNode, SetFields
from nircli.model.passes import Together
from nircli.model.resolve import Resolved
from nircli.model.tensor import Array, Tensor
from nircli.rewrite.assigning.arrays import MappedTensor

# A gain for each channel can be moved through these, and into these.
_LINEAR_POOLS = ("SumPool2d", "AvgPool2d")
_WEIGHTS = ("Affine", "Linear", "Conv1d", "Conv2d")


def times(tensor: Tensor, factors: Array) -> Tensor:
    """Return the tensor times `factors`, which covers its leading axes."""
    padded = factors.reshape(factors.shape + (1,) * (tensor.ndim - factors.ndim))
    spread = np.broadcast_to(padded, tensor.shape)
    return MappedTensor(tensor, lambda values, box: values * spread[box])


def fold_scales(graph: Graph) -> Iterator[Together]:
    """Move each Scale of a flat graph into the weights before or after it, or make it weights."""
    circuit = lower(graph)
    for path, node in graph.nodes.items():
        if node.type != "Scale":
            continue
        gains = circuit.resolved[path]["scale"].read().astype(np.float64)
        ops = _absorbed(circuit, path, gains, backwards=True)
        ops = ops or _absorbed(circuit, path, gains, backwards=False)
        if ops:
            touches = [path, *(op.path for op in ops)]
            yield Together(touches, [*ops, RemoveNode("", path, bypass=True)])
        else:
            yield Together([path], [PutNode("", path, diagonal_weights(path, gains))])


def _absorbed(circuit: Circuit, path: str, gains: Array, *, backwards: bool) -> list[SetFields]:
    """Return the ops that put these gains into the node's neighbours on one side, if all can."""
    graph, found = circuit.root, list[SetFields]()
    onward, back = (graph.producers, graph.users) if backwards else (graph.users, graph.producers)
    for name in onward[path]:
        ops = _taken_by(circuit, name, gains, backwards) if back[name] == [path] else []
        if not ops:
            return []
        found += ops
    return found


def _taken_by(circuit: Circuit, path: str, gains: Array, backwards: bool) -> list[SetFields]:
    """Return the ops by which this node, or those beyond it, take gains on its near side."""
    resolved = circuit.resolved[path]
    kind = resolved.node.type
    near = resolved.input
    far = resolved.output
    if backwards:
        near, far = far, near
    if kind == "Scale":
        return [SetFields(path, {"scale": times(resolved["scale"], gains)})]
    if kind == "Flatten":
        return _absorbed(circuit, path, gains.reshape(far), backwards=backwards)
    if (channels := per_channel(gains, near[0])) is None:
        return []
    if kind in _LINEAR_POOLS and len(near) == 3:
        beyond = np.broadcast_to(channels[:, None, None], far)
        return _absorbed(circuit, path, beyond, backwards=backwards)
    if kind in _WEIGHTS and (len(near) == 1 or resolved.window):
        scale = _rows_scaled if backwards else _columns_scaled
        return [SetFields(path, scale(resolved, channels))]
    return []


def _rows_scaled(resolved: Resolved, gains: Array) -> dict[str, Tensor]:
    names = [name for name in ("weight", "bias") if name in resolved.node.specs]
    return {name: times(resolved[name], gains) for name in names}


def _columns_scaled(resolved: Resolved, gains: Array) -> dict[str, Tensor]:
    weight = resolved["weight"]
    groups = resolved.window.groups if resolved.window else 1
    columns = gains[None]
    if groups > 1:
        columns = np.repeat(gains.reshape(groups, -1), weight.shape[0] // groups, axis=0)
    return {"weight": times(weight, columns)}
