"""Kernels that treat each value alone: sums of signals, Scale, Threshold, Delay, and reordering."""

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np

from nircli.model.tensor import Array
from nircli.simulate.compiled.buffer import Buffer
from nircli.simulate.compiled.code import Code
from nircli.simulate.compiled.loading import Call, load
from nircli.simulate.compiled.values import Pointer, Value

_RUN, _COLUMNS = 16, 8


def sum_of(code: Code, inputs: Sequence[Pointer], index: Value, lanes: int, dtype: str) -> Value:
    if not inputs:
        return code.constant(0, dtype, lanes)
    return reduce(add, [each.load(index, lanes).astype(dtype) for each in inputs])


def add_up(inputs: Sequence[Buffer], out: Buffer) -> Call:
    """Return the call that sums signals of the same order. For one signal, it copies."""
    kernel = load(adding, out.order.size, tuple(each.dtype for each in inputs), out.dtype)
    return kernel.bind(out.values.shape[1], out.values, *(each.values for each in inputs))


def adding(code: Code, size: int, input_dtypes: tuple[str, ...], dtype: str) -> None:
    samples, out = code.number(), code.array(dtype)
    inputs = [code.array(each) for each in input_dtypes]
    for row in code.range(code.first * samples, code.stop * samples):
        for index, lanes in code.vectors(size, dtype):
            place = row * size + index
            out.store(place, sum_of(code, inputs, place, lanes, dtype))


def apply_parameter(name: str, parameter: Array, x: Buffer, out: Buffer) -> Call:
    """Return the call that applies a "scale" or a "threshold", which is `arranged` like `out`."""
    kernel = load(applying, name, out.order.size, len(parameter) == 1, x.dtype, out.dtype)
    return kernel.bind(out.values.shape[1], parameter, x.values, out.values)


def applying(code: Code, name: str, size: int, is_shared: bool, x_dtype: str, dtype: str) -> None:
    samples, parameters = code.number(), code.array(dtype)
    signal, out = code.array(x_dtype), code.array(dtype)
    for row in code.range(code.first * samples, code.stop * samples):
        for index, lanes in code.vectors(size, dtype):
            x = signal.load(row * size + index, lanes).astype(dtype)
            parameter = parameters.load() if is_shared else parameters.load(index, lanes)
            if name == "scale":
                out.store(row * size + index, x * parameter)
            else:  # x − x is 0, or NaN after an overflow, which must not turn into silence
                out.store(row * size + index, (x > parameter).astype(dtype) + (x - x))


def delay(lags: Array, x: Buffer, out: Buffer) -> Call:
    """Return the call of a Delay. `lags` has each element's, in steps, `arranged` like `out`."""
    (_, samples, size), length = out.values.shape, int(lags.max()) + 1
    ring, now = np.zeros((samples, length, size), out.dtype), np.zeros(1, np.int64)
    kernel = load(delaying, size, len(lags) == 1, out.dtype)
    return kernel.bind(samples, length, lags, ring, now, x.values, out.values)


def delaying(code: Code, size: int, is_shared: bool, dtype: str) -> None:
    samples = code.number()
    length = code.number()
    lags = code.array("int64")
    rings, clock = code.array(dtype), code.array("int64")
    signal, out = code.array(dtype), code.array(dtype)
    for step in code.steps():
        now = clock.load()
        for sample in code.range(0, samples):
            ring, row = rings + sample * length * size, (step * samples + sample) * size
            for index, lanes in code.vectors(size, dtype):
                ring.store(now * size + index, signal.load(row + index, lanes))
            for index, lanes in code.vectors(size, dtype) if is_shared else code.pieces(size, 1):
                then = now - lags.load(0 if is_shared else index)
                then = (then < 0).select(then + length, then)
                out.store(row + index, ring.load(then * size + index, lanes))
        clock.store(0, (now + 1) % length)


def reorder(x: Buffer, out: Buffer) -> Call:
    """Return the call that puts the channels last, or first again."""
    channels = x.order.shape[0]
    sides = channels, x.order.size // channels
    height, width = sides if out.order.is_channels_last else sides[::-1]
    kernel = load(transposing, height, width, "uint8" if x.dtype == "bool" else x.dtype)
    return kernel.bind(x.values.shape[1], x.values, out.values)


def transposing(code: Code, height: int, width: int, dtype: str) -> None:
    samples = code.number()
    signal = code.array(dtype)
    transposed = code.array(dtype)
    for row in code.range(code.first * samples, code.stop * samples):
        x, out = signal + row * (height * width), transposed + row * (height * width)
        if height == 2 and width % _RUN == 0:  # the two channels of an event camera
            for column in code.range(0, width, _RUN):
                upper, lower = x.load(column, _RUN), x.load(column + width, _RUN)
                out.store(column * 2, upper.interleaved(lower))
        else:
            # Several columns at once, so that a cache line is not fetched for just one value.
            for first, count in code.groups(width, _COLUMNS):
                for line in code.range(0, height):
                    for offset in range(count):
                        value = x.load(line * width + first + offset)
                        out.store((first + offset) * height + line, value)
