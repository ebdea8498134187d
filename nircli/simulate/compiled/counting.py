"""Counting a layer's spikes in one pass, for each neuron and for each step."""

import numpy as np

from nircli.model.tensor import Array
from nircli.simulate.compiled.buffer import Buffer, order_of
from nircli.simulate.compiled.code import Code
from nircli.simulate.compiled.loading import load
from nircli.simulate.compiled.processor import aligned_copy, lanes_of
from nircli.simulate.compiled.values import Pointer, Value

# Counts are bytes, which add up fastest, until they could overflow.
_MOST_IN_A_BYTE = 255


class CompiledCounter:
    """A `Counter` for signals in the compiled back end's order."""

    def __init__(self, first: Array) -> None:
        self._order = order_of(first)
        self._recent = aligned_copy(0, (self._order.size,), "uint8")
        self._totals = np.zeros(self._order.size, np.uint32)
        self._rows = np.zeros(1, np.int64)

    def add(self, signal: Array) -> Array:
        """Count the next steps, and return the sum of the magnitudes at each."""
        values = Buffer.holding(signal, self._order).values
        steps, samples, size = values.shape
        step_totals = np.empty(steps)
        kernel = load(counting, size, values.dtype.name)
        kernel.bind(samples, values, self._recent, self._totals, self._rows, step_totals)(0, steps)
        return step_totals

    def add_up(self, signal: Array) -> float:
        return float(self.add(signal).sum())

    def total(self) -> Array:
        """Return, for each element, how often it was not 0."""
        return Buffer((self._totals + self._recent)[None, None], self._order).view()[0, ..., 0]


def counting(code: Code, size: int, dtype: str) -> None:
    samples = code.number()
    signal = code.array(dtype)
    recent = code.array("uint8")
    totals = code.array("uint32")
    rows = code.array("int64")
    step_totals = code.array("float64")
    for step in code.steps():
        total = code.variable(code.constant(0, "float64"))
        for row in code.range(step * samples, (step + 1) * samples):
            total.set(total.get() + _count_row(code, signal + row * size, recent, size))
            rows.store(0, rows.load() + 1)
            with code.when(rows.load().equals(_MOST_IN_A_BYTE)):
                rows.store(0, code.constant(0))
                for index, lanes in code.vectors(size, "uint32"):
                    more = recent.load(index, lanes).astype("uint32")
                    totals.store(index, totals.load(index, lanes) + more)
                    recent.store(index, code.constant(0, "uint8", lanes))
        step_totals.store(step, total.get())


def _count_row(code: Code, x: Pointer, recent: Pointer, size: int) -> Value:
    """Add 1 to `recent` for each value that is not 0, and return the sum of the magnitudes."""
    is_single = x.dtype == "bool"
    dtype = {"bool": "uint64", "uint8": "uint32"}.get(x.dtype, "float64")
    width = 1 if is_single else lanes_of(dtype)
    sums = code.variable(code.constant(0, dtype, width))
    rest = code.variable(code.constant(0, dtype))
    for index, lanes in code.pieces(size, lanes_of("bool") if is_single else width):
        values = x.load(index, lanes)
        is_active = values.astype("bool")
        recent.store(index, recent.load(index, lanes) + is_active.astype("uint8"))
        if is_single:
            sums.set(sums.get() + is_active.bits().bit_count())
        elif lanes == width:
            sums.set(sums.get() + _magnitude(values, dtype))
        else:
            rest.set(rest.get() + _magnitude(values, dtype).sum())
    return sums.get().astype("float64").sum() + rest.get().astype("float64")


def _magnitude(values: Value, dtype: str) -> Value:
    return (abs(values) if values.is_float else values).astype(dtype)
