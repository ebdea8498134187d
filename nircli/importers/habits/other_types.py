"""`other-types`: a node of a type that the framework lacks is refused, cut out, or skipped."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

import numpy as np

from nircli.circuit.circuit import lower
from nircli.frameworks.dynamics import unmet
from nircli.frameworks.framework import Framework, OtherTypes
from nircli.frameworks.writing import can_hold
from nircli.importers.building import pool_as_convolution, with_bias
from nircli.importers.habit import Habit, Needs, Port, Repair
from nircli.importers.prediction import Effect, Import, Prediction
from nircli.model.editable import EditableGraph
from nircli.model.graph import Graph
from nircli.model.names import join
from nircli.model.node import Node
from nircli.model.ops import AddEdge, MoveUses, Op, PutNode, RemoveNode, SetContents
from nircli.model.primitives import GRAPH, PORTS
from nircli.model.tensor import filled


def _is_foreign(node: Node, framework: Framework) -> bool:
    return node.primitive is not None and node.type not in (*framework.types, *PORTS, GRAPH)


def read(graph: Graph, framework: Framework) -> Iterator[Op]:
    if framework.other_types is OtherTypes.SKIPPED:
        for name, node in graph.nodes.items():
            if _is_foreign(node, framework) and node.keeps_shape:
                yield RemoveNode("", name, bypass=True)


def predict(case: Import) -> Iterator[Prediction]:
    framework = case.framework
    for parent, level in case.circuit.root.levels():
        inner = [name for name in level.order if level.nodes[name].type not in PORTS]
        foreign = [name for name in inner if _is_foreign(level.nodes[name], framework)]
        # With two cuts, or with nothing left, it raises an error after all.
        is_cut = framework.cuts and len(foreign) == 1 and len(inner) > 1
        for name in foreign:
            node = level.nodes[name]
            effect, text = Effect.REFUSED, f"has no {node.type}, and raises an error"
            if is_cut:
                effect = Effect.DROPPED
                text = f"silently cuts out every {node.type}, and runs only a piece of the model"
            elif framework.other_types is OtherTypes.SKIPPED:
                effect, text = Effect.DROPPED, f"silently skips every {node.type}"
            is_held = can_hold(framework, node)
            advice = None if is_held else "another framework, or a model without it"
            yield Prediction(effect, join(parent, name), text, advice)


def replace_average_pools(graph: Graph, port: Port) -> Iterator[Op]:
    """Write a mean that the target does not take as a sum and a gain, or as a convolution."""
    circuit = lower(graph)
    editable = EditableGraph(graph)
    target = port.target
    for path, node in graph.nodes.items():
        if node.type != "AvgPool2d" or not (window := circuit.resolved[path].window):
            continue
        if node.type in target.types and not any(unmet(target.needs, circuit, path, target, 1)):
            continue
        if not any(window.before + window.after):
            gain = filled(1 / prod(window.kernel), circuit.resolved[path].output, "float64")
            name = editable.free_name(f"{path}_gain")
            yield SetContents(path, replace(node, type="SumPool2d"))
            yield PutNode("", name, Node("Scale", {"scale": gain}))
            yield MoveUses("", path, [name])
            yield AddEdge("", path, name)
        elif convolution := pool_as_convolution(circuit.resolved[path]):
            yield PutNode("", path, convolution)


def give_linears_a_bias(graph: Graph, port: Port) -> Iterator[Op]:
    if "Linear" not in port.target.types:
        for path, node in graph.nodes.items():
            if node.type == "Linear":
                yield SetContents(path, with_bias(node, np.zeros(node.fields["weight"].shape[:-1])))


HABIT = Habit(
    "other-types",
    lambda framework: True,
    predict,
    (Repair(Needs.FLAT, replace_average_pools), Repair(Needs.ALL_NODES, give_linears_a_bias)),
    read,
)
