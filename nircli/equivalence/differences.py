"""What is left between two normal forms, and what was set aside, in the first model's terms."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nircli.equivalence.correspondence import Correspondence, LayerPair, MapPair, Orders
from nircli.equivalence.deciding import DEFAULT_RTOL
from nircli.equivalence.maps import LinearMap
from nircli.equivalence.normal_form import NormalForm, Origin
from nircli.equivalence.verifying import apart, paired_extras, paired_rows, paired_values
from nircli.model.primitives import Family, Role
from nircli.model.tensor import Array


class Difference(NamedTuple):
    """`after` equals `before` wherever they are within the tolerance."""

    layer: str
    field: str
    origin: Origin | None
    before: Array
    after: Array


class Neutral(NamedTuple):
    """Something that differs in how the models are written, and not in what they compute."""

    kind: str
    node: str
    detail: str = ""


def in_stored_units(both: Correspondence, orders: Orders, rtol: float) -> Correspondence:
    """Return it with changed thresholds shown as such, rather than as a change of all the rest."""
    layers = dict(both.b.layers)
    for pair in both.layers.values():
        if (
            pair.a.node.is_a(Family.SPIKING)
            and (unit := _telling_unit(pair, orders, rtol)) is not None
        ):
            layers[pair.b.path] = pair.b.in_unit(unit)
    if layers == both.b.layers:
        return both
    return Correspondence(both.a, replace(both.b, layers=layers), both.pairs)


def _telling_unit(pair: LayerPair, orders: Orders, rtol: float) -> Array | None:
    order = pair.reordered(orders, pair.a.size)
    ours, theirs = pair.largest[0], pair.largest[1][order]
    ratio = np.divide(theirs, ours, np.ones_like(ours), where=(ours > 0) & (theirs > 0))
    stored, unit = pair.a.unit / pair.b.unit[order], np.ones_like(ratio)
    # The weights are nearer to each other as stored than in units of the threshold.
    if (moved := apart(stored, unit, rtol)).any():
        gaps = (np.median(np.abs(np.log(each[moved]))) for each in (ratio / stored, ratio))
        unit = np.where(moved & (next(gaps) < next(gaps)), stored, unit)
    # Or the rest and the reset have kept their proportion to the weights.
    specs = pair.a.node.specs
    others = [
        n for n in pair.a.fields if specs[n].role is Role.VOLTAGE and not n.endswith("threshold")
    ]
    if others:
        a, b = (np.array([side.fields[name] for name in others]) for side in (pair.a, pair.b))
        follows = (a != 0).any(axis=0) & ~apart(a * ratio, b[:, order], rtol).any(axis=0)
        unit = np.where(follows & apart(ratio, np.ones(1), 4 * rtol), ratio, unit)
    return unit[np.argsort(order)] if (unit != 1).any() else None


def differences(both: Correspondence, orders: Orders, rtol: float) -> Iterator[Difference]:
    for path, layer in both.layers.items():
        a = layer.a
        to_weights = a.unit / np.where(a.gain == 0, 1, a.gain)
        for pair in layer.incoming:
            if pair.kernels and any(mask.any() for *_, mask in paired_rows(pair, orders, rtol)):
                yield Difference(
                    path, "weight", pair.origin, *_kernels(pair, orders, rtol, to_weights)
                )
            for extra, mask in paired_extras(pair, orders, rtol):
                if mask.any():
                    yield Difference(
                        path, "weight", pair.origin, extra.a, np.where(mask, extra.b, extra.a)
                    )
        for name, origin, ours, theirs, mask in paired_values(layer, orders, rtol):
            if mask.any():
                is_voltage = not origin and a.node.specs[name].role is Role.VOLTAGE
                scale = to_weights if origin else a.unit if is_voltage else 1
                before, after = (
                    (each * scale).reshape(a.shape) for each in (ours, np.where(mask, theirs, ours))
                )
                yield Difference(path, name, origin, *_by_channel(before, after, bool(origin)))


def _kernels(pair: MapPair, orders: Orders, rtol: float, to_weights: Array) -> tuple[Array, Array]:
    assert pair.kernels is not None
    weight = pair.kernels[0].weight
    scales = to_weights.reshape(len(weight), -1)[:, :1, None]
    is_large = weight.size > 1 << 20 and rtol >= DEFAULT_RTOL
    before, after = np.empty((2, *weight.shape), weight.dtype if is_large else np.float64)
    for rows, a, b, mask in paired_rows(pair, orders, rtol):
        before[rows] = (a * scales[rows]).reshape(before[rows].shape)
        after[rows] = (np.where(mask, b, a) * scales[rows]).reshape(before[rows].shape)
    return before, after


def _by_channel(before: Array, after: Array, is_bias: bool) -> tuple[Array, Array]:
    """A convolution's bias is one number for each channel, as it was stored."""
    grids = (
        [each.reshape(len(each), -1) for each in (before, after)] if is_bias and before.ndim else []
    )
    if grids and all(np.allclose(grid, grid[:, :1], 1e-6, 0) for grid in grids):
        firsts = (grids[0] != grids[1]).argmax(axis=1)
        return grids[0][np.arange(len(before)), firsts], grids[1][np.arange(len(before)), firsts]
    return before, after


def set_aside(both: Correspondence, orders: Orders, rtol: float) -> Iterator[Neutral]:
    for path, layer in both.layers.items():
        a, b, order = layer.a, layer.b, layer.reordered(orders, layer.a.size)
        if path in orders:
            yield Neutral(
                "neuron_order", path, "neurons" if layer.channels == a.size else "channels"
            )
        if a.node.is_a(Family.SPIKING) and apart(a.unit, b.unit[order], rtol).any():
            yield Neutral("voltage_unit", path)
        if gains := _moved_gains(both, layer, order, rtol):
            yield Neutral("gain", path, " and ".join(gains))
        for pair in layer.incoming:
            ours, theirs = (
                _spelling(form, each)
                for form, each in zip((both.a, both.b), pair.maps, strict=True)
            )
            if ours != theirs and None not in pair.maps:
                yield Neutral("linear_map", path, f"{ours} → {theirs}")
    for side, form in (("A", both.a), ("B", both.b)):
        others = set(both.b.dead if side == "A" else both.a.dead)
        yield from (
            Neutral("dead_end", path, side)
            for path in form.dead
            if side == "A" or path not in others
        )


def _moved_gains(both: Correspondence, layer: LayerPair, order: Array, rtol: float) -> list[str]:
    """Return the gains that differ, if the weights make up for it."""
    if layer.a.is_opaque:
        return []
    ours, theirs = both.a.circuit.resolved[layer.a.path], both.b.circuit.resolved[layer.b.path]
    names = (name for name, spec in ours.node.specs.items() if spec.role is Role.GAIN)
    stored = {
        name: [each[name].read().astype(float).ravel() for each in (ours, theirs)] for name in names
    }
    is_kept = ~apart(layer.largest[0], layer.largest[1][order], rtol)
    return [name for name, (x, y) in stored.items() if (apart(x, y[order], rtol) & is_kept).any()]


def _spelling(form: NormalForm, linear: LinearMap | None) -> str:
    return (
        " + ".join(form.circuit.nodes[path].type for path in (linear.nodes if linear else ()))
        or "an edge"
    )
