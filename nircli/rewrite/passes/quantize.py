"""`nir quantize`: the weights into each neuron layer, on one even grid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import sqrt
from numbers import Integral

import numpy as np

from nircli import progress
from nircli.circuit.circuit import Circuit, lower
from nircli.errors import NirError, listing
from nircli.model.graph import Graph
from nircli.model.names import prefixes
from nircli.model.node import Node
from nircli.model.ops import Op, SetFields
from nircli.model.primitives import PORTS, Extent, Family, Role, ShapeRule
from nircli.model.resolve import is_sound
from nircli.model.selectors import select
from nircli.model.summary import is_filled_with, summarise
from nircli.model.tensor import Tensor
from nircli.rewrite.assigning.arrays import MappedTensor
from nircli.rewrite.draft import drafting
from nircli.rewrite.edit import Edit, Refusal, Remark, RemarkKind
from nircli.rewrite.passes.scaling import times


@dataclass
class _Group:
    """Weight nodes that share a grid, and the layers that they feed.

    It `is_closed` if those layers take nothing else, and the weights feed nothing else.
    """

    weights: list[str] = field(default_factory=list)
    layers: list[str] = field(default_factory=list)
    is_closed: bool = True


def quantize(root: Graph, bits: int, selectors: Sequence[str] = (), integers: bool = False) -> Edit:
    if not isinstance(bits, Integral) or not 2 <= bits <= 32:
        raise NirError(f"--bits cannot be {bits}", hint="a whole number from 2 to 32")
    chosen = {path for selector in selectors or ["/"] for path in select(root, selector)}
    with drafting(root, "quantize the weights") as draft:
        groups = [
            group
            for group in _groups(lower(root))
            if any(not chosen.isdisjoint(("", *prefixes(p))) for p in group.weights + group.layers)
        ]
        if not groups:
            raise Refusal("there are no weights to quantize", hint="a layer with weights into it")
        for group in groups:
            draft.run(partial(_onto_a_grid, group, bits, integers))
        return draft.edit()


def _groups(circuit: Circuit) -> list[_Group]:
    nodes, feeding = circuit.nodes, circuit.producers
    group_of = {
        p: _Group([p])
        for p, node in nodes.items()
        if node.is_a(Family.WEIGHTS) and "weight" in node.fields
    }
    ends = {
        p: node
        for p, node in nodes.items()
        if p in group_of or p in circuit.outputs or not _passes_on(node)
    }
    for path, node in ends.items():
        passed = dict.fromkeys(feeding[path])
        pending = list(passed)
        for current in pending:
            found = (
                []
                if current in ends or current in circuit.inputs
                else [p for p in feeding[current] if p not in passed]
            )
            passed |= dict.fromkeys(found)
            pending += found
        sources = [p for p in passed if p in ends or p in circuit.inputs]
        groups = list({id(group_of[p]): group_of[p] for p in sources if p in group_of}.values())
        is_layer = (node.is_a(Family.NEURON) or node.is_a(Family.SPIKING)) and is_sound(node)
        if is_layer and groups:
            joined = _Group(
                [p for g in groups for p in g.weights],
                [p for g in groups for p in g.layers] + [path],
            )
            joined.is_closed = all(g.is_closed for g in groups) and all(
                p in group_of for p in sources
            )
            group_of |= dict.fromkeys(joined.weights, joined)
        else:
            for group in groups:
                group.is_closed = False
    return list({id(group): group for group in group_of.values()}.values())


def _passes_on(node: Node) -> bool:
    return node.type in (*PORTS, "Scale", "Delay", "Flatten") or node.rule is ShapeRule.POOLING


def _onto_a_grid(group: _Group, bits: int, integers: bool, graph: Graph) -> Iterator[Op | Remark]:
    weights, top = (
        {path: graph[path].fields["weight"] for path in group.weights},
        2 ** (bits - 1) - 1,
    )
    with progress.task("Quantizing", 2 * sum(each.nbytes for each in weights.values())):
        step = max(_largest(path, tensor) for path, tensor in weights.items()) / top or 1.0
        blocks = (
            block.astype(np.float64) / step for each in weights.values() for block in each.blocks()
        )
        error, norm = sum(
            (np.array([((b - np.rint(b)) ** 2).sum(), b @ b]) for b in blocks), np.zeros(2)
        )
    is_whole = integers and group.is_closed and bool(group.layers)
    unit = 1.0 if is_whole else step
    for path, tensor in weights.items():
        dtype = "float64" if bits > 24 else None
        yield SetFields(
            path,
            {"weight": MappedTensor(tensor, lambda w, _: np.rint(w / step) * unit + 0.0, dtype)},
        )
    for path in group.weights + group.layers if is_whole else ():
        yield from _in_steps(path, graph[path], step)
    said = [f"step {step:.4g}", f"error {sqrt(error / (norm or 1)):.2%}"]
    said += ["not as whole numbers: no layer of its own can take the step"] * (
        integers and not is_whole
    )
    title = listing(group.weights, 4) + (
        f" into {listing(group.layers, 4)}" if group.layers else ""
    )
    yield Remark(RemarkKind.QUANTIZED, title, tuple(said))


def _largest(path: str, weight: Tensor) -> float:
    found = summarise(weight) if weight.is_numeric else None
    if found is None or found.nans or found.infinities:
        raise Refusal(f"the weights of {path} are not all finite numbers", hint="`nir check` on it")
    return max(abs(found.low or 0), abs(found.high or 0))


def _in_steps(path: str, node: Node, step: float) -> Iterator[Op]:
    """Count bias and voltages in steps. A layer that gives its voltage must keep its unit."""
    if node.is_a(Family.NEURON) and not node.is_a(Family.SPIKING):
        yield SetFields(path, {"r": times(node.fields["r"], np.asarray(step))})
        return
    for name, spec in node.specs.items():
        if (
            name in node.fields
            and (spec.role is Role.VOLTAGE or spec.extent is Extent.EACH_OUTPUT)
            and not is_filled_with(node.fields[name], 0)
        ):
            yield SetFields(path, {name: times(node.fields[name], np.asarray(1 / step))})
