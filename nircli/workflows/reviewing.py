"""The whole of `nir diff`: by any equality, and with or without a run."""

from dataclasses import replace
from typing import TYPE_CHECKING

from nircli.compare.diff import diff_graphs
from nircli.compare.options import By, ChangeClass, Options
from nircli.compare.report import Change, Kind, Report
from nircli.errors import NirError
from nircli.model import flattening
from nircli.model.graph import Graph

if TYPE_CHECKING:
    from nircli.workflows.planning import RunPlan

_COMPUTED = (ChangeClass.STRUCTURE, ChangeClass.VALUES, ChangeClass.DTYPE)


def review(
    a: Graph | None, b: Graph | None, options: Options, plan: "RunPlan | None" = None
) -> Report:
    """None stands for a file that is absent. A plain comparison imports nothing that computes."""
    if a is None or b is None:
        return diff_graphs(a, b, options)
    if options.by is not By.FUNCTION and plan is None:
        return _diff_stored(a, b, options)
    from nircli.compare.function import diff_circuits
    from nircli.workflows.comparing import behaviour_of
    from nircli.workflows.preparing import runnable

    is_algebra = options.by is By.FUNCTION
    try:
        old, new = (runnable(each, "run" if plan else "find the function of") for each in (a, b))
        report = diff_circuits(old, new, options) if is_algebra else None
    except NirError:
        # Whatever a faulty model computes, an equal one does too.
        if plan or not (stored := _diff_stored(a, b, Options(By.NAME, verdict_only=True))).same:
            raise
        return replace(stored, options=options)
    report = report or _diff_stored(a, b, options)
    if plan is None:
        return report
    # What is ignored still runs, and may be to blame.
    exact = (
        diff_graphs(a, b, Options(By.AUTO if is_algebra else options.by)) if plan.blames else report
    )
    pairs = _stored_paths(report, a, b) if options.flatten and not is_algebra else report.pairs
    behaviour = behaviour_of(old, new, pairs, plan, _changed_nodes(exact) if plan.blames else {})
    report = replace(report, behaviour=behaviour)
    if behaviour.passes:
        return report
    if ChangeClass.BEHAVIOUR in options.ignore:
        return replace(report, ignored=report.ignored + 1)
    return replace(
        report, changes=(*report.changes, Change(Kind.BEHAVIOUR_CHANGED, ChangeClass.BEHAVIOUR))
    )


def _diff_stored(a: Graph, b: Graph, options: Options) -> Report:
    # Looked for by name first, since a plain comparison imports nothing that computes.
    if any(name.startswith("metadata/nir_") for name in (*a.fields, *b.fields)):
        from nircli.rewrite.keeping import without_implied_assumptions

        a, b = without_implied_assumptions(a, b)
    return diff_graphs(a, b, options)


def _stored_paths(report: Report, a: Graph, b: Graph) -> dict[str, str]:
    old, new = (
        {name: path for path, name in flattening.flatten(each).names.items()} for each in (a, b)
    )
    return {old[x]: new[y] for x, y in report.pairs.items() if x in old and y in new}


def _changed_nodes(report: Report) -> dict[str, str | None]:
    changes = (c for c in report.changes if c.node and c.change_class in _COMPUTED)
    return {
        c.node or "": None if c.kind is Kind.NODE_ADDED else report.pairs.get(c.node or "")
        for c in sorted(changes, key=lambda c: c.kind is not Kind.NODE_ADDED)
    }


def gated(options: Options, plan: "RunPlan | None", fail_on_was_given: bool) -> Options:
    """Return the options under a plan. No other flag can switch off a limit on behaviour."""
    behaviour = {ChangeClass.BEHAVIOUR}
    if plan is None:
        if fail_on_was_given and behaviour <= options.fail_on:
            raise NirError("--fail-on behaviour needs a run", hint="--input X.npy, or --run")
        return options
    if all(limit is None for limit in plan.gate):
        return options
    failing = options.fail_on if fail_on_was_given else frozenset({ChangeClass.INTERFACE})
    is_interface = ChangeClass.INTERFACE in failing
    return replace(
        options,
        fail_on=failing | behaviour,
        ignore=options.ignore - behaviour,
        port_names_count=is_interface,
    )
