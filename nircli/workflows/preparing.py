"""From a stored model to a circuit that computes."""

from math import prod

from nircli.circuit.circuit import Circuit, lower
from nircli.data.loading import load_samples
from nircli.data.options import DataOptions
from nircli.data.samples import Samples
from nircli.errors import NirError, cut_short
from nircli.frameworks.framework import Framework
from nircli.model.graph import Graph
from nircli.rewrite.draft import Draft
from nircli.rewrite.passes.fix import fix_passes
from nircli.rules.checked_model import CheckedModel
from nircli.rules.checks.fields import field_shape, missing_field
from nircli.rules.checks.mismatches import shape_mismatch
from nircli.rules.checks.structure import dangling_edge, missing_port
from nircli.rules.engine import check_graph
from nircli.rules.finding import Effect, Finding
from nircli.rules.settings import Settings
from nircli.simulate.program import Program

_UNDEFINED = (dangling_edge, shape_mismatch, field_shape, missing_field, missing_port)


def with_faults_fixed(root: Graph) -> Graph:
    """Return the model without the faults that `nir fix` fixes."""
    draft = Draft(root, "read the model")
    draft.settle(fix_passes(Settings()))
    return draft.result()


def runnable(root: Graph, action: str = "run") -> Circuit:
    """Return the fixed circuit, or refuse a model whose faults leave its result undefined."""
    title = f"cannot {action} {root.label}"
    if root.is_bare:
        hint = "a graph with an Input and an Output (`nir.NIRGraph.from_list`)"
        raise NirError(title, f"it holds a bare {root.type}, and no graph", hint=hint)
    graph = with_faults_fixed(root)
    if found := check_graph(graph, rules=_UNDEFINED).findings:
        raise NirError(title, *cut_short((each.message for each in found), 4), hint=found[0].remedy)
    return lower(graph)


def stimulus_for(program: Program, options: DataOptions) -> Samples:
    shapes = {path: program.shape(path) for path in program.circuit.inputs}
    outputs = program.circuit.outputs
    classes = None if outputs[1:] else prod(program.shape(outputs[0]))
    return load_samples(options, shapes, classes, program.dt)


def import_obstacle(root: Graph, framework: Framework) -> Finding | None:
    """Return why the real importer would not run the file as it is laid out, if it would not."""
    if not framework.quirks:
        return None
    from nircli.rules.importers.predicting import importer_findings

    found = importer_findings(root, CheckedModel(root).fixed, framework)
    return next((each for each in found if each.effect in (Effect.REFUSED, Effect.DROPPED)), None)
