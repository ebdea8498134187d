"""A layer of neurons. Each operation is that of `simulate/neurons.py`, so it rounds alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nircli.frameworks.dynamics import Dynamics
from nircli.frameworks.neuron_models import Reset
from nircli.model.tensor import Array
from nircli.simulate.compiled.buffer import Buffer, Order
from nircli.simulate.compiled.code import Code
from nircli.simulate.compiled.elementwise import sum_of
from nircli.simulate.compiled.loading import Call, load
from nircli.simulate.compiled.processor import aligned_copy, aligned_empty
from nircli.simulate.compiled.values import Value
from nircli.simulate.neurons import coefficients_of

# The most spikes of a neuron in one step that are kept as a byte. Four such counts fit one too.
MOST_IN_A_BYTE = 63


class NeuronKind(NamedTuple):
    """All that decides a layer's code. It has `shared` coefficients, and some `per_neuron`."""

    size: int
    dtype: str
    out_dtype: str
    reset: Reset
    fires_at_threshold: bool
    shared: tuple[str, ...]
    per_neuron: tuple[str, ...]
    is_traced: bool


class NeuronLayer:
    """A layer's coefficients, in the order in which its neurons lie in memory."""

    def __init__(self, dynamics: Dynamics, order: Order, dtype: str) -> None:
        found = coefficients_of(dynamics, dtype)
        shared = tuple(name for name, values in found.items() if values.ndim == 0)
        per_neuron = tuple(name for name in found if name not in shared)
        self.order = order
        self.coefficients = [order.arranged(found[name], dtype) for name in shared + per_neuron]
        self.start = order.arranged(dynamics.start, dtype)
        self.synapse_start = order.arranged(dynamics.synapse_start, dtype)
        self.kind = NeuronKind(
            size=order.size,
            dtype=dtype,
            out_dtype=dtype,
            reset=dynamics.reset,
            fires_at_threshold=dynamics.fires_at_threshold,
            shared=shared,
            per_neuron=per_neuron,
            is_traced=False,
        )


def out_dtype(dynamics: Dynamics, dtype: str, counts_in_bytes: bool) -> str:
    if dynamics.threshold is None:
        return dtype
    if dynamics.most_spikes is None:
        return "bool"
    is_whole = (np.floor(dynamics.most_spikes) == dynamics.most_spikes) & (
        dynamics.most_spikes >= 0
    )
    return "uint8" if counts_in_bytes and is_whole.all() else dtype


class NeuronState:
    """A layer's state for a block of samples. `trace` has v after each step, if it is asked for.

    `too_many` is set when a neuron fires more often in one step than a byte is to hold.
    """

    def __init__(self, layer: NeuronLayer, out: Buffer, is_traced: bool) -> None:
        kind, (_, samples, size) = layer.kind, out.values.shape
        self.v = aligned_copy(layer.start, (samples, size), kind.dtype)
        self.too_many = np.zeros(1, bool)
        self.arguments: list[Array] = [out.values, self.v, self.too_many, *layer.coefficients]
        if "synapse_decay" in kind.shared + kind.per_neuron:
            self.arguments.append(aligned_copy(layer.synapse_start, (samples, size), kind.dtype))
        self.kind, self.trace = kind._replace(out_dtype=out.dtype, is_traced=is_traced), None
        if is_traced:
            self.trace = Buffer(aligned_empty(out.values.shape, kind.dtype), out.order)
            self.arguments.append(self.trace.values)

    def fed_by(self, inputs: Sequence[Buffer]) -> Call:
        """Return the call that steps the layer, with the sum of `inputs` as its input."""
        kernel = load(neurons, self.kind, tuple(each.dtype for each in inputs))
        return kernel.bind(len(self.v), *(each.values for each in inputs), *self.arguments)


def neurons(code: Code, kind: NeuronKind, input_dtypes: tuple[str, ...]) -> None:
    samples, inputs = code.number(), [code.array(dtype) for dtype in input_dtypes]
    writer = NeuronWriter(code, kind)
    for sample in code.range(0, samples):
        for step in code.steps():
            row = step * samples + sample
            for index, lanes in code.vectors(kind.size, kind.dtype):
                x = sum_of(code, inputs, row * kind.size + index, lanes, kind.dtype)
                writer.step(x, sample, row, index)


class NeuronWriter:
    """Declares the `arguments` of a `NeuronState`, and writes one step of a vector of neurons."""

    def __init__(self, code: Code, kind: NeuronKind) -> None:
        self._code = code
        self._kind = kind
        dtype = kind.dtype
        self._out, self._v = code.array(kind.out_dtype), code.array(dtype)
        self._too_many = code.array("bool")
        self._shared = {name: code.array(dtype).load() for name in kind.shared}
        self._per_neuron = {name: code.array(dtype) for name in kind.per_neuron}
        has_synapse = "synapse_decay" in kind.shared + kind.per_neuron
        self._i = code.array(dtype) if has_synapse else None
        self._trace = code.array(dtype) if kind.is_traced else None

    def step(self, x: Value, sample: Value, row: Value, index: Value) -> None:
        """Step the neurons from `index` on with the input `x`. A row is step × samples + sample."""
        state, result = sample * self._kind.size + index, row * self._kind.size + index
        c = self._shared | {n: each.load(index, x.lanes) for n, each in self._per_neuron.items()}
        before = self._v.load(state, x.lanes)
        out = v = self._integrate(c, before, x, state)
        if "threshold" in c:
            out, v = self._fire(c, before, v)
        self._v.store(state, v)
        if self._kind.out_dtype == "uint8":
            fits = out <= MOST_IN_A_BYTE
            with self._code.when(fits.bits().differs_from((1 << x.lanes) - 1)):
                self._too_many.store(0, self._code.constant(1, "bool"))
            out = fits.select(out, 0).astype("int32")
        self._out.store(result, out)
        if self._trace is not None:
            self._trace.store(result, v)

    def _integrate(self, c: dict[str, Value], v: Value, drive: Value, state: Value) -> Value:
        if "gain" in c:
            drive *= c["gain"]
        if "synapse_offset" in c:
            drive += c["synapse_offset"]
        if self._i is not None:
            drive = self._i.load(state, v.lanes) * c["synapse_decay"] + drive
            self._i.store(state, drive)
        if "decay" in c:
            v *= c["decay"]
        elif "leak" in c:
            drive -= v * c["leak"]
        v += drive
        return v + c["offset"] if "offset" in c else v

    def _fire(self, c: dict[str, Value], before: Value, v: Value) -> tuple[Value, Value]:
        """Return the spikes, and v after its reset. `before` is v at the start of the step."""
        reset, threshold = self._kind.reset, c["threshold"]
        pending_reset = self._reaches(before, threshold)
        if reset is Reset.SUBTRACT_NEXT_STEP:
            v = pending_reset.select(v - threshold, v)
        elif reset is Reset.ZERO_NEXT_STEP:
            v = pending_reset.select(v * 0, v)  # a product, which does not hide an overflow
        tested = v
        if reset is Reset.SUBTRACT_AND_HOLD:
            tested = pending_reset.select(v - threshold, v)
        if "most_spikes" in c:
            z = (tested / threshold).floor().at_least(0).at_most(c["most_spikes"])
        else:
            z = self._reaches(tested, threshold)
        if reset is Reset.TO_VALUE:
            v = z.astype("bool").select(v * 0 + c["reset_to"] if "reset_to" in c else v * 0, v)
        elif reset in (Reset.SUBTRACT, Reset.SUBTRACT_AND_HOLD):
            v = z.select(v - threshold, v) if z.dtype == "bool" else v - z * threshold
        return z, v.at_least(c["floor"]) if "floor" in c else v

    def _reaches(self, v: Value, threshold: Value) -> Value:
        return v >= threshold if self._kind.fires_at_threshold else v > threshold
