"""`nir fix`: applying the repairs that findings carry, until none is left."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from nircli.errors import NirError
from nircli.model.graph import Graph
from nircli.model.names import join, path_text
from nircli.model.ops import Op, Rename, SetFields
from nircli.model.primitives import Family, ShapeRule
from nircli.model.shape_rules import per_axis
from nircli.model.tensor import setting_tensor
from nircli.rewrite.draft import Draft, Pass, drafting
from nircli.rewrite.edit import Edit, Remark, RemarkKind
from nircli.rewrite.passes.old_release import RELEASE, drop_newer_fields
from nircli.rules.checks.fields import scalar_field
from nircli.rules.checks.structure import dangling_edge
from nircli.rules.checks.upstream import upstream_rejects
from nircli.rules.checks.values import non_finite, non_positive_tau
from nircli.rules.engine import RULES, check_graph
from nircli.rules.finding import Finding, Level
from nircli.rules.rule import Rule
from nircli.rules.settings import Settings


def fix_graph(root: Graph, settings: Settings, for_nir: str | None = None) -> Edit:
    """Fix the model. A finding that `settings` turns off or excepts is left."""
    if for_nir not in (None, RELEASE):
        raise NirError(f"cannot fix a model for nir {for_nir}", hint=f"{RELEASE}, or no release")
    with drafting(root, "fix the faults") as draft:
        draft.settle(fix_passes(settings))
        draft.run(partial(_repair_decays, settings))
        _rename(draft, settings)
        if for_nir:
            draft.run(drop_newer_fields)
        return draft.edit()


def fix_passes(settings: Settings) -> list[Pass]:
    """Edges come first, since shapes worked out across a gap may be wrong.

    One repair can show the shape that another needs. No repair undoes another, so they settle.
    """
    passes: list[Pass] = [partial(_repair, rules, settings) for rules in ([dangling_edge], RULES)]
    if settings.levels.get(scalar_field.name) is not Level.OFF:
        passes.append(_pair_sizes)
    return passes


def _pair_sizes(graph: Graph) -> Iterator[Op | Remark]:
    """One number for a pool's size is no fault, but every importer wants a pair."""
    for path, node in graph.walk():
        sizes = node.fields.items() if node.rule is ShapeRule.POOLING else ()
        single = {name: t for name, t in sizes if name in node.specs and t.size == 1}
        pairs = {
            n: setting_tensor(pair, t) for n, t in single.items() if (pair := per_axis(node, n, 2))
        }
        if pairs:
            yield SetFields(path, pairs)
            yield Remark(RemarkKind.FIXED, "a pool's sizes, now pairs", (path_text(path),))


def _repair(rules: Sequence[Rule], settings: Settings, graph: Graph) -> Iterator[Op | Remark]:
    return _repairs_of([each for each in _findings(graph, settings, rules) if not _renaming(each)])


def _repair_decays(settings: Settings, graph: Graph) -> Iterator[Op | Remark]:
    """Only `nir fix` changes these values: a run as trained takes them as they are."""
    fields = (node.fields for _, node in graph.walk() if node.is_a(Family.LEAKY))
    of_neurons = {id(tensor) for each in fields for tensor in each.values()}
    rules = [non_finite, non_positive_tau]
    result = check_graph(
        graph, replace(settings, target=None), lambda t: id(t) in of_neurons, rules
    )
    return _repairs_of(result.findings)


def _repairs_of(found: Sequence[Finding]) -> Iterator[Op | Remark]:
    yield from dict.fromkeys(op for finding in found for op in finding.repairs)
    for finding in found:
        if finding.repair:
            what = finding.rule + (f" ({finding.field})" if finding.field else "")
            yield Remark(RemarkKind.FIXED, what, (path_text(finding.node),))


def _rename(draft: Draft, settings: Settings) -> None:
    """Only `nir fix` renames: a run or a comparison speaks of the names in the file."""
    # Reversed, so that a subgraph's nodes come before the subgraph.
    for finding in reversed(_findings(draft.result(), settings, [upstream_rejects])):
        if repair := _renaming(finding):
            draft.apply(repair)
            draft.moved[finding.node] = join(repair.level, *repair.names.values())
            draft.note(RemarkKind.FIXED, finding.rule, [finding.node])


def _findings(graph: Graph, settings: Settings, rules: Sequence[Rule]) -> Sequence[Finding]:
    """Return the findings that need no look at values or at a target."""
    return check_graph(graph, replace(settings, target=None), lambda _: False, rules).findings


def _renaming(finding: Finding) -> Rename | None:
    is_of_a_node = finding.rule == upstream_rejects.name
    return finding.repair if is_of_a_node and isinstance(finding.repair, Rename) else None
