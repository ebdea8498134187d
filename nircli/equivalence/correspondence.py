"""Two normal forms side by side, under one pairing of their layers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import gcd
from typing import NamedTuple

import numpy as np

from nircli.equivalence.factors import Diagonal, Kernel, Pool, kernel_of
from nircli.equivalence.layers import NormalLayer, Route
from nircli.equivalence.maps import Chain, LinearMap, Undecided, in_one_form, kernel_count
from nircli.equivalence.normal_form import NormalForm
from nircli.equivalence.tolerance import Sums, Tolerance
from nircli.model.blocks import boxes
from nircli.model.node import Node, is_metadata
from nircli.model.tensor import Array, Tensor

# A gain between two hidden layers is written as a matrix, so that they can be reordered together.
_MOST_TIED_CHANNELS = 2048
# A weight of more than this many times the median size is an outlier.
_MOST_MEDIANS = 16

# For each layer of A, the channel of B that stands for each of its own. A missing one is in order.
Orders = Mapping[str, Array]


class Extra(NamedTuple):
    """Numbers of a map that are not in its one kernel, and the layer whose order they follow.

    `cancelled` is the total of both sides. It is above 0 only where the order is fixed.
    """

    a: Array
    b: Array
    layer: "LayerPair"
    cancelled: Array | float = 0


class NeuronValues(NamedTuple):
    """A field of the neurons, or a bias with its `route`, as both sides have it."""

    name: str
    route: Route | None
    a: Sums
    b: Sums


@dataclass(eq=False)
class LayerPair:
    """Two layers of one kind and size. They are reordered in `channels` equal blocks of neurons."""

    a: NormalLayer
    b: NormalLayer
    channels: int
    incoming: list["MapPair"] = field(default_factory=list)
    outgoing: list["MapPair"] = field(default_factory=list)

    def reordered(self, orders: Orders, length: int) -> Array:
        """Return the places in B of `length` things that are spread evenly over the channels."""
        if (order := orders.get(self.a.path)) is None:
            return np.arange(length)
        width = length // self.channels
        return np.asarray((order[:, None] * width + np.arange(width)).ravel())

    @cached_property
    def largest(self) -> tuple[Array, Array]:
        """On each side, the size of the largest weight into each neuron."""
        found = np.zeros(self.a.size), np.zeros(self.a.size)
        for each in self.incoming:
            for side, kernel in enumerate(each.kernels or ()):
                sizes = np.repeat(kernel.row_sizes, self.a.size // len(kernel.rows))
                np.maximum(found[side], sizes * each.last_gains[side], out=found[side])
        if not all(np.isfinite(each).all() for each in found):
            raise Undecided(f"the weights into {self.a.path} overflow")
        return found

    def room(self, tolerance: Tolerance) -> Array:
        """Return how much further the weights and the bias into each of A's neurons may move.

        A tolerance that the user gave is also a share of the neuron's largest weight, since
        quantizing moves small weights as far as large ones. An outlier does not count in full.
        """
        pairs = [each.kernels for each in self.incoming if each.kernels]
        if not tolerance.is_widened or not pairs:
            return np.broadcast_to(0.0, self.a.size)
        median = max(min(a.size_quantile(0.5), b.size_quantile(0.5)) for a, b in pairs)
        return np.asarray(tolerance.rtol * np.minimum(self.largest[0], _MOST_MEDIANS * median))

    def values(self) -> Iterator[NeuronValues]:
        for name in {**self.a.fields, **self.b.fields}:
            a, b = Sums.exact(self.a.values_of(name)), Sums.exact(self.b.values_of(name))
            yield NeuronValues(name, None, a, b)
        zeros = Sums.exact(np.zeros(self.a.size))
        for route in {**self.a.biases, **self.b.biases}:
            a, b = self.a.biases.get(route, zeros), self.b.biases.get(route, zeros)
            yield NeuronValues("bias", route, a, b)


@dataclass(eq=False)
class MapPair:
    """The map between two paired layers on both sides. A side that lacks it has zeros.

    `last_gains` has the size of the gain that follows the kernel, on each side.
    """

    source: LayerPair
    target: LayerPair
    route: Route
    maps: tuple[LinearMap | None, LinearMap | None]
    kernels: tuple[Kernel, Kernel] | None = None
    extras: list[Extra] = field(default_factory=list)
    last_gains: tuple[Array | float, Array | float] = (1.0, 1.0)

    @property
    def weight_count(self) -> int:
        return self.kernels[0].weight.size if self.kernels else 0

    @property
    def most_cancelled(self) -> float:
        return sum(kernel.most_cancelled for kernel in self.kernels or ())


class Correspondence:
    """Two normal forms, under one pairing of their layers.

    `layers` has the pairs that can be compared, by their path in A, in A's order.

    `mismatched` lists the other pairs, and `unlike` the maps that have no form in common.
    """

    def __init__(self, a: NormalForm, b: NormalForm, pairs: Mapping[str, str]) -> None:
        self.a = a
        self.b = b
        self.pairs = pairs
        self.layers: dict[str, LayerPair] = {}
        self.mismatched: list[tuple[NormalLayer, NormalLayer]] = []
        self.unlike: list[MapPair] = []
        for ours, theirs in ((x, b.layers[pairs[p]]) for p, x in a.layers.items() if p in pairs):
            if are_alike(ours, theirs):
                is_fixed = ours.has_fixed_order or theirs.has_fixed_order
                channels = 1 if is_fixed else gcd(ours.shape[0], theirs.shape[0])
                self.layers[ours.path] = LayerPair(ours, theirs, channels)
            else:
                self.mismatched.append((ours, theirs))
        path_in_a = {new: old for old, new in pairs.items()}
        for target in self.layers.values():
            maps_of_b = {
                route._replace(source=path_in_a.get(route.source or "")): linear
                for route, linear in target.b.maps.items()
            }
            for route in {**target.a.maps, **maps_of_b}:
                if source := self.layers.get(route.source or ""):
                    maps = target.a.maps.get(route), maps_of_b.get(route)
                    self._join(MapPair(source, target, route, maps))

    @property
    def is_complete(self) -> bool:
        """Whether nothing but numbers and their order is left to compare."""
        if self.unlike or not len(self.layers) == len(self.a.layers) == len(self.b.layers):
            return False
        return all(pair.a.rules == pair.b.rules for pair in self.layers.values())

    def _join(self, pair: MapPair) -> None:
        present = pair.maps[0] or pair.maps[1]
        assert present is not None
        ours, theirs = (m or present.then(Diagonal(np.zeros(present.outputs))) for m in pair.maps)
        if (chains := in_one_form(ours, theirs)) is None:
            self.unlike.append(pair)
            return
        pair.source.outgoing.append(pair)
        pair.target.incoming.append(pair)
        one, other = chains[0]
        if len(chains) > 1 or kernel_count(one) > 1:
            _join_as_written(pair, chains)
        elif kernel_count(one) == 0:
            _join_by_kernel(pair, *_with_kernels(one, other, pair))
        else:
            _join_by_kernel(pair, one, other)


def _join_as_written(pair: MapPair, chains: list[tuple[Chain, Chain]]) -> None:
    """Fill in a map that is too large to multiply out. Its two layers keep their order."""
    pair.source.channels = pair.target.channels = 1
    for one, other in chains:
        for a, b in zip(one, other, strict=True):
            if isinstance(a, Diagonal) and isinstance(b, Diagonal):
                pair.extras.append(Extra(a.values, b.values, pair.source))
            elif isinstance(a, Kernel) and isinstance(b, Kernel):
                cancelled = (a.cancelled_block() + b.cancelled_block()).reshape(a.weight.shape)
                pair.extras.append(Extra(a.whole(), b.whole(), pair.target, cancelled))


def _join_by_kernel(pair: MapPair, one: Chain, other: Chain) -> None:
    """Fill in a map with one kernel, and limit its layers to the orders that it can follow."""
    owner = pair.source
    for a, b in zip(one, other, strict=True):
        if isinstance(a, Diagonal) and isinstance(b, Diagonal):
            pair.extras.append(Extra(a.values, b.values, owner))
        elif isinstance(a, Pool):
            owner.channels = gcd(owner.channels, a.taken[0])
        elif isinstance(a, Kernel) and isinstance(b, Kernel):
            pair.kernels, owner = (a, b), pair.target
            pair.source.channels = gcd(pair.source.channels, len(a.columns))
            pair.target.channels = gcd(pair.target.channels, len(a.rows))
    if isinstance(one[-1], Diagonal) and isinstance(other[-1], Diagonal):
        pair.last_gains = np.abs(one[-1].values), np.abs(other[-1].values)


def _with_kernels(one: Chain, other: Chain, pair: MapPair) -> tuple[Chain, Chain]:
    """Turn the last gain of two chains with no kernel into a kernel."""
    channels = gcd(pair.source.channels, pair.target.channels)
    channels = gcd(channels, *(each.taken[0] for each in one if isinstance(each, Pool)))
    if is_fixed := not 1 < channels <= _MOST_TIED_CHANNELS:
        pair.source.channels = pair.target.channels = 1

    def with_kernel(chain: Chain) -> Chain:
        *rest, last = chain
        assert isinstance(last, Diagonal)
        if is_fixed:
            return (*rest, kernel_of(last.values[:, None]))
        gains, uneven = last.split(channels)
        after = uneven[0] if uneven else Diagonal(np.ones_like(last.values))
        return (*rest, kernel_of(np.diag(gains)), after)

    return with_kernel(one), with_kernel(other)


def are_alike(a: NormalLayer, b: NormalLayer) -> bool:
    """Return whether two layers can be compared number by number."""
    if (a.is_opaque, a.size) != (b.is_opaque, b.size):
        return False
    if a.node.type != b.node.type and a.kind != b.kind:
        return False
    if a.has_fixed_order and a.shape != b.shape:
        return False
    return not a.is_opaque or not unequal_fields(a.node, b.node)


def unequal_fields(a: Node, b: Node) -> list[str]:
    """Return the fields, other than metadata, that two nodes do not store alike."""

    def agree(old: Tensor | None, new: Tensor | None) -> bool:
        if old is None or new is None or old.shape != new.shape:
            return False
        blocks = ((old.read(box), new.read(box)) for box in boxes(old.shape, old.chunks))
        has_nan = old.is_float and new.is_float
        return old is new or all(np.array_equal(x, y, equal_nan=has_nan) for x, y in blocks)

    names = (name for name in {**a.fields, **b.fields} if not is_metadata(name))
    return [name for name in names if not agree(a.fields.get(name), b.fields.get(name))]
