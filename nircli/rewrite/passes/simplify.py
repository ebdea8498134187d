"""The passes of `nir simplify`. None changes a neuron, or which signals are a step late."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import prod

import numpy as np

from nircli.circuit.circuit import lower
from nircli.equivalence.factors import (
    Diagonal,
    Factor,
    Kernel,
    applied,
    bias_of,
    factors_of,
)
from nircli.equivalence.kernels import product_of
from nircli.equivalence.maps import identity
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
from nircli.rewrite.edit import Remark, RemarkKind


def drop_dead_ends(graph: Graph) -> Iterator[Op | Remark]:
    """Remove the nodes from which no Output can be reached. Inputs stay, being the interface."""
    circuit = lower(graph)
    alive = {p for path in circuit.alive for p in prefixes(path)}
    for path, level in graph.levels():
        for name in level.order if not path or path in alive else ():
            if join(path, name) not in alive and level.nodes[name].type not in PORTS:
                yield RemoveNode(path, name)
                yield Remark(RemarkKind.DEAD, "", (join(path, name),))


def drop_idle_nodes(graph: Graph) -> Iterator[Op | Remark]:
    """Remove the nodes that pass their input on as it is."""
    circuit, touched = lower(graph), set[str]()
    in_loop = {path for loop in circuit.loops for path in loop}
    for path, resolved in circuit.resolved.items():
        parent, name = graph.split(path)
        level = graph.level(parent)
        producers, users = level.producers[name], level.users[name]
        # Where edges meet in a loop decides which of them are late.
        if (
            path in touched
            or not producers
            or (path in in_loop and (producers[1:] or name in users))
        ):
            continue
        doubles = any(user in level.users[producer] for producer in producers for user in users)
        is_held = path in in_loop and resolved.node.is_a(Family.STATEFUL)
        if not doubles and not is_held and _is_idle(resolved):
            touched.update(
                join(parent, n) for each in producers for n in (each, *level.users[each])
            )
            touched.update(join(parent, user) for user in users)
            yield RemoveNode(parent, name, bypass=True)
            yield Remark(RemarkKind.IDLE, "", (path,))


def _is_idle(resolved: Resolved) -> bool:
    node = resolved.node
    if resolved.input != resolved.output or unknown_fields(node):
        return False
    if node.type in ("Flatten", "Delay", "Scale"):
        neutral = {"delay": 0, "scale": 1}
        return all(is_filled_with(resolved[f], neutral[f]) for f in neutral if f in node.specs)
    if resolved.window and (set(resolved.window.kernel), set(resolved.window.stride)) != ({1}, {1}):
        return False
    if node.rule is ShapeRule.POOLING:
        return True
    if not node.is_a(Family.WEIGHTS) or (
        "bias" in node.specs and not is_filled_with(resolved["bias"], 0)
    ):
        return False
    weight, count = resolved["weight"], resolved.output[0]
    if (
        weight.shape[:2] != (count, count)
        or weight.size != count**2
        or weight.read((slice(0, 1),) * weight.ndim).item() != 1
    ):
        return False
    values = weight.read().reshape(count, count)
    return bool(np.count_nonzero(values) == count and (values.diagonal() == 1).all())


def fuse_chains(graph: Graph) -> Iterator[Op | Remark]:
    """Make one node of two linear ones in a row, where that adds no parameters."""
    circuit, touched = lower(graph), set[str]()
    for source, target, edge in circuit.wires:
        if (source, target) != edge or edge in circuit.late or not touched.isdisjoint(edge):
            continue
        (parent, first), (_, second) = graph.split(source), graph.split(target)
        level, pair = graph.level(parent), [circuit.resolved.get(path) for path in edge]
        is_plain = level.users[first] == [second] and level.producers[second] == [first]
        if is_plain and pair[0] and pair[1] and (fused := _in_turn(pair[0], pair[1])):
            kept, gone = (first, second) if fused[0] is pair[0] else (second, first)
            touched.update(edge)
            yield SetContents(join(parent, kept), fused[1])
            yield RemoveNode(parent, gone, bypass=True)
            yield Remark(RemarkKind.FUSED, join(parent, kept), (join(parent, gone),))


def fuse_parallel_weights(graph: Graph) -> Iterator[Op | Remark]:
    """Add up dense layers that read one node and feed one node."""
    circuit = lower(graph)
    for path, level in graph.levels():
        firsts: dict[tuple[str, str], Resolved | None] = {}
        names: dict[tuple[str, str], str] = {}
        for name in level.order:
            resolved = circuit.resolved.get(join(path, name))
            ends = (*level.producers[name], *level.users[name])
            if (
                not resolved
                or not _is_matrix(resolved)
                or len(level.users[name]) != 1
                or len(ends) != 2
            ):
                continue
            key = ends[0], ends[1]
            if key not in names:
                names[key], firsts[key] = name, resolved
            elif (kept := firsts[key]) and (parts := _parts(kept, resolved)):
                (a, a_bias), (b, b_bias) = parts
                assert isinstance(a, Kernel) and isinstance(b, Kernel)
                firsts[key] = None
                total = _with_weights(
                    kept, [kept, resolved], a.whole() + b.whole(), a_bias + b_bias
                )
                yield SetContents(join(path, names[key]), total)
                yield RemoveNode(path, name)
                yield Remark(RemarkKind.FUSED, join(path, names[key]), (join(path, name),))


def _is_matrix(resolved: Resolved) -> bool:
    return resolved.node.rule is ShapeRule.DENSE and resolved["weight"].ndim == 2


def _parts(*nodes: Resolved) -> list[tuple[Factor, Array]] | None:
    """Return each node's one factor and its flat bias, if all are finite weights or gains."""
    for each in nodes:
        is_linear = (
            each.node.type == "Scale" or each.node.rule is ShapeRule.CONVOLUTION or _is_matrix(each)
        )
        if not is_linear or unknown_fields(each.node):
            return None
    try:
        return [(factors_of(each)[0], bias_of(each)) for each in nodes]
    except FloatingPointError:
        return None


def _in_turn(first: Resolved, second: Resolved) -> tuple[Resolved, Node] | None:
    """Return the node whose name the product keeps, and the product."""
    if first.output != second.input or not (parts := _parts(first, second)):
        return None
    (a, bias), (b, b_bias) = parts
    bias, both = applied(b, bias[:, None])[:, 0] + b_bias, [first, second]
    if isinstance(a, Diagonal) and isinstance(b, Diagonal):
        scale = _stored((a.values * b.values).reshape(first.output), both)
        return first, replace(first.node, fields={**first.node.fields, "scale": scale})
    kept = second if isinstance(b, Kernel) else first
    if isinstance(a, Kernel) and isinstance(b, Kernel):
        is_plain = all(not each.window or each.window.groups == 1 for each in both)
        product = product_of(a, b, a.weight.size + b.weight.size) if is_plain else None
    else:
        (factor, *rest), *_ = identity(prod(first.input)).then(a).then(b).chains
        product = None if rest or not isinstance(factor, Kernel) else factor
    gains, uneven = Diagonal(bias).split(second.output[0])
    if not isinstance(product, Kernel) or uneven:
        return None
    node = _with_weights(kept, both, product.whole(), gains)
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


SIMPLIFYING = (drop_dead_ends, drop_idle_nodes, fuse_chains, fuse_parallel_weights)
