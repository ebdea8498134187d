"""`--by function`: from the decision on two normal forms to a report."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from math import isfinite
from typing import Any

import numpy as np

from nircli import progress
from nircli.circuit.circuit import Circuit
from nircli.compare.ignores import Ignores, selected
from nircli.compare.nodes import Comparison
from nircli.compare.options import EXACT, ChangeClass, Options
from nircli.compare.pairing.auto import align
from nircli.compare.report import Caveat, CaveatKind, Change, Kind, Report, Statistics, ValuePattern
from nircli.compare.tensors.patterns import value_pattern
from nircli.compare.tensors.values import measure
from nircli.equivalence.correspondence import Correspondence, unequal_fields
from nircli.equivalence.deciding import DEFAULT_RTOL, Decision, decide, profile
from nircli.equivalence.differences import Difference, differences, in_stored_units, set_aside
from nircli.equivalence.maps import Undecided
from nircli.equivalence.normal_form import NormalForm, NormalLayer, Origin, normal_form
from nircli.errors import NirError
from nircli.model.graph import Edge, Graph
from nircli.model.node import ID_FIELD, Node
from nircli.model.primitives import FIELDS, PORTS
from nircli.model.tensor import Array, ArrayTensor


def diff_circuits(a: Circuit, b: Circuit, options: Options) -> Report:
    """The report's graphs have only the ports and layers, with an edge for each linear map."""
    rtol = options.tolerance.rtol or DEFAULT_RTOL
    try:
        with np.errstate(all="ignore"), progress.task("Comparing by function", 0):
            forms = normal_form(a), normal_form(b)
            same, both, orders = decide(*forms, paired_layers(*forms), rtol)
            both = both if same else in_stored_units(both, orders, rtol)
            changes = [] if same else list(_changes(Decision(same, both, orders), rtol))
            neutral = tuple(set_aside(both, orders, rtol))
    except Undecided as error:
        title = f"cannot tell whether {a.root.label} and {b.root.label} compute the same"
        raise NirError(title, str(error), hint="--run, which compares them on an input") from None
    assert same or changes
    old, new = map(_layers_alone, forms)
    ignores = Ignores(a.root, b.root, options, selected)
    kept = tuple(change for change in changes if not _is_hidden(change, both.pairs, ignores))
    pairs = {"": "", **{path: both.pairs[path] for path in forms[0].layers if path in both.pairs}}
    idle = ["--close"] * options.tolerance.close + ["--atol"] * bool(options.tolerance.atol)
    notes = [*ignores.unused(None), *(Caveat(CaveatKind.NO_EFFECT, (), flag) for flag in idle)]
    return Report(
        old, new, options, pairs, kept, len(changes) - len(kept), tuple(notes), neutral=neutral
    )


def _is_hidden(change: Change, pairs: Mapping[str, str], ignores: Ignores) -> bool:
    path = change.target or change.node or ""
    if change.kind in (Kind.NODE_ADDED, Kind.EDGE_ADDED):
        return change.change_class in ignores.classes or ignores.hides_node(None, path)
    return ignores.hides(path, pairs.get(path, ""), change)


def _layers_alone(form: NormalForm) -> Graph:
    nodes = {path: layer.node for path, layer in form.layers.items()}
    return replace(form.circuit.root, nodes=nodes, edges=tuple(form.edges()))


def paired_layers(a: NormalForm, b: NormalForm) -> dict[str, str]:
    """Pair the layers as `auto` pairs nodes, going by what no disguise changes. Ports that have
    the same name stay together, since that is how their callers know them."""
    ports = {
        p
        for p, x in a.layers.items()
        if x.node.type in PORTS and p in b.layers and b.layers[p].node.type == x.node.type
    }
    numbers = {path: str(number) for number, path in enumerate({**a.layers, **b.layers})}
    paths = list(numbers)

    def sketch(form: NormalForm) -> Graph:
        nodes = {}
        for path, layer in form.layers.items():
            fields: dict[str, Any] = {} if layer.is_opaque else {**profile(layer)}
            fields |= {
                "size": np.broadcast_to(np.int8(0), layer.size),
                **({ID_FIELD: path} if path in ports else {}),
            }
            nodes[numbers[path]] = Node(layer.node.type, fields)
        return Graph(nodes=nodes, edges=tuple((numbers[s], numbers[t]) for s, t in form.edges()))

    found = align(Comparison(sketch(a), sketch(b), Options(ids_decide=True)))
    pairs = {paths[int(old)]: paths[int(new)] for old, new in found.items() if old}
    hidden = {old: new for old, new in pairs.items() if old not in ports and new not in ports}
    return hidden | {path: path for path in ports}


def _changes(decision: Decision, rtol: float) -> Iterator[Change]:
    _, both, orders = decision
    found = [*_unpaired(both), *(c for pair in both.mismatched for c in _mismatched(*pair))]
    for pair in both.unlike:
        was, now = ([each.outputs, each.inputs] if each else [] for each in pair.maps)
        found.append(
            Change(
                Kind.SHAPE_CHANGED,
                ChangeClass.STRUCTURE,
                pair.target.a.path,
                "weight",
                old=was,
                new=now,
                origin=pair.origin,
            )
        )
    ours, theirs = set(both.a.edges()), set(both.b.edges())
    lone: dict[Edge, Change] = {}
    for each in differences(both, orders, rtol):
        edge = (each.origin and each.origin.source) or "", each.layer
        moved = both.pairs.get(edge[0], ""), both.pairs[each.layer]
        if (edge in ours) == (moved in theirs):
            found.append(_values_changed(each, both, rtol))
        else:
            kind, (start, end) = (
                (Kind.EDGE_REMOVED, edge) if edge in ours else (Kind.EDGE_ADDED, moved)
            )
            lone[edge] = Change(kind, ChangeClass.STRUCTURE, source=start, target=end)
    found += lone.values()
    place = {path: number for number, path in enumerate(both.a.layers)}
    yield from sorted(found, key=lambda change: place.get(change.node or "", len(place)))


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
                yield Change(of_edge, ChangeClass.STRUCTURE, source=source, target=target)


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


def _values_changed(difference: Difference, both: Correspondence, rtol: float) -> Change:
    path, name, origin, before, after = difference
    old, new = ArrayTensor(before), ArrayTensor(after)
    layer = both.layers[path]
    is_plain = name != "weight" and origin in (None, Origin(None))
    is_only = (
        name == "weight" and len(layer.incoming) == 1 and origin == Origin(origin and origin.source)
    )
    change = Change(
        Kind.VALUES_CHANGED,
        ChangeClass.VALUES,
        path,
        name,
        spec=FIELDS[name],
        origin=None if is_plain or is_only else origin,
    )
    if (measured := measure(old, new, EXACT)) is None:
        return replace(change, statistics=Statistics(1, old.size))
    pattern = _one_factor(before, after, measured.statistics, rtol) or value_pattern(
        old, new, measured
    )
    return replace(change, before=old, after=new, statistics=measured.statistics, pattern=pattern)


def _one_factor(before: Array, after: Array, found: Statistics, rtol: float) -> ValuePattern | None:
    """The usual test for this allows for one rounding, and a normal form has had several."""
    _, was, now = found.worst[0]
    if not (was and now) or not isfinite(factor := float(now) / float(was)):
        return None
    gaps = np.abs(after - before * factor)
    is_scaled = gaps.max() <= 2 * rtol * np.abs(after).max() < abs(float(now) - float(was)) / 10
    return ValuePattern("scaled", ("factor", float(f"{factor:.6g}"))) if is_scaled else None
