"""Merge three versions of a model into one, or list the conflicts that prevent it."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, replace

from nircli import progress
from nircli.compare.diff import diff_graphs
from nircli.compare.options import Options
from nircli.compare.report import Report
from nircli.merge.applying import Assembly
from nircli.merge.deciding import are_same, decide
from nircli.merge.decisions import Conflict, Decision, NodeDecision
from nircli.merge.guesses import guessed_paths
from nircli.merge.tracing import trace
from nircli.merge.versions import BRANCHES, OURS, THEIRS, PerVersion, Version
from nircli.model.graph import Graph
from nircli.rewrite.guard import added_errors
from nircli.rewrite.keeping import keep_merged_reading
from nircli.rules.finding import Finding

_FOLLOW_RENAMES = Options(ids_decide=True)


@dataclass(frozen=True, eq=False)
class Merge:
    """The result of a merge. It reads its tensors from the three open files.

    `graph` is None if there are `conflicts`, or `errors` that neither side had. `reports` compares
    the base with each side.
    """

    decisions: tuple[Decision, ...]
    reports: Mapping[Version, Report]
    prefer: Version | None
    errors: tuple[Finding, ...] = ()
    graph: Graph | None = None

    @property
    def conflicts(self) -> list[Decision]:
        """The conflicts that `prefer` did not settle."""
        return [
            decision
            for decision in self.decisions
            if decision.conflict and not (self.prefer and decision.conflict.can_be_settled)
        ]


def merge_graphs(
    base: Graph | None, ours: Graph, theirs: Graph, prefer: Version | None = None
) -> Merge:
    """Merge the changes that two sides made to `base`. With no base, they must be equal."""
    if base is None:
        root = trace(PerVersion(Graph(), ours, theirs), {side: {} for side in BRANCHES})
        if not are_same(ours, theirs):
            return Merge((NodeDecision(root, BRANCHES, OURS, Conflict.NO_BASE),), {}, prefer)
        return Merge((NodeDecision(root, BRANCHES, OURS, None),), {}, prefer, graph=ours)
    reports = {
        OURS: diff_graphs(base, ours, _FOLLOW_RENAMES),
        THEIRS: diff_graphs(base, theirs, _FOLLOW_RENAMES),
    }
    return merge_reports(reports, {side: guessed_paths(reports[side]) for side in BRANCHES}, prefer)


def merge_reports(
    reports: Mapping[Version, Report], guesses: Mapping[Version, Set[str]], prefer: Version | None
) -> Merge:
    """Merge two sides, given an exact comparison of the base with each."""
    roots = PerVersion(reports[OURS].a, reports[OURS].b, reports[THEIRS].b)
    root = trace(roots, {side: report.pairs for side, report in reports.items()})
    with progress.task("Merging", 0):
        merge = Merge(tuple(decide(root, guesses, prefer)), reports, prefer)
    if merge.conflicts:
        return merge
    assembly = Assembly(root, merge.decisions)
    # For each side: its model, and where each of its nodes went (None if it is gone).
    sources = [
        (roots[side], dict.fromkeys(roots[side]) | assembly.moved[side]) for side in BRANCHES
    ]
    if errors := added_errors(sources, assembly.graph):
        return replace(merge, errors=tuple(errors))
    return replace(merge, graph=keep_merged_reading(roots.base, sources, assembly.graph))
