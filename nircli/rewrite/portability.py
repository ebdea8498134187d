"""Which importers run a model. An edit that keeps the function must keep it in those too."""

from nircli.frameworks.framework import Framework, built_in_frameworks, load_framework
from nircli.model.graph import Graph
from nircli.rules.checked_model import CheckedModel
from nircli.rules.finding import Effect
from nircli.rules.importers.predicting import importer_findings


def importers_that_run(root: Graph) -> list[Framework]:
    """Return the built-in importers that take the whole model, once it has no batch axes."""
    frameworks = map(load_framework, built_in_frameworks())
    fixed = CheckedModel(root).fixed
    return [each for each in frameworks if each.is_importer and runs_in(each, fixed)]


def runs_in(importer: Framework, fixed: Graph) -> bool:
    findings = importer_findings(fixed, fixed, importer)
    return not any(each.effect in (Effect.REFUSED, Effect.DROPPED) for each in findings)
