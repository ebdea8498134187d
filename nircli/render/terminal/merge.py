"""A merge for the terminal: what it took from each side, or its conflicts."""

from collections.abc import Iterator, Mapping, Sequence

from nircli.compare.report import Change
from nircli.merge.decisions import (
    Conflict,
    Decision,
    EdgeDecision,
    NameDecision,
    NodeDecision,
    SlotDecision,
    TypeDecision,
)
from nircli.merge.lineage import Lineage
from nircli.merge.three_way import Merge
from nircli.merge.versions import BRANCHES, OURS, THEIRS, Version
from nircli.render.changes import detail
from nircli.render.terminal.conflicts import conflict_lines, error_lines, link_text, place
from nircli.render.terminal.lines import (
    ADDED,
    CHANGED,
    QUIET,
    REMOVED,
    STRONG,
    TYPE,
    Line,
    column_widths,
    fitted,
    flowed,
    line,
    wrapped,
)
from nircli.render.wording import counted

_Changes = Mapping[tuple[str | None, str | None], Sequence[Change]]


def merge_lines(merge: Merge, target: str, width: int = 80) -> list[Line]:
    """Describe a merge. `target` names the file that was, or would have been, written."""
    if conflicts := merge.conflicts:
        lines = [each for conflict in conflicts for each in conflict_lines(conflict, width)]
        return [*lines, *_refusal(len(conflicts), target, width)]

    changes = [each for each in merge.decisions if is_listed(each)]
    taken = [each for each in changes if not each.is_overruled]
    sections = {
        "from ours": [each for each in taken if each.changed_by == (OURS,)],
        "from theirs": [each for each in taken if each.changed_by == (THEIRS,)],
        "from both": [each for each in taken if each.changed_by == BRANCHES],
    }
    lines = []
    for title, decisions in sections.items():
        lines += _section(title, decisions, merge, width)
    settled = [each for each in merge.decisions if each.conflict]
    for conflict in settled:
        lines += conflict_lines(conflict, width, is_settled=True)
    overruled = [each for each in changes if each.is_overruled]
    lines += _section("left out, as part of an edit that lost", overruled, merge, width)
    if merge.errors:
        for error in merge.errors:
            lines += error_lines(error, width)
        return [*lines, *_refusal(len(merge.errors), target, width)]
    counts = [f"{len(decisions):,} {title}" for title, decisions in sections.items() if decisions]
    if settled:
        counts.append(f"{counted(len(settled), 'conflict')} settled for {merge.prefer}")
    verdict = f"merged into {target}: {', '.join(counts) or 'neither side changed the model'}"
    return [*lines, *wrapped(line(), verdict, width, 2, STRONG)]


def advice_lines(merge: Merge, width: int = 80, command: str | None = None) -> Iterator[Line]:
    """Say what to try if the merge failed. If git started it, `command` is how to repeat it."""
    kinds = {each.conflict for each in merge.conflicts}
    if Conflict.NO_BASE in kinds:
        advice = "keep one of the two, or name the model that both started from as the base"
    elif Conflict.AMBIGUOUS in kinds:
        advice = "merge without that change, and then make it again on the result"
    elif kinds and command:
        yield line("  try: this, with --prefer ours or --prefer theirs, and then `git add`")
        yield line("    ", command)
        return
    elif kinds:
        advice = "--prefer ours, or --prefer theirs"
    elif merge.errors:
        advice = "adapt one side to the other's change, and merge again"
    else:
        return
    yield from wrapped(line("  try: "), advice, width, 7)


def _refusal(conflicts: int, target: str, width: int) -> Iterator[Line]:
    verdict = f"{counted(conflicts, 'conflict')}: nothing was written to {target}"
    return wrapped(line(), verdict, width, 2, STRONG)


def is_listed(decision: Decision) -> bool:
    """Whether a decision is shown as a change. The type and fields of an added node are not."""
    is_implied = not decision.lineage.present.base and not isinstance(decision, NodeDecision)
    return bool(decision.changed_by) and not decision.conflict and not is_implied


def _section(title: str, decisions: list[Decision], merge: Merge, width: int) -> Iterator[Line]:
    if not decisions:
        return
    yield line((title, STRONG))
    changes = {side: _by_field(report.changes) for side, report in merge.reports.items()}
    rows = [row for each in decisions for row in _rows(each, changes.get(each.changed_by[0], {}))]
    widths = column_widths(rows)
    for row in rows:
        yield from fitted(row, widths, width, indent=6)
    for mark, style, is_gain in (("+", ADDED, True), ("-", REMOVED, False)):
        edges = [
            line(link_text(each.lineage, each.link))
            for each in decisions
            if isinstance(each, EdgeDecision) and _is_gain(each) == is_gain
        ]
        yield from _list_lines(line((f"{mark} ", style), ("edges: ", QUIET)), edges, width)
    renames = [
        line(f"{place(d.lineage)} → {d.name}") for d in decisions if isinstance(d, NameDecision)
    ]
    yield from _list_lines(line(("~ ", CHANGED), ("renamed: ", QUIET)), renames, width)


def _list_lines(start: Line, items: list[Line], width: int) -> Iterator[Line]:
    return flowed(start, items, width, 6, ", ") if items else iter(())


def _is_gain(decision: EdgeDecision) -> bool:
    counts = decision.lineage.counts(decision.link)
    return counts[decision.changed_by[0]] > counts.base


def _by_field(changes: Sequence[Change]) -> _Changes:
    found: dict[tuple[str | None, str | None], list[Change]] = {}
    for change in changes:
        found.setdefault((change.node, change.field), []).append(change)
    return found


def _rows(decision: Decision, changes: _Changes) -> Iterator[list[Line]]:
    node, side = decision.lineage, decision.changed_by[0]
    changed = line(("~ ", CHANGED), place(node))
    match decision:
        case SlotDecision(slot=slot):
            found = changes.get((node.path, slot.label), ())
            cells = [line(cell) for change in found for cell in detail(change)]
            yield [changed, line(slot.label), *cells]
        case TypeDecision() | NodeDecision() if node.present.base and node.present[side]:
            yield [changed, line("type"), line(f"{node.types.base} → {node.types[side]}")]
        case NodeDecision():
            yield _whole_node(node, side)


def _whole_node(node: Lineage, side: Version) -> list[Line]:
    mark = ("+ ", ADDED) if node.present[side] else ("- ", REMOVED)
    return [line(mark, place(node)), line((node.types[side] or node.types.base or "", TYPE))]
