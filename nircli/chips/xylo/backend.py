"""Running a model on Xylo's integers, as a back end for `drive`."""

from collections.abc import Callable, Collection, Mapping
from math import prod
from typing import Protocol, SupportsInt

import numpy as np

from nircli.chips.inputs import count_fractions, refuse_bad_counts
from nircli.chips.xylo.network import LARGEST_INPUT, MOST_INPUT_SPIKES, Network
from nircli.chips.xylo.stepping import Overflows, Stepper, Steps
from nircli.chips.xylo.wiring import Connection
from nircli.data.samples import Samples
from nircli.model.tensor import Array
from nircli.simulate.backend import Footprint, Needs, Stretch, Totals
from nircli.simulate.choosing import is_worth_compiling
from nircli.simulate.counting import NonZeros
from nircli.simulate.program import Program

# Measured, for the step in numpy: for each call, and for each neuron and each weight of a sample.
_SECONDS_PER_STEP = 6e-5
_SECONDS_PER_NEURON = 1.2e-8
_SECONDS_PER_WEIGHT = 3e-11
_OVERFLOWS = ("saturated currents", "saturated voltages", "clipped spikes")


class AnyStepper(Protocol):
    def advance(self, inputs: Array, keeps_states: bool) -> Steps: ...

    def overflows(self) -> Overflows: ...


def stepper_for(network: Network, samples: Samples) -> Callable[[Network, int], AnyStepper]:
    """Return the compiled step if that is installed, and the run is long enough to gain by it."""
    each = network.size * _SECONDS_PER_NEURON + network.weights.size * _SECONDS_PER_WEIGHT
    if is_worth_compiling(samples.steps * (_SECONDS_PER_STEP + samples.samples * each)):
        from nircli.chips.xylo.compiled import CompiledStepper

        return CompiledStepper
    return Stepper


class XyloBackend:
    """Its signals are whole numbers, held as floats like those of every other back end."""

    def __init__(
        self, program: Program, network: Network, connections: list[Connection], samples: Samples
    ) -> None:
        self.program = program
        self.network = network
        self.label = samples.label
        self.stepper = stepper_for(network, samples)
        self.weights = {
            path: network.weights[network.rows[source], network.columns[target]].T
            for path, source, target in connections
        }

    def footprint(self, given: Collection[str] = ()) -> Footprint:
        network = self.network
        sizes = [prod(self.program.shape(path)) for path in self.program.order]
        return Footprint([network.size, *sizes], kept=10 * network.size)

    def start(self, samples: int, needs: Needs) -> "XyloState":
        return XyloState(self, samples, needs)


class XyloState:
    def __init__(self, backend: XyloBackend, samples: int, needs: Needs) -> None:
        self._backend = backend
        self._program = backend.program
        self._network = backend.network
        self._stepper = backend.stepper(backend.network, samples)
        (self._entry,) = self._program.circuit.inputs
        self._membranes = [path for path, is_membrane in needs.signals if is_membrane]
        self._wanted = [path for path, is_membrane in needs.signals if not is_membrane]
        self._wanted += self._program.circuit.outputs
        self._sent = {path: NonZeros() for path in self._network.rows if needs.counts_operations}
        self._totals = Totals()

    def advance(self, inputs: Mapping[str, Array], given: Mapping[str, Array]) -> Stretch:
        columns, dtype = self._network.columns, self._program.dtype
        counts = self._as_counts(inputs[self._entry])
        spikes, voltages, _ = self._stepper.advance(counts, bool(self._membranes))
        outputs = {path: spikes[:, place].astype(dtype) for path, place in columns.items()}
        outputs[self._entry] = counts
        for path, sent in self._sent.items():
            sent.add(outputs[path])
        for path in self._wanted:
            self._work_out(path, outputs)
        membranes = {}
        if voltages is not None:
            membranes = {path: voltages[:, columns[path]].astype(dtype) for path in self._membranes}
        return Stretch(outputs, membranes)

    def _as_counts(self, values: Array) -> Array:
        """Return the spikes that the chip takes from an input, and count what it does not."""
        if values.dtype == bool:
            return values
        refuse_bad_counts(values, self._backend.label, self._program.reading.like, LARGEST_INPUT)
        whole = np.floor(values)
        self._count(self._entry, "inputs that lost a fraction", count_fractions(values))
        self._count(self._entry, "clipped spikes", np.count_nonzero(whole > MOST_INPUT_SPIKES))
        return np.asarray(np.minimum(whole, MOST_INPUT_SPIKES))

    def _work_out(self, path: str, outputs: dict[str, Array]) -> Array:
        """Return the signal of a port or of weights, which the chip does not hold as such."""
        if path not in outputs:
            parts = [self._work_out(f.source, outputs) for f in self._program.schedule.feeds[path]]
            total = sum(parts[1:], parts[0])
            if path in self._backend.weights:
                total = self._backend.weights[path].astype(self._program.dtype) @ total
            outputs[path] = total
        return outputs[path]

    def _count(self, path: str, what: str, count: SupportsInt) -> None:
        if count:
            self._totals.counts[path, what] += int(count)

    def finish(self) -> Totals:
        network = self._network
        for path, place in network.columns.items():
            for what, counts in zip(_OVERFLOWS, self._stepper.overflows(), strict=True):
                self._count(path, what, counts[place].sum())
        for path, sent in self._sent.items():
            fan_out = np.count_nonzero(network.weights[network.rows[path]], axis=1)
            self._totals.synaptic_ops += int((sent.total() * fan_out).sum())
        return self._totals
