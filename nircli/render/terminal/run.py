"""`nir run` on a terminal."""

from collections.abc import Sequence

import numpy as np

from nircli.model.tensor import Array
from nircli.render.expectations import expectation_texts
from nircli.render.readings import reading_text
from nircli.render.runs import (
    accuracy_text,
    input_text,
    operations_text,
    run_notes,
    score_texts,
    share,
)
from nircli.render.terminal.lines import (
    ADDED,
    CHANGED,
    NOTICE,
    QUIET,
    REMOVED,
    STRONG,
    TYPE,
    Line,
    line,
    table,
    wrapped,
)
from nircli.render.wording import configuration_texts
from nircli.simulate.activity import LayerActivity
from nircli.workflows.results import Expectation, Run

_BARS = "▁▂▃▄▅▆▇█"
_HEADINGS = ("layer", "type", "neurons", "rate", "silent", "saturated")
_FEWEST_BARS, _MOST_BARS = 12, 60


def run_lines(run: Run, width: int = 80, saved: str | None = None) -> list[Line]:
    source = f" from {run.data.label}" if run.data.label else ""
    start = line((run.file, STRONG), " on ")
    lines = [*wrapped(start, input_text(run.data) + source, width, indent=2)]
    lines += wrapped(line(), reading_text(run.reading), width, 2, QUIET)
    lines += _layer_lines(run.layers, width)
    lines.append(line(operations_text(run)))
    for note in run_notes(run):
        lines += wrapped(line(("note: ", NOTICE)), note, width, indent=6)
    for text in score_texts(run):
        lines += wrapped(line(), text, width, 2)
    if run.accuracy is not None:
        colour = ""
        if run.min_accuracy is not None:
            colour = REMOVED if run.is_inaccurate else ADDED
        lines += wrapped(line(), accuracy_text(run), width, 2, f"{STRONG} {colour}")
    if run.expect:
        lines += expectation_lines(run.expect, width)
    said = [f"wrote {saved}"] if saved else []
    return lines + [line((text, QUIET)) for text in said + configuration_texts(run.config)]


def expectation_lines(expect: Expectation, width: int) -> list[Line]:
    verdict, *findings = expectation_texts(expect)
    colour = REMOVED if expect.first else ADDED
    lines = [*wrapped(line(), verdict, width, 2, f"{STRONG} {colour}")]
    for text in findings:
        lines += wrapped(line("  "), text, width, 4)
    return lines


def _layer_lines(layers: Sequence[LayerActivity], width: int) -> list[Line]:
    if not layers:
        return []
    figures = [_HEADINGS[2:], *map(_figures, layers)]
    sizes = [max(map(len, column)) for column in zip(*figures, strict=True)]
    heading, *cells = ([c.rjust(n) for c, n in zip(row, sizes, strict=True)] for row in figures)
    rows = [[line((text, QUIET)) for text in (*_HEADINGS[:2], *heading)]]
    for layer, (size, rate, silent, saturated) in zip(layers, cells, strict=True):
        alarms = (
            REMOVED if count == layer.size else "" for count in (layer.silent, layer.saturated)
        )
        counts = map(line, zip((silent, saturated), alarms, strict=True))
        rows.append(
            [line((layer.path, STRONG)), line((layer.type, TYPE)), line(size), line(rate), *counts]
        )
    used = table(rows)[0].cell_len + 2
    bars = min(max(width - used, _FEWEST_BARS), _MOST_BARS)
    last = [
        line(("over time", QUIET)),
        *(line((sparkline(x.over_time, bars), CHANGED)) for x in layers),
    ]
    return table([[*row, cell] for row, cell in zip(rows, last, strict=True)])


def _figures(layer: LayerActivity) -> tuple[str, ...]:
    if layer.rate is None:
        return f"{layer.size:,}", "-", "-", "-"
    return f"{layer.size:,}", share(layer.rate), f"{layer.silent:,}", f"{layer.saturated:,}"


def sparkline(values: Array, most: int) -> str:
    """Return a bar for each stretch of time, up to the layer's own peak. A dot is silence."""
    count = min(len(values), most)
    bins = np.arange(len(values)) * count // len(values)
    means = np.bincount(bins, values) / np.bincount(bins)
    levels = np.ceil(means / (means.max() or 1) * len(_BARS)).astype(int)
    return "".join(("·" + _BARS)[level] for level in levels)
