"""`channels-last`: images are height × width × channel, so a Flatten gives another order.

The framework turns kernels and the fields of neurons on images to fit, but nothing after a Flatten.
"""

from collections.abc import Iterator
from math import prod

import numpy as np

from nircli.circuit.circuit import Circuit, lower
from nircli.frameworks.framework import Framework, Quirk
from nircli.importers.habit import Habit, Needs, Port, Repair, Surprise, has
from nircli.importers.prediction import Effect, Import, Prediction
from nircli.model.editable import apply
from nircli.model.graph import Graph
from nircli.model.ops import Op, SetFields
from nircli.model.primitives import ShapeRule
from nircli.model.tensor import Array, ArrayTensor


def _flattens(circuit: Circuit) -> Iterator[tuple[str, Array]]:
    """Yield each Flatten of an image, with the framework's index for each of NIR's elements."""
    for path, node in circuit.nodes.items():
        resolved = circuit.resolved.get(path) if node.rule is ShapeRule.FLATTEN else None
        if resolved and len(resolved.input) == 3 and len(resolved.output) == 1:
            channels, height, width = resolved.input
            if channels > 1 and height * width > 1:
                places = np.arange(prod(resolved.input)).reshape(height, width, channels)
                yield path, places.transpose(2, 0, 1).ravel()


def _carriers(circuit: Circuit, flatten: str) -> list[str]:
    """Return the Flatten, and the nodes after it that keep its order of elements."""
    found, seen = [flatten], {flatten}
    for path in found:
        for user in circuit.users[path]:
            if user not in seen and circuit.nodes[user].keeps_shape:
                seen.add(user)
                found.append(user)
    return found


def _reordered(circuit: Circuit, flatten: str, order: Array) -> Iterator[Op]:
    """Yield the ops that reorder each field which has a value for each element of the Flatten."""
    carriers = _carriers(circuit, flatten)
    axes: dict[tuple[str, str], set[int]] = {}
    for path in carriers:
        for name, spec in circuit.nodes[path].specs.items():
            if not spec.is_setting:
                axes[path, name] = {0}
        for user in circuit.users[path]:
            if circuit.nodes[user].rule is ShapeRule.DENSE:
                axes.setdefault((user, "weight"), set()).add(1)
        for source in circuit.producers[path]:
            if path != flatten and circuit.nodes[source].rule is ShapeRule.DENSE:
                axes.setdefault((source, "weight"), set()).add(0)
                axes[source, "bias"] = {0}
    for (path, name), chosen in axes.items():
        stored = circuit.nodes[path].fields.get(name)
        if stored and stored.ndim > max(chosen) and path in circuit.resolved:
            values = stored.read()
            for axis in chosen:
                if values.shape[axis] == len(order):
                    values = values.take(order, axis)
            yield SetFields(path, {name: ArrayTensor(values)})


def _all_reordered(graph: Graph, *, is_reading: bool) -> Iterator[Op]:
    for flatten, places in list(_flattens(lower(graph))):
        ops = list(_reordered(lower(graph), flatten, places if is_reading else np.argsort(places)))
        graph = apply(graph, ops)
        yield from ops


def read(graph: Graph, framework: Framework) -> Iterator[Op]:
    return _all_reordered(graph, is_reading=True)


def reorder_after_flattens(graph: Graph, port: Port) -> Iterator[Op]:
    return _all_reordered(graph, is_reading=False)


def surprises(graph: Graph) -> Iterator[Surprise]:
    for flatten, _ in _flattens(lower(graph)):
        yield Surprise(
            flatten,
            "flattens an image with its channels last",
            "puts the channels first, so the weights after this Flatten get the wrong inputs",
        )


def predict(case: Import) -> Iterator[Prediction]:
    for flatten, _ in _flattens(case.circuit):
        for path in set(case.circuit.outputs).intersection(_carriers(case.circuit, flatten)):
            text = f"gives the values of {flatten} in another order, with the channels last"
            yield Prediction(Effect.CONVENTION, path, text, "reading the Output in that order")


HABIT = Habit(
    Quirk.CHANNELS_LAST,
    has(Quirk.CHANNELS_LAST),
    predict,
    (Repair(Needs.ALL_NODES, reorder_after_flattens),),
    read,
    surprises,
)
