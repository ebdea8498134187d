"""Finding the order of the neurons: a quick guess that allows for changes, and a full search."""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from nircli.equivalence.correspondence import Correspondence, LayerPair, MapPair, Orders
from nircli.equivalence.features import (
    Colours,
    Features,
    class_sizes,
    own_features,
    split,
    weight_features,
)
from nircli.equivalence.maps import Undecided
from nircli.equivalence.tolerance import Tolerance
from nircli.equivalence.verifying import Mismatch, mismatches
from nircli.model.tensor import Array

_LEAST_SPREAD = 1e-5
_BASE_BUDGET = 300_000_000
_MOST_DISTANCES, _MOST_ROUNDS = 1 << 27, 8
# A changed layer counts as reordered only if that brings its channels this much nearer.
_MARGIN = 0.5


class SearchBudget:
    """Counts the weights looked at. Each step has a least cost, so that small searches end too."""

    def __init__(self, weights: int) -> None:
        self._left = _BASE_BUDGET + 100 * weights

    def spend(self, weights: int) -> None:
        self._left -= weights + 100_000
        if self._left < 0:
            raise Undecided("the search ran out of budget: too many neurons or layers look alike")


def guessed_orders(both: Correspondence) -> dict[str, Array]:
    """Order one layer after another, by the weights from those that are already in order."""
    colours = _one_colour(both)
    orders = {}
    for path, layer in both.layers.items():
        if (count := layer.channels) > 1:
            order = _guessed_order(layer, colours)
            colours[layer] = np.r_[np.arange(count), np.argsort(order)]
            if (order != np.arange(count)).any():
                orders[path] = order
    return orders


def _one_colour(both: Correspondence) -> dict[LayerPair, Array]:
    return {layer: np.zeros(2 * layer.channels, np.intp) for layer in both.layers.values()}


def _features(
    layer: LayerPair,
    pairs: Sequence[MapPair],
    colours: Colours,
    tolerance: Tolerance,
    of_source: bool,
) -> Iterator[Features]:
    if not of_source:
        yield from own_features(layer, tolerance)
    for pair in pairs:
        yield from weight_features(pair, colours, tolerance, of_source=of_source)


def _guessed_order(layer: LayerPair, colours: Colours) -> Array:
    count, order = layer.channels, np.full(layer.channels, -1)
    own, seen = colours[layer], []
    # What a channel feeds counts only where what feeds it leaves a choice.
    for pairs, of_source in ((layer.incoming, False), (layer.outgoing, True)):
        found = list(_features(layer, pairs, colours, Tolerance(), of_source))
        seen += found
        own = reduce(split, found, own)
        ours, theirs = class_sizes(own)
        is_settled = (ours == theirs) & ((ours == 1) | of_source)
        rows, columns = (np.flatnonzero(is_settled[side]) for side in np.split(own, 2))
        is_open = order[rows] < 0
        order[rows[is_open]] = _by_colour(own, rows, columns)[is_open]
        if (order >= 0).all():
            return order
    rows, columns = np.flatnonzero(order < 0), np.setdiff1d(np.arange(count), order)
    points = np.hstack([_standardised(each.values) for each in seen])
    order[rows] = _nearest(points[:count], points[count:], rows, columns)
    return order


def _by_colour(colours: Array, rows: Array, columns: Array) -> Array:
    """Return a partner of its colour among `columns` for each of `rows`: itself, if it can be."""
    ours, theirs = np.split(colours, 2)
    moves = ours != theirs
    partners = np.empty_like(rows)
    ranks = np.lexsort((moves[rows], ours[rows]))
    partners[ranks] = columns[np.lexsort((moves[columns], theirs[columns]))]
    return partners


def _standardised(values: Array) -> Array:
    """Centre and scale each side alone, so that a change to a whole layer moves nothing."""
    sides = [side - side.mean(axis=0) for side in np.split(values, 2)]
    spreads = [side.std() for side in sides]
    if min(spreads) < _LEAST_SPREAD:
        return values[:, :0]
    return np.vstack([sides[0] / spreads[0], sides[1] / spreads[1]]).astype(np.float32)


def _nearest(ours: Array, theirs: Array, rows: Array, columns: Array) -> Array:
    """Pair those that are each other's nearest, round after round. The rest keep their places."""

    def in_place(rows: Array, columns: Array) -> Array:
        partners = rows.copy()
        partners[~np.isin(rows, columns)] = np.setdiff1d(columns, rows)
        return partners

    def cost(partners: Array) -> float:
        return float(((ours[rows] - theirs[partners]) ** 2).sum())

    unmoved = in_place(rows, columns)
    if len(rows) ** 2 > _MOST_DISTANCES:
        return unmoved
    partners, left = np.full(len(rows), -1), columns
    for _ in range(_MOST_ROUNDS):
        if not len(waiting := np.flatnonzero(partners < 0)):
            break
        a, b = ours[rows[waiting]], theirs[left]
        best = _closest(a, b)
        is_mutual = _closest(b, a)[best] == np.arange(len(a))
        partners[waiting[is_mutual]] = left[best[is_mutual]]
        left = np.setdiff1d(left, partners)
    partners[partners < 0] = in_place(rows[partners < 0], left)
    return partners if cost(partners) < _MARGIN * cost(unmoved) else unmoved


def _closest(points: Array, others: Array) -> Array:
    sizes = (others**2).sum(axis=1) / 2
    parts = np.array_split(points, 1 + len(points) * len(others) // (1 << 20))
    return np.concatenate([(sizes - part @ others.T).argmin(axis=1) for part in parts])


def searched_orders(
    both: Correspondence, tolerance: Tolerance, budget: SearchBudget
) -> Orders | None:
    """Return orders under which the forms agree, or None if there are none.

    Colours are refined until they are stable. Where they leave a choice that matters, one channel
    is given a colour of its own, with each partner in turn.
    """
    pending = [iter([_one_colour(both)])]
    while pending:
        if (colours := next(pending[-1], None)) is None:
            pending.pop()
        elif _refine(both, colours, tolerance, budget):
            every = {p: np.arange(layer.channels) for p, layer in both.layers.items()}
            orders = {
                p: _by_colour(colours[both.layers[p]], each, each) for p, each in every.items()
            }
            if (found := next(mismatches(both, orders, tolerance), None)) is None:
                return {
                    path: order for path, order in orders.items() if (order != every[path]).any()
                }
            pending.append(_choices(colours, found))
    return None


def _refine(
    both: Correspondence,
    colours: dict[LayerPair, Array],
    tolerance: Tolerance,
    budget: SearchBudget,
) -> bool:
    """Refine in place. Return False if some colour is not as common on both sides."""
    waiting = dict.fromkeys(both.layers.values())
    while waiting:
        del waiting[layer := next(iter(waiting))]
        pairs = layer.incoming + layer.outgoing
        budget.spend(sum(pair.weight_count for pair in pairs))
        before = colours[layer]
        if class_sizes(before)[0].max() == 1:
            continue
        found = [
            *_features(layer, layer.incoming, colours, tolerance, False),
            *_features(layer, layer.outgoing, colours, tolerance, True),
        ]
        colours[layer] = after = reduce(split, found, before)
        if not np.array_equal(*class_sizes(after)):
            return False
        if len(np.unique(after)) > len(np.unique(before)):
            waiting |= dict.fromkeys(end for pair in pairs for end in (pair.source, pair.target))
    return True


def _choices(colours: Colours, found: Mismatch) -> Iterator[dict[LayerPair, Array]]:
    """Yield colours in which a channel of the mismatch is tied to each possible partner in turn."""
    for layer, channel in ((found.layer, found.channel), (found.source, found.source_channel)):
        if layer is not None:
            own = colours[layer]
            partners = np.flatnonzero(own[layer.channels :] == own[channel]) + layer.channels
            if len(partners) > 1:
                for partner in partners:
                    chosen = own.copy()
                    chosen[channel] = chosen[partner] = own.max() + 1
                    yield {**colours, layer: chosen}
                return
