"""`nir simplify`, with its proof."""

from dataclasses import replace

from nircli.circuit.circuit import Circuit, lower
from nircli.compare.function import diff_circuits
from nircli.compare.options import By, Options
from nircli.equivalence.factors import lacks_an_entry
from nircli.errors import NirError, listing
from nircli.frameworks.framework import Framework
from nircli.frameworks.schedule import schedule_of
from nircli.model.graph import Graph
from nircli.rewrite.draft import drafting
from nircli.rewrite.edit import Edit, Remark, RemarkKind
from nircli.rewrite.passes.simplify import simplifying_passes
from nircli.rewrite.portability import importers_that_run, reading_to_keep, runs_in
from nircli.workflows.preparing import runnable

_HINT = "`nir remove` on single nodes"


def simplified(root: Graph) -> Edit:
    """Return the edit, once its result is shown to be the same by function.

    An importer that ran the model must run the result in the same way.
    """
    title = f"cannot simplify {root.label}"
    before = runnable(root, "simplify")
    for path, node in before.nodes.items():
        if lacks_an_entry(node):
            cause = f"{path}: nir has no rule for what a {node.type} computes"
            raise NirError(title, cause, hint=_HINT)
    if lower(root).loose_edges:
        raise NirError(title, "some of its edges name no node", hint="`nir fix` first")
    edit = _edit(root, set())
    if edit.after is root:
        return edit
    importers = importers_that_run(root)
    after = runnable(edit.after, "simplify")
    if harmed := _harmed(importers, before, after):
        edit = _edit_outside_loops(edit, before, harmed)
        after = runnable(edit.after, "simplify")
        if harmed := _harmed(importers, before, after):
            raise NirError(title, f"{harmed} would no longer run it as it does now", hint=_HINT)
    reading = reading_to_keep(root)
    report = diff_circuits(before, after, Options(By.FUNCTION), (reading, reading))
    if not report.same:
        places = listing(dict.fromkeys(c.node or c.target or "/" for c in report.changes))
        cause = f"the result could not be shown to compute the same, at {places}"
        raise NirError(title, cause, hint=_HINT)
    return edit


def _edit(root: Graph, kept: set[str]) -> Edit:
    with drafting(root, "simplify the nodes") as draft:
        draft.settle(simplifying_passes(kept))
        return draft.edit()


def _edit_outside_loops(full: Edit, circuit: Circuit, importers: str) -> Edit:
    """Return the edit with loops left alone, since importers depend on how those are written."""
    kept = {path for loop in circuit.loops for path in loop}
    kept |= {user for path in kept for user in circuit.users[path]}
    edit = _edit(full.before, kept)
    spared = tuple(path for path in edit.after if path not in full.after)
    return replace(edit, notes=(*edit.notes, Remark(RemarkKind.KEPT, importers, spared)))


def _harmed(importers: list[Framework], before: Circuit, after: Circuit) -> str:
    """Return the names of the importers that would refuse the result, or time it differently."""
    titles = []
    for importer in importers:
        loses_timing = _is_on_time(before, importer) and not _is_on_time(after, importer)
        if loses_timing or not runs_in(importer, after.root):
            titles.append(importer.title)
    return listing(titles)


def _is_on_time(circuit: Circuit, importer: Framework) -> bool:
    """Return whether the importer delays just the edges that close loops."""
    feeds = schedule_of(circuit, importer).feeds
    late = {(feed.source, path) for path in feeds for feed in feeds[path] if feed.is_late}
    return late == circuit.late
