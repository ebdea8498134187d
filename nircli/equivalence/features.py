"""Numbers that describe each channel of a layer, whatever the order of its neighbours' channels.

Channels have colours, and only those of one colour can stand for each other. A feature sums a
channel's weights with a random number for each colour at their other end.
"""

from collections.abc import Iterator, Mapping
from functools import reduce
from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from nircli.equivalence.correspondence import LayerPair, MapPair
from nircli.equivalence.factors import Kernel
from nircli.model.blocks import in_parallel
from nircli.model.tensor import Array

_PROJECTIONS, _MAGNITUDES, _PLACES = 24, 4, 4
# A sum of errors with random signs exceeds this many times their norm once in 10**10.
_DEVIATIONS = 4

# For each layer, the colours of A's channels and then of B's.
Colours = Mapping[LayerPair, Array]


class Features(NamedTuple):
    """A row for each channel, A's and then B's. True partners differ by at most `radius`."""

    values: Array
    radius: float


def _error(rtol: float) -> float:
    """Return how far the tolerance can move a number that was divided by its scale."""
    return 3 * rtol / (1 - rtol) + 1e-12 if rtol < 1 else inf


def own_features(layer: LayerPair, rtol: float) -> Iterator[Features]:
    def sampled(a: Array, b: Array) -> Array:
        grid = np.concatenate([a, b]).reshape(2 * layer.channels, -1)
        return grid[:, :: -(-grid.shape[1] // _PLACES)]

    def logarithms(values: Array) -> Iterator[Features]:
        yield Features(np.log(np.abs(values).clip(1e-300, 1e300)), _error(rtol))
        yield Features(np.sign(values), _error(rtol))

    largest = sampled(*layer.largest)
    yield from logarithms(largest)
    for _, origin, a, b in layer.values():
        values = sampled(a, b)
        if origin is None:
            yield from logarithms(values)
        else:
            yield Features(
                values / np.maximum(np.maximum(largest, np.abs(values)), 1e-300), _error(rtol)
            )


def weight_features(
    pair: MapPair, colours: Colours, rtol: float, *, of_source: bool
) -> Iterator[Features]:
    if pair.kernels is None:
        return
    near, far = (pair.source, pair.target) if of_source else (pair.target, pair.source)
    weight = pair.kernels[0].weight
    width = (len(weight) if of_source else weight[0].size) // far.channels
    counts = np.bincount(colours[far][: far.channels]).astype(np.float64)
    shape = colours[far].max() + 1, width, _PROJECTIONS
    draws = (
        np.random.default_rng(0).uniform(-1, 1, shape)[colours[far]].reshape(2, -1, _PROJECTIONS)
    )
    sums = [
        _sums(k, s, d, of_source) for k, s, d in zip(pair.kernels, pair.scales, draws, strict=True)
    ]
    # The first row or column of each channel stands for it.
    values = np.concatenate([each[:: len(each) // near.channels] for each in sums])
    reach = min(width * far.channels, _DEVIATIONS * sqrt(width * (counts**2).sum()))
    yield Features(values[:, :_PROJECTIONS], _error(rtol) * reach)
    yield Features(values[:, _PROJECTIONS:], _error(rtol) * reach)


def _sums(kernel: Kernel, scales: Array, draws: Array, of_columns: bool) -> Array:
    def part(rows: slice) -> Array:
        block = kernel.block(rows)
        block /= np.maximum(scales[rows], 1e-300)[:, None, None]
        flat, numbers = (
            (block.mean(axis=2).T, draws[rows])
            if of_columns
            else (block.reshape(len(block), -1), draws)
        )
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
