"""The passes of `nir simplify`. None changes a neuron, or which signals are a step late."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np

from nircli.circuit.circuit import Circuit, lower
from nircli.equivalence.factors import (
    Diagonal,
    Factor,
    Kernel,
    applied,
    bias_of,
    factors_of,
    is_linear,
)
from nircli.equivalence.kernels import product_of
from nircli.equivalence.maps import identity
from nircli.equivalence.records import recorded_readouts, used_nodes
from nircli.model.blocks import Shape
from nircli.model.graph import Graph
from nircli.model.names import join, prefixes
from nircli.model.node import Node
from nircli.model.ops import Op, RemoveNode, SetContents
from nircli.model.primitives import PORTS, Family, ShapeRule
from nircli.model.resolve import Resolved, unknown_fields
from nircli.model.shape_rules import Window, node_shapes
from nircli.model.summary import is_filled_with
from nircli.model.tensor import Array, ArrayTensor, Tensor, setting_tensor
from nircli.model.totals import parameter_count
from nircli.rewrite.draft import Pass
from nircli.rewrite.edit import Remark, RemarkKind

# The value with which each of these fields does nothing.
_IDLE_VALUES = {"delay": 0, "scale": 1, "bias": 0}


def simplifying_passes(kept: Set[str]) -> list[Pass]:
    """Return the passes. They leave the nodes in `kept` alone, unless those reach no Output."""
    rest = (drop_idle_nodes, fuse_chains, fuse_parallel_weights)
    return [drop_dead_ends, *(partial(each, kept) for each in rest)]


def drop_dead_ends(graph: Graph) -> Iterator[Op | Remark]:
    """Remove the nodes from which no Output can be reached. Ports stay, since callers use them."""
    alive = {p for path in used_nodes(lower(graph)) for p in prefixes(path)}
    for path, level in graph.levels():
        if path and path not in alive:
            continue
        for name in level.order:
            if join(path, name) not in alive and level.nodes[name].type not in PORTS:
                yield RemoveNode(path, name)
                yield Remark(RemarkKind.DEAD, "", (join(path, name),))


def _changeable(circuit: Circuit, kept: Set[str]) -> dict[str, Resolved]:
    """Return the linear nodes that may be changed or removed."""
    scored = recorded_readouts(circuit)
    return {
        path: resolved
        for path, resolved in circuit.resolved.items()
        if is_linear(resolved.node) and resolved.node.type not in PORTS
        if path not in kept and path not in scored and not unknown_fields(resolved.node)
    }


def drop_idle_nodes(kept: Set[str], graph: Graph) -> Iterator[Op | Remark]:
    """Remove the nodes that pass their input on as it is."""
    circuit, touched = lower(graph), set[str]()
    in_loop = {path for loop in circuit.loops for path in loop}
    for path, resolved in _changeable(circuit, kept).items():
        parent, name = graph.split(path)
        level = graph.level(parent)
        producers, users = level.producers[name], level.users[name]
        if path in touched or not producers:
            continue
        # Where edges meet in a loop decides which of them are late.
        is_a_meeting = len(producers) > 1 or name in users
        if path in in_loop and (is_a_meeting or resolved.node.is_a(Family.STATEFUL)):
            continue
        repeats_an_edge = any(user in level.users[each] for each in producers for user in users)
        if not repeats_an_edge and _is_idle(resolved):
            siblings = [user for each in producers for user in level.users[each]]
            touched.update(join(parent, each) for each in (*producers, *users, *siblings))
            yield RemoveNode(parent, name, bypass=True)
            yield Remark(RemarkKind.IDLE, "", (path,))


def _is_idle(resolved: Resolved) -> bool:
    node, window = resolved.node, resolved.window
    if resolved.input != resolved.output or (window and {*window.kernel, *window.stride} != {1}):
        return False
    for name in node.specs:
        if name in _IDLE_VALUES and not is_filled_with(resolved[name], _IDLE_VALUES[name]):
            return False
    return "weight" not in node.specs or _is_identity(resolved["weight"], resolved.output[0])


def _is_identity(weight: Tensor, count: int) -> bool:
    if weight.shape[:2] != (count, count) or weight.size != count**2:
        return False
    # The first value rules out most weights, before all are read.
    if weight.read((slice(0, 1),) * weight.ndim).item() != 1:
        return False
    values = weight.read().reshape(count, count)
    return bool(np.count_nonzero(values) == count and (values.diagonal() == 1).all())


def fuse_chains(kept: Set[str], graph: Graph) -> Iterator[Op | Remark]:
    """Make one node of two linear ones in a row, where that adds no parameters."""
    circuit, touched = lower(graph), set[str]()
    nodes = _changeable(circuit, kept)
    for source, target, edge in circuit.wires:
        if source not in nodes or target not in nodes:
            continue
        if edge in circuit.late or not touched.isdisjoint(edge):
            continue
        (parent, first), (_, second) = graph.split(source), graph.split(target)
        level = graph.level(parent)
        if level.users[first] != [second] or level.producers[second] != [first]:
            continue
        if fused := _in_turn(nodes[source], nodes[target]):
            name, gone = (first, second) if fused[0] is nodes[source] else (second, first)
            touched.update(edge)
            yield SetContents(join(parent, name), fused[1])
            yield RemoveNode(parent, gone, bypass=True)
            yield Remark(RemarkKind.FUSED, join(parent, name), (join(parent, gone),))


def fuse_parallel_weights(kept: Set[str], graph: Graph) -> Iterator[Op | Remark]:
    """Add up dense layers that read one node and feed one node, two at a time."""
    nodes = _changeable(lower(graph), kept)
    waiting: dict[tuple[str, str, str], str] = {}
    for path, resolved in nodes.items():
        parent, name = graph.split(path)
        producers, users = graph.level(parent).producers[name], graph.level(parent).users[name]
        if not _is_matrix(resolved) or len(producers) != 1 or len(users) != 1:
            continue
        place = parent, producers[0], users[0]
        first = waiting.setdefault(place, path)
        if first != path and (total := _side_by_side(nodes[first], resolved)):
            del waiting[place]
            yield SetContents(first, total)
            yield RemoveNode(parent, name)
            yield Remark(RemarkKind.FUSED, first, (path,))


def _is_matrix(resolved: Resolved) -> bool:
    return resolved.node.rule is ShapeRule.DENSE and resolved["weight"].ndim == 2


def _parts(*nodes: Resolved) -> list[tuple[Factor, Array]] | None:
    """Return each node's one factor and its flat bias, if all are finite weights or gains."""
    for each in nodes:
        is_convolution = each.node.rule is ShapeRule.CONVOLUTION
        if not ("scale" in each.node.specs or is_convolution or _is_matrix(each)):
            return None
    try:
        return [(factors_of(each)[0], bias_of(each)) for each in nodes]
    except FloatingPointError:
        return None


def _side_by_side(first: Resolved, second: Resolved) -> Node | None:
    """Return the sum of two dense layers."""
    if not (parts := _parts(first, second)):
        return None
    (a, a_bias), (b, b_bias) = parts
    assert isinstance(a, Kernel) and isinstance(b, Kernel)
    return _with_weights(first, [first, second], a.whole() + b.whole(), a_bias + b_bias)


def _in_turn(first: Resolved, second: Resolved) -> tuple[Resolved, Node] | None:
    """Return the node whose name the product keeps, and the product."""
    if first.output != second.input or not (parts := _parts(first, second)):
        return None
    (a, a_bias), (b, b_bias) = parts
    both = [first, second]
    if isinstance(a, Diagonal) and isinstance(b, Diagonal):
        scale = _stored((a.values * b.values).reshape(first.output), both)
        return first, replace(first.node, fields={**first.node.fields, "scale": scale})
    if isinstance(a, Kernel) and isinstance(b, Kernel):
        has_groups = any(each.window and each.window.groups > 1 for each in both)
        product = None if has_groups else product_of(a, b, a.weight.size + b.weight.size)
    else:
        factor, *uneven = identity(prod(first.input)).then(a).then(b).chains[0]
        product = factor if isinstance(factor, Kernel) and not uneven else None
    flat_bias = applied(b, a_bias[:, None])[:, 0] + b_bias
    bias, uneven_bias = Diagonal(flat_bias).split(second.output[0])
    if product is None or uneven_bias:
        return None
    kept = second if isinstance(b, Kernel) else first
    node = _with_weights(kept, both, product.whole(), bias)
    if product.window and isinstance(a, Kernel) and isinstance(b, Kernel):
        node = _with_window(node, product.window, first.input)
    # A file can state only even padding, which may not give the same output.
    fits = node_shapes(node, first.input) == (first.input, second.output)
    is_smaller = parameter_count(node) <= sum(parameter_count(each.node) for each in both)
    return (kept, node) if fits and is_smaller else None


def _stored(values: Array, sources: Sequence[Resolved]) -> Tensor:
    """Return it in float32, or in float64 if a source has that or float32 cannot hold it."""
    dtypes = {
        tensor.dtype
        for each in sources
        for name, tensor in each.node.fields.items()
        if name in each.node.specs
    }
    largest = np.abs(values).max()
    is_wide = "float64" in dtypes or not (largest == 0 or 1e-30 < largest < 1e38)
    return ArrayTensor(values.astype("float64" if is_wide else "float32"))


def _with_weights(kept: Resolved, sources: Sequence[Resolved], weight: Array, bias: Array) -> Node:
    node, groups = kept.node, kept.window.groups if kept.window else 1
    grouped = weight.reshape(groups, len(weight) // groups, groups, -1, *weight.shape[2:])
    weight = np.concatenate([grouped[group, :, group] for group in range(groups)])
    fields = {"weight": _stored(weight[:, :, 0] if node.spatial_axes == 1 else weight, sources)}
    if "bias" in node.specs or bias.any():
        fields["bias"] = _stored(bias, sources)
    kind = "Affine" if node.type == "Linear" and "bias" in fields else node.type
    return replace(node, type=kind, fields={**node.fields, **fields})


def _with_window(node: Node, window: Window, taken: Shape) -> Node:
    settings = {
        "stride": window.stride,
        "padding": window.before,
        "dilation": window.dilation,
        "input_shape": taken,
    }
    values = {
        name: each[-1] if node.spatial_axes == 1 else each[-2:] for name, each in settings.items()
    }
    return replace(
        node,
        fields={**node.fields, **{name: setting_tensor(each) for name, each in values.items()}},
    )
