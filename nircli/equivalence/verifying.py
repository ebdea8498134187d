"""Holding every number of two normal forms against each other, under one order of the neurons."""

from collections.abc import Iterator
from itertools import islice
from math import inf
from typing import NamedTuple

import numpy as np

from nircli.equivalence.correspondence import Correspondence, Extra, LayerPair, MapPair, Orders
from nircli.equivalence.normal_form import Origin
from nircli.model.blocks import in_parallel
from nircli.model.tensor import Array

_MOST_WITNESSES = 4


class Mismatch(NamedTuple):
    """A channel of A's `layer` that its partner does not match, and where that is in the weights,
    the channel of the `source` that they come from."""

    layer: LayerPair
    channel: int
    source: LayerPair | None = None
    source_channel: int = 0


def apart(a: Array, b: Array, rtol: float, scale: Array | float = 0) -> Array:
    """Return where two arrays differ by more than a share of `scale`, or of their own values."""
    with np.errstate(invalid="ignore"):
        limit = rtol * np.maximum(np.maximum(np.abs(a), np.abs(b)), scale)
        return np.asarray((a != b) & ~((np.abs(a - b) <= limit) & (limit < inf)))


def paired_values(
    layer: LayerPair, orders: Orders, rtol: float
) -> Iterator[tuple[str, Origin | None, Array, Array, Array]]:
    """Yield each field and bias of A, that of B in A's order, and where they differ."""
    order = layer.reordered(orders, layer.a.size)
    largest = np.maximum(layer.largest[0], layer.largest[1][order])
    for name, origin, a, b in layer.values():
        yield name, origin, a, b[order], apart(a, b[order], rtol, largest if origin else 0)


def paired_extras(pair: MapPair, orders: Orders, rtol: float) -> Iterator[tuple[Extra, Array]]:
    """Yield each extra with B's in A's order, and where they differ."""
    for a, b, layer in pair.extras:
        b = b[layer.reordered(orders, len(b))]
        rows = np.abs(a).max(axis=tuple(range(1, a.ndim)), keepdims=True)
        yield Extra(a, b, layer), apart(a, b, rtol, rows)


def paired_rows(
    pair: MapPair, orders: Orders, rtol: float
) -> Iterator[tuple[slice, Array, Array, Array]]:
    """Yield blocks of A's kernel, those of B in A's order, and where they differ."""
    if pair.kernels is None:
        return
    ours, theirs = pair.kernels
    rows = pair.target.reordered(orders, len(ours.rows))
    columns = pair.source.reordered(orders, len(ours.columns))
    limits = rtol * np.maximum(pair.scales[0], pair.scales[1][rows])

    def compared(block: slice) -> tuple[slice, Array, Array, Array]:
        a, b = ours.block(block), theirs.block(rows[block]).take(columns, axis=1)
        gaps = a - b
        return block, a, b, np.abs(gaps, out=gaps) > limits[block, None, None]

    yield from in_parallel(compared, ours.row_ranges())


def mismatches(both: Correspondence, orders: Orders, rtol: float) -> Iterator[Mismatch]:
    """Yield the first mismatch in each block of numbers. With none, the forms agree."""
    for layer in both.layers.values():
        masks = [(layer, mask) for *_, mask in paired_values(layer, orders, rtol)]
        for pair in layer.incoming:
            masks += [(extra.layer, mask) for extra, mask in paired_extras(pair, orders, rtol)]
        for owner, mask in masks:
            if mask.any():
                yield Mismatch(owner, int(mask.argmax()) * owner.channels // mask.size)
        for pair in layer.incoming:
            for block, a, _, mask in paired_rows(pair, orders, rtol):
                if mask.any():
                    row, column, _ = map(int, np.unravel_index(mask.argmax(), mask.shape))
                    channel = (block.start + row) * layer.channels // len(pair.scales[0])
                    yield Mismatch(
                        layer, channel, pair.source, column * pair.source.channels // a.shape[1]
                    )


def is_disproved(both: Correspondence, orders: Orders, rtol: float) -> bool | None:
    """Return None if the forms agree under these orders; else whether they can under no others.

    They cannot if some channel of A is like none of B, however the layers before it are ordered.
    """
    found = list(islice(mismatches(both, orders, rtol), _MOST_WITNESSES))
    return (
        any(not _has_partner(each.layer, each.channel, rtol) for each in found) if found else None
    )


def _has_partner(layer: LayerPair, channel: int, rtol: float) -> bool:
    def by_channel(values: Array) -> Array:
        return values.reshape(layer.channels, -1)

    largest = np.maximum(by_channel(layer.largest[0])[channel], by_channel(layer.largest[1]))
    fits = np.ones(layer.channels, bool)
    for _, origin, a, b in layer.values():
        fits &= ~apart(by_channel(a)[channel], by_channel(b), rtol, largest if origin else 0).any(
            axis=1
        )
    for pair in (each for each in layer.incoming if each.kernels):
        width = len(pair.scales[0]) // layer.channels
        ours, candidates = _sorted_rows(pair, 0, np.array([channel * width])), np.flatnonzero(fits)
        for part in np.array_split(candidates, 1 + len(candidates) * ours.size // (1 << 18)):
            limits = rtol * np.maximum(
                pair.scales[0][channel * width], pair.scales[1][part * width]
            )
            gaps = np.abs(_sorted_rows(pair, 1, part * width) - ours).max(axis=(1, 2), initial=0)
            fits[part] = gaps <= limits
    return bool(fits.any())


def _sorted_rows(pair: MapPair, side: int, rows: Array) -> Array:
    """Sorted, two rows are as near as any order of the source's channels can bring them."""
    assert pair.kernels is not None
    kernel, channels = pair.kernels[side], pair.source.channels
    width = kernel.weight[0].size // channels
    if not len(rows):
        return np.empty((0, channels, width))
    return np.sort(kernel.block(rows).reshape(len(rows), channels, width), axis=1)
