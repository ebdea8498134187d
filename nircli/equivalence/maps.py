"""Linear maps in a canonical form: gains inside kernels, and kernels multiplied out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from math import prod

import numpy as np

from nircli.equivalence.factors import (
    Diagonal,
    Factor,
    Kernel,
    Pool,
    applied,
    form_of,
    in_one_frame,
    kernel_of,
    product_of,
    undilated,
)
from nircli.model.blocks import Shape
from nircli.model.shape_rules import Window
from nircli.model.tensor import Array

# Of a product or a dense form. Beyond this, a map stays as it was written.
MOST_WEIGHTS = 1 << 24
_MOST_CHAINS = 64

# Factors in the order in which a signal meets them.
Chain = tuple[Factor, ...]


class Undecided(Exception):
    """The question has no answer within the limits. Its argument says why."""


@dataclass(frozen=True, eq=False)
class LinearMap:
    """The sum of `chains`. `nodes` are the paths that it was made of."""

    chains: tuple[Chain, ...]
    inputs: int
    outputs: int
    nodes: tuple[str, ...] = ()

    def then(self, factor: Factor) -> "LinearMap":
        outputs = self.outputs if isinstance(factor, Diagonal) else prod(factor.given)
        chains = _merged([_then(chain, factor) for chain in self.chains])
        return replace(self, chains=chains, outputs=outputs)

    def after(self, gains: Array) -> "LinearMap":
        start: Chain = (Diagonal(gains),)
        return replace(self, chains=tuple(reduce(_then, chain, start) for chain in self.chains))

    def __add__(self, other: "LinearMap") -> "LinearMap":
        nodes = tuple(dict.fromkeys(self.nodes + other.nodes))
        return replace(self, chains=_merged(self.chains + other.chains), nodes=nodes)

    def __call__(self, x: Array) -> Array:
        parts = (reduce(lambda y, factor: applied(factor, y), chain, x) for chain in self.chains)
        return reduce(np.add, parts)

    def bound(self) -> float:
        """Return a number that no weight of the map exceeds."""
        return sum(prod(_gain_bound(factor) for factor in chain) for chain in self.chains)

    def as_matrix(self) -> Chain | None:
        sizes = [
            prod(f.given) for chain in self.chains for f in chain if not isinstance(f, Diagonal)
        ]
        widest = max(self.inputs, self.outputs, *sizes)
        if self.inputs * self.outputs > MOST_WEIGHTS or self.inputs * widest > 16 * MOST_WEIGHTS:
            return None
        step = max(1, (1 << 20) // widest)
        starts = range(0, self.inputs, step)
        units = (np.eye(self.inputs, min(step, self.inputs - start), -start) for start in starts)
        return (kernel_of(np.hstack([self(columns) for columns in units])),)

    def as_convolutions(self, taken: Shape) -> list[Kernel] | None:
        """Return one convolution of maps of that shape for each chain, if there is one."""
        found = []
        for chain in self.chains:
            if len(chain) == 1 and taken[0] ** 2 > MOST_WEIGHTS:
                return None
            kernel: Kernel | None = None
            for factor in chain:
                if (step := _as_convolution(factor, kernel.given if kernel else taken)) is None:
                    return None
                if (kernel := product_of(kernel, step, MOST_WEIGHTS) if kernel else step) is None:
                    return None
            found += [kernel] if kernel else []
        return found


def identity(size: int) -> LinearMap:
    return LinearMap(((Diagonal(np.ones(size)),),), size, size)


def _gain_bound(factor: Factor) -> float:
    if isinstance(factor, Diagonal):
        return float(np.abs(factor.values).max())
    if isinstance(factor, Pool):
        return prod(factor.window.kernel)
    return float(factor.row_sizes.max() * factor.weight[0].size)


def _as_convolution(factor: Factor, shape: Shape) -> Kernel | None:
    if not isinstance(factor, Diagonal):
        fits = factor.window and factor.taken == shape and shape[0] ** 2 <= MOST_WEIGHTS
        return undilated(factor) if fits else None
    gains, rest = factor.split(shape[0])
    window = Window((1, 1), (1, 1), (1, 1), (0, 0), (0, 0), 1)
    return None if rest else kernel_of(np.diag(gains)[..., None, None], window, shape, shape)


def _spread(gains: Array, shape: Shape) -> Diagonal:
    return Diagonal(np.repeat(gains, prod(shape[1:])))


def _then(chain: Chain, new: Factor) -> Chain:
    """Append a factor. A gain for each channel goes into the nearest kernel, or else to the end."""
    rest = chain[:-1]
    match chain[-1] if chain else None, new:
        case Diagonal() as last, Diagonal():
            return _then(rest, Diagonal(last.values * new.values))
        case Kernel() as last, Diagonal():
            gains, uneven = new.split(last.given[0])
            return (*rest, replace(last, rows=last.rows * gains), *uneven)
        case Pool() as last, Diagonal() if any(isinstance(each, Kernel) for each in rest):
            gains, uneven = new.split(last.given[0])
            return (*_then(rest, _spread(gains, last.taken)), last, *uneven)
        case Diagonal() as last, Pool():
            gains, uneven = last.split(new.taken[0])
            return _then((*rest, *uneven, new), _spread(gains, new.given))
        case Diagonal() as last, Kernel():
            gains, uneven = last.split(new.taken[0])
            new = replace(new, columns=new.columns * gains)
            return (*rest, *uneven, new) if uneven else _then(rest, new)
        case Kernel() as last, Kernel():
            most = max(MOST_WEIGHTS, last.weight.size + new.weight.size)
            if product := product_of(last, new, most):
                return (*rest, product)
    return (*chain, new)


def _merged(chains: Sequence[Chain]) -> tuple[Chain, ...]:
    """Add up the chains that differ only in their last factor, or in their one kernel."""
    kept: list[Chain] = []
    for chain in chains:
        for number, other in enumerate(kept):
            if total := _sum(chain, other) or _sum(other, chain):
                kept[number] = total
                break
        else:
            kept.append(chain)
    if len(kept) > _MOST_CHAINS:
        raise Undecided(f"more than {_MOST_CHAINS} unlike linear paths join two layers")
    return tuple(kept)


def _sum(one: Chain, other: Chain) -> Chain | None:
    match one, other:
        case [Diagonal(a)], [Diagonal(b)]:
            return (Diagonal(a + b),)
        case [Kernel(window=None) as kernel], [Diagonal(b)]:
            return (kernel_of(kernel.whole() + np.diag(b)),)
    kernels = [n for n, each in enumerate(one) if isinstance(each, Kernel)]
    if len(kernels) != 1 or None in chain_form(one) or chain_form(one) != chain_form(other):
        return None
    ours, theirs = one[kernels[0]], other[kernels[0]]
    assert isinstance(ours, Kernel) and isinstance(theirs, Kernel)
    total = kernel_of(ours.whole() + theirs.whole(), ours.window, ours.taken, ours.given)
    return tuple(total if each is ours else each for each in one)


def chain_form(chain: Chain) -> list[object]:
    return [None if isinstance(each, Diagonal) else form_of(each) for each in chain]


def in_one_form(a: LinearMap, b: LinearMap) -> list[tuple[Chain, Chain]] | None:
    """Return both maps as chains that match factor for factor; None if they cannot be."""
    if (a.inputs, a.outputs) != (b.inputs, b.outputs):
        return None
    ours, theirs = (
        sorted(m.chains, key=lambda c: repr([*filter(None, chain_form(c))])) for m in (a, b)
    )
    matched = [_matched(*pair) for pair in zip(ours, theirs, strict=False)]
    as_written = None if len(ours) != len(theirs) or None in matched else [*filter(None, matched)]
    if as_written and len(ours) == 1 and sum(isinstance(each, Kernel) for each in ours[0]) <= 1:
        return as_written
    firsts = (next((f for f in c if not isinstance(f, Diagonal)), None) for c in (*ours, *theirs))
    if taken := next((each.taken for each in firsts if each and each.window), None):
        left, right = a.as_convolutions(taken), b.as_convolutions(taken)
        if left and right and (framed := in_one_frame(left + right)):
            sums = (
                _merged([(k,) for k in part]) for part in (framed[: len(left)], framed[len(left) :])
            )
            return list(zip(*sums, strict=True))
    if (matrix := a.as_matrix()) and (other := b.as_matrix()):
        return [(matrix, other)]
    return as_written


def _matched(one: Chain, other: Chain) -> tuple[Chain, Chain] | None:
    """Give each chain a gain of 1 wherever only the other has a gain."""
    left, right = list(one), list(other)
    for place in range(len(one) + len(other)):
        for ours, theirs in ((left, right), (right, left)):
            gain = ours[place] if place < len(ours) else None
            if isinstance(gain, Diagonal) and chain_form(tuple(theirs[place : place + 1])) != [
                None
            ]:
                theirs.insert(place, Diagonal(np.ones_like(gain.values)))
    pair = tuple(left), tuple(right)
    return pair if chain_form(pair[0]) == chain_form(pair[1]) else None
