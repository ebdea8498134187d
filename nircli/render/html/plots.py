"""Histograms as SVG paths and heat maps as small PNG images, for the page to frame."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from nircli import progress
from nircli.render.html.cards import Row
from nircli.render.html.png import png_url
from nircli.render.html.scan import HeatMap, Histogram, change_map, histogram, value_map
from nircli.render.wording import distinct_numbers, number, percent

_MOST_FINE_MAPS = 150
_FINE_ROWS, _COARSE_ROWS = 64, 32
_LEVELS = 30
_FEW_CELLS = 12
_SMALL_CELLS = 1500
_SPIKE = 6

# Red, green, blue and opacity. Fading to the background reads the same on light and dark.
Colour = tuple[int, int, int, int]
Ramp = tuple[Colour, Colour]
_WARM: Ramp = (255, 190, 70, 70), (232, 64, 28, 255)
_COOL: Ramp = (110, 190, 255, 45), (48, 100, 240, 255)
_NOT_FINITE: Colour = (170, 70, 240, 255)


class HistogramPlot(NamedTuple):
    """Each series is (its outline, its figures in words), in a box of `bins` by 100."""

    bins: int
    series: list[tuple[Markup, str]]
    low: str
    high: str
    is_root_scale: bool


class HeatPlot(NamedTuple):
    """`rings` point out cells that are too few and too small to notice; in percent."""

    source: HeatMap
    image: Markup
    gradient: str
    greatest: str
    has_non_finite: bool
    rings: list[tuple[float, float]]


class Plots(NamedTuple):
    histogram: HistogramPlot | None
    heat: HeatPlot | None


def plot_rows(rows: Sequence[Row]) -> dict[Row, Plots]:
    most_rows = _FINE_ROWS if len(rows) <= _MOST_FINE_MAPS else _COARSE_ROWS
    # Each tensor is read for its range, for its histogram and for its map.
    with progress.task("Plotting", 3 * sum(t.nbytes for row in rows for t in row.tensors)):
        return {row: _plots(row, most_rows) for row in rows}


def _plots(row: Row, most_rows: int) -> Plots:
    old, new = row.tensors[0], row.tensors[-1]
    heat = None
    if len(row.tensors) == 1:
        heat = _heat_plot(value_map(new, most_rows), _COOL)
    elif old.shape == new.shape:
        heat = _heat_plot(change_map(old, new, row.tolerance, most_rows), _WARM)
    found = histogram(row.tensors)
    return Plots(found and _histogram_plot(found), heat)


def _histogram_plot(found: Histogram) -> HistogramPlot:
    # As shares, so that tensors of two sizes can be compared.
    counts = np.array([each / max(each.sum(), 1) for each in found.counts])
    peaks = np.sort(counts.max(axis=0)[counts.any(axis=0)])
    # One tall bin, such as the zeros of a pruned tensor, would flatten all the others.
    is_root_scale = len(peaks) > 3 and bool(peaks[-1] > _SPIKE * peaks[-3])
    scaled = (counts / peaks[-1]) ** (0.5 if is_root_scale else 1)
    heights = np.where(counts > 0, np.maximum(np.rint(97 * scaled), 2), 0).astype(int)
    series = []
    for row, summary in zip(heights.tolist(), found.summaries, strict=True):
        steps = "".join(f"V{100 - height}h{len(list(run))}" for height, run in groupby(row))
        facts = [] if summary.mean is None else [f"mean {number(summary.mean, 3)}"]
        if summary.zeros:
            facts.append(f"{percent(summary.zeros, summary.size)} zeros")
        if odd := summary.nans + summary.infinities:
            facts.append(f"{odd:,} not finite")
        series.append((Markup(f"M0 100{steps}V100"), ", ".join(facts)))
    low, high = found.low, found.high
    ends = distinct_numbers(low, high) if low < high else (number(low), number(high))
    return HistogramPlot(counts.shape[1], series, *ends, is_root_scale)


def _heat_plot(heat: HeatMap, ramp: Ramp) -> HeatPlot:
    is_finite = np.isfinite(heat.cells)
    finite = np.where(is_finite, heat.cells, 0)
    greatest = float(finite.max())
    # Whatever is not zero shows, however small.
    levels = np.maximum(np.ceil(finite / (greatest or 1) * _LEVELS), finite > 0)
    pixels = np.where(is_finite, levels, _LEVELS + 1).astype(np.uint8)
    palette = np.vstack([np.zeros(4), np.linspace(*ramp, _LEVELS), _NOT_FINITE]).astype(np.uint8)
    lit = np.argwhere(pixels)
    centres = (100 * (lit + 0.5) / pixels.shape).round(1).tolist() if len(lit) <= _FEW_CELLS else []
    return HeatPlot(
        heat,
        image=png_url(pixels, palette),
        gradient=",".join(f"#{bytes(colour).hex()}" for colour in ramp),
        greatest=number(greatest, 3),
        has_non_finite=not is_finite.all(),
        rings=[(x, y) for y, x in centres if pixels.size > _SMALL_CELLS],
    )
