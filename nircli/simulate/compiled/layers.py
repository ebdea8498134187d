"""A program's weights and coefficients, in the forms that the kernels take."""

from collections.abc import Mapping
from functools import cached_property
from math import prod
from typing import NamedTuple, cast

import numpy as np

from nircli.frameworks.dynamics import values_of
from nircli.model.primitives import PORTS, Family
from nircli.model.tensor import Array
from nircli.simulate.compiled.buffer import Order
from nircli.simulate.compiled.convolution import ConvolutionWeights
from nircli.simulate.compiled.dense import DenseWeights
from nircli.simulate.compiled.neurons import NeuronLayer
from nircli.simulate.layers import fan_out_of, refusing_bad_values, weight_and_bias
from nircli.simulate.numpy_backend import NumpyBackend
from nircli.simulate.program import Program

# A convolution's code grows with its kernel, and the room for its weights with its stride.
_MOST_TAPS = 128


class Weights(NamedTuple):
    """A weight layer, prepared for a kernel.

    `fan_out` counts the non-zero weights that each input meets, in the order of `taken`.
    """

    kernel: DenseWeights | ConvolutionWeights
    taken: Order
    fan_out: Array


class Layers:
    """Each is made once, and serves all blocks. `reference` has the layers that run in numpy."""

    def __init__(self, program: Program) -> None:
        self.program, self.reference = program, NumpyBackend(program)
        # Several spikes in a step are kept as a byte, until a block finds that too small.
        self.counts_in_bytes = True
        self._is_loaded = False
        self._weights: dict[str, Weights] = {}
        self._neurons: dict[str, dict[Order, NeuronLayer]] = {p: {} for p in program.dynamics}
        self._parameters: dict[str, Array] = {}

    @cached_property
    def users(self) -> dict[str, list[str]]:
        """The nodes that each node feeds."""
        feeds = self.program.schedule.feeds
        users: dict[str, list[str]] = {path: [] for path in feeds}
        for path in feeds:
            for feed in feeds[path]:
                users[feed.source].append(path)
        return users

    @cached_property
    def before_the_start(self) -> Mapping[str, Array]:
        # A back end of its own, so that its copy of the weights is not kept.
        return NumpyBackend(self.program).before_the_start

    def load(self) -> None:
        """Read all that a run needs from the file, and refuse values that cannot be run."""
        if self._is_loaded:
            return
        for path in self.program.order:
            if self.has_compiled_weights(path):
                self.weights(path)
            elif path not in self.program.dynamics:
                self.reference.layer(path)
                resolved = self.program.nodes[path]
                for name in {"scale", "threshold"} & resolved.node.specs.keys():
                    self._parameters[path] = values_of(resolved, name)
        self.before_the_start  # noqa: B018 (worked out now, before the threads start)
        self._is_loaded = True

    def borrow(self, other: "Layers", equal: Mapping[str, str]) -> None:
        """Use the layers that another program has for equal nodes."""
        for path, theirs in equal.items():
            if self.has_compiled_weights(path):
                self._weights[path] = other.weights(theirs)
            elif path in self.program.dynamics:
                self._neurons[path] = other._neurons[theirs]
            else:
                self.reference.borrow_layers(other.reference, {path: theirs})

    def has_compiled_weights(self, path: str) -> bool:
        resolved = self.program.nodes[path]
        if not self.program.is_a(path, Family.WEIGHTS):
            return False
        if resolved.window:
            return max(prod(resolved.window.kernel), prod(resolved.window.stride)) <= _MOST_TAPS
        return len(resolved.input) == 1

    def is_fused(self, path: str) -> bool:
        """Whether it is a convolution that feeds just one layer of neurons, and alone does so."""
        program, users = self.program, self.users[path]
        if not (program.nodes[path].window and self.has_compiled_weights(path)):
            return False
        if len(users) != 1 or users[0] not in program.dynamics:
            return False
        return program.schedule.feeds[users[0]] == ((path, False),)

    def is_stored(self, path: str) -> bool:
        """Whether a node's signal takes memory of its own."""
        is_passed_on = (
            self.program.nodes[path].node.type in PORTS and self.program.schedule.feeds[path]
        )
        return not (is_passed_on or self.is_fused(path))

    def weights(self, path: str) -> Weights:
        if path not in self._weights:
            resolved = self.program.nodes[path]
            with refusing_bad_values(self.program, path):
                weight, bias = weight_and_bias(self.program, path)
            kernel: DenseWeights | ConvolutionWeights
            if resolved.window:
                kernel = ConvolutionWeights(weight, bias, resolved.window, resolved.input)
            else:
                kernel = DenseWeights(weight, bias)
            taken = Order(resolved.input, is_channels_last=bool(resolved.window))
            fan_out = taken.arranged(fan_out_of(resolved, weight), "int64")
            self._weights[path] = Weights(kernel, taken, fan_out)
        return self._weights[path]

    def fan_out(self, path: str) -> Array:
        if self.has_compiled_weights(path):
            return self.weights(path).fan_out
        return np.ravel(cast(Array, self.reference.layer(path).fan_out))

    def neurons(self, path: str, order: Order) -> NeuronLayer:
        layers = self._neurons[path]
        if order not in layers:
            layers[order] = NeuronLayer(self.program.dynamics[path], order, self.program.dtype)
        return layers[order]

    def parameter(self, path: str, order: Order) -> Array:
        """Return the one field of a Scale or a Threshold."""
        return order.arranged(self._parameters[path], self.program.dtype)
