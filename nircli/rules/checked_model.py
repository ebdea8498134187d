"""A model under check, with what several rules need to know about it worked out once."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from nircli.circuit.batch_axes import batch_repairs, flatten_repairs
from nircli.circuit.circuit import Circuit, lower
from nircli.circuit.signals import Signal, Signals
from nircli.circuit.widths import width_repairs
from nircli.errors import NirError
from nircli.model.blocks import Shape
from nircli.model.editable import apply
from nircli.model.graph import Graph
from nircli.model.node import Node
from nircli.model.ops import SetFields
from nircli.model.primitives import Primitive
from nircli.model.shapes import NodeShapes, infer_shapes
from nircli.model.tensor import Tensor
from nircli.rules.settings import Settings

if TYPE_CHECKING:
    from nircli.frameworks.reading import Reading, ReadingOptions
    from nircli.rules.chips.fit import Fit


@dataclass(frozen=True)
class CheckedModel:
    """Shapes are judged as if batch axes were already stripped, so those are reported only once.

    `scan` says which tensors' values may be read.
    """

    root: Graph
    settings: Settings = field(default_factory=Settings)
    scan: Callable[[Tensor], bool] | None = None

    @cached_property
    def circuit(self) -> Circuit:
        return lower(self.root)

    @cached_property
    def signals(self) -> Signals:
        return Signals(self.circuit)

    @cached_property
    def batch_repairs(self) -> Mapping[str, SetFields]:
        return batch_repairs(self.root, self.signals)

    @cached_property
    def unbatched(self) -> Graph:
        return apply(self.root, self.batch_repairs.values())

    @cached_property
    def nodes(self) -> Mapping[str, Node]:
        return dict(self.unbatched.walk())

    @cached_property
    def shapes(self) -> Mapping[str, NodeShapes]:
        return infer_shapes(self.unbatched)

    @cached_property
    def flatten_repairs(self) -> Mapping[str, SetFields]:
        return flatten_repairs(self.unbatched, self.signals)

    @cached_property
    def width_repairs(self) -> Mapping[str, SetFields]:
        """Fixes of narrow fields. They wait for batch axes, which [1] could also be."""
        return {} if self.batch_repairs else width_repairs(self.root, self.signals, self.shapes)

    @cached_property
    def fixed(self) -> Graph:
        """The model without batch axes, and with each Flatten that counted one fixed."""
        return apply(self.unbatched, self.flatten_repairs.values())

    @cached_property
    def signal_shapes(self) -> Mapping[Signal, set[Shape]]:
        """Every shape that some node gives to a signal or takes from it. A valid signal has one."""
        found: dict[Signal, set[Shape]] = {}
        for path, shapes in infer_shapes(self.fixed).items():
            ends = (
                (self.signals.into(path), shapes.input),
                (self.signals.out_of(path), shapes.output),
            )
            for signal, shape in ends:
                found.setdefault(signal, set()).update([shape] if shape else [])
        return found

    @cached_property
    def fit(self) -> "Fit | None":
        if self.settings.target is None or not self.settings.target.is_chip:
            return None
        from nircli.rules.chips.fit import Fit

        return Fit(self.fixed, self.settings.target)

    @cached_property
    def reading_options(self) -> "ReadingOptions":
        from nircli.frameworks.reading import ReadingOptions

        return self.settings.training or ReadingOptions()

    @cached_property
    def reading(self) -> "Reading | None":
        """The model as it was trained. None if the file's record of that makes no sense."""
        from nircli.frameworks.reading import reading_of

        try:
            return reading_of(self.root, self.reading_options)
        except NirError:
            if self.settings.training:
                raise
            return None

    def primitives(self) -> Iterator[tuple[str, Node, Primitive]]:
        for path, node in self.nodes.items():
            if node.primitive:
                yield path, node, node.primitive
