"""`nir fix`: applying the repairs that findings carry, until none is left."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from nircli.errors import NirError
from nircli.model.graph import Graph
from nircli.model.names import path_text
from nircli.model.ops import Op
from nircli.rewrite.draft import Pass, drafting
from nircli.rewrite.edit import Edit, Remark, RemarkKind
from nircli.rewrite.passes.old_release import RELEASE, drop_newer_fields
from nircli.rules.checks.structure import dangling_edge
from nircli.rules.engine import RULES, check_graph
from nircli.rules.rule import Rule
from nircli.rules.settings import Settings


def fix_graph(root: Graph, settings: Settings, for_nir: str | None = None) -> Edit:
    """Mend the model. A finding that `settings` turns off or excepts is left."""
    if for_nir not in (None, RELEASE):
        raise NirError(f"cannot fix a model for nir {for_nir}", hint=f"{RELEASE}, or no release")
    with drafting(root, "fix the faults") as draft:
        draft.settle(fix_passes(settings))
        if for_nir:
            draft.run(drop_newer_fields)
        return draft.edit()


def fix_passes(settings: Settings) -> list[Pass]:
    """Edges come first, since shapes worked out across a gap may be wrong.

    One repair can show the shape that another needs. No repair undoes another, so they settle.
    """
    return [partial(_repair, rules, settings) for rules in ([dangling_edge], RULES)]


def _repair(rules: Sequence[Rule], settings: Settings, graph: Graph) -> Iterator[Op | Remark]:
    found = check_graph(graph, replace(settings, target=None), lambda _: False, rules).findings
    yield from dict.fromkeys(finding.repair for finding in found if finding.repair)
    for finding in found:
        if finding.repair:
            what = finding.rule + (f" ({finding.field})" if finding.field else "")
            yield Remark(RemarkKind.FIXED, what, (path_text(finding.node),))
