"""`pads-sum-pools = false`: a SumPool2d's padding is ignored."""

from collections.abc import Iterator

from nircli.circuit.circuit import Circuit, lower
from nircli.frameworks.dynamics import as_imported
from nircli.importers.building import pool_as_convolution
from nircli.importers.habit import Habit, Needs, Port, Repair
from nircli.importers.prediction import Effect, Import, Prediction
from nircli.importers.wiring import effect_of_another_shape
from nircli.model.graph import Graph
from nircli.model.names import bracketed
from nircli.model.ops import Op, PutNode
from nircli.model.resolve import Resolved


def padded_sum_pools(circuit: Circuit) -> Iterator[tuple[str, Resolved]]:
    for path, node in circuit.nodes.items():
        pool = circuit.resolved.get(path) if node.type == "SumPool2d" else None
        if pool and pool.window and any(pool.window.before + pool.window.after):
            yield path, pool


def predict(case: Import) -> Iterator[Prediction]:
    if "SumPool2d" not in case.framework.types:
        return
    for path, pool in padded_sum_pools(case.circuit):
        output = as_imported(pool, case.framework).output
        effect, result = Effect.CHANGED, "so it sums other inputs"
        if output != pool.output:
            effect = effect_of_another_shape(case.circuit, path)
            result = f"so it gives {bracketed(output)}"
        yield Prediction(effect, path, f"ignores a SumPool2d's padding, {result}", field="padding")


def write_as_convolutions(graph: Graph, port: Port) -> Iterator[Op]:
    for path, pool in padded_sum_pools(lower(graph)):
        if convolution := pool_as_convolution(pool):
            yield PutNode("", path, convolution)


HABIT = Habit(
    "pads-sum-pools",
    lambda framework: not framework.pads_sum_pools,
    predict,
    (Repair(Needs.FLAT, write_as_convolutions),),
)
