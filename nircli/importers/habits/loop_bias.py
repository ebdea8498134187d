"""`loop-start = "zero"`: the edge that closes a loop gives 0 at the first step, and no bias."""

from collections.abc import Iterator

from nircli.circuit.circuit import Circuit, lower
from nircli.frameworks.framework import Framework, Quirk
from nircli.importers.building import add_constant, has_bias, zero_bias
from nircli.importers.habit import Habit, Needs, Port, Repair
from nircli.importers.prediction import Effect, Import, Prediction
from nircli.model.editable import EditableGraph
from nircli.model.graph import Edge, Graph
from nircli.model.ops import SetFields
from nircli.model.passes import Together


def biased_loops(circuit: Circuit) -> list[Edge]:
    """Return the edges that close a loop, and come from weights with a bias."""
    return [edge for edge in sorted(circuit.late) if has_bias(circuit.nodes[edge[0]])]


def _ignores_loop_bias(framework: Framework) -> bool:
    return framework.fuses_loops or Quirk.RECURRENT_LAYERS in framework.quirks


def moves_loop_bias(port: Port) -> bool:
    """Return whether the target can have a loop's bias only in the weights that feed the loop."""
    return port.source.loops_start_with_bias or _ignores_loop_bias(port.target)


def predict(case: Import) -> Iterator[Prediction]:
    if not case.trained.loops_start_with_bias or Quirk.RECURRENT_LAYERS in case.framework.quirks:
        return
    for source in dict.fromkeys(source for source, _ in biased_loops(case.circuit)):
        is_fused = case.framework.fuses_loops and source not in case.circuit.root.nodes
        if not is_fused:
            text = "leaves out a loop's bias at the first step"
            yield Prediction(Effect.CONVENTION, source, text, field="bias")


def move_loop_biases(graph: Graph, port: Port) -> Iterator[Together]:
    """Move each loop's bias to the weights that feed the loop, so that the first step has it."""
    if not moves_loop_bias(port):
        return
    circuit, editable = lower(graph), EditableGraph(graph)
    for source, target in biased_loops(circuit):
        if circuit.users[source] == [target]:
            node, bias = circuit.nodes[source], circuit.resolved[source]["bias"]
            values = bias.read().reshape(bias.shape + (1,) * node.spatial_axes)
            ops = add_constant(circuit, editable, target, values)
            yield Together([source, target], [*ops, SetFields(source, zero_bias(node))])


HABIT = Habit(
    "loop-start",
    lambda framework: not framework.loops_start_with_bias,
    predict,
    (Repair(Needs.NO_SCALES, move_loop_biases, is_for_importers=False),),
)
