"""Two normal forms side by side, under one pairing of their layers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import gcd
from typing import NamedTuple

import numpy as np

from nircli.equivalence.factors import Diagonal, Kernel, Pool, kernel_of
from nircli.equivalence.maps import Chain, LinearMap, Undecided, in_one_form
from nircli.equivalence.normal_form import NormalForm, NormalLayer, Origin
from nircli.model.blocks import boxes
from nircli.model.node import Node, is_metadata
from nircli.model.tensor import Array, Tensor

# A gain between two hidden layers is written as a matrix, so that they can be reordered together.
_MOST_TIED_CHANNELS = 2048

# For each layer of A, the channel of B that stands for each of its own. A missing one is in order.
Orders = Mapping[str, Array]


class Extra(NamedTuple):
    """Numbers of a map that are not in its one kernel, and the layer whose order they follow."""

    a: Array
    b: Array
    layer: "LayerPair"


@dataclass(eq=False)
class LayerPair:
    """Two layers of one type and size. They are reordered in `channels` equal blocks of neurons."""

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
        """On each side, the largest weight into each neuron."""
        found = np.zeros(self.a.size), np.zeros(self.a.size)
        for each in self.incoming:
            for side, kernel in enumerate(each.kernels or ()):
                sizes = np.repeat(kernel.row_sizes, self.a.size // len(kernel.rows))
                np.maximum(found[side], sizes * each.last_gains[side], out=found[side])
        if not all(np.isfinite(each).all() for each in found):
            raise Undecided(f"the weights into {self.a.path} overflow")
        return found

    def values(self) -> Iterator[tuple[str, Origin | None, Array, Array]]:
        """Yield each field of the neurons, and each bias with its origin, as both sides have it."""
        for name, values in self.a.fields.items():
            yield name, None, values, self.b.fields[name]
        zeros = np.zeros(self.a.size)
        for origin in {**self.a.biases, **self.b.biases}:
            yield "bias", origin, self.a.biases.get(origin, zeros), self.b.biases.get(origin, zeros)


@dataclass(eq=False)
class MapPair:
    """The map between two paired layers on both sides. A side that lacks it has zeros."""

    source: LayerPair
    target: LayerPair
    origin: Origin
    maps: tuple[LinearMap | None, LinearMap | None]
    kernels: tuple[Kernel, Kernel] | None = None
    extras: list[Extra] = field(default_factory=list)
    last_gains: tuple[Array | float, Array | float] = (1.0, 1.0)

    @cached_property
    def scales(self) -> list[Array]:
        """On each side, what the weights in each row are measured against."""
        return [
            np.maximum(
                kernel.row_sizes, (largest / gains).reshape(len(kernel.rows), -1).min(axis=1)
            )
            if np.ndim(gains) == 0
            else kernel.row_sizes
            for kernel, largest, gains in zip(
                self.kernels or (), self.target.largest, self.last_gains, strict=False
            )
        ]


class Correspondence:
    """`layers` has the pairs that can be compared, by their path in A, in A's order.

    `mismatched` lists the other pairs, and `unlike` the maps that have no form in common.
    """

    def __init__(self, a: NormalForm, b: NormalForm, pairs: Mapping[str, str]) -> None:
        self.a, self.b, self.pairs = a, b, pairs
        self.layers: dict[str, LayerPair] = {}
        self.mismatched: list[tuple[NormalLayer, NormalLayer]] = []
        self.unlike: list[MapPair] = []
        for ours, theirs in ((x, b.layers[pairs[p]]) for p, x in a.layers.items() if p in pairs):
            if are_alike(ours, theirs):
                channels = 1 if ours.has_fixed_order else gcd(ours.shape[0], theirs.shape[0])
                self.layers[ours.path] = LayerPair(ours, theirs, channels)
            else:
                self.mismatched.append((ours, theirs))
        former = {new: old for old, new in pairs.items()}
        for target in self.layers.values():
            maps = {
                o._replace(source=former.get(o.source or "")): m for o, m in target.b.maps.items()
            }
            for origin in {**target.a.maps, **maps}:
                if source := self.layers.get(origin.source or ""):
                    self._join(
                        MapPair(
                            source, target, origin, (target.a.maps.get(origin), maps.get(origin))
                        )
                    )

    @property
    def is_complete(self) -> bool:
        """Whether nothing but numbers and their order is left to compare."""
        return len(self.layers) == len(self.a.layers) == len(self.b.layers) and not self.unlike

    def _join(self, pair: MapPair) -> None:
        present = pair.maps[0] or pair.maps[1]
        assert present is not None
        ours, theirs = (m or present.then(Diagonal(np.zeros(present.outputs))) for m in pair.maps)
        if (chains := in_one_form(ours, theirs)) is None:
            self.unlike.append(pair)
            return
        source, target = pair.source, pair.target
        source.outgoing.append(pair)
        target.incoming.append(pair)
        one, other = chains[0]
        count = sum(isinstance(factor, Kernel) for factor in one)
        if count == 0 and len(chains) == 1:
            one, other = _with_kernels(one, other, pair)
        elif count > 1 or len(chains) > 1:
            source.channels = target.channels = 1
        owner = source
        for a, b in zip(
            one + sum((c for c, _ in chains[1:]), ()),
            other + sum((c for _, c in chains[1:]), ()),
            strict=True,
        ):
            if isinstance(a, Diagonal) and isinstance(b, Diagonal):
                pair.extras.append(Extra(a.values, b.values, owner))
            elif isinstance(a, Pool):
                owner.channels = gcd(owner.channels, a.taken[0])
            elif isinstance(a, Kernel) and isinstance(b, Kernel):
                if count > 1 or len(chains) > 1:
                    pair.extras.append(Extra(a.whole(), b.whole(), target))
                    continue
                pair.kernels, owner = (a, b), target
                source.channels = gcd(source.channels, len(a.columns))
                target.channels = gcd(target.channels, len(a.rows))
        if pair.kernels and isinstance(one[-1], Diagonal) and isinstance(other[-1], Diagonal):
            pair.last_gains = np.abs(one[-1].values), np.abs(other[-1].values)


def _with_kernels(one: Chain, other: Chain, pair: MapPair) -> tuple[Chain, Chain]:
    """Put the last gain of two chains with no kernel into one."""
    channels = gcd(pair.source.channels, pair.target.channels)
    channels = gcd(channels, *(each.taken[0] for each in one if isinstance(each, Pool)))
    if is_fixed := not 1 < channels <= _MOST_TIED_CHANNELS:
        pair.source.channels = pair.target.channels = 1

    def with_kernel(chain: Chain) -> Chain:
        last = chain[-1]
        assert isinstance(last, Diagonal)
        if is_fixed:
            return (*chain[:-1], kernel_of(last.values[:, None]))
        gains, uneven = last.split(channels)
        return (
            *chain[:-1],
            kernel_of(np.diag(gains)),
            *(uneven or [Diagonal(np.ones_like(last.values))]),
        )

    return with_kernel(one), with_kernel(other)


def are_alike(a: NormalLayer, b: NormalLayer) -> bool:
    """Whether two layers differ at most in the numbers of their normal forms."""
    if (a.node.type, a.is_opaque, a.size) != (b.node.type, b.is_opaque, b.size):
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
