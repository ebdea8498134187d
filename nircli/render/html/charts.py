"""Charts with axes: lines as SVG paths, and grids of cells as small images."""

from collections.abc import Sequence
from math import ceil, floor, inf, log10
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from nircli.model.tensor import Array
from nircli.render.html.png import png_url
from nircli.render.wording import counted
from nircli.simulate.plot_data import Raster

# Each is easy to see on light and on dark.
BLUE, ORANGE, GREEN, GREY = "#3d7bf0", "#e8781c", "#22a06b", "#8d96a8"
# The colour of text, in either theme.
INK = "var(--ink)"
HEIGHT = 150
# An SVG path is drawn in a square with this side, which is then stretched.
_SIDE = 1000
_ROW_OF_MARKS = 70
_FEW_STEPS, _MANY_STEPS = 60, 250
_SHADES, _LEAST_OPACITY = 8, 0.35


class Axis(NamedTuple):
    """An axis. A tick is a place in percent and a text."""

    label: str
    ticks: list[tuple[float, str]]


class Key(NamedTuple):
    """One entry of a legend. `shape` is "box", "dash", "mark" or "ring"."""

    colour: str
    text: str
    shape: str = "box"


class Stroke(NamedTuple):
    """An SVG path. `style` is "solid", "thin", "dashed" or "faint"."""

    colour: str
    outline: Markup
    style: str = "solid"


class Chart(NamedTuple):
    title: str
    x: Axis
    y: Axis
    legend: Sequence[Key] = ()
    image: Markup | None = None
    strokes: Sequence[Stroke] = ()
    # A place to point out, in percent from the left and from the bottom.
    ring: tuple[float, float] | None = None
    height: int = HEIGHT
    # Without a width, the chart fills its column.
    width: int | None = None
    remark: str = ""


class Panel(NamedTuple):
    """A card that opens to show some sentences and rows of charts."""

    title: str
    caption: str
    facts: str
    rows: Sequence[Sequence[Chart]]
    is_open: bool = True
    texts: Sequence[str] = ()
    # "right" or "wrong", for a sample.
    badge: str = ""


class Curve(NamedTuple):
    """A line through `values` at `steps`. `marks` are steps to mark above the chart."""

    name: str
    colour: str
    steps: Array
    values: Array
    style: str = "solid"
    marks: Array | None = None


def axis(label: str, low: float, high: float, *, is_whole: bool = False, most: int = 5) -> Axis:
    """Return an axis with ticks at round numbers."""
    rough_gap = (high - low) / most
    power = 10.0 ** floor(log10(rough_gap))
    gap = next((n * power for n in (1, 2, 5) if n * power >= rough_gap), 10 * power)
    if is_whole:
        gap = max(gap, 1)
    ticks = []
    for number in range(ceil(low / gap), floor(high / gap) + 1):
        value = number * gap
        place = round(100 * (value - low) / (high - low), 2)
        ticks.append((place, f"{value:,.0f}" if is_whole else f"{value:.5g}"))
    return Axis(label, ticks)


def index_axis(label: str, start: int, count: int, most: int = 5) -> Axis:
    """Return an axis of cells, each with its tick in the middle."""
    return axis(label, start - 0.5, start + count - 0.5, is_whole=True, most=most)


def downwards(upwards: Axis) -> Axis:
    return Axis(upwards.label, [(round(100 - place, 2), text) for place, text in upwards.ticks])


def line_chart(
    title: str, quantity: str, curves: Sequence[Curve], steps: slice, across: str = "step"
) -> Chart:
    """Return a chart of curves. Each curve with marks gets a row for them at the top."""
    finite = np.concatenate([[0.0], *(each.values[np.isfinite(each.values)] for each in curves)])
    low, high = float(finite.min()), float(finite.max())
    if not 1e-300 < high - low < inf:
        low, high = 0.0, 1.0
    marked = [curve for curve in curves if curve.marks is not None]
    top = _ROW_OF_MARKS * len(marked) + 40

    def x_of(at: Array) -> Array:
        shares: Array = (at - steps.start + 0.5) / (steps.stop - steps.start)
        return (_SIDE * shares).round().astype(int)

    strokes = []
    for curve in curves:
        heights = (np.nan_to_num(curve.values.astype(float)).clip(low, high) - low) / (high - low)
        ys = np.rint(_SIDE - (_SIDE - top) * heights).astype(int)
        is_dense = curve.style == "solid" and len(ys) > _MANY_STEPS
        style = "thin" if is_dense else curve.style
        strokes.append(Stroke(curve.colour, _outline(x_of(curve.steps), ys), style))
    for row, curve in enumerate(marked):
        assert curve.marks is not None
        marks = "".join(f"M{x} {15 + row * _ROW_OF_MARKS}v50" for x in x_of(curve.marks))
        if marks:
            strokes.append(Stroke(curve.colour, Markup(marks)))

    y = axis(quantity, low, high, most=4)
    y = Axis(quantity, [(round(place * (1 - top / _SIDE), 2), text) for place, text in y.ticks])
    keys = [
        Key(curve.colour, curve.name, "dash" if curve.style == "dashed" else "box")
        for curve in curves
        if curve.name
    ]
    x = index_axis(across, steps.start, steps.stop - steps.start)
    return Chart(title, x, y, list(dict.fromkeys(keys)), strokes=strokes)


def _outline(xs: Array, ys: Array) -> Markup:
    if len(xs) == 1:
        return Markup(f"M0 {ys[0]}H{_SIDE}")
    # A point in the middle of a level stretch adds nothing.
    is_needed = np.ones(len(xs), bool)
    is_needed[1:-1] = (ys[1:-1] != ys[:-2]) | (ys[1:-1] != ys[2:])
    points = zip(xs[is_needed], ys[is_needed], strict=True)
    return Markup("M" + " ".join(f"{x} {y}" for x, y in points))


def shaded_image(amounts: Array, colours: Sequence[str], colour_of: Array | int = 0) -> Markup:
    """Return an image of rows × columns. A greater amount is more opaque, and any at all shows.

    `colour_of` has each cell's index into `colours`.
    """
    shades = np.ceil(_SHADES * np.nan_to_num(amounts / (amounts.max() or 1))).clip(0, _SHADES)
    pixels = np.where(amounts > 0, colour_of * _SHADES + np.maximum(shades, 1), 0)
    palette = [[0, 0, 0, 0]]
    for colour in colours:
        for opacity in np.linspace(_LEAST_OPACITY, 1, _SHADES):
            palette.append([*bytes.fromhex(colour[1:]), round(255 * opacity)])
    return png_url(pixels.astype(np.uint8), np.array(palette, np.uint8))


def raster_chart(
    title: str,
    raster: Raster,
    *,
    unit: str = "neuron",
    amounts: Array | None = None,
    colours: Sequence[str] = (BLUE,),
    colour_of: Array | None = None,
    ring: tuple[int, int] | None = None,
) -> Chart:
    """Return a chart of steps across and neurons upwards. `ring` is a step and a neuron.

    `amounts` are drawn in place of the raster's own cells.
    """
    cells = raster.cells if amounts is None else amounts
    if colour_of is None:
        colour_of = np.zeros(cells.shape, int)
    columns, rows = cells.shape
    if columns <= _FEW_STEPS and rows > 1:
        # A gap on either side sets each spike apart.
        cells = np.kron(cells, np.array([[0], [1], [1], [1], [1], [0]]))
        colour_of = np.repeat(colour_of, 6, axis=0)
    steps, neurons = columns * raster.steps_per_cell, rows * raster.neurons_per_cell
    sums = []
    if raster.steps_per_cell > 1:
        sums.append(counted(raster.steps_per_cell, "step"))
    if raster.neurons_per_cell > 1:
        sums.append(counted(raster.neurons_per_cell, unit))
    return Chart(
        title,
        index_axis("step", 0, steps),
        index_axis(unit, 0, neurons),
        # Square roots, so that one spike is still clear beside a cell with many.
        image=shaded_image(np.sqrt(cells.T[::-1]), colours, colour_of.T[::-1]),
        ring=(100 * (ring[0] + 0.5) / steps, 100 * (ring[1] + 0.5) / neurons) if ring else None,
        height=max(rows, HEIGHT),
        remark=f"a cell sums {' × '.join(sums)}" if sums else "",
    )


def block_sums(values: Array, most: int) -> tuple[Array, int]:
    """Return a matrix with sides of at most `most`, and the side of the squares that it sums."""
    side = ceil(max(values.shape) / most)
    for along in (0, 1):
        values = np.add.reduceat(values, np.arange(0, values.shape[along], side), axis=along)
    return values, side


def window_text(window: slice, steps: int) -> str:
    """Say which steps a chart shows, if those are not all."""
    if window.stop - window.start == steps:
        return ""
    shown = window.stop - window.start
    return f"cut to {shown:,} of {steps:,} steps: {window.start:,}–{window.stop - 1:,}"
