"""A model as a chip sees it: one flat graph of weight layers and neuron layers."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import prod

from nircli.circuit.circuit import lower
from nircli.model.blocks import Shape
from nircli.model.graph import Graph
from nircli.model.node import Node
from nircli.model.primitives import OUTPUT, Family, ShapeRule
from nircli.model.resolve import is_sound
from nircli.model.shape_rules import Window, window_of
from nircli.model.shapes import infer_shapes


@dataclass(frozen=True)
class Layer:
    """A weight layer as a convolution. A dense one's kernel is the whole feature map before it."""

    path: str
    channels_in: int
    channels_out: int
    kernel: Shape
    map_in: Shape
    map_out: Shape

    @property
    def kernel_memory(self) -> int:
        return self.channels_in * _rounded_up(prod(self.kernel)) * _rounded_up(self.channels_out)

    @property
    def neuron_memory(self) -> int:
        return self.channels_out * prod(map(_rounded_up, self.map_out))


def _rounded_up(count: int) -> int:
    """Round up to a power of two, since addresses are made of whole bits."""
    return 1 << (count - 1).bit_length()


class ChipModel:
    """Nodes keep their paths. Those with faults of their own are left to the other rules."""

    def __init__(self, root: Graph) -> None:
        self.circuit = lower(
            Graph(nodes={"/": Node(root.type, root.fields)}) if root.is_bare else root
        )
        self.shapes = infer_shapes(self.circuit.root)
        self.nodes = {path: node for path, node in self.circuit.steps.items() if is_sound(node)}
        self.users, self.producers = self.circuit.step_network.succ, self.circuit.step_network.pred

    def of_type(self, kind: str) -> list[str]:
        return [path for path, node in self.nodes.items() if node.type == kind]

    def of_family(self, family: Family) -> list[str]:
        return [path for path, node in self.nodes.items() if node.is_a(family)]

    def of_rule(self, rule: ShapeRule) -> list[str]:
        return [path for path, node in self.nodes.items() if node.rule is rule]

    def size(self, path: str) -> int:
        return prod(self.shapes[path].output or (0,))

    def window(self, path: str) -> Window:
        node = self.nodes[path]
        extent = ((1,) * node.spatial_axes + (self.shapes[path].input or ()))[-node.spatial_axes :]
        found = window_of(node, extent)
        assert found is not None
        return found

    def next_layers(self, path: str, onward: Mapping[str, Iterable[str]]) -> list[str]:
        """The first nodes in that direction, looking past pools and Flattens."""
        passed = [path]
        seen: dict[str, bool] = {}
        for current in passed:
            for name in onward[current]:
                if name in self.nodes and name not in seen:
                    rule = self.nodes[name].rule
                    seen[name] = rule in (ShapeRule.POOLING, ShapeRule.FLATTEN)
                    if seen[name]:
                        passed.append(name)
        return [name for name, is_passed in seen.items() if not is_passed]

    def past_weights(self, paths: list[str], onward: Mapping[str, Iterable[str]]) -> list[str]:
        """The neuron layers that are one weight layer away from any of `paths`."""
        weights = {name for path in paths for name in onward[path]}
        weights &= set(self.of_family(Family.WEIGHTS))
        reached = {name for weight in weights for name in onward[weight]}
        return [path for path in self.of_family(Family.NEURON) if path in reached]

    @cached_property
    def readouts(self) -> list[str]:
        """The neuron layers that feed an Output."""
        feeding = {name for path in self.of_type(OUTPUT) for name in self.producers[path]}
        return [path for path in self.of_family(Family.NEURON) if path in feeding]

    @cached_property
    def hidden(self) -> list[str]:
        readouts = set(self.readouts)
        return [path for path in self.of_family(Family.NEURON) if path not in readouts]

    @cached_property
    def loops(self) -> list[list[str]]:
        """The nodes of each part in which every node leads back to itself."""
        parts = ([path for path in loop if path in self.users] for loop in self.circuit.loops)
        return list(filter(None, parts))

    @cached_property
    def layers(self) -> list[Layer]:
        return list(self._layers())

    def _layers(self) -> Iterator[Layer]:
        for path in self.of_family(Family.WEIGHTS):
            taken, given, _ = self.shapes[path]
            weight = self.nodes[path].fields["weight"].shape
            if self.nodes[path].rule is ShapeRule.DENSE:
                extent = self._map_before(path, weight[-1])
                yield Layer(path, weight[-1] // prod(extent), weight[-2], extent, extent, (1, 1))
            elif taken and given:
                yield Layer(path, taken[0], given[0], weight[2:], taken[1:], given[1:])

    def _map_before(self, path: str, inputs: int) -> Shape:
        """The height and width of what a Flatten made this dense layer's inputs from."""
        flattened = (
            self.shapes[name].input or ()
            for name in self.producers[path]
            if name in self.nodes and self.nodes[name].rule is ShapeRule.FLATTEN
        )
        maps = (shape[-2:] for shape in flattened if len(shape) > 1 and prod(shape) == inputs)
        return max(maps, default=(1, 1))
