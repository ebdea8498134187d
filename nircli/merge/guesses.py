"""Find the pairings that are too uncertain to carry the other side's change."""

from nircli.compare.diff import diff_graphs
from nircli.compare.options import By, Options
from nircli.compare.pairing.auto import ambiguous, same_names_and_edges
from nircli.compare.report import Kind, Report


def guessed_paths(report: Report) -> frozenset[str]:
    """The paths in the base whose pairing is a guess."""
    return ambiguous(report) | _doubtful_swaps(report)


def _doubtful_swaps(report: Report) -> frozenset[str]:
    """Find the renames that may be chance.

    After retraining, each of two similar branches can be closer to the other's old values, and a
    diff then reports a swap of names. That is in doubt if keeping the names changes no more nodes.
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
