"""The readings under which an edit must keep a model's function: as trained, and importers'."""

from nircli.errors import NirError
from nircli.frameworks.framework import Framework, built_in_frameworks, load_framework
from nircli.frameworks.reading import Reading, ReadingOptions, reading_of
from nircli.frameworks.trainers import FORMAT
from nircli.model.graph import Graph
from nircli.rules.checked_model import CheckedModel
from nircli.rules.finding import Effect
from nircli.rules.importing import importer_findings


def reading_to_keep(root: Graph) -> Reading:
    """Return the reading as trained or, if the file's record makes no sense, the format's."""
    try:
        return reading_of(root)
    except NirError:
        return reading_of(root, ReadingOptions(like=FORMAT, dt=1))


def importers_that_run(root: Graph) -> list[Framework]:
    """Return the built-in importers that take the whole model, once it has no batch axes."""
    frameworks = map(load_framework, built_in_frameworks())
    fixed = CheckedModel(root).fixed
    return [each for each in frameworks if each.is_importer and runs_in(each, fixed)]


def runs_in(importer: Framework, fixed: Graph) -> bool:
    findings = importer_findings(fixed, fixed, importer)
    return not any(each.effect in (Effect.REFUSED, Effect.DROPPED) for each in findings)
