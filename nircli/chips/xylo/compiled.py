"""The step of `stepping`, compiled. It adds only the weights of the sources that spiked."""

import numpy as np

from nircli.chips.xylo.network import LEAST_STATE, MOST_STATE, Network
from nircli.chips.xylo.stepping import Overflows, Steps, most_spikes
from nircli.model.tensor import Array
from nircli.simulate.compiled.code import Code
from nircli.simulate.compiled.loading import load
from nircli.simulate.compiled.values import Value


class CompiledStepper:
    """The state of a network for a block of samples. It is used as a `Stepper` is."""

    def __init__(self, network: Network, samples: int) -> None:
        self._network = network
        self._weights = np.ascontiguousarray(network.weights, np.int16)
        fields = [network.threshold, network.bias, network.synapse_shift, network.membrane_shift]
        self._fields = np.array([*fields, most_spikes(network)], np.int32)
        # For each sample: the currents, the voltages, and whether a current saturated in this step.
        self._states = np.zeros((samples, 3, network.size), np.int32)
        self._sources = np.zeros((samples, network.inputs + network.size), np.uint8)
        self._overflows = np.zeros((3, network.size), np.int64)

    def advance(self, inputs: Array, keeps_states: bool) -> Steps:
        network, (steps, _, samples) = self._network, inputs.shape
        inputs = np.ascontiguousarray(inputs.swapaxes(1, 2), np.uint8)
        spikes = np.empty((steps, samples, network.size), np.uint8)
        voltages, currents = np.empty(
            (2, steps if keeps_states else 0, *spikes.shape[1:]), np.int16
        )
        kernel = load(xylo_steps, network.inputs, network.hidden, network.size, keeps_states)
        kept = self._weights, self._fields, self._states, self._sources, self._overflows
        kernel.bind(samples, *kept, inputs, spikes, voltages, currents)(0, steps)
        if not keeps_states:
            return Steps(spikes.swapaxes(1, 2), None, None)
        return Steps(spikes.swapaxes(1, 2), voltages.swapaxes(1, 2), currents.swapaxes(1, 2))

    def overflows(self) -> Overflows:
        return Overflows(*self._overflows)


def xylo_steps(code: Code, inputs: int, hidden: int, size: int, keeps_states: bool) -> None:
    samples = code.number()
    weights = code.array("int16")
    fields = code.array("int32")
    all_states, all_sources = code.array("int32"), code.array("uint8")
    overflows = code.array("int64")
    given = code.array("uint8")
    spikes = code.array("uint8")
    kept_voltages, kept_currents = code.array("int16"), code.array("int16")
    for sample in code.range(0, samples):
        currents, voltages, marks = (all_states + (sample * 3 + n) * size for n in range(3))
        sources = all_sources + sample * (inputs + size)
        for step in code.steps():
            row = step * samples + sample
            for at, lanes in code.vectors(inputs, "int32"):
                sources.store(at, given.load(row * inputs + at, lanes))

            for source in code.range(0, inputs + hidden):
                count = sources.load(source).astype("int32")
                with code.when(count > 0):
                    for at, lanes in code.vectors(size, "int32"):
                        weight = weights.load(source * size + at, lanes).astype("int32")
                        current, is_over = _saturated(currents.load(at, lanes) + weight * count)
                        currents.store(at, current)
                        marks.store(at, marks.load(at, lanes) | is_over.astype("int32"))

            for at, lanes in code.vectors(size, "int32"):
                threshold, bias, synapse_shift, membrane_shift, most = (
                    fields.load(at + n * size, lanes) for n in range(5)
                )
                current, voltage = currents.load(at, lanes), voltages.load(at, lanes)
                current = current - _loss(current, synapse_shift)
                leak = (_loss(voltage, membrane_shift) * -1).astype("int16").astype("int32")
                change, first = _saturated(current + leak)
                change, second = _saturated(change + bias)
                voltage, third = _saturated(voltage + change)
                wanted = _times_over(voltage, threshold)
                fired = wanted.at_most(most)
                voltage = voltage - fired * threshold

                met = marks.load(at, lanes), first | second | third, wanted > most
                for n, flags in enumerate(met):
                    totals = overflows + n * size
                    totals.store(at, totals.load(at, lanes) + flags.astype("int64"))
                marks.store(at, code.constant(0, "int32", lanes))
                currents.store(at, current)
                voltages.store(at, voltage)
                sources.store(at + inputs, fired)
                spikes.store(row * size + at, fired)
                if keeps_states:
                    kept_currents.store(row * size + at, current)
                    kept_voltages.store(row * size + at, voltage)


def _saturated(value: Value) -> tuple[Value, Value]:
    """Return the value within 16 bits, and whether that changed it."""
    within = value.at_least(LEAST_STATE).at_most(MOST_STATE)
    return within, within.differs_from(value)


def _loss(value: Value, shift: Value) -> Value:
    return (value >> shift).at_least(value.at_most(1))


def _times_over(voltage: Value, threshold: Value) -> Value:
    """Return how often the threshold fits into the voltage. One of 0 fits without end."""
    quotient = voltage.at_least(0).astype("float32") / threshold.at_least(1).astype("float32")
    endless = (voltage >= 0).astype("int32") * MOST_STATE
    return threshold.equals(0).select(endless, quotient.astype("int32"))
