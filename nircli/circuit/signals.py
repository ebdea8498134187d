"""Signals: the parts of a model in which the shape cannot change.

A signal runs along edges, and through ports and elementwise nodes. It starts and ends at nodes that
change the shape, such as an Affine.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from nircli.circuit.circuit import Circuit
from nircli.model.blocks import Shape
from nircli.model.node import Node
from nircli.model.primitives import Primitive, ShapeRule
from nircli.model.shape_rules import declared_shape, node_shapes

# None stands for an axis of any length.
PartialShape = tuple[int | None, ...]
_End = tuple[str, str]


class Claim(NamedTuple):
    """The shape that a port or an elementwise field has. It may have batch axes in front."""

    path: str
    field: str
    shape: Shape

    def extra_axes(self, partial: PartialShape) -> int | None:
        """How many leading axes to remove for it to fit `partial`; None if no number does."""
        extra = len(self.shape) - len(partial)
        if extra < 0 or not fits(self.shape[extra:], partial):
            return None
        return extra if self.field == "shape" or set(self.shape[:extra]) <= {1} else None


@dataclass(eq=False)
class Signal:
    """What the nodes along one signal say about its shape.

    `demands` come from weights and windows, which never have a batch axis. `claims` may have one.
    """

    demands: dict[PartialShape, None] = field(default_factory=dict)
    claims: list[Claim] = field(default_factory=list)

    def accepts(self, shape: Shape) -> bool:
        return all(fits(shape, partial) for partial in self.demands) and all(
            claim.extra_axes(shape) is not None for claim in self.claims
        )


def fits(shape: Shape, partial: PartialShape) -> bool:
    return len(shape) == len(partial) and all(
        wanted in (None, length) for length, wanted in zip(shape, partial, strict=True)
    )


class Signals:
    """All the signals of a circuit, found by joining the ends of its wires (union-find)."""

    def __init__(self, circuit: Circuit) -> None:
        self._nodes = dict(circuit.root.walk())
        self.wires = list(dict.fromkeys(circuit.wires))
        self._leaders: dict[_End, _End] = {}
        for wire in self.wires:
            self._leaders[self._leader(wire.source, "out")] = self._leader(wire.target, "in")
        self._signals: dict[_End, Signal] = {}
        for path, node in self._nodes.items():
            if node.primitive:
                self._record(path, node, node.primitive)

    def __iter__(self) -> Iterator[Signal]:
        return iter(list(self._signals.values()))

    def into(self, path: str) -> Signal:
        return self._signals.setdefault(self._leader(path, "in"), Signal())

    def out_of(self, path: str) -> Signal:
        return self._signals.setdefault(self._leader(path, "out"), Signal())

    def _leader(self, path: str, side: str) -> _End:
        """The one end that stands for the whole signal at this side of a node."""
        end = path, "" if self._nodes[path].keeps_shape else side
        while (leader := self._leaders.get(end, end)) != end:
            self._leaders[end] = self._leaders.get(leader, leader)
            end = leader
        return end

    def _record(self, path: str, node: Node, primitive: Primitive) -> None:
        if primitive.rule is ShapeRule.PORT:
            if shape := declared_shape(node, "shape"):
                self.into(path).claims.append(Claim(path, "shape", shape))
        elif primitive.rule is ShapeRule.ELEMENTWISE:
            signal = self.into(path)
            for name in primitive.parameters:
                if name in node.fields and node.fields[name].shape:
                    signal.claims.append(Claim(path, name, node.fields[name].shape))
        else:
            before, after = self.into(path), self.out_of(path)
            input_shape, output_shape = partial_shapes(node, primitive)
            if input_shape:
                before.demands[input_shape] = None
            if output_shape:
                after.demands[output_shape] = None


def partial_shapes(
    node: Node, primitive: Primitive
) -> tuple[PartialShape | None, PartialShape | None]:
    """The input and output shapes of a node that reshapes, as far as its own fields give them."""
    if primitive.rule is ShapeRule.FLATTEN:
        flattens_all = (node.integers("start_dim"), node.integers("end_dim")) == ((0,), (-1,))
        return None, (None,) if flattens_all else None
    taken, given = node_shapes(node, None)
    maps = (None,) * (primitive.spatial_axes + 1) if primitive.spatial_axes else None
    return taken or maps, given or maps
