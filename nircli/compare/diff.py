"""Compare two models: pair their nodes, list the changes, and leave out the ignored ones."""

from dataclasses import replace

from nircli import progress
from nircli.compare.differ import Differ
from nircli.compare.ignores import selected
from nircli.compare.inner_ports import ports_to_keep
from nircli.compare.nodes import Comparison
from nircli.compare.options import By, ChangeClass, Options
from nircli.compare.pairing.auto import pair_automatically
from nircli.compare.pairing.identity import pair_by_identity, unstamped
from nircli.compare.pairing.structure import pair_by_structure
from nircli.compare.pairs import Pairing, pair_by_name
from nircli.compare.report import ABSENT_LABEL, Caveat, CaveatKind, Change, Kind, Report
from nircli.model.flattening import flatten
from nircli.model.graph import Envelope, Graph
from nircli.model.node import Node

_DEFAULTS = Options()
_ABSENT = Graph(envelope=Envelope(ABSENT_LABEL, None, Node(""), lambda: None))


def diff_graphs(a: Graph | None, b: Graph | None, options: Options = _DEFAULTS) -> Report:
    """Compare two models. None stands for a file that is absent on that side."""
    if a is None or b is None:
        return _one_sided(a or _ABSENT, b or _ABSENT, options)
    if options.flatten:
        comparison, notes = _flattened(a, b, options)
    else:
        comparison, notes = Comparison(a, b, options), []
    with progress.task("Comparing", lambda: _bytes_of(comparison)):
        pairs = _pair(comparison)
        if options.by is By.IDENTITY:
            notes += unstamped(comparison.a, comparison.b, pairs)
        return _report(comparison, pairs, notes)


def diff_paired(a: Graph, b: Graph, pairs: Pairing) -> Report:
    """Compare two models exactly, given which node became which."""
    comparison = Comparison(a, b, _DEFAULTS)
    roots = {"": ""} if a.is_bare == b.is_bare else {}
    with progress.task("Comparing", lambda: _bytes_of(comparison)):
        return _report(comparison, {**roots, **pairs}, [])


def _flattened(a: Graph, b: Graph, options: Options) -> tuple[Comparison, list[Caveat]]:
    def select(graph: Graph, selector: str) -> set[str]:
        """Match a selector against the paths before flattening, and the names after it."""
        nested, names = (a, old.names) if graph is old.graph else (b, new.names)
        moved = {names[path] for path in selected(nested, selector) if path in names}
        return moved | selected(graph, selector)

    kept = ports_to_keep(a, b)
    old, new = flatten(a, kept), flatten(b, kept)
    notes = [
        Caveat(CaveatKind.DROPPED_BY_FLATTEN, tuple(map(" ".join, side.dropped)), side.graph.label)
        for side in (old, new)
        if side.dropped
    ]
    return Comparison(old.graph, new.graph, options, select), notes


def _one_sided(a: Graph, b: Graph, options: Options) -> Report:
    """Report a file that was added or removed, even an empty one, whatever is ignored."""
    report = diff_graphs(a, b, Options(by=By.NAME, fail_on=options.fail_on))
    kind = Kind.NODE_ADDED if a is _ABSENT else Kind.NODE_REMOVED
    if a.nodes or b.nodes:
        return report
    root = Change(kind, ChangeClass.STRUCTURE, "", type=(b if a is _ABSENT else a).type)
    return replace(report, pairs={}, changes=(root,))


def _pair(comparison: Comparison) -> Pairing:
    match comparison.options.by:
        case By.IDENTITY:
            return pair_by_identity(comparison.a, comparison.b)
        case By.NAME:
            return pair_by_name(comparison.a.root, comparison.b.root)
        case By.STRUCTURE:
            return pair_by_structure(comparison)
        case _:
            return pair_automatically(comparison)


def _report(comparison: Comparison, pairs: Pairing, notes: list[Caveat]) -> Report:
    options = comparison.options
    a = comparison.a
    b = comparison.b
    changes, ignored = [], 0
    for change, hidden in Differ(comparison, pairs, detailed=not options.verdict_only).changes():
        if hidden:
            ignored += 1
            continue
        changes.append(change)
        fails = change.is_a_difference(options.by) and change.change_class in options.fail_on
        if options.verdict_only and fails:
            break
    names = (name for side in (a, b) for path in side.nodes for name in side.fields(path))
    notes = [*notes, *comparison.ignores.unused(names if changes else None)]
    permuted = [
        change.node or ""
        for change in changes
        if change.pattern and change.pattern.name == "permuted"
    ]
    if permuted:
        notes.append(Caveat(CaveatKind.PERMUTED, tuple(dict.fromkeys(permuted)), ""))
    in_order = {path: pairs[path] for path in ("", *a.root) if path in pairs}
    return Report(a.root, b.root, options, in_order, tuple(changes), ignored, tuple(notes))


def _bytes_of(comparison: Comparison) -> int:
    nodes = (*comparison.a.nodes.values(), *comparison.b.nodes.values())
    return sum(tensor.nbytes for node in nodes for tensor in node.fields.values())
