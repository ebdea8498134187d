"""The compiled `Backend`."""

from collections import ChainMap
from collections.abc import Collection, Mapping
from math import prod
from typing import Any

import numpy as np

from nircli.data.sparse import SparseSignal
from nircli.model.tensor import Array
from nircli.simulate.backend import Footprint, LazySignals, Needs, StartAgain, Stretch, Totals
from nircli.simulate.compiled.buffer import Buffer, Order
from nircli.simulate.compiled.counting import CompiledCounter
from nircli.simulate.compiled.inlet import Inlet
from nircli.simulate.compiled.layers import Layers
from nircli.simulate.compiled.plan import Plan
from nircli.simulate.compiled.wiring import Wiring
from nircli.simulate.layers import products_of
from nircli.simulate.numpy_backend import is_finite
from nircli.simulate.program import Program


class CompiledBackend:
    """Kernels are compiled when the first block needs them."""

    def __init__(self, program: Program) -> None:
        self.program, self._layers = program, Layers(program)

    def borrow_layers(self, other: "CompiledBackend", equal: Mapping[str, str]) -> None:
        """Use the layers that another back end has for equal nodes."""
        self._layers.borrow(other._layers, equal)

    def footprint(self, given: Collection[str] = ()) -> Footprint:
        program, layers = self.program, self._layers
        layers.load()
        sizes = {path: prod(program.shape(path)) for path in program.order if path not in given}
        kept = sum(2 * size for path, size in sizes.items() if path in program.dynamics)
        kept += sum(sizes.get(path, 0) * int(x.max() + 1) for path, x in program.lags.items())
        return Footprint(
            [size for path, size in sizes.items() if layers.is_stored(path)],
            kept=kept,
            is_compiled=True,
            takes_events=True,
            products=sum(products_of(program.nodes[path]) for path in sizes),
        )

    def start(self, samples: int, needs: Needs) -> "CompiledState":
        return CompiledState(self._layers, samples, needs)


class CompiledState:
    """One block of samples. Its plan is made for the first stretch, and no later one is longer."""

    _plan: Plan

    def __init__(self, layers: Layers, samples: int, needs: Needs) -> None:
        self._layers, self._program = layers, layers.program
        self._samples = samples
        self._needs = needs
        self._steps = 0

    def advance(
        self, inputs: Mapping[str, Array | SparseSignal], given: Mapping[str, Array]
    ) -> Stretch:
        first = next(iter(inputs.values()))
        steps = first.steps if isinstance(first, SparseSignal) else len(first)
        arriving: Any = ChainMap(given, inputs)  # type: ignore[arg-type]
        with np.errstate(all="ignore"):
            if self._steps:
                for history in self._plan.history.values():
                    history.values[0] = history.values[self._steps]
            else:
                self._make_plan(arriving, steps)
            # Kernels do not check their indexes.
            assert steps <= self._wiring.steps
            self._steps = steps
            for path, inlet in self._inlets.items():
                inlet.fill(arriving[path])
            for action in self._wiring.actions:
                action(0, steps)
        signals = _Signals(self._plan, self._wiring, self._program, steps, given)
        self._outputs = LazySignals(self._program.schedule.feeds, signals.of)
        neurons = self._plan.neurons.items()
        if any(each.too_many[0] for _, each in neurons):
            self._layers.counts_in_bytes = False
            raise StartAgain
        ends = [self._outputs[path] for path in self._program.circuit.outputs]
        if not all(map(is_finite, [*ends, *(each.v for _, each in neurons)])):
            self._refuse_overflow()
        membranes = {path: each.trace.view()[:steps] for path, each in neurons if each.trace}
        return Stretch(self._outputs, membranes, CompiledCounter)

    def finish(self) -> Totals:
        if not self._needs.counts_operations:
            return Totals()
        fed = self._plan.fed.items()
        return Totals(sum(int(events.totals @ self._layers.fan_out(path)) for path, events in fed))

    def _make_plan(self, arriving: Mapping[str, Array | SparseSignal], steps: int) -> None:
        program = self._program
        given = self._needs.given
        users = self._layers.users
        taken = [p for p in program.circuit.inputs if p in users and p not in given]
        taken += [p for p in given if not all(user in given for user in users[p])]
        self._inlets = {p: Inlet(arriving[p], program.shape(p), program.dtype) for p in taken}
        self._wiring = Wiring(steps, self._samples, program.dtype)
        self._plan = Plan(self._layers, self._wiring, self._needs, self._inlets)

    def _refuse_overflow(self) -> None:
        for path in self._program.order:
            neurons = self._plan.neurons.get(path)
            if not is_finite(self._outputs[path]) or (neurons and not is_finite(neurons.v)):
                raise self._program.overflow(path)


class _Signals:
    """The signals of one stretch. Those that no kernel has stored are worked out on request."""

    def __init__(
        self, plan: Plan, wiring: Wiring, program: Program, steps: int, given: Mapping[str, Array]
    ) -> None:
        self._plan = plan
        self._wiring = wiring
        self._program = program
        self._steps, self._given = steps, given

    def of(self, path: str) -> Array:
        plan, steps = self._plan, self._steps
        if path in self._given:
            return self._given[path]
        if path in plan.fused:
            order = Order(self._program.shape(path), is_channels_last=True)
            buffer = Buffer.empty(steps, self._wiring.samples, order, self._program.dtype)
            kernel, events, x = plan.fused[path]
            kernel.into_array(events, x, buffer.values)(0, steps)
            return buffer.view()
        if inlet := self._wiring.event_inlets.get(plan.buffers[path].address):
            inlet.make_dense()
        return plan.buffers[path].view()[:steps]
