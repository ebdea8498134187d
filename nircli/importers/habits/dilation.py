"""`ignores-dilation`: every convolution has a dilation of 1."""

from collections.abc import Iterator

import numpy as np

from nircli.circuit.circuit import Circuit, lower
from nircli.frameworks.framework import Framework, Quirk
from nircli.importers.habit import Habit, Needs, Port, Repair, has
from nircli.importers.prediction import Effect, Import, Prediction
from nircli.importers.wiring import effect_of_another_shape
from nircli.model.graph import Graph
from nircli.model.names import bracketed
from nircli.model.ops import Op, SetFields
from nircli.model.shape_rules import Window
from nircli.model.tensor import ArrayTensor, setting_tensor

_NO_DILATION = {"dilation": setting_tensor((1, 1))}


def _dilated(circuit: Circuit) -> Iterator[tuple[str, Window]]:
    for path, node in circuit.nodes.items():
        resolved = circuit.resolved.get(path) if node.type == "Conv2d" else None
        if resolved and (window := resolved.window):
            axes = zip(window.kernel, window.dilation, strict=True)
            if any(side > 1 and gap > 1 for side, gap in axes):
                yield path, window


def read(graph: Graph, framework: Framework) -> Iterator[Op]:
    return (SetFields(path, _NO_DILATION) for path, _ in _dilated(lower(graph)))


def predict(case: Import) -> Iterator[Prediction]:
    for path, window in _dilated(case.circuit):
        keeps_shape = case.circuit.nodes[path].fields["padding"].text() == "same"
        text = f"ignores a convolution's dilation, which is {bracketed(window.dilation)} here"
        effect = Effect.CHANGED if keeps_shape else effect_of_another_shape(case.circuit, path)
        yield Prediction(effect, path, text, field="dilation")


def spread_kernels(graph: Graph, port: Port) -> Iterator[Op]:
    """Put zeros between a kernel's values, in place of its dilation."""
    for path, window in _dilated(lower(graph)):
        weight = graph[path].fields["weight"].read()
        (height, width), (down, across) = window.kernel, window.dilation
        sides = ((height - 1) * down + 1, (width - 1) * across + 1)
        spread = np.zeros((*weight.shape[:2], *sides), weight.dtype)
        spread[..., ::down, ::across] = weight
        yield SetFields(path, {"weight": ArrayTensor(spread), **_NO_DILATION})


HABIT = Habit(
    Quirk.IGNORES_DILATION,
    has(Quirk.IGNORES_DILATION),
    predict,
    (Repair(Needs.ALL_NODES, spread_kernels),),
    read,
)
