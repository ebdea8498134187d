"""A report as a whole in words, the same in every format: its verdict, ranking and notes."""

from collections import Counter

from nircli.compare.by_node import changes_by_node
from nircli.compare.options import By, ChangeClass, Options
from nircli.compare.report import Caveat, CaveatKind, Change, Kind, Report
from nircli.errors import cut_short, listing
from nircli.model.names import path_text
from nircli.model.primitives import Family
from nircli.render.changes import field_text
from nircli.render.wording import configuration_texts, counted, relative_text

_NEUTRAL = {
    "neuron_order": "{node}: {detail} reordered",
    "voltage_unit": "{node}: voltages in another unit",
    "gain": "{node}: gain moved between its weights and {detail}",
    "linear_map": "{node}: fed by the same map, written another way ({detail})",
    "time_step": "neither file records a time step, so both were read with dt {detail}",
    "reading": "read in different ways, with no effect: {detail}",
    "voltage_zero": "{node}: voltages counted from another zero",
    "neuron_type": "{node}: the same step, written as another type ({detail})",
    "dead_end": "{node}: reaches no Output in {detail}",
}


def summary(report: Report) -> str:
    """The verdict on one line, with any tolerance or ignore that was used."""
    return "; ".join([tally(report), *conditions(report)])


def tally(report: Report) -> str:
    by = report.options.by
    if report.same:
        verdict = "same" if by is By.AUTO else f"same by {by.value}"
        nodes = counted(len(report.pairs) - (not report.a.is_bare), "node")
        if by is By.FUNCTION:
            nodes = counted(
                sum(node.is_a(Family.NEURON) for _, node in report.a.walk()), "neuron layer"
            )
        others = f", {len(report.renames):,} under other names" if report.renames else ""
        return f"{verdict}: {nodes}{others}"
    if report.options.verdict_only:
        return "different"
    found = changes_by_node(report)
    # Each node counts once, and a root graph is no node.
    entries = [
        each for each in found.entries if each.path_a != "" or each.mark != "~" or report.a.is_bare
    ]
    marks = Counter(entry.mark for entry in entries)
    changed = {entry.path_a for entry in entries}
    renamed, touched = len(found.renamed.keys() - changed), changed | set(found.renamed)
    also = f" ({both:,} also renamed)" if (both := len(found.renamed) - renamed) else ""
    edges = Counter(change.kind for change in found.edges)
    at_the_root = "the graph's own fields changed"
    if by is By.FUNCTION:
        fields = [change.field for change in report.changes if change.node == "" and change.field]
        at_the_root = f"the {' and '.join(fields)} changed" if fields else at_the_root
    parts = [
        (len(found.entries) - len(entries), at_the_root),
        (marks["+"], f"{marks['+']:,} added"),
        (marks["-"], f"{marks['-']:,} removed"),
        (marks["~"], f"{marks['~']:,} changed{also}"),
        (renamed, f"{renamed:,} renamed"),
        (edges[Kind.EDGE_ADDED], f"{counted(edges[Kind.EDGE_ADDED], 'edge')} added"),
        (edges[Kind.EDGE_REMOVED], f"{counted(edges[Kind.EDGE_REMOVED], 'edge')} removed"),
    ]
    behaves = any(change.kind is Kind.BEHAVIOUR_CHANGED for change in report.changes)
    unchanged = sum(path not in touched for path in report.pairs if path)
    parts.append((unchanged, f"{unchanged:,} unchanged"))
    is_run = report.behaviour and not report.behaviour.obstacle
    parts.append((behaves, "behaviour differs" if is_run else "behaviour unknown"))
    prefix = "different by function: " if by is By.FUNCTION else ""
    return prefix + ", ".join(text for amount, text in parts if amount)


def loosenings(options: Options, ignored: int) -> list[str]:
    tolerance = options.tolerance
    limits = ["--close"] if tolerance.close else []
    for name, value in (("rtol", tolerance.rtol), ("atol", tolerance.atol)):
        if value:
            limits.append(f"{name} {value:g}")
    said = [f"tolerance: {', '.join(limits)}"] if limits else []
    if ignored:
        said.append(f"{counted(ignored, 'change')} ignored")
    if options.flatten:
        said.append("flattened")
    return said


def conditions(report: Report) -> list[str]:
    options = report.options
    stopped_early = options.verdict_only and report.failed
    said = loosenings(options, 0 if stopped_early else report.ignored)
    if options.verdict_only and report.behaviour and not report.behaviour.obstacle:
        from nircli.render.behaviour import scores

        said += scores(report.behaviour)
    gates = []
    if report.behaviour and not report.failed:
        from nircli.render.behaviour import gate_texts

        gates = [text for text, is_broken in gate_texts(report.behaviour) if not is_broken]
    if gates:
        said.append(f"passes: {' and '.join(gates)}")
    elif report.changes and (options.fail_on != frozenset(ChangeClass) or report.same):
        failing = {change.change_class for change in report.changes} & options.fail_on
        if failing:
            said.append(f"fails on {_classes(failing)}")
        elif report.failed:
            said.append("fails, since it was not run")
        elif options.fail_on:
            is_gated = report.behaviour and not report.behaviour.same
            watched = options.fail_on - {ChangeClass.BEHAVIOUR} if is_gated else options.fail_on
            said.append(f"passes: no change of {_classes(watched)}" if watched else "passes")
    return said + configuration_texts(report.config)


def _classes(classes: frozenset[ChangeClass] | set[ChangeClass]) -> str:
    return ", ".join(each.value for each in ChangeClass if each in classes)


def note_text(note: Caveat) -> str:
    places = listing(map(path_text, note.places))
    match note.kind:
        case CaveatKind.UNSTAMPED:
            return (
                f"in {note.source}, no id on {places}. Equal content is not identity: "
                "run `nir stamp` on a model before it is copied or edited, or use --by auto"
            )
        case CaveatKind.DROPPED_BY_FLATTEN:
            return f"not compared, since flattening {note.source} leaves no place for it: {places}"
        case CaveatKind.NO_EFFECT:
            return f"{note.source} has no effect by function, which takes only --rtol"
        case CaveatKind.PERMUTED:
            return "--by function says whether the values only moved with their neurons"
        case CaveatKind.UNUSED_IGNORE:
            return f"{note.source} matches nothing in either model: {places}"


def hints(report: Report) -> list[str]:
    """Return the caveats, and what to try next."""
    is_open = report.options.by is By.FUNCTION and report.changes and not report.behaviour
    is_settled = report.behaviour and not report.behaviour.obstacle and not report.behaviour.same
    notes = [n for n in report.notes if not (is_settled and n.kind is CaveatKind.PERMUTED)]
    said = list(map(note_text, notes))
    if is_open:
        said.append("--run says how much this matters")
    return said


def neutral_texts(report: Report, most: int | None = None) -> list[str]:
    """Return a sentence for each thing that was set aside by function."""
    said = [
        _NEUTRAL[kind].format(node=node, detail=detail) for kind, node, detail in report.neutral
    ]
    return said if most is None else cut_short(said, most)


def tensor_name(report: Report, change: Change) -> str:
    """Return a changed field with its node, by both names if that was renamed."""
    path = change.node or ""
    names = dict.fromkeys(map(path_text, (path, report.pairs.get(path, path))))
    return f"{' → '.join(names)} {field_text(change)}"


def moved_texts(report: Report) -> list[str]:
    """Return the tensors that moved most, each with its relative change."""
    return [
        f"{tensor_name(report, change)} {relative_text(change.relative or 0)}"
        for change in report.moved_most()
    ]


def moved_most(report: Report) -> list[str]:
    """Return them as one sentence, or none."""
    return [f"moved most: {', '.join(texts)}"] if (texts := moved_texts(report)) else []
