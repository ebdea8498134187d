"""Running the rules on a model."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from nircli.errors import NirError, suggest
from nircli.model.graph import Graph
from nircli.model.selectors import matching
from nircli.model.tensor import Tensor
from nircli.rules.checked_model import CheckedModel
from nircli.rules.checks import (
    fields,
    mismatches,
    neurons,
    origin,
    policy,
    structure,
    upstream,
    values,
)
from nircli.rules.finding import Finding, Level
from nircli.rules.result import Result
from nircli.rules.rule import Rule
from nircli.rules.settings import Exemption, Settings
from nircli.rules.upstream.refusals import with_refusal_noted

RULES = (
    structure.dangling_edge,
    mismatches.shape_mismatch,
    fields.field_shape,
    fields.missing_field,
    structure.missing_port,
    values.non_finite,
    values.non_positive_tau,
    structure.duplicate_id,
    policy.target,
    policy.policy,
    neurons.always_fires,
    neurons.no_input,
    neurons.time_step,
    origin.misleading_export,
    fields.scalar_field,
    fields.batch_axis,
    structure.duplicate_edge,
    structure.unreachable,
    structure.dead_end,
    structure.unknown_type,
    fields.unknown_field,
    upstream.upstream_rejects,
)
_DEFAULTS = Settings()


def known_rule(name: object) -> str:
    names = [each.name for each in RULES]
    if name not in names:
        raise NirError(f"{name!r} is not a rule", hint=suggest(str(name), names))
    return str(name)


def known_level(name: object) -> Level:
    if name not in list(Level):
        raise NirError(f"{name!r} is not a level", hint='"error", "warning" or "off"')
    return Level(str(name))


def errors(root: Graph, scan: Callable[[Tensor], bool] | None = None) -> list[Finding]:
    """What the built-in error rules find, for guards: every faulty edge, even of one cause.

    The values of a tensor that `scan` rejects are not read.
    """
    model = CheckedModel(root, scan=scan)
    chosen = (each for each in RULES if each.level is Level.ERROR)
    return [finding for each in chosen for finding in _run(each, model)]


def check_graph(
    root: Graph,
    settings: Settings = _DEFAULTS,
    scan: Callable[[Tensor], bool] | None = None,
    rules: Iterable[Rule] = RULES,
) -> Result:
    """One finding for each cause, errors first."""
    model = CheckedModel(root, settings, scan)
    if settings.training:
        model.reading  # noqa: B018  It raises if the user's choices do not fit the model.
    found = [finding for each in rules for finding in _one_for_each_cause(_run(each, model))]
    found.sort(key=lambda finding: finding.level is not Level.ERROR)
    kept = found = with_refusal_noted(found, root)
    for exemption in settings.exemptions:
        kept = _without(kept, exemption, root)
    usage = tuple(model.fit.usage()) if model.fit else ()
    excepted = len(found) - len(kept)
    return Result(root.label, tuple(kept), excepted, settings.strict, settings.target, usage)


def _run(chosen: Rule, model: CheckedModel) -> Iterator[Finding]:
    level = model.settings.levels.get(chosen.name, chosen.level)
    if level is Level.OFF:
        return
    for found in chosen.search(model):
        # A target's own warnings stay warnings while the rule is at its default level.
        is_mild = level is chosen.level and found.level is Level.WARNING
        yield replace(found, rule=chosen.name, level=Level.WARNING if is_mild else level)


def _one_for_each_cause(findings: Iterable[Finding]) -> Iterator[Finding]:
    seen: set[Hashable] = set()
    for finding in findings:
        if finding.cause is None or finding.cause not in seen:
            seen.add(finding.cause)
            yield finding


def _without(findings: list[Finding], exemption: Exemption, root: Graph) -> list[Finding]:
    selector = exemption.node
    paths = set(matching(root, selector)) if selector else set()

    def is_exempt(finding: Finding) -> bool:
        if finding.rule != exemption.rule:
            return False
        if selector is None or finding.node in paths:
            return True
        # A dangling edge is reported at a name that no selector can find in the graph.
        return finding.node not in root and fnmatchcase(finding.node, selector)

    return [finding for finding in findings if not is_exempt(finding)]
