"""Where a pairing is too much of a guess to carry the other side's change."""

from nircli.compare.diff import diff_graphs
from nircli.compare.options import By, Options
from nircli.compare.pairing.auto import ambiguous, same_names_and_edges
from nircli.compare.report import Kind, Report


def guessed_paths(report: Report) -> frozenset[str]:
    """Paths of the base."""
    return ambiguous(report) | _crossed_twins(report)


def _crossed_twins(report: Report) -> frozenset[str]:
    """Twin branches that were retrained can end up closer to each other's former values.

    A diff may call that a swap of names. Where keeping the names costs no more, it may be chance.
    """
    if not report.renames or not same_names_and_edges(report.a, report.b):
        return frozenset()
    by_name = diff_graphs(report.a, report.b, Options(by=By.NAME))
    if _changed_nodes(by_name) > _changed_nodes(report):
        return frozenset()
    ids = {old: (report.a[old].id, report.b[new].id) for old, new in report.renames.items()}
    return frozenset(path for path, (was, now) in ids.items() if was is None or was != now)


def _changed_nodes(report: Report) -> int:
    return len({change.node for change in report.changes if change.kind is not Kind.NODE_RENAMED})
