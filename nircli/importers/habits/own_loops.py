"""An importer that `builds-in-name-order` breaks a loop of only a LIF or CubaLIF and its weights.

It wraps the two in a subgraph, and gets that wrong. One with `runs-own-loops` leaves them alone.
"""

from collections.abc import Iterator

from nircli.frameworks.framework import Framework, Quirk
from nircli.importers.building import insert_identities
from nircli.importers.habit import Habit, Needs, Port, Repair
from nircli.importers.prediction import Effect, Import, Prediction
from nircli.importers.wiring import leaky_own_loops
from nircli.model.graph import Graph
from nircli.model.ops import Op


def applies(framework: Framework) -> bool:
    quirks = framework.quirks
    return Quirk.BUILDS_IN_NAME_ORDER in quirks and Quirk.RUNS_OWN_LOOPS not in quirks


def predict(case: Import) -> Iterator[Prediction]:
    for neuron, weights in leaky_own_loops(case.circuit.root):
        text = f"raises an error on this layer's loop through {weights}, or wires its input wrongly"
        yield Prediction(Effect.DROPPED, neuron, text)


def lengthen_own_loops(graph: Graph, port: Port) -> Iterator[Op]:
    return insert_identities(graph, (weights for _, weights in leaky_own_loops(graph)))


HABIT = Habit("own-loops", applies, predict, (Repair(Needs.NO_SCALES, lengthen_own_loops),))
