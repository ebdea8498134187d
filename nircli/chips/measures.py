"""What a chip can put a number on. A new kind of limit is one entry."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from math import prod

import numpy as np

from nircli.chips.chip_model import ChipModel
from nircli.model.blocks import Shape, boxes
from nircli.model.primitives import INPUT, OUTPUT, Family, ShapeRule
from nircli.model.shape_rules import Window
from nircli.model.tensor import Array, Tensor

# (a node's path, or "" for the whole model; how much it uses)
Readings = Iterable[tuple[str, int]]


@dataclass(frozen=True)
class Measure:
    """Something in a model that a chip may limit.

    `noun` follows the figure, as in "5 of 16 inputs". `is_minimum` makes the limit a floor.

    For a total of the whole model, `nodes` gives the nodes that it counts.
    """

    noun: str
    read: Callable[[ChipModel], Readings]
    is_minimum: bool = False
    nodes: Callable[[ChipModel], list[str]] | None = None


def _total(noun: str, nodes: Callable[[ChipModel], list[str]]) -> Measure:
    return Measure(noun, lambda model: [("", sum(map(model.size, nodes(model))))], nodes=nodes)


def _of_convolutions(read: Callable[[Window], Shape]) -> Callable[[ChipModel], Readings]:
    return lambda model: (
        (path, value)
        for path in model.of_rule(ShapeRule.CONVOLUTION)
        for value in read(model.window(path))
    )


def _hidden_past_weights(model: ChipModel, *, from_inputs: bool) -> list[str]:
    if from_inputs:
        near = model.past_weights(model.of_type(INPUT), model.users)
    else:
        near = model.past_weights(model.readouts, model.producers)
    hidden = set(model.hidden)
    return [path for path in near if path in hidden]


def _fan_in(model: ChipModel) -> Readings:
    dense = set(model.of_rule(ShapeRule.DENSE))
    for path in model.hidden:
        weights = (model.nodes[p].fields["weight"] for p in model.producers[path] if p in dense)
        rows = [
            _nonzero_in_each_row(w) for w in weights if w.shape[:-1] == model.shapes[path].input
        ]
        if rows:
            yield path, int(np.sum(rows, axis=0).max())


def _nonzero_in_each_row(weight: Tensor) -> Array:
    counts = np.zeros(weight.shape[:-1], np.int64)
    for box in boxes(weight.shape, weight.chunks):
        counts[box[:-1]] += np.count_nonzero(weight.read(box), axis=-1)
    return counts


def _fan_out(model: ChipModel) -> Readings:
    for path in model.of_family(Family.NEURON):
        after = model.next_layers(path, model.users)
        yield path, sum(model.nodes[name].is_a(Family.WEIGHTS) for name in after)


def _pool_size(model: ChipModel) -> Iterator[tuple[str, int]]:
    """Pools in a row act as one, with the product of their sizes."""
    sizes: dict[str, int] = {}
    for path in model.of_rule(ShapeRule.POOLING):
        before = max((sizes.get(name, 1) for name in model.producers[path]), default=1)
        sizes[path] = min(before * max(model.window(path).kernel), 1 << 62)
        yield path, sizes[path]


def _at_the_sensor(read: Callable[[Shape], int]) -> Callable[[ChipModel], Readings]:
    """A pool straight after the Input has no core, and so is the sensor's."""

    def readings(model: ChipModel) -> Readings:
        inputs = set(model.of_type(INPUT))
        for path in model.of_rule(ShapeRule.POOLING):
            if not inputs.isdisjoint(model.producers[path]) and (shape := model.shapes[path].input):
                yield path, read(shape)

    return readings


MEASURES = {
    "inputs": _total("inputs", lambda model: model.of_type(INPUT)),
    "outputs": _total("outputs", lambda model: model.of_type(OUTPUT)),
    "neurons": _total("neurons", lambda model: model.of_family(Family.NEURON)),
    "weights": Measure(
        "weights",
        lambda model: [
            ("", sum(prod(model.nodes[x.path].fields["weight"].shape) for x in model.layers))
        ],
    ),
    "hidden-neurons": _total("hidden neurons", lambda model: model.hidden),
    "input-neurons": _total(
        "hidden neurons that take input",
        lambda model: _hidden_past_weights(model, from_inputs=True),
    ),
    "readout-sources": _total(
        "hidden neurons that feed the output",
        lambda model: _hidden_past_weights(model, from_inputs=False),
    ),
    "min-neuron-layers": Measure(
        "neuron layers", lambda model: [("", len(model.of_family(Family.NEURON)))], is_minimum=True
    ),
    "fan-in": Measure("non-zero weights into a hidden neuron", _fan_in),
    "fan-out": Measure("weight layers fed by one layer", _fan_out),
    "channels": Measure(
        "channels in a layer",
        lambda model: ((x.path, max(x.channels_in, x.channels_out)) for x in model.layers),
    ),
    "input-size": Measure(
        "rows or columns into a layer",
        lambda model: ((x.path, max(x.map_in)) for x in model.layers),
    ),
    "map-size": Measure(
        "rows or columns out of a layer",
        lambda model: ((x.path, max(x.map_out)) for x in model.layers),
    ),
    "kernel-size": Measure(
        "rows or columns in a kernel", lambda model: ((x.path, max(x.kernel)) for x in model.layers)
    ),
    "stride": Measure("stride", _of_convolutions(lambda w: w.stride)),
    "padding": Measure("rows or columns of padding", _of_convolutions(lambda w: w.after)),
    "sensor-channels": Measure(
        "channels into the sensor's pool", _at_the_sensor(lambda s: prod(s[:-2]))
    ),
    "sensor-size": Measure(
        "rows or columns into the sensor's pool", _at_the_sensor(lambda s: max(s[-2:]))
    ),
    "pool-size": Measure("pool size", _pool_size),
}
