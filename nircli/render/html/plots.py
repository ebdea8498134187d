"""Histograms as SVG paths and heat maps as small PNG images, for the page to frame."""

from base64 import b64encode
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from nircli import progress
from nircli.compare.tensors.movement import resting_lengths
from nircli.render.html.cards import Row
from nircli.render.html.charts import Axis, index_axis
from nircli.render.html.png import png_url
from nircli.render.html.scan import FINE_ROWS, HeatMap, Histogram, Scan, Values, histogram
from nircli.render.wording import distinct_numbers, number, percent

# Each of these numbers of maps that a page passes halves their sides.
_CROWDS = 60, 200
_LEVELS = 60
# Every map has this scale: powers of ten of its tensor's root mean square.
_LEAST_POWER, _GREATEST_POWER = -3, 1
_STEPS_PER_HALVING = 1024
_FEW_CELLS = 12
_SMALL_CELLS = 1500
_SPIKE = 6

# Red, green, blue and opacity. Fading to the background reads the same on light and dark.
Colour = tuple[int, int, int, int]
# A colour for each power of ten.
Ramp = tuple[Colour, ...]
_WARM: Ramp = (
    (255, 214, 110, 50),
    (255, 200, 70, 120),
    (250, 150, 35, 205),
    (222, 48, 28, 255),
    (140, 10, 70, 255),
)
_COOL: Ramp = (
    (130, 205, 255, 30),
    (120, 200, 255, 60),
    (100, 185, 255, 110),
    (56, 116, 240, 225),
    (50, 40, 190, 255),
)
_NOT_FINITE: Colour = (170, 70, 240, 255)


class HistogramPlot(NamedTuple):
    """Each series is (its outline, its figures in words), in a box of `bins` by 100."""

    bins: int
    series: list[tuple[Markup, str]]
    low: str
    high: str
    remark: str


class HeatPlot(NamedTuple):
    """`rings` point out cells that are too few and too small to notice; in percent.

    `codes` has the cells' values for the pointer, as page.js reads them.
    """

    source: HeatMap
    image: Markup
    gradient: str
    greatest: float
    typical: str
    codes: Markup
    x: Axis
    y: Axis
    has_non_finite: bool
    rings: list[tuple[float, float]]


class Plots(NamedTuple):
    histogram: HistogramPlot | None
    heat: HeatPlot | None


def plot_rows(rows: Sequence[Row]) -> dict[Row, Plots]:
    most_rows = FINE_ROWS >> sum(len(rows) > crowd for crowd in _CROWDS)
    with progress.task("Plotting", sum(t.nbytes for row in rows for t in row.tensors)):
        return {row: _plots(row, most_rows) for row in rows}


def _plots(row: Row, most_rows: int) -> Plots:
    heat = None
    if row.tensors[0].shape == row.tensors[-1].shape:
        values, cells = (row.scan or Scan(row.tensors, most_rows, row.tolerance)).finished()
        typical = next(filter(None, map(_root_mean_square, values)), 1.0)
        heat = _heat_plot(cells, typical, _COOL if len(values) == 1 else _WARM)
    else:
        values = [Scan([tensor], 1).finished()[0][0] for tensor in row.tensors]
    found = histogram(values)
    return Plots(found and _histogram_plot(found), heat)


def _root_mean_square(values: Values) -> float:
    sample = values.sample
    return resting_lengths(sample / sample.size**0.5).old if sample.size else 0.0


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
    remarks = ["square-root scale"] * is_root_scale + ["sampled"] * found.is_sampled
    return HistogramPlot(counts.shape[1], series, *ends, ", ".join(remarks))


def _heat_plot(heat: HeatMap, typical: float, ramp: Ramp) -> HeatPlot:
    is_finite = np.isfinite(heat.cells)
    finite = np.where(is_finite, heat.cells, 0)
    greatest = float(finite.max())
    with np.errstate(all="ignore"):
        powers = np.log10(finite) - np.log10(typical)
        halvings = np.log2(greatest) - np.log2(finite)
    shares = (powers - _LEAST_POWER) / (_GREATEST_POWER - _LEAST_POWER)
    # Whatever is not zero shows, however small.
    levels = np.clip(np.ceil(shares * _LEVELS), finite > 0, _LEVELS)
    pixels = np.where(is_finite, levels, _LEVELS + 1).astype(np.uint8)
    steps = np.linspace(0, len(ramp) - 1, _LEVELS)
    shades = np.array(
        [np.interp(steps, range(len(ramp)), part) for part in zip(*ramp, strict=True)]
    )
    palette = np.vstack([np.zeros(4), shades.T, _NOT_FINITE]).astype(np.uint8)
    codes = np.where(finite > 0, np.minimum(1 + np.rint(halvings * _STEPS_PER_HALVING), 65534), 0)
    lit = np.argwhere(pixels)
    centres = (100 * (lit + 0.5) / pixels.shape).round(1).tolist() if len(lit) <= _FEW_CELLS else []
    down = index_axis("row", 0, heat.rows, most=3) if heat.rows > 1 else Axis("", [])
    return HeatPlot(
        heat,
        image=png_url(pixels, palette),
        gradient=",".join(f"#{bytes(colour).hex()}" for colour in ramp),
        greatest=greatest,
        typical=number(typical, 3),
        codes=Markup(b64encode(np.where(is_finite, codes, 65535).astype("<u2").tobytes()).decode()),
        x=index_axis("column" if heat.rows > 1 else "index", 0, heat.columns, most=4),
        y=Axis(down.label, [(round(100 - place, 2), text) for place, text in down.ticks]),
        has_non_finite=not is_finite.all(),
        rings=[(x, y) for y, x in centres if pixels.size > _SMALL_CELLS],
    )
