"""A convolution of an input that is mostly active, as dense products.

Each output gets its terms in the order of the inputs, as it does when they are scattered, so the
bits are the same.
"""

from nircli.simulate.compiled.code import Code, split
from nircli.simulate.compiled.convolution_layout import Layout
from nircli.simulate.compiled.dense import DENSE_ROWS, dense_vectors
from nircli.simulate.compiled.processor import lanes_of
from nircli.simulate.compiled.values import Pointer, Value

_TABLE_COLUMNS = 5


class DenseLines:
    """Declares the input and the `tap_table` with its length, and writes lines of the output."""

    def __init__(self, code: Code, layout: Layout, x_dtype: str, weights: Pointer) -> None:
        self._code = code
        self._layout = layout
        self._weights = weights
        self._x = code.array(x_dtype)
        self._table = code.array("int64")
        self._taps = code.number()

    def add_line(self, row: Value, line: Value, sums: Pointer) -> None:
        """Add one line of one row's output to `sums`."""
        code = self._code
        down, across, channels, out_channels, *_ = self._layout
        for tap in code.range(0, self._taps):
            entry = self._table + tap * _TABLE_COLUMNS
            shift, weight, first_input, first_output, count = map(entry.load, range(_TABLE_COLUMNS))
            y = line * down.stride + shift
            with code.when((y >= 0) & (y < down.inputs)):
                x = self._x + ((row * down.inputs + y) * across.inputs + first_input) * channels
                self._add_tap(x, self._weights + weight, sums + first_output * out_channels, count)

    def _add_tap(self, x: Pointer, weights: Pointer, sums: Pointer, count: Value) -> None:
        """Multiply `count` pixels by the weights at one place in the kernel."""
        code, layout = self._code, self._layout
        widest = dense_vectors() * lanes_of(layout.dtype)
        whole = count - count % DENSE_ROWS
        for start, width in code.groups(layout.out_channels, widest):
            for first, stop, pixels in ((code.constant(0), whole, DENSE_ROWS), (whole, count, 1)):
                for pixel in code.range(first, stop, pixels):
                    self._add_pixels(
                        x + pixel * (layout.across.stride * layout.channels),
                        weights + start,
                        sums + (pixel * layout.out_channels + start),
                        pixels,
                        width,
                    )

    def _add_pixels(
        self, x: Pointer, weights: Pointer, out: Pointer, pixels: int, width: int
    ) -> None:
        """Keep `width` sums of each pixel in registers, while all channels are added to them."""
        code, layout = self._code, self._layout
        parts = split(width, lanes_of(layout.dtype))
        places = [out + pixel * layout.out_channels for pixel in range(pixels)]
        sums = [[code.variable(place.load(*part)) for part in parts] for place in places]
        for channel in code.range(0, layout.channels):
            column = [(weights + channel * layout.per_channel).load(*part) for part in parts]
            for pixel, totals in enumerate(sums):
                value = (x + channel).load(pixel * layout.across.stride * layout.channels)
                for total, weight in zip(totals, column, strict=True):
                    total.set(total.get().plus_product(weight, value.astype(layout.dtype)))
        for place, totals in zip(places, sums, strict=True):
            for (start, _), total in zip(parts, totals, strict=True):
                place.store(start, total.get())
