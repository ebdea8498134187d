"""Passes that write linear nodes in a form that an importer takes. Each needs a flat graph."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

import numpy as np

from nircli.circuit.circuit import lower
from nircli.equivalence.factors import Kernel, factors_of
from nircli.frameworks.dynamics import unmet
from nircli.frameworks.framework import Framework
from nircli.model.editable import EditableGraph
from nircli.model.graph import Graph
from nircli.model.node import Node, is_metadata
from nircli.model.ops import AddEdge, MoveUses, Op, PutNode, SetContents, SetFields
from nircli.model.primitives import Family, ShapeRule
from nircli.model.tensor import ArrayTensor, Tensor, filled, setting_tensor
from nircli.rewrite.edit import Remark, RemarkKind
from nircli.rewrite.passes.scaling import convolution_node, with_bias
from nircli.rules.upstream.nodes import fields_unknown_to_1_0_4


def swap_pools(target: Framework, graph: Graph) -> Iterator[Op | Remark]:
    """Write a mean as a sum and a gain, and a sum with padding as a convolution."""
    circuit = lower(graph)
    for path, resolved in circuit.resolved.items():
        node, window = resolved.node, resolved.window
        if node.rule is not ShapeRule.POOLING or window is None:
            continue
        is_padded, is_mean = any(window.before + window.after), node.type == "AvgPool2d"
        is_taken = node.type in target.types and window.before == window.after
        if (
            is_taken
            and not any(unmet(target.needs, circuit, path, target, 1))
            and (is_mean or not is_padded or target.pads_sum_pools)
        ):
            if node.fields["padding"].text():
                yield SetFields(path, {"padding": setting_tensor(window.before)})
            continue
        gain = 1 / prod(window.kernel) if is_mean else 1
        if is_padded and len(resolved.input) == 3 and window.before == window.after:
            weight = np.multiply.outer(np.eye(resolved.input[0]), np.full(window.kernel, gain))
            yield PutNode(
                "", path, convolution_node(weight, window.stride, window.before, resolved.input)
            )
        elif is_mean and not is_padded:
            yield SetContents(path, replace(node, type="SumPool2d"))
            scale = Node("Scale", {"scale": filled(gain, resolved.output, "float64")})
            name = EditableGraph(graph).free_name(f"{path}_gain")
            yield from (
                PutNode("", name, scale),
                MoveUses("", path, [name]),
                AddEdge("", path, name),
            )


def plain_convolutions(graph: Graph) -> Iterator[Op | Remark]:
    """Write padding as numbers, groups as one, and kernels square, as `nir.read` and chips need."""
    for path, resolved in lower(graph).resolved.items():
        if not (window := resolved.window) or not resolved.node.is_a(Family.WEIGHTS):
            continue
        fields: dict[str, Tensor | None] = {}
        missing = [max(window.kernel) - side for side in window.kernel]
        margins = [0 if sum(missing) % 2 else each // 2 for each in missing]
        if window.groups > 1 or any(margins):
            (kernel,) = factors_of(resolved)
            assert isinstance(kernel, Kernel)
            weight = kernel.weight[:, :, 0] if len(margins) == 1 else kernel.weight
            fields["weight"] = ArrayTensor(
                np.pad(weight, [(0, 0), (0, 0), *((m, m) for m in margins)])
            )
            fields["groups"] = setting_tensor(1)
        if window.before == window.after and (
            any(margins) or resolved.node.fields["padding"].text()
        ):
            padding = tuple(
                p + m * d for p, m, d in zip(window.before, margins, window.dilation, strict=True)
            )
            fields["padding"] = setting_tensor(padding if len(padding) > 1 else padding[0])
        if fields:
            yield SetFields(path, fields)


def swap_linears(target: Framework, graph: Graph) -> Iterator[Op | Remark]:
    """Give a Linear a bias of 0 where only Affine is taken."""
    for path, node in graph.nodes.items():
        if node.type == "Linear" and "Linear" not in target.types:
            yield SetContents(path, with_bias(node, np.zeros(node.fields["weight"].shape[:-1])))


def count_axes_from_the_end(graph: Graph) -> Iterator[Op | Remark]:
    """A Flatten then means the same with a batch axis in front as without."""
    for path, resolved in lower(graph).resolved.items():
        if resolved.node.rule is ShapeRule.FLATTEN:
            for name in ("start_dim", "end_dim"):
                if (axis := (resolved.node.integers(name) or (-1,))[0]) >= 0:
                    yield SetFields(path, {name: setting_tensor(axis - len(resolved.input))})


def drop_newer_metadata(graph: Graph) -> Iterator[Op | Remark]:
    for path, node in graph.walk():
        if names := [name for name in fields_unknown_to_1_0_4(node) if is_metadata(name)]:
            yield SetFields(path, dict.fromkeys(names))
            yield from (Remark(RemarkKind.TOO_NEW, name, (path,)) for name in names)
