"""A model as neuron layers joined by matrices, with all that is linear multiplied out."""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

import numpy as np

from nircli.errors import listing
from nircli.frameworks.dynamics import Dynamics
from nircli.frameworks.neuron_models import Reset
from nircli.model.graph import Edge
from nircli.model.primitives import Family
from nircli.model.tensor import Array
from nircli.rewrite.edit import Refusal
from nircli.simulate.numpy_backend import NumpyBackend
from nircli.simulate.program import Program


@dataclass(frozen=True, eq=False)
class DenseLayer:
    """Its input is `bias`, plus each of its `weights` times the layer or Input of that path.

    Each array of `dynamics` has one value for each neuron.
    """

    path: str
    dynamics: Dynamics
    weights: Mapping[str, Array]
    bias: Array

    @property
    def size(self) -> int:
        return len(self.bias)


@dataclass(frozen=True, eq=False)
class DenseModel:
    """The last of the `layers` gives the Output. If weights did that, it has the Output's path.

    `weight_paths` has, for two layers, the last weight node on a way from one to the other.
    """

    input: str
    inputs: int
    output: str
    layers: list[DenseLayer]
    weight_paths: Mapping[Edge, str]


class _Signal(NamedTuple):
    """A signal as a function of the layers' outputs, with the last weights that each passed."""

    matrices: dict[str, Array]
    constant: Array
    weight_paths: dict[str, str]


def dense_model(program: Program, chip: str) -> DenseModel:
    """Return the parts of the program that lead to its Output. It has one Input and one Output."""
    circuit = program.circuit
    (entry,), (output,) = circuit.inputs, circuit.outputs
    alive = [path for path in program.order if path in circuit.alive]
    neurons = [path for path in alive if path in program.dynamics]
    precise = copy(program)
    precise.dtype = "float64"
    backend, signals = NumpyBackend(precise), {}
    for path in (entry, *neurons):
        size = prod(program.shape(path))
        signals[path] = _Signal({path: np.eye(size)}, np.zeros(size), {})
    for path in _linear_nodes(program, alive, set(signals), chip):
        signals[path] = _through(backend, path, _arriving(program, path, signals))

    arriving = {path: _arriving(program, path, signals) for path in neurons}
    dynamics = {path: _for_each_neuron(program, path) for path in neurons}
    readout = _passed_on(signals[output])
    if readout not in neurons:
        readout, arriving[output] = output, signals[output]
        dynamics[output] = _without_memory(len(signals[output].constant))
    order = [*(path for path in neurons if path != readout), readout]
    layers = [DenseLayer(p, dynamics[p], arriving[p].matrices, arriving[p].constant) for p in order]
    weight_paths = {
        (source, path): found
        for path in order
        for source, found in arriving[path].weight_paths.items()
    }
    return DenseModel(entry, len(signals[entry].constant), output, layers, weight_paths)


def _linear_nodes(program: Program, alive: list[str], known: set[str], chip: str) -> Iterator[str]:
    """Yield the other nodes, each after those that feed it."""
    waiting = [path for path in alive if path not in known]
    for path in waiting:
        if program.is_a(path, Family.STATEFUL) or program.is_a(path, Family.SPIKING):
            cause = f"{path}: {chip} has no {program.nodes[path].node.type}"
            raise Refusal(cause, hint="a model of weights and spiking neurons alone")
    while waiting:
        feeds = program.schedule.feeds
        ready = [path for path in waiting if all(feed.source in known for feed in feeds[path])]
        if not ready:
            cause = f"a loop through {listing(waiting, most=4)} has no neurons, as {chip} needs"
            raise Refusal(cause, hint="a model with a neuron layer in each loop")
        yield from ready
        known.update(ready)
        waiting = [path for path in waiting if path not in known]


def _arriving(program: Program, path: str, signals: Mapping[str, _Signal]) -> _Signal:
    total = _Signal({}, np.zeros(prod(program.nodes[path].input)), {})
    for feed in program.schedule.feeds[path]:
        part = signals[feed.source]
        total.constant[:] += part.constant
        total.weight_paths.update(part.weight_paths)
        for source, matrix in part.matrices.items():
            total.matrices[source] = total.matrices.get(source, 0) + matrix
    return total


def _through(backend: NumpyBackend, path: str, signal: _Signal) -> _Signal:
    """Return what a linear node makes of a signal, by running each column as a sample."""

    def applied(columns: Array) -> Array:
        count = columns.shape[1]
        x = columns.reshape(1, *backend.program.nodes[path].input, count)
        return backend.layer(path).start(count)(x).reshape(-1, count)

    bias = applied(np.zeros((len(signal.constant), 1)))
    matrices = {source: applied(matrix) - bias for source, matrix in signal.matrices.items()}
    constant = applied(signal.constant[:, None])[:, 0]
    if backend.program.is_a(path, Family.WEIGHTS):
        return _Signal(matrices, constant, dict.fromkeys(matrices, path))
    return _Signal(matrices, constant, signal.weight_paths)


def _passed_on(signal: _Signal) -> str | None:
    """Return the layer whose output the signal is, unchanged, if there is one."""
    if len(signal.matrices) != 1 or signal.constant.any():
        return None
    ((source, matrix),) = signal.matrices.items()
    return source if np.array_equal(matrix, np.eye(len(matrix))) else None


def _for_each_neuron(program: Program, path: str) -> Dynamics:
    dynamics, shape = program.dynamics[path], program.shape(path)
    arrays = {name: np.broadcast_to(v, shape).ravel() for name, v in dynamics.arrays().items()}
    return replace(dynamics, **arrays)  # type: ignore[arg-type]


def _without_memory(size: int) -> Dynamics:
    """Return neurons whose voltage is their input."""
    zeros = np.zeros(size)
    return Dynamics(zeros, np.ones(size), zeros, zeros, zeros, zeros, zeros, zeros, Reset.NONE)
