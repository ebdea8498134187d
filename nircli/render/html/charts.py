"""Rasters and traces, with their axes."""

from collections.abc import Sequence
from math import ceil, floor, inf, log10
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from nircli.model.tensor import Array
from nircli.render.html.png import png_url
from nircli.simulate.plot_window import PlotWindow

# Each reads on light and on dark.
BLUE, ORANGE, GREY = "#3d7bf0", "#e8781c", "#8d96a8"
_TRACE_COLOURS = (BLUE, ORANGE, "#22a06b", "#b25ce0")
_HEIGHT, _FEW_STEPS = 150, 60


class Axis(NamedTuple):
    """`ticks` are (percent along the axis, text)."""

    label: str
    ticks: list[tuple[float, str]]


class Chart(NamedTuple):
    """`lines` are (colour, is dashed, outline in a box of 1,000). `ring` is in percent."""

    title: str
    x: Axis
    y: Axis
    legend: Sequence[tuple[str, str]] = ()
    image: Markup | None = None
    lines: Sequence[tuple[str, bool, Markup]] = ()
    ring: tuple[float, float] | None = None
    height: int = _HEIGHT


class Panel(NamedTuple):
    title: str
    caption: str
    facts: str
    charts: Sequence[Chart]
    is_open: bool = True


class Trace(NamedTuple):
    name: str
    colour: str
    values: Array
    is_dashed: bool = False


def axis(label: str, low: float, high: float, *, is_whole: bool = False, most: int = 5) -> Axis:
    """Return an axis with ticks at round numbers."""
    rough = (high - low) / most
    power = 10.0 ** floor(log10(rough))
    step = max(next(n * power for n in (1, 2, 5, 10) if n * power >= rough), is_whole)
    values = (n * step for n in range(ceil(low / step), floor(high / step) + 1))
    return Axis(
        label,
        [
            (round(100 * (v - low) / (high - low), 2), f"{v:,.0f}" if is_whole else f"{v:.4g}")
            for v in values
        ],
    )


def index_axis(label: str, start: int, count: int, most: int = 5) -> Axis:
    """Return an axis of cells, each with its tick in the middle."""
    return axis(label, start - 0.5, start + count - 0.5, is_whole=True, most=most)


def raster(*plots: PlotWindow, marked: tuple[int, int] | None = None) -> Chart:
    """Return one layer's spikes, or two runs' over each other. `marked` is a step and a neuron."""
    first = plots[0]
    steps, neurons = first.values.shape
    a, b = first.values, plots[-1].values
    colours = [BLUE] if len(plots) == 1 else [GREY, BLUE, ORANGE]
    pixels = np.select([a > b, b > a, a != 0], [2, 3, 1]).astype(np.uint8)
    if steps <= _FEW_STEPS:  # a gap on either side sets each spike apart
        pixels = np.kron(pixels, np.array([[0], [1], [1], [1], [1], [0]], np.uint8))
    palette = np.array([[0] * 4, *([*bytes.fromhex(c[1:]), 255] for c in colours)], np.uint8)
    part = f" ({neurons:,} of {first.size:,})" if neurons < first.size else ""
    ring = marked and (
        100 * (marked[0] - first.steps.start + 0.5) / steps,
        100 * (marked[1] - first.first + 0.5) / neurons,
    )
    return Chart(
        f"Spikes in sample {first.sample:,}",
        index_axis("step", first.steps.start, steps),
        index_axis(f"neuron{part}", first.first, neurons),
        list(zip(colours, ("both", "more in A", "more in B"), strict=True)) if colours[1:] else (),
        png_url(pixels.T[::-1], palette),
        ring=ring,
        height=neurons * max(1, round(_HEIGHT / neurons)),
    )


def traces(title: str, quantity: str, lines: Sequence[Trace], steps: slice) -> Chart:
    """Return lines whose values are spread evenly over `steps`."""
    low = min(0.0, *(float(each.values.min()) for each in lines))
    high = max(0.0, *(float(each.values.max()) for each in lines))
    low, high = (low, high) if 1e-300 < high - low < inf else (0.0, 1.0)
    drawn = []
    for _, colour, values, is_dashed in lines:
        values = np.repeat(values, 2) if len(values) == 1 else values
        xs = (np.arange(len(values)) + 0.5) * 1000 / len(values)
        ys = 1000 * (high - values.clip(low, high)) / (high - low)
        points = "L".join(f"{x:.0f} {y:.0f}" for x, y in zip(xs, ys, strict=True))
        drawn.append((colour, is_dashed, Markup(f"M{points}")))
    x = index_axis("step", steps.start, steps.stop - steps.start)
    legend = [(each.colour, each.name) for each in lines if each.name]
    return Chart(title, x, axis(quantity, low, high), legend, lines=drawn)


def liveliest(window: PlotWindow, activity: Array) -> list[tuple[int, Trace]]:
    """Return traces of a few neurons, with their numbers, from the most active down the ranks."""
    ranked = np.argsort(-activity, kind="stable")[: max(1, np.count_nonzero(activity))]
    chosen = ranked[:: max(1, len(ranked) // len(_TRACE_COLOURS))].tolist()
    return [
        (window.first + n, Trace(f"neuron {window.first + n}", colour, window.values[:, n]))
        for n, colour in zip(chosen, _TRACE_COLOURS, strict=False)
    ]
