"""Choosing a kernel for each node, and connecting them for one block of samples."""

from collections.abc import Callable, Mapping
from math import prod
from typing import NamedTuple

import numpy as np

from nircli.model.primitives import PORTS, Family
from nircli.model.tensor import Array
from nircli.simulate.backend import Needs
from nircli.simulate.compiled import elementwise
from nircli.simulate.compiled.buffer import Buffer, Order
from nircli.simulate.compiled.convolution import ConvolutionWeights
from nircli.simulate.compiled.dense import DenseWeights
from nircli.simulate.compiled.events import Events
from nircli.simulate.compiled.inlet import Inlet
from nircli.simulate.compiled.layers import Layers
from nircli.simulate.compiled.neurons import MOST_IN_A_BYTE, NeuronState, out_dtype
from nircli.simulate.compiled.pooling import pool
from nircli.simulate.compiled.wiring import Wiring


class Fused(NamedTuple):
    """A convolution whose output goes straight to its neurons, and its input in both forms."""

    kernel: ConvolutionWeights
    events: Events
    x: Array | None


class Plan:
    """Decides which kernels run a program, and on which buffers.

    `buffers` has the signal of each node that runs, except the convolutions in `fused`.

    Those go straight to their neurons. `history` has the signal of each source of a late edge,
    after that of the step before the stretch. `fed` has the input of each weight layer.
    """

    def __init__(
        self, layers: Layers, wiring: Wiring, needs: Needs, inlets: Mapping[str, Inlet]
    ) -> None:
        self._layers = layers
        self._program = layers.program
        self._wiring = wiring
        self._inlets, self._dtype = inlets, wiring.dtype
        self._counts_in_bytes = layers.counts_in_bytes
        self._traced = {path for path, is_membrane in needs.signals if is_membrane}
        self.buffers: dict[str, Buffer] = {}
        self.neurons: dict[str, NeuronState] = {}
        self.fed: dict[str, Events] = {}
        self.fused: dict[str, Fused] = {}
        schedule = self._program.schedule
        groups = [group for group in schedule.groups if group[0] not in needs.given]
        feeds = (feed for group in groups for path in group for feed in schedule.feeds[path])
        self.history = {feed.source: self._history(feed.source) for feed in feeds if feed.is_late}
        for path, inlet in inlets.items():
            if inlet.has_events:
                wiring.event_inlets[inlet.buffer.address] = inlet
            if path in needs.given:
                self._finish(path, inlet.buffer)
        for group in groups:
            start = len(wiring.actions)
            for path in group:
                add = KERNELS.get(self._program.nodes[path].node.type, Plan._in_numpy)
                if (out := add(self, path)) is not None:
                    self._finish(path, out)
            if schedule.is_loop(group):
                wiring.close_loop(start)

    def _history(self, path: str) -> Buffer:
        program, wiring = self._program, self._wiring
        dtype = self._dtype
        if path in program.dynamics:
            dtype = out_dtype(program.dynamics[path], dtype, self._counts_in_bytes)
        order = Order(program.shape(path), is_channels_last=len(program.shape(path)) > 1)
        history = Buffer.empty(1 + wiring.steps, wiring.samples, order, dtype)
        history.view()[:1] = self._layers.before_the_start.get(path, 0)
        return history

    def _finish(self, path: str, out: Buffer) -> None:
        self.buffers[path] = out
        if history := self.history.get(path):
            current = Buffer(history.values[1:], history.order)
            if current.address != out.address:
                self._wiring.copy([out], current)

    def _out(self, path: str, is_channels_last: bool, dtype: str) -> Buffer:
        """Return a buffer for a node's signal. If it can, it saves a copy into `history`."""
        order, history = Order(self._program.shape(path), is_channels_last), self.history.get(path)
        if history and history.order.lies_like(order) and history.dtype == dtype:
            return Buffer(history.values[1:], order)
        return self._wiring.new(order, dtype)

    def _parts(self, path: str) -> list[Buffer]:
        """Return the signals that feed a node."""
        parts = [self._inlets[path].buffer] if path in self._inlets else []
        for source, is_late in self._program.schedule.feeds[path]:
            if is_late:
                history = self.history[source]
                parts.append(Buffer(history.values[:-1], history.order))
            else:
                parts.append(self.buffers[source])
        return parts

    def _natural_order(self, path: str, parts: list[Buffer]) -> Order:
        return parts[0].order if parts else Order(self._program.nodes[path].input)

    def _input(self, path: str) -> Buffer:
        parts = self._parts(path)
        if len(parts) == 1:
            return parts[0]
        return self._wiring.sum(parts, self._natural_order(path, parts))

    def _array(self, path: str) -> Buffer:
        x = self._input(path)
        return self._wiring.array(x, x.order)

    def _flatten(self, path: str) -> Buffer:
        x = self._input(path)
        if x.order.is_channels_last:
            x = self._wiring.array(x, Order(x.order.shape))
        return Buffer(x.values, Order(self._program.shape(path)))

    def _weights(self, path: str) -> Buffer | None:
        if not self._layers.has_compiled_weights(path):
            return self._in_numpy(path)
        kernel, taken, _ = self._layers.weights(path)
        events, array = self._wiring.events(self._input(path), taken)
        x = array.values if array else None
        self.fed[path] = events
        if isinstance(kernel, DenseWeights):
            out = self._out(path, False, self._dtype)
            call = kernel.product(events, x, out.values)
        elif self._layers.is_fused(path):
            self.fused[path] = Fused(kernel, events, x)
            return None
        else:
            out = self._out(path, True, self._dtype)
            call = kernel.into_array(events, x, out.values)
        self._wiring.actions.append(call)
        return out

    def _neurons(self, path: str) -> Buffer:
        sources = [feed.source for feed in self._program.schedule.feeds[path]]
        if sources and sources[0] in self.fused:
            out = self._new_neurons(path, Order(self._program.shape(path), is_channels_last=True))
            kernel, events, x = self.fused[sources[0]]
            call = kernel.into_neurons(events, x, self.neurons[path])
        else:
            parts = self._parts(path)
            out = self._new_neurons(path, self._natural_order(path, parts))
            call = self.neurons[path].fed_by(
                [self._wiring.array(part, out.order) for part in parts]
            )
        self._wiring.actions.append(call)
        return out

    def _new_neurons(self, path: str, order: Order) -> Buffer:
        layer = self._layers.neurons(path, order)
        dtype = out_dtype(self._program.dynamics[path], self._dtype, self._counts_in_bytes)
        out = self._out(path, order.is_channels_last, dtype)
        self.neurons[path] = NeuronState(layer, out, path in self._traced)
        return out

    def _pool(self, path: str, is_average: bool) -> Buffer:
        resolved = self._program.nodes[path]
        if resolved.window is None or len(resolved.input) != 3:
            return self._in_numpy(path)
        x = self._wiring.array(self._input(path), Order(resolved.input, is_channels_last=True))
        sources = [feed.source for feed in self._program.schedule.feeds[path]]
        is_from_neurons = x.dtype == "uint8" and all(each in self.neurons for each in sources)
        is_small = x.dtype == "bool" or is_from_neurons
        largest = prod(resolved.window.kernel) * (MOST_IN_A_BYTE if is_from_neurons else 1)
        is_byte = is_small and largest < 256 and not is_average
        out = self._out(path, True, "uint8" if is_byte else self._dtype)
        self._wiring.actions.append(pool(resolved.window, is_average, x, out))
        return out

    def _with_parameter(self, path: str, name: str) -> Buffer:
        x = self._array(path)
        out = self._out(path, x.order.is_channels_last, self._dtype)
        parameter = self._layers.parameter(path, x.order)
        self._wiring.actions.append(elementwise.apply_parameter(name, parameter, x, out))
        return out

    def _delay(self, path: str) -> Buffer:
        x = self._array(path)
        out = self._out(path, x.order.is_channels_last, x.dtype)
        lags = x.order.arranged(self._program.lags[path], "int64")
        self._wiring.actions.append(elementwise.delay(lags, x, out))
        return out

    def _in_numpy(self, path: str) -> Buffer:
        """Take the reference's step, for a node that has no kernel."""
        buffer, out = self._array(path), self._out(path, False, self._dtype)
        step = self._layers.reference.layer(path).start(self._wiring.samples)
        x = buffer.view()
        result = out.view()
        dtype = self._dtype
        if self._program.is_a(path, Family.WEIGHTS):
            self.fed[path], _ = self._wiring.events(buffer, Order(buffer.order.shape))

        def action(first: int, stop: int) -> None:
            result[first:stop] = step(np.ascontiguousarray(x[first:stop], dtype))

        self._wiring.actions.append(action)
        return out


KERNELS: dict[str, Callable[[Plan, str], Buffer | None]] = {
    **dict.fromkeys(PORTS, Plan._input),
    "Flatten": Plan._flatten,
    **dict.fromkeys(("Affine", "Linear", "Conv1d", "Conv2d"), Plan._weights),
    "SumPool2d": lambda plan, path: plan._pool(path, is_average=False),
    "AvgPool2d": lambda plan, path: plan._pool(path, is_average=True),
    "Scale": lambda plan, path: plan._with_parameter(path, "scale"),
    "Threshold": lambda plan, path: plan._with_parameter(path, "threshold"),
    "Delay": Plan._delay,
    **dict.fromkeys(("I", "IF", "LI", "LIF", "CubaLI", "CubaLIF"), Plan._neurons),
}
