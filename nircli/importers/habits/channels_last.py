"""`channels-last`: images are height × width × channel, so a Flatten gives another order."""

from collections.abc import Iterator
from math import prod

import numpy as np

from nircli.circuit.circuit import Circuit, lower
from nircli.frameworks.framework import Framework
from nircli.model.graph import Graph
from nircli.model.ops import Op, SetFields
from nircli.model.primitives import ShapeRule
from nircli.model.tensor import Array, ArrayTensor


def read(graph: Graph, framework: Framework) -> Iterator[Op]:
    if not any(node.rule is ShapeRule.FLATTEN for _, node in graph.walk()):
        return
    circuit = lower(graph)
    for path, places in _reordered_signals(circuit):
        for user in circuit.users[path]:
            if circuit.nodes[user].rule is ShapeRule.DENSE:
                weight = circuit.nodes[user].fields["weight"].read()
                yield SetFields(user, {"weight": ArrayTensor(weight[..., places])})


def _reordered_signals(circuit: Circuit) -> Iterator[tuple[str, Array]]:
    """Yield each Flatten of an image, with the framework's index for each of NIR's elements."""
    for path, resolved in circuit.resolved.items():
        if resolved.node.rule is ShapeRule.FLATTEN and len(resolved.input) == 3:
            channels, height, width = resolved.input
            if channels > 1 and height * width > 1 and len(resolved.output) == 1:
                places = np.arange(prod(resolved.input)).reshape(height, width, channels)
                yield path, places.transpose(2, 0, 1).ravel()
