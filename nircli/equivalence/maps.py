"""Linear maps in a canonical form: gains inside kernels, and kernels multiplied out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from math import prod

import numpy as np

from nircli.equivalence.factors import Diagonal, Factor, Kernel, Pool, applied, form_of, kernel_of
from nircli.equivalence.kernels import in_one_window, product_of, sum_of, undilated
from nircli.model.blocks import Shape
from nircli.model.shape_rules import Window
from nircli.model.tensor import Array

# The most weights in a product or a dense form. Beyond this, a map stays as it was written.
MOST_WEIGHTS = 1 << 24
_MOST_CHAINS = 64
# If the terms of a sum are at most this many times its size, its rounding is well within rtol.
_MILD_CANCELLING = 4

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
        """Return a number that no weight of the map exceeds, nor the total size of its terms."""
        return sum(prod(_gain_bound(factor) for factor in chain) for chain in self.chains)

    def as_matrix(self) -> Kernel | None:
        """Return the map as one matrix, unless that is too large."""
        factors = (f for chain in self.chains for f in chain if not isinstance(f, Diagonal))
        widest = max(self.inputs, self.outputs, *(prod(factor.given) for factor in factors))
        if self.inputs * self.outputs > MOST_WEIGHTS or self.inputs * widest > 16 * MOST_WEIGHTS:
            return None
        step = max(1, (1 << 20) // widest)
        terms = replace(self, chains=tuple(tuple(f.terms() for f in c) for c in self.chains))
        weight = self._responses(step)
        return kernel_of(weight).with_sums(weight, terms._responses(step))

    def _responses(self, step: int) -> Array:
        """Return the response to each input alone, working out `step` of them at a time."""
        starts = range(0, self.inputs, step)
        units = (np.eye(self.inputs, min(step, self.inputs - start), -start) for start in starts)
        return np.hstack([self(columns) for columns in units])

    def as_convolutions(self, taken: Shape) -> list[Kernel] | None:
        """Return each chain as one convolution of an input of that shape, if all can be."""
        if taken[0] ** 2 > MOST_WEIGHTS:
            return None
        found = []
        for first, *rest in self.chains:
            kernel = _as_convolution(first, taken)
            for factor in rest:
                if kernel is None or (step := _as_convolution(factor, kernel.given)) is None:
                    return None
                kernel = product_of(kernel, step, MOST_WEIGHTS)
            if kernel is None:
                return None
            found.append(kernel)
        return found


def identity(size: int) -> LinearMap:
    return LinearMap(((Diagonal(np.ones(size)),),), size, size)


def _gain_bound(factor: Factor) -> float:
    if isinstance(factor, Diagonal):
        return float(np.abs(factor.values).max())
    if isinstance(factor, Pool):
        return prod(factor.window.kernel)
    return float((factor.row_sizes.max() + factor.most_cancelled) * factor.weight[0].size)


def _as_convolution(factor: Factor, shape: Shape) -> Kernel | None:
    if shape[0] ** 2 > MOST_WEIGHTS:
        return None
    if not isinstance(factor, Diagonal):
        return undilated(factor) if factor.window and factor.taken == shape else None
    gains, uneven = factor.split(shape[0])
    window = Window((1, 1), (1, 1), (1, 1), (0, 0), (0, 0), 1)
    return None if uneven else kernel_of(np.diag(gains)[..., None, None], window, shape, shape)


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
    """Add up the chains that are only gains, or that differ only in their one kernel."""
    kept: list[Chain] = []
    for chain in chains:
        for number, other in enumerate(kept):
            if total := _sum(chain, other) or _sum(other, chain):
                kept[number] = total
                break
        else:
            kept.append(chain)
    if len(kept) > _MOST_CHAINS:
        raise Undecided(f"more than {_MOST_CHAINS} different linear paths join two layers")
    return tuple(kept)


def _sum(one: Chain, other: Chain) -> Chain | None:
    match one, other:
        case [Diagonal(a)], [Diagonal(b)]:
            # Only a kernel keeps track of what cancels, so such gains wait to become a matrix.
            cancels = (np.abs(a) + np.abs(b) > _MILD_CANCELLING * np.abs(a + b)).any()
            return None if cancels and len(a) ** 2 <= MOST_WEIGHTS else (Diagonal(a + b),)
        case [Kernel(window=None) as kernel], [Diagonal(b)]:
            return (sum_of(kernel, kernel_of(np.diag(b))),)
    kernels = [n for n, each in enumerate(one) if isinstance(each, Kernel)]
    if len(kernels) != 1 or None in _chain_form(one) or _chain_form(one) != _chain_form(other):
        return None
    ours, theirs = one[kernels[0]], other[kernels[0]]
    assert isinstance(ours, Kernel) and isinstance(theirs, Kernel)
    return tuple(sum_of(ours, theirs) if each is ours else each for each in one)


def _chain_form(chain: Sequence[Factor]) -> list[object]:
    return [None if isinstance(each, Diagonal) else form_of(each) for each in chain]


def in_one_form(a: LinearMap, b: LinearMap) -> list[tuple[Chain, Chain]] | None:
    """Return both maps as chains that match factor for factor; None if they cannot be."""
    if (a.inputs, a.outputs) != (b.inputs, b.outputs):
        return None
    as_written = _matched_chains(a, b)
    if as_written and len(as_written) == 1 and kernel_count(as_written[0][0]) <= 1:
        return as_written
    if as_convolutions := _as_convolution_pairs(a, b):
        return as_convolutions
    if (ours := a.as_matrix()) and (theirs := b.as_matrix()):
        return [((ours,), (theirs,))]
    return as_written


def kernel_count(chain: Chain) -> int:
    return sum(isinstance(factor, Kernel) for factor in chain)


def _as_convolution_pairs(a: LinearMap, b: LinearMap) -> list[tuple[Chain, Chain]] | None:
    """Return each map as one convolution, if both can be with the same window."""
    taken = None
    for chain in (*a.chains, *b.chains):
        first = next((factor for factor in chain if not isinstance(factor, Diagonal)), None)
        if first and first.window:
            taken = first.taken
            break
    if taken is None:
        return None
    ours, theirs = a.as_convolutions(taken), b.as_convolutions(taken)
    if not ours or not theirs or not (widened := in_one_window(ours + theirs)):
        return None
    return [((reduce(sum_of, widened[: len(ours)]),), (reduce(sum_of, widened[len(ours) :]),))]


def _matched_chains(a: LinearMap, b: LinearMap) -> list[tuple[Chain, Chain]] | None:
    """Pair the chains as they are written, if each has a partner of its form."""

    def without_gains(chain: Chain) -> str:
        return repr([form for form in _chain_form(chain) if form])

    if len(a.chains) != len(b.chains):
        return None
    ours, theirs = sorted(a.chains, key=without_gains), sorted(b.chains, key=without_gains)
    pairs = [_with_gains_alike(one, other) for one, other in zip(ours, theirs, strict=True)]
    return pairs if all(_chain_form(one) == _chain_form(other) for one, other in pairs) else None


def _with_gains_alike(one: Chain, other: Chain) -> tuple[Chain, Chain]:
    """Give each chain a gain of 1 wherever only the other has a gain."""
    left, right = list(one), list(other)
    for place in range(len(one) + len(other)):
        for ours, theirs in ((left, right), (right, left)):
            gain = ours[place] if place < len(ours) else None
            partner = theirs[place] if place < len(theirs) else None
            if isinstance(gain, Diagonal) and not isinstance(partner, Diagonal):
                theirs.insert(place, Diagonal(np.ones_like(gain.values)))
    return tuple(left), tuple(right)
