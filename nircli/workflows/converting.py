"""Rewriting a model for a framework, checking that its importer takes it, and recording that."""

from collections.abc import Iterator
from os import PathLike

from nircli.errors import cut_short
from nircli.frameworks import record
from nircli.frameworks.framework import Framework, built_in_frameworks
from nircli.model.graph import Graph
from nircli.model.ops import Op, SetFields
from nircli.model.tensor import ArrayTensor
from nircli.rewrite.draft import drafting
from nircli.rewrite.edit import Edit, Refusal
from nircli.rewrite.passes.convert import convert
from nircli.rewrite.passes.fix import fix_passes
from nircli.rules.checks.values import non_positive_tau
from nircli.rules.engine import check_graph
from nircli.rules.finding import Level
from nircli.rules.importing import importer_findings
from nircli.rules.settings import Settings
from nircli.simulate.program import Program


def converted(root: Graph, source: Program, target: Framework, named: str | PathLike[str]) -> Edit:
    """Return the port. `named` is what the user called the target: a built-in name, or a file."""
    with drafting(root, f"convert the model for {target.title}") as draft:
        draft.settle(fix_passes(Settings()))
        convert(draft, source, target)
        # A user's file may have a built-in's name, and must not be taken for it.
        name = target.name if named in built_in_frameworks() else f"{target.name}.toml"
        draft.apply(*_record_of_the_result(draft.result(), name))
        edit = draft.edit(others=())
        after = edit.after
        findings = importer_findings(after, after, target)
        if left := [each for each in findings if each.level is Level.ERROR]:
            hint = left[0].advice or "another framework"
            raise Refusal(*cut_short((each.message for each in left), 4), hint=hint)
        for fault in check_graph(after, rules=[non_positive_tau]).findings:
            raise Refusal(fault.message, hint=fault.hint)
    return edit


def _record_of_the_result(root: Graph, name: str) -> Iterator[Op]:
    """Yield the ops that replace what the source records of its training with the target."""
    outdated = (record.TRAINED_IN, record.ASSUMED, record.CHIP, record.ROOT_RESET)
    if stored := [field for field in outdated if field in root.fields]:
        yield SetFields("", dict.fromkeys(stored))
    for path, _ in record.nodes_with(root, record.RESET):
        yield SetFields(path, {record.RESET: None})
    former = root.fields.get(record.CONVERTED_FOR)
    if former is None or former.text() != name:
        yield SetFields("", {record.CONVERTED_FOR: ArrayTensor(name)})
