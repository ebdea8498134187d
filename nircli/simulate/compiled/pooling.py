"""Sum and average pools, over signals whose channels are last."""

from collections.abc import Iterable
from math import prod

from nircli.model.blocks import Shape
from nircli.model.shape_rules import Window
from nircli.simulate.compiled.buffer import Buffer
from nircli.simulate.compiled.code import Code
from nircli.simulate.compiled.loading import Call, load
from nircli.simulate.compiled.values import Pointer, Value

_MOST_UNROLLED = 4


def pool(window: Window, is_average: bool, x: Buffer, out: Buffer) -> Call:
    # Booleans are stored as bytes of 0 and 1, and add up faster as those.
    x_dtype = "uint8" if x.dtype == "bool" else x.dtype
    kernel = load(pooling, window, is_average, x.order.shape, x_dtype, out.dtype)
    return kernel.bind(x.values.shape[1], x.values, out.values)


def pooling(
    code: Code, window: Window, is_average: bool, shape: Shape, x_dtype: str, dtype: str
) -> None:
    samples = code.number()
    signal = code.array(x_dtype)
    pooled = code.array(dtype)
    channels, places = shape[0], window.places(shape[1:]) or ()
    for row in code.range(code.first * samples, code.stop * samples):
        x, out = signal + row * prod(shape), pooled + row * (prod(places) * channels)
        for line in code.range(0, places[0]):
            for column in code.range(0, places[1]):
                for channel, lanes in code.vectors(channels, dtype):
                    zero = code.constant(0, dtype, lanes)
                    total = _window_sum(code, window, shape, x + channel, (line, column), zero)
                    if is_average:
                        total /= prod(window.kernel)
                    out.store((line * places[1] + column) * channels + channel, total)


def _window_sum(
    code: Code, window: Window, shape: Shape, x: Pointer, place: tuple[Value, Value], zero: Value
) -> Value:
    """Return the sum at one place: down each column and then across, as numpy's step does."""

    def under_window(axis: int) -> Iterable[Value]:
        start, side = place[axis] * window.stride[axis] - window.before[axis], window.kernel[axis]
        if side <= _MOST_UNROLLED and not window.before[axis] + window.after[axis]:
            return [start + tap for tap in range(side)]
        return code.range(start.at_least(0), (start + side).at_most(shape[1 + axis]))

    total = code.variable(zero)
    for column in under_window(1):
        part = code.variable(zero)
        for line in under_window(0):
            values = x.load((line * shape[2] + column) * shape[0], zero.lanes)
            part.set(part.get() + values.astype(zero.dtype))
        total.set(total.get() + part.get())
    return total.get()
