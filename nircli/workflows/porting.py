"""`nir convert`, with its checks: that the importer takes the result, and how well it agrees."""

from nircli.circuit.circuit import lower
from nircli.compare.behaviour import Behaviour, Gate
from nircli.data.options import DataOptions
from nircli.errors import cut_short
from nircli.frameworks.framework import Framework
from nircli.model.graph import Graph
from nircli.rewrite.draft import drafting
from nircli.rewrite.edit import Edit, Refusal
from nircli.rewrite.passes.convert import convert
from nircli.rewrite.passes.fix import fix_passes
from nircli.rules.checks.values import non_positive_tau
from nircli.rules.engine import check_graph
from nircli.rules.finding import Level
from nircli.rules.importers.predicting import importer_findings
from nircli.rules.settings import Settings
from nircli.simulate.program import Arithmetic, Program
from nircli.workflows.comparing import NoEvidence, RunPlan, behaviour_of
from nircli.workflows.preparing import runnable


def converted(root: Graph, source: Arithmetic, target: Framework) -> Edit:
    action = f"convert the model for {target.title}"
    program = Program(runnable(root, "convert"), source)
    with drafting(root, action) as draft:
        draft.settle(fix_passes(Settings()))
        convert(draft, program, target)
        edit = draft.edit(others=())
        after = edit.after
        if left := [
            each for each in importer_findings(after, after, target) if each.level is Level.ERROR
        ]:
            hint = "another framework" if left[0].is_convertible else left[0].hint.partition(";")[0]
            raise Refusal(*cut_short((each.message for each in left), 4), hint=hint)
        for fault in check_graph(after, rules=[non_positive_tau]).findings:
            raise Refusal(fault.message, hint=fault.hint)
    return edit


def agreement(
    edit: Edit, source: Arithmetic, target: Framework, options: DataOptions
) -> Behaviour | None:
    """Run the source and the result side by side; None if both are silent."""
    plan = RunPlan(options, (source, Arithmetic(target)), Gate())
    pairs = {old: new for old, new in edit.paths.items() if new is not None}
    try:
        return behaviour_of(runnable(edit.before), lower(edit.after), pairs, plan, {})
    except NoEvidence:
        return None
