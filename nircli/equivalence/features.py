"""Numbers that describe each channel of a layer, whatever the order of its neighbours' channels.

Channels have colours, and only those of one colour can stand for each other. A feature sums a
channel's weights with a random number for each colour at their other end.
"""

from collections.abc import Iterator, Mapping
from functools import reduce
from math import ceil, inf, sqrt
from typing import NamedTuple

import numpy as np

from nircli.equivalence.correspondence import LayerPair, MapPair
from nircli.equivalence.factors import Kernel
from nircli.equivalence.tolerance import Tolerance
from nircli.model.blocks import in_parallel
from nircli.model.tensor import Array

_PROJECTIONS = 24
_MAGNITUDES = 4
_PLACES = 4
# A sum of errors with random signs exceeds this many times their norm once in 10**10.
_DEVIATIONS = 4
# Weights are clipped at a multiple of the size of the small ones, which they would else drown.
_SMALL_SHARE, _WIDEST_RANGE = 0.05, 256

# For each layer, the colours of A's channels and then of B's.
Colours = Mapping[LayerPair, Array]


class Features(NamedTuple):
    """A row for each channel, A's and then B's. True partners differ by at most `radius`."""

    values: Array
    radius: float


def _error(tolerance: Tolerance) -> float:
    """Return how far the tolerance can move a number that was divided by its size, or its log."""
    rtol = tolerance.rtol
    return 3 * rtol / (1 - rtol) + 1e-12 if rtol < 1 else inf


def own_features(layer: LayerPair, tolerance: Tolerance) -> Iterator[Features]:
    """Yield the size and sign of each field and bias, and the size of the largest weight."""

    def size_and_sign(a: Array, b: Array, cancelled: float, room: float) -> Iterator[Features]:
        grid = np.concatenate([a, b]).reshape(2 * layer.channels, -1)
        values = grid[:, :: ceil(grid.shape[1] / _PLACES)].clip(-1e300, 1e300)
        sizes = np.maximum(np.abs(values), tolerance.floor(cancelled, room))
        yield Features(np.log(sizes), _error(tolerance))
        yield Features(values / sizes, _error(tolerance))

    room = layer.room(tolerance).max()
    in_weights = [
        pair.most_cancelled * max(float(np.max(gains)) for gains in pair.last_gains)
        for pair in layer.incoming
    ]
    yield from size_and_sign(*layer.largest, max(in_weights, default=0), room)
    for _, route, a, b in layer.values():
        cancelled = a.cancelled.max() + b.cancelled.max()
        yield from size_and_sign(a.values, b.values, cancelled, room if route else 0)


def weight_features(
    pair: MapPair, colours: Colours, tolerance: Tolerance, *, of_source: bool
) -> Iterator[Features]:
    """Yield features of the channels at one end of a map, from its weights and their sizes."""
    if pair.kernels is None:
        return
    near, far = (pair.source, pair.target) if of_source else (pair.target, pair.source)
    weight = pair.kernels[0].weight
    width = (len(weight) if of_source else weight[0].size) // far.channels
    shape = colours[far].max() + 1, width, _PROJECTIONS
    by_colour = np.random.default_rng(0).uniform(-1, 1, shape)
    draws = by_colour[colours[far]].reshape(2, -1, _PROJECTIONS)
    floor = tolerance.floor(pair.most_cancelled, pair.target.room(tolerance).max())
    ceiling = max(_WIDEST_RANGE * pair.kernels[0].size_quantile(_SMALL_SHARE), floor)
    sides = []
    for kernel, numbers in zip(pair.kernels, draws, strict=True):
        sums = _sums(kernel, kernel.row_sizes.clip(floor, ceiling), numbers, of_source)
        # The first row or column of each channel stands for it.
        sides.append(sums[:: len(sums) // near.channels])
    values = np.concatenate(sides)
    counts = np.bincount(colours[far][: far.channels]).astype(np.float64)
    reach = min(width * far.channels, _DEVIATIONS * sqrt(width * (counts**2).sum()))
    yield Features(values[:, :_PROJECTIONS], _error(tolerance) * reach)
    yield Features(values[:, _PROJECTIONS:], _error(tolerance) * reach)


def _sums(kernel: Kernel, scales: Array, draws: Array, of_columns: bool) -> Array:
    """Return sums of the weights, each divided by the scale of its row and clipped to ±1."""

    def part(rows: slice) -> Array:
        block = kernel.block(rows)
        block /= scales[rows, None, None]
        if (kernel.row_sizes[rows] > scales[rows]).any():
            block.clip(-1, 1, out=block)
        if of_columns:
            flat, numbers = block.mean(axis=2).T, draws[rows]
        else:
            flat, numbers = block.reshape(len(block), -1), draws
        return np.hstack([flat @ numbers, np.abs(flat) @ numbers[:, :_MAGNITUDES]])

    parts = in_parallel(part, kernel.row_ranges())
    return reduce(np.add, parts) if of_columns else np.vstack(list(parts))


def split(colours: Array, features: Features) -> Array:
    """Return finer colours: channels stay together if no gap above the radius lies between them."""
    for column in features.values.T:
        if np.ptp(column) > features.radius:
            order = np.lexsort((column, colours))
            is_new = (np.diff(colours[order]) != 0) | (np.diff(column[order]) > features.radius)
            colours = np.empty_like(colours)
            colours[order] = np.r_[0, np.cumsum(is_new)]
    return colours


def class_sizes(colours: Array) -> tuple[Array, Array]:
    """Return how many channels of A, and of B, have each colour."""
    ours, theirs = (np.bincount(side, minlength=colours.max() + 1) for side in np.split(colours, 2))
    return ours, theirs
