"""What differs in how two models are written, and not in what they compute."""

from collections.abc import Iterator
from typing import NamedTuple

from nircli.equivalence.correspondence import Correspondence, LayerPair, Orders
from nircli.equivalence.maps import LinearMap
from nircli.equivalence.normal_form import NormalForm
from nircli.equivalence.tolerance import Tolerance
from nircli.model.primitives import Family, Role
from nircli.model.tensor import Array


class Neutral(NamedTuple):
    kind: str
    node: str
    detail: str = ""


def set_aside(both: Correspondence, orders: Orders, tolerance: Tolerance) -> Iterator[Neutral]:
    for path, layer in both.layers.items():
        a = layer.a
        b = layer.b
        order = layer.reordered(orders, layer.a.size)
        if path in orders:
            moved = "neurons" if layer.channels == a.size else "channels"
            yield Neutral("neuron_order", path, moved)
        if a.node.type != b.node.type:
            yield Neutral("neuron_type", path, f"{a.node.type} → {b.node.type}")
        if a.node.is_a(Family.SPIKING) and tolerance.apart(a.unit, b.unit[order]).any():
            yield Neutral("voltage_unit", path)
        if gains := _moved_gains(both, layer, order, tolerance):
            yield Neutral("gain", path, " and ".join(gains))
        for pair in layer.incoming:
            ours, theirs = pair.maps
            if ours and theirs and (old := _types(both.a, ours)) != (new := _types(both.b, theirs)):
                yield Neutral("linear_map", path, f"{old} → {new}")
    for path in both.a.dead:
        yield Neutral("dead_end", path, "A")
    dead_in_a = set(both.a.dead)
    for path in both.b.dead:
        if path not in dead_in_a:
            yield Neutral("dead_end", path, "B")


def _moved_gains(
    both: Correspondence, layer: LayerPair, order: Array, tolerance: Tolerance
) -> list[str]:
    """Return the names of the gains that differ, if the weights make up for it."""
    if layer.a.is_opaque:
        return []
    ours, theirs = both.a.circuit.resolved[layer.a.path], both.b.circuit.resolved[layer.b.path]
    is_made_up = ~tolerance.apart(layer.largest[0], layer.largest[1][order])
    is_made_up &= tolerance.apart(layer.a.gain, layer.b.gain[order])
    names = []
    for name, spec in ours.node.specs.items():
        if spec.role is Role.GAIN and name in theirs.node.specs:
            old, new = (each[name].read().astype(float).ravel() for each in (ours, theirs))
            if (tolerance.apart(old, new[order]) & is_made_up).any():
                names.append(name)
    return names


def _types(form: NormalForm, linear: LinearMap) -> str:
    return " + ".join(form.circuit.nodes[path].type for path in linear.nodes) or "an edge"
