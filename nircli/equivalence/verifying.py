"""Comparing every number of two normal forms, under one order of the neurons."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from nircli.equivalence.correspondence import Correspondence, Extra, LayerPair, MapPair, Orders
from nircli.equivalence.factors import Kernel
from nircli.equivalence.layers import Route
from nircli.equivalence.tolerance import Tolerance
from nircli.model.blocks import in_parallel
from nircli.model.tensor import Array

_MOST_CHANNELS_TRIED = 4
_BLOCK_VALUES = 1 << 18


class Mismatch(NamedTuple):
    """A channel of A's `layer` that its partner does not match.

    If that is in the weights, `source_channel` is the channel of the `source` that they come from.
    """

    layer: LayerPair
    channel: int
    source: LayerPair | None = None
    source_channel: int = 0


def paired_values(
    layer: LayerPair, orders: Orders, tolerance: Tolerance
) -> Iterator[tuple[str, Route | None, Array, Array, Array]]:
    """Yield each field and bias of A, that of B in A's order, and where they differ."""
    order = layer.reordered(orders, layer.a.size)
    for name, route, a, b in layer.values():
        theirs, cancelled = b.values[order], a.cancelled + b.cancelled[order]
        room = layer.room(tolerance) if route else 0
        yield name, route, a.values, theirs, tolerance.apart(a.values, theirs, cancelled, room)


def paired_extras(
    pair: MapPair, orders: Orders, tolerance: Tolerance
) -> Iterator[tuple[Extra, Array]]:
    """Yield each extra with B's in A's order, and where they differ."""
    for extra in pair.extras:
        theirs = extra.b[extra.layer.reordered(orders, len(extra.b))]
        yield extra._replace(b=theirs), tolerance.apart(extra.a, theirs, extra.cancelled)


def paired_rows(
    pair: MapPair, orders: Orders, tolerance: Tolerance
) -> Iterator[tuple[slice, Array, Array, Array]]:
    """Yield blocks of A's kernel, those of B in A's order, and where they differ."""
    if pair.kernels is None:
        return
    ours, theirs = pair.kernels
    rows = pair.target.reordered(orders, len(ours.rows))
    columns = pair.source.reordered(orders, len(ours.columns))
    room = pair.target.room(tolerance) / np.maximum(pair.last_gains[0], 1)
    room = room.reshape(len(rows), -1).min(axis=1)[:, None, None]

    def compared(block: slice) -> tuple[slice, Array, Array, Array]:
        a, b = ours.block(block), theirs.block(rows[block]).take(columns, axis=1)
        # A quick test that is a little too strict clears most blocks.
        gaps = a - b
        gaps /= tolerance.rtol
        mask = np.abs(gaps, out=gaps) > np.abs(a)
        if mask.any():
            cancelled: Array | float = 0
            if pair.most_cancelled:
                in_b = theirs.cancelled_block(rows[block]).take(columns, axis=1)
                cancelled = ours.cancelled_block(block) + in_b
            mask = tolerance.apart(a, b, cancelled, room[block])
        return block, a, b, mask

    yield from in_parallel(compared, ours.row_ranges())


def mismatches(both: Correspondence, orders: Orders, tolerance: Tolerance) -> Iterator[Mismatch]:
    """Yield the first mismatch in each block of numbers. With none, the forms agree."""
    for layer in both.layers.values():
        masks = [(layer, mask) for *_, mask in paired_values(layer, orders, tolerance)]
        for pair in layer.incoming:
            masks += [(extra.layer, mask) for extra, mask in paired_extras(pair, orders, tolerance)]
        for owner, mask in masks:
            if mask.any():
                yield Mismatch(owner, int(mask.argmax()) * owner.channels // mask.size)
        for pair in layer.incoming:
            yield from _weight_mismatches(pair, orders, tolerance)


def _weight_mismatches(pair: MapPair, orders: Orders, tolerance: Tolerance) -> Iterator[Mismatch]:
    if pair.kernels is None:
        return
    rows, columns = pair.kernels[0].weight.shape[:2]
    for block, _, _, mask in paired_rows(pair, orders, tolerance):
        if mask.any():
            row, column, _ = map(int, np.unravel_index(mask.argmax(), mask.shape))
            channel = (block.start + row) * pair.target.channels // rows
            source_channel = column * pair.source.channels // columns
            yield Mismatch(pair.target, channel, pair.source, source_channel)


def is_disproved(both: Correspondence, orders: Orders, tolerance: Tolerance) -> bool | None:
    """Return None if the forms agree under these orders, and True if they can under none.

    They can under none if some channel of A is like no channel of B, however the layers before it
    are ordered.
    """
    found = list(islice(mismatches(both, orders, tolerance), _MOST_CHANNELS_TRIED))
    if not found:
        return None
    return any(not _may_have_partner(each.layer, each.channel, tolerance) for each in found)


def _may_have_partner(layer: LayerPair, channel: int, tolerance: Tolerance) -> bool:
    def by_channel(values: Array) -> Array:
        return values.reshape(layer.channels, -1)

    fits, room = np.ones(layer.channels, bool), by_channel(layer.room(tolerance))[channel].max()
    for _, route, a, b in layer.values():
        cancelled = by_channel(a.cancelled)[channel] + by_channel(b.cancelled)
        ours, theirs = by_channel(a.values)[channel], by_channel(b.values)
        fits &= ~tolerance.apart(ours, theirs, cancelled, room if route else 0).any(axis=1)
    for pair in layer.incoming:
        # Sorting brings rows as near as any order can, unless the tolerance reaches across 0.
        if pair.kernels is None or tolerance.rtol >= 1:
            continue
        width, sources = len(pair.kernels[0].rows) // layer.channels, pair.source.channels
        ours = _sorted_rows(pair.kernels[0], np.array([channel * width]), sources)
        candidates, step = np.flatnonzero(fits), max(1, _BLOCK_VALUES // ours.size)
        for start in range(0, len(candidates), step):
            part = candidates[start : start + step]
            theirs = _sorted_rows(pair.kernels[1], part * width, sources)
            fits[part] = ~tolerance.apart(ours, theirs, pair.most_cancelled, room).any(axis=(1, 2))
    return bool(fits.any())


def _sorted_rows(kernel: Kernel, rows: Array, source_channels: int) -> Array:
    return np.sort(kernel.block(rows).reshape(len(rows), source_channels, -1), axis=1)
