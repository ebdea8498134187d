"""The plots of a tensor: a histogram, and a heat map."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from nircli import progress
from nircli.compare.tensors.movement import resting_lengths
from nircli.model.summary import Summary
from nircli.render.html.cards import Row
from nircli.render.html.heat_maps import HeatPlot, heat_plot
from nircli.render.html.scan import Histogram, Scan, Values, histogram
from nircli.render.wording import distinct_numbers, number, percent

# With more plots than each of these, the sides of a page's heat maps are halved.
_PLOT_COUNTS = 60, 200
# A bin this many times as tall as the third tallest would hide the others.
_TALL_BIN = 6


class HistogramPlot(NamedTuple):
    """A histogram in a box of `bins` by 100. A series is an SVG outline and a caption."""

    bins: int
    series: list[tuple[Markup, str]]
    low: str
    high: str
    remark: str


class Plots(NamedTuple):
    histogram: HistogramPlot | None
    heat: HeatPlot | None


def plot_rows(rows: Sequence[Row], heat_map_rows: int) -> dict[Row, Plots]:
    for count in _PLOT_COUNTS:
        if len(rows) > count:
            heat_map_rows //= 2
    with progress.task("Plotting", sum(tensor.nbytes for row in rows for tensor in row.tensors)):
        return {row: _plots(row, heat_map_rows) for row in rows}


def _plots(row: Row, heat_map_rows: int) -> Plots:
    heat, shape = None, row.tensors[0].shape
    if shape == row.tensors[-1].shape:
        scan = row.scan or Scan(row.tensors, heat_map_rows, row.tolerance)
        values, cells = scan.finished()
        typical = _root_mean_square(values[0]) or _root_mean_square(values[-1]) or 1.0
        heat = heat_plot(cells, shape, typical, row.axis_names, is_change=len(values) == 2)
    else:
        values = []
        for tensor in row.tensors:
            values += Scan([tensor], 1).finished()[0]
    found = histogram(values)
    return Plots(_histogram_plot(found) if found else None, heat)


def _root_mean_square(values: Values) -> float:
    sample = values.sample
    return resting_lengths(sample / sample.size**0.5).old if sample.size else 0.0


def _histogram_plot(found: Histogram) -> HistogramPlot:
    # Shares, not counts, so that tensors of two sizes can be compared.
    shares = np.array([counts / max(counts.sum(), 1) for counts in found.counts])
    peaks = np.sort(shares.max(axis=0)[shares.any(axis=0)])
    scaled, remarks = shares / peaks[-1], []
    if len(peaks) > 3 and peaks[-1] > _TALL_BIN * peaks[-3]:
        scaled = np.sqrt(scaled)
        remarks.append("square-root scale")
    if found.is_sampled:
        remarks.append("sampled")
    heights = np.where(shares > 0, np.maximum(np.rint(97 * scaled), 2), 0).astype(int)
    series = [
        (_outline(row), _caption(summary))
        for row, summary in zip(heights.tolist(), found.summaries, strict=True)
    ]
    if found.low < found.high:
        low, high = distinct_numbers(found.low, found.high)
    else:
        low = high = number(found.low)
    return HistogramPlot(shares.shape[1], series, low, high, ", ".join(remarks))


def _outline(heights: Sequence[int]) -> Markup:
    steps = "".join(f"V{100 - height}h{len(list(run))}" for height, run in groupby(heights))
    return Markup(f"M0 100{steps}V100")


def _caption(summary: Summary) -> str:
    facts = []
    if summary.mean is not None:
        facts.append(f"mean {number(summary.mean, 3)}")
    if summary.zeros:
        facts.append(f"{percent(summary.zeros, summary.size)} zeros")
    if not_finite := summary.nans + summary.infinities:
        facts.append(f"{not_finite:,} not finite")
    return ", ".join(facts)
