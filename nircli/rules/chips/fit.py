"""The findings of `--target CHIP`, and the model's use of the chip."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from nircli.chips.deployment import Deployment
from nircli.chips.limits import Use
from nircli.chips.names import chip_names
from nircli.chips.problems import Outcome, Problem, convert_advice
from nircli.frameworks.reading import ReadingOptions
from nircli.model.graph import Graph
from nircli.rules.chips.target import Target
from nircli.rules.chips.training import differences_from_training
from nircli.rules.finding import Effect, Finding, Level

__all__ = ["Fit", "Use"]

_EFFECTS = {Outcome.REFUSED: Effect.REFUSED, Outcome.DAMAGED: Effect.DROPPED}


class Fit:
    """How well a model fits a target.

    `root` is the model without its batch axes.
    """

    def __init__(self, root: Graph, target: Target) -> None:
        assert target.chip is not None
        self._chip = target.chip
        self._deployment = Deployment(root, target.chip)

    def usage(self) -> Iterator[Use]:
        return self._deployment.limits.usage()

    def findings(
        self, stored: Graph, of_importer: Iterable[Finding], options: ReadingOptions | None = None
    ) -> Iterator[Finding]:
        """Yield the chip's own findings, and those of its importer that add something to them.

        `stored` is the file's own graph, and `options` is what the user says about its training.
        """
        name = self._chip.name if self._chip.name in chip_names() else "CHIP"
        advice = convert_advice(stored.label, name, options)
        problems = self._deployment.problems
        differences = differences_from_training(stored, options, self._deployment)
        for problem in (*problems, *differences):
            yield self._finding(problem, advice)
        refused = {each.node for each in problems if each.outcome is Outcome.REFUSED}
        for finding in of_importer:
            # A chip computes in its own way, so only what keeps a model from reaching it counts.
            is_obstacle = finding.effect in (Effect.REFUSED, Effect.DROPPED)
            if not (is_obstacle or finding.cause == "pinned"):
                continue
            if not self._chip.mapper:
                yield finding
            elif finding.effect is not Effect.REFUSED or finding.node not in refused:
                yield replace(finding, hint=advice) if finding.is_convertible else finding

    def _finding(self, problem: Problem, advice: str) -> Finding:
        effect = None
        if self._chip.mapper:
            effect = _EFFECTS.get(problem.outcome, Effect.CHANGED if problem.hint is None else None)
        return Finding(
            problem.node,
            problem.message,
            problem.hint or advice,
            field=problem.field,
            edge=problem.edge,
            level=Level.WARNING if problem.outcome is Outcome.WARNING else Level.ERROR,
            effect=effect,
            is_convertible=problem.hint is None,
        )
