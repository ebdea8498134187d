"""`--by function`: from two models and their readings to a report."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nircli import progress
from nircli.circuit.circuit import Circuit, lower
from nircli.compare.function_changes import form_changes, rule_changes, setting_changed
from nircli.compare.ignores import Ignores, selected
from nircli.compare.nodes import Comparison
from nircli.compare.options import Options
from nircli.compare.pairing.auto import align
from nircli.compare.report import Caveat, CaveatKind, Change, Kind, Report
from nircli.equivalence.correspondence import Correspondence
from nircli.equivalence.deciding import decide, profile
from nircli.equivalence.differences import in_stored_units
from nircli.equivalence.maps import Undecided
from nircli.equivalence.neutral import Neutral, set_aside
from nircli.equivalence.normal_form import NormalForm, normal_form
from nircli.equivalence.records import reading_name
from nircli.equivalence.synapses import with_synapses_joined
from nircli.equivalence.tolerance import DEFAULT_RTOL, Tolerance
from nircli.errors import NirError
from nircli.frameworks import record
from nircli.frameworks.reading import Reading, reading_of, with_one_time_step
from nircli.importers.reading import as_read
from nircli.model.graph import Graph
from nircli.model.node import ID_FIELD, Node
from nircli.model.primitives import PORTS

# The name in a report, the field, and what its absence means.
_RECORDS = (
    ("chip", record.CHIP, "none"),
    ("decode", record.DECODE, "sum"),
)


class _Outcome(NamedTuple):
    both: Correspondence
    changes: list[Change]
    neutral: list[Neutral]


def diff_circuits(
    a: Circuit, b: Circuit, options: Options, readings: tuple[Reading, Reading] | None = None
) -> Report:
    """Compare what two models compute under their `readings`; by default, as they were trained.

    The report's graphs have only the ports and layers, with an edge for each linear map.
    """
    own = readings or (reading_of(a), reading_of(b))
    used = with_one_time_step(*own)
    try:
        with np.errstate(all="ignore"), progress.task("Comparing by function", 0):
            both, changes, neutral = _compared(a, b, used, options.tolerance.rtol)
    except Undecided as error:
        title = f"cannot tell whether {a.root.label} and {b.root.label} compute the same"
        raise NirError(title, str(error), hint="--run, which compares them on an input") from None
    if own[0].time_step.dt != own[1].time_step.dt and used[0].time_step == used[1].time_step:
        alone = " and ".join(f"{each.time_step.dt:g}" for each in own)
        detail = f"{used[0].time_step.dt:g} (alone, they would get {alone})"
        neutral.insert(0, Neutral("time_step", "", detail))
    place = {path: number for number, path in enumerate(["", *both.a.layers])}
    changes.sort(key=lambda c: len(place) if c.node is None else place.get(c.node, len(place)))
    ignores = Ignores(a.root, b.root, options, selected)
    kept = tuple(change for change in changes if not _is_hidden(change, both.pairs, ignores))
    pairs = {"": "", **{path: both.pairs[path] for path in both.a.layers if path in both.pairs}}
    notes = (*ignores.unused(None), *_unused_flags(options))
    old, new = _layers_alone(both.a), _layers_alone(both.b)
    ignored = len(changes) - len(kept)
    return Report(old, new, options, pairs, kept, ignored, notes, neutral=tuple(neutral))


def _form(circuit: Circuit, reading: Reading) -> NormalForm:
    graph = as_read(circuit.root, reading.framework)
    return normal_form(circuit if graph is circuit.root else lower(graph), reading)


def _compared(a: Circuit, b: Circuit, readings: tuple[Reading, Reading], rtol: float) -> _Outcome:
    """Compare the models, and say whether the way in which each is read is a cause."""
    ours, theirs = _form(a, readings[0]), _form(b, readings[1])
    tolerance = Tolerance(rtol or DEFAULT_RTOL, ours.is_float64 and theirs.is_float64, bool(rtol))
    found = _compared_forms(ours, theirs, tolerance)
    rules = list(rule_changes(found.both))
    if found.changes and (ported := _same_after_a_port(ours, theirs, tolerance)):
        found, rules = ported, []
    time_step, origin = _time_step_change(*readings), _origin_change(*readings)
    causes = []
    if origin and rules:
        causes.append(origin)
    if time_step and all(each.time_step.reason == "metadata" for each in readings):
        causes.append(time_step)
    differing = [each for each in (origin, time_step) if each]
    if differing and found.changes:
        # If B is nearer to A when it is read as A is, the reading explains the rest.
        as_a = _form(b, replace(readings[0], resets=readings[1].resets))
        read_alike = _compared_forms(ours, as_a, tolerance)
        if _amount(read_alike.changes) < _amount(found.changes):
            found, causes = read_alike, differing
    changes = [*causes, *_record_changes(a.root, b.root), *rules, *found.changes]
    neutral = found.neutral
    is_rewritten = any(each.kind not in ("neuron_order", "dead_end") for each in neutral)
    if is_rewritten and not changes and record.CHIP in a.root.fields:
        raise Undecided("they are written in different ways, which a chip may round differently")
    if differing and not changes:
        detail = "; ".join(f"{each.field} {each.old} → {each.new}" for each in differing)
        neutral = [Neutral("reading", "", detail), *neutral]
    return _Outcome(found.both, changes, neutral)


def _compared_forms(a: NormalForm, b: NormalForm, tolerance: Tolerance) -> _Outcome:
    """Return all that differs, apart from the layers' ways of firing."""
    same, both, orders = decide(a, b, _paired_layers(a, b), tolerance)
    changes = []
    if not same:
        scaled = in_stored_units(both, orders, tolerance)
        if changes := list(form_changes(scaled, orders, tolerance)):
            both = scaled
        elif scaled is not both:
            changes = list(form_changes(both, orders, tolerance))
        assert changes or any(rule_changes(both))
    return _Outcome(both, changes, list(_still_true(set_aside(both, orders, tolerance), changes)))


def _still_true(neutral: Iterable[Neutral], changes: list[Change]) -> Iterator[Neutral]:
    """Yield what was set aside, without claiming too much of layers whose weights changed."""
    weights = {c.node: c.statistics for c in changes if c.field == "weight"}
    for each in neutral:
        if each.kind == "linear_map" and each.node in weights:
            continue
        changed = weights.get(each.node)
        if each.kind == "neuron_order" and changed and changed.count > changed.size / 2:
            yield each._replace(detail=f"{each.detail} probably")
        else:
            yield each


def _same_after_a_port(a: NormalForm, b: NormalForm, tolerance: Tolerance) -> _Outcome | None:
    """Try whether one model is the other with its resets moved to 0, or its synapses split off.

    Ports do both. Forms that allow for that would make the report of real changes less clear.
    """
    in_a, in_b = ([p for p, x in form.layers.items() if "v_reset" in x.fields] for form in (a, b))
    ours, theirs = a, b
    if is_shifted := bool(in_a) != bool(in_b):
        ours, theirs = (normal_form(f.circuit, f.reading, resets_at_zero=True) for f in (a, b))
    if len(a.layers) != len(b.layers):
        ours, theirs = with_synapses_joined(ours), with_synapses_joined(theirs)
    if ours is a and theirs is b:
        return None
    same, both, orders = decide(ours, theirs, _paired_layers(ours, theirs), tolerance)
    if not same:
        return None
    neutral = list(set_aside(both, orders, tolerance))
    for path, partner in both.pairs.items():
        if is_shifted and (path in in_a or partner in in_b):
            neutral.append(Neutral("voltage_zero", path))
    return _Outcome(both, [], neutral)


def _time_step_change(a: Reading, b: Reading) -> Change | None:
    old, new = (each.time_step.dt or "each layer's own" for each in (a, b))
    return setting_changed("", "time step", old, new) if old != new else None


def _origin_change(a: Reading, b: Reading) -> Change | None:
    old, new = reading_name(a), reading_name(b)
    return setting_changed("", "origin", old, new) if old != new else None


def _record_changes(a: Graph, b: Graph) -> Iterator[Change]:
    """Yield the differences in the other records that change what a run gives."""
    for name, field, default in _RECORDS:
        old, new = (g.fields[field].text() if field in g.fields else default for g in (a, b))
        if old != new:
            yield setting_changed("", name, str(old), str(new))


def _amount(changes: list[Change]) -> tuple[int, int]:
    """Return how many changes are of structure, and how many numbers changed."""
    counts = [each.statistics.count for each in changes if each.statistics]
    return len(changes) - len(counts), sum(counts)


def _unused_flags(options: Options) -> Iterator[Caveat]:
    if options.tolerance.close:
        yield Caveat(CaveatKind.NO_EFFECT, (), "--close")
    if options.tolerance.atol:
        yield Caveat(CaveatKind.NO_EFFECT, (), "--atol")


def _is_hidden(change: Change, pairs: Mapping[str, str], ignores: Ignores) -> bool:
    path = change.target or change.node or ""
    if change.kind in (Kind.NODE_ADDED, Kind.EDGE_ADDED):
        return change.change_class in ignores.classes or ignores.hides_node(None, path)
    return ignores.hides(path, pairs.get(path, ""), change)


def _layers_alone(form: NormalForm) -> Graph:
    nodes = {path: layer.node for path, layer in form.layers.items()}
    return replace(form.circuit.root, nodes=nodes, edges=tuple(form.edges()))


def _paired_layers(a: NormalForm, b: NormalForm) -> dict[str, str]:
    """Pair the layers as `auto` pairs nodes, by numbers that do not depend on how they are written.

    Ports that have the same name stay together, since that is how their callers know them.
    """
    ports = {
        path
        for path, layer in a.layers.items()
        if layer.node.type in PORTS
        and path in b.layers
        and b.layers[path].node.type == layer.node.type
    }
    paths = list({**a.layers, **b.layers})
    numbers = {path: str(number) for number, path in enumerate(paths)}

    def sketch(form: NormalForm) -> Graph:
        nodes = {}
        for path, layer in form.layers.items():
            fields: dict[str, Any] = {} if layer.is_opaque else profile(layer)
            fields["size"] = np.broadcast_to(np.int8(0), layer.size)
            if path in ports:
                fields[ID_FIELD] = path
            nodes[numbers[path]] = Node(layer.kind, fields)
        return Graph(nodes=nodes, edges=tuple((numbers[s], numbers[t]) for s, t in form.edges()))

    found = align(Comparison(sketch(a), sketch(b), Options(ids_decide=True)))
    pairs = {paths[int(old)]: paths[int(new)] for old, new in found.items() if old}
    hidden = {old: new for old, new in pairs.items() if old not in ports and new not in ports}
    return hidden | {path: path for path in ports}
