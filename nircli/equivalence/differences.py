"""The numbers that differ between two normal forms, in the first model's units."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nircli.equivalence.correspondence import Correspondence, LayerPair, MapPair, Orders
from nircli.equivalence.layers import NormalLayer, Route
from nircli.equivalence.neurons import TIMES, VOLTAGES
from nircli.equivalence.records import step_length
from nircli.equivalence.tolerance import DEFAULT_RTOL, Tolerance
from nircli.equivalence.verifying import paired_extras, paired_rows, paired_values
from nircli.model.primitives import FIELDS, Family
from nircli.model.tensor import Array

# A kernel with more weights than this is shown in its stored type, to save memory.
_MANY_WEIGHTS = 1 << 20


class Difference(NamedTuple):
    """Numbers that differ between two normal forms.

    `after` equals `before` wherever they are within the tolerance.
    """

    layer: str
    field: str
    route: Route | None
    before: Array
    after: Array


def in_stored_units(both: Correspondence, orders: Orders, tolerance: Tolerance) -> Correspondence:
    """Scale B so that a changed threshold or time constant does not show in all of its weights."""
    layers = dict(both.b.layers)
    for pair in both.layers.values():
        order, layer = pair.reordered(orders, pair.a.size), pair.b
        back = np.argsort(order)
        factors = _input_factors(pair, order, tolerance)
        if (factors != 1).any():
            layer = layer.with_input_times(factors[back])
        if pair.a.node.is_a(Family.SPIKING):
            unit = _clearest_unit(pair, order, factors, tolerance)
            if (unit != 1).any():
                layer = layer.in_unit(unit[back])
        layers[layer.path] = layer
    if layers == both.b.layers:
        return both
    return Correspondence(both.a, replace(both.b, layers=layers), both.pairs)


def _input_factors(pair: LayerPair, order: Array, tolerance: Tolerance) -> Array:
    """Return factors that take new time constants out of B's gain, where they changed alone."""
    a, b = pair.a, pair.b
    has_changed = np.zeros(a.size, bool)
    for name in ("tau", "tau_syn"):
        has_changed |= tolerance.apart(a.values_of(name), b.values_of(name)[order])
    has_changed &= ~tolerance.apart(a.step_gain, b.step_gain[order]) & (b.gain[order] != 0)
    return np.where(has_changed, a.gain / b.gain[order], 1)


def _clearest_unit(pair: LayerPair, order: Array, factors: Array, tolerance: Tolerance) -> Array:
    """Return the unit for each of B's neurons in which the fewest of its numbers differ."""
    ours, theirs = pair.largest[0], pair.largest[1][order] * np.abs(factors)
    ratio = np.divide(theirs, ours, np.ones_like(ours), where=(ours > 0) & (theirs > 0))
    stored, unit = pair.a.unit / pair.b.unit[order], np.ones_like(ratio)
    # The weights may be nearer to each other as stored than in units of the threshold.
    if (moved := tolerance.apart(stored, unit)).any():
        gap_as_stored = np.median(np.abs(np.log((ratio / stored)[moved])))
        if gap_as_stored < np.median(np.abs(np.log(ratio[moved]))):
            unit = np.where(moved, stored, unit)
    # Or the rest and the reset have kept their proportion to the weights.
    a, b = (
        np.array([side.values_of("v_leak"), side.values_of("v_reset")]) for side in (pair.a, pair.b)
    )
    follows = (a != 0).any(axis=0) & ~tolerance.apart(a * ratio, b[:, order]).any(axis=0)
    has_moved = Tolerance(4 * tolerance.rtol).apart(ratio, np.ones(1))
    return np.asarray(np.where(follows & has_moved, ratio, unit))


def differences(both: Correspondence, orders: Orders, tolerance: Tolerance) -> Iterator[Difference]:
    for layer in both.layers.values():
        yield from _weight_differences(layer, orders, tolerance)
        found = list(_neuron_differences(both, layer, orders, tolerance))
        # What no file stores, such as the start voltage, mostly follows from a field that changed.
        if any(each.field in VOLTAGES and each.field in FIELDS for each in found):
            found = [each for each in found if each.field in FIELDS or each.field not in VOLTAGES]
        yield from found


def _to_stored_weights(layer: NormalLayer) -> Array:
    return np.asarray(layer.unit / np.where(layer.gain == 0, 1, layer.gain))


def _weight_differences(
    layer: LayerPair, orders: Orders, tolerance: Tolerance
) -> Iterator[Difference]:
    path = layer.a.path
    for pair in layer.incoming:
        if any(mask.any() for *_, mask in paired_rows(pair, orders, tolerance)):
            yield Difference(path, "weight", pair.route, *_kernels(pair, orders, tolerance))
        for extra, mask in paired_extras(pair, orders, tolerance):
            if mask.any():
                after = np.where(mask, extra.b, extra.a)
                yield Difference(path, "weight", pair.route, extra.a, after)


def _kernels(pair: MapPair, orders: Orders, tolerance: Tolerance) -> tuple[Array, Array]:
    assert pair.kernels is not None
    weight = pair.kernels[0].weight
    scales = _to_stored_weights(pair.target.a).reshape(len(weight), -1)[:, :1, None]
    is_large = weight.size > _MANY_WEIGHTS and tolerance.rtol >= DEFAULT_RTOL
    before, after = np.empty((2, *weight.shape), weight.dtype if is_large else np.float64)
    for rows, a, b, mask in paired_rows(pair, orders, tolerance):
        before[rows] = (a * scales[rows]).reshape(before[rows].shape)
        after[rows] = (np.where(mask, b, a) * scales[rows]).reshape(before[rows].shape)
    return before, after


def _neuron_differences(
    both: Correspondence, layer: LayerPair, orders: Orders, tolerance: Tolerance
) -> Iterator[Difference]:
    a = layer.a
    for name, route, ours, theirs, mask in paired_values(layer, orders, tolerance):
        if not mask.any():
            continue
        field = "tau_mem" if name == "tau" and "tau_mem" in a.node.specs else name
        if route:
            ours, theirs = ours * _to_stored_weights(a), theirs * _to_stored_weights(a)
        elif name in VOLTAGES:
            ours, theirs = ours * a.unit, theirs * a.unit
        elif name in TIMES:
            dt = step_length(both.a.circuit, both.a.reading)
            ours, theirs = _stored_times(both, layer, field, orders, mask) or (
                ours * dt,
                theirs * dt,
            )
        before, after = ours.reshape(a.shape), np.where(mask, theirs, ours).reshape(a.shape)
        if route:
            before, after = _by_channel(before, after)
        yield Difference(a.path, field, route, before, after)


def _stored_times(
    both: Correspondence, layer: LayerPair, field: str, orders: Orders, mask: Array
) -> tuple[Array, Array] | None:
    """Return a time as both files store it, if that is what made it differ."""
    a, b = both.a.circuit.resolved[layer.a.path], both.b.circuit.resolved[layer.b.path]
    is_read_alike = both.a.reading.time_step.dt == both.b.reading.time_step.dt
    if not is_read_alike or field not in a.node.specs or field not in b.node.specs:
        return None
    ours, theirs = (each[field].read().astype(np.float64).ravel() for each in (a, b))
    theirs = theirs[layer.reordered(orders, layer.a.size)]
    return (ours, theirs) if (ours != theirs)[mask].all() else None


def _by_channel(before: Array, after: Array) -> tuple[Array, Array]:
    """Return a bias as one number for each channel, as a convolution stores it, if it is so."""
    if not before.ndim:
        return before, after
    old, new = before.reshape(len(before), -1), after.reshape(len(after), -1)
    if not all(np.allclose(grid, grid[:, :1], 1e-6, 0) for grid in (old, new)):
        return before, after
    places = np.arange(len(old)), (old != new).argmax(axis=1)
    return old[places], new[places]
