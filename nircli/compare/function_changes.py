"""The changes of a `--by function` report, from two normal forms side by side."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import isfinite

import numpy as np

from nircli.compare.nodes import Comparison
from nircli.compare.options import EXACT, ChangeClass, Options
from nircli.compare.report import Change, Kind, Statistics, ValuePattern
from nircli.compare.tensors.patterns import value_pattern
from nircli.compare.tensors.values import measure
from nircli.equivalence.correspondence import Correspondence, MapPair, Orders, unequal_fields
from nircli.equivalence.differences import Difference, differences
from nircli.equivalence.layers import NormalLayer, Route
from nircli.equivalence.records import step_length
from nircli.equivalence.tolerance import Tolerance
from nircli.model.graph import Edge, Graph
from nircli.model.primitives import FIELDS, PORTS
from nircli.model.tensor import Array, ArrayTensor


def setting_changed(path: str, name: str, old: str | float, new: str | float) -> Change:
    """Return a change of something that decides how a model runs, and is none of its fields."""
    return Change(
        Kind.VALUES_CHANGED,
        ChangeClass.VALUES,
        path,
        name,
        old=old,
        new=new,
        statistics=Statistics(1, 1),
        before=ArrayTensor(old),
        after=ArrayTensor(new),
    )


def rule_changes(both: Correspondence) -> Iterator[Change]:
    """Yield each difference in the way that a layer fires or resets."""
    for path, pair in both.layers.items():
        for name in {**pair.a.rules, **pair.b.rules}:
            old, new = pair.a.rules.get(name, "none"), pair.b.rules.get(name, "none")
            if old != new:
                yield setting_changed(path, name, old, new)


def form_changes(both: Correspondence, orders: Orders, tolerance: Tolerance) -> Iterator[Change]:
    """Yield each difference in the layers, the maps between them, and their numbers."""
    yield from _unpaired(both)
    for ours, theirs in both.mismatched:
        yield from _mismatched(ours, theirs)
    for pair in both.unlike:
        yield _unlike(both, pair)
    edges_of_a, edges_of_b = set(both.a.edges()), set(both.b.edges())
    one_sided: dict[Edge, Change] = {}
    for each in differences(both, orders, tolerance):
        source = (each.route and each.route.source) or ""
        in_a, in_b = (source, each.layer), (both.pairs.get(source, ""), both.pairs[each.layer])
        if (in_a in edges_of_a) == (in_b in edges_of_b):
            yield _values_changed(each, both, tolerance)
        elif in_a in edges_of_a:
            one_sided[in_a] = _edge_changed(Kind.EDGE_REMOVED, in_a)
        else:
            one_sided[in_a] = _edge_changed(Kind.EDGE_ADDED, in_b)
    yield from one_sided.values()


def _edge_changed(kind: Kind, edge: Edge) -> Change:
    return Change(kind, ChangeClass.STRUCTURE, source=edge[0], target=edge[1])


def _in_seconds(route: Route, both: Correspondence) -> Route:
    if not route.delays:
        return route
    dt = step_length(both.a.circuit, both.a.reading)
    return route._replace(delays=tuple(float(f"{steps * dt:.6g}") for steps in route.delays))


def _unlike(both: Correspondence, pair: MapPair) -> Change:
    old, new = ([each.outputs, each.inputs] if each else [] for each in pair.maps)
    path, route = pair.target.a.path, _in_seconds(pair.route, both)
    return Change(
        Kind.SHAPE_CHANGED, ChangeClass.STRUCTURE, path, "weight", old=old, new=new, origin=route
    )


def _class_at(layer: NormalLayer) -> ChangeClass:
    return ChangeClass.INTERFACE if layer.node.type in PORTS else ChangeClass.STRUCTURE


def _unpaired(both: Correspondence) -> Iterator[Change]:
    sides = (
        (both.a, set(both.pairs), Kind.NODE_REMOVED, Kind.EDGE_REMOVED),
        (both.b, set(both.pairs.values()), Kind.NODE_ADDED, Kind.EDGE_ADDED),
    )
    for form, paired, of_node, of_edge in sides:
        for path, layer in form.layers.items():
            if path not in paired:
                yield Change(of_node, _class_at(layer), path, type=layer.node.type)
        for source, target in form.edges():
            if not {source, target} <= paired:
                yield _edge_changed(of_edge, (source, target))


def _mismatched(a: NormalLayer, b: NormalLayer) -> Iterator[Change]:
    change = partial(Change, change_class=_class_at(a), node=a.path)
    if a.node.type != b.node.type:
        yield change(Kind.TYPE_CHANGED, old=a.node.type, new=b.node.type)
    elif a.shape != b.shape or not (names := unequal_fields(a.node, b.node)):
        name = next(iter(a.node.specs), "shape")
        yield change(Kind.SHAPE_CHANGED, field=name, old=list(a.shape), new=list(b.shape))
    else:
        holders = [Graph(nodes={"n": layer.node}) for layer in (a, b)]
        found = Comparison(holders[0], holders[1], Options()).node_changes("n", "n", detailed=True)
        listed = [replace(each, node=a.path) for each, _ in found if each.field in names]
        yield from listed or [
            change(Kind.VALUES_CHANGED, field=names[0], statistics=Statistics(1, 1))
        ]


def _values_changed(difference: Difference, both: Correspondence, tolerance: Tolerance) -> Change:
    path, name, route, before, after = difference
    # The route is named only where it tells this change from others of its layer.
    shown = None
    if route is not None:
        is_only = name == "bias" or len(both.layers[path].incoming) == 1
        if not is_only or route.late_steps or route.delays:
            shown = _in_seconds(route, both)
    spec = FIELDS.get(name)
    change = Change(Kind.VALUES_CHANGED, ChangeClass.VALUES, path, name, spec=spec, origin=shown)
    old, new = ArrayTensor(before), ArrayTensor(after)
    if (measured := measure(old, new, EXACT)) is None:
        return replace(change, statistics=Statistics(1, old.size))
    pattern = _one_factor(before, after, measured.statistics, tolerance.rtol)
    pattern = pattern or value_pattern(old, new, measured)
    return replace(change, before=old, after=new, statistics=measured.statistics, pattern=pattern)


def _one_factor(before: Array, after: Array, found: Statistics, rtol: float) -> ValuePattern | None:
    """Return the pattern "scaled", with room for the several roundings of a normal form."""
    _, was, now = found.worst[0]
    if found.count < np.count_nonzero(before) / 2 or not (was and now):
        return None
    if not isfinite(factor := float(now) / float(was)) or abs(factor - 1) < 20 * rtol:
        return None
    # Weights near 0 may be sums that cancel, so they get the room of a typical one.
    sizes = np.abs(after)
    limits = 2 * rtol * np.maximum(sizes, np.median(sizes))
    if not (np.abs(after - before * factor) <= limits).all():
        return None
    return ValuePattern("scaled", ("factor", float(f"{factor:.6g}")))
