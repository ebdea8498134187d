"""One self-contained page for a run: each layer's spikes, membranes and activity."""

from collections.abc import Iterator
from math import isfinite

import numpy as np

from nircli.frameworks.dynamics import Dynamics
from nircli.model.tensor import Array
from nircli.render.captions import node_caption
from nircli.render.html.charts import BLUE, GREY, Chart, Panel, Trace, liveliest, raster, traces
from nircli.render.html.templating import rendered
from nircli.render.runs import (
    accuracy_text,
    arithmetic_text,
    expectation_text,
    input_text,
    run_notes,
    share,
)
from nircli.render.wording import counted
from nircli.simulate.plot_window import PlotWindow
from nircli.workflows.results import Run


def run_page(run: Run) -> str:
    source = f" from {run.stimulus.label}" if run.stimulus.label else ""
    summary = (
        f"{input_text(run.stimulus, run.options)}{source}, like {arithmetic_text(run.program)}"
    )
    totals = [("Neurons", f"{sum(layer.size for layer in run.layers):,}")]
    totals.append(("Spikes", f"{sum(layer.spikes or 0 for layer in run.layers):,}"))
    totals.append(("Synaptic operations", f"{run.synaptic_ops:,}"))
    totals += [] if run.accuracy is None else [("Accuracy", share(run.accuracy))]
    notes = [] if run.min_accuracy is None else [accuracy_text(run)]
    notes += [expectation_text(run.expect)] if run.expect else []
    verdict = ("Fails" if run.failed else "Passes") if notes else ""
    if left_out := sum(layer.path not in run.plots for layer in run.layers):
        notes.append(f"To stay small, this page leaves out {counted(left_out, 'layer')}.")
    return rendered(
        "run.html",
        is_in_notebook=False,
        command="run",
        title=run.program.circuit.root.label,
        verdict=verdict,
        summary=summary,
        notes=[*notes, *run_notes(run)],
        totals=totals,
        panels=list(_panels(run)),
    )


def _panels(run: Run) -> Iterator[Panel]:
    program, layers = run.program, {layer.path: layer for layer in run.layers}
    for path, (output, membrane) in run.plots.items():
        sources = [feed.source for feed in program.schedule.feeds[path]]
        if path not in layers and len(sources) == 1 and sources[0] in layers:
            continue
        charts, activity = [], np.abs(output.values).sum(axis=0)
        if path in program.spiking or np.isin(output.values, (0, 1)).all():
            charts.append(raster(output))
        elif membrane is None:
            lines = [line for _, line in liveliest(output, activity)]
            charts.append(traces("Values in sample 0", "value", lines, output.steps))
        if membrane:
            charts.append(_membranes(program.dynamics[path], membrane, activity))
        facts = ""
        if layer := layers.get(path):
            quantity = "mean |v|" if layer.rate is None else "spikes a neuron"
            line = Trace("", BLUE, layer.over_time)
            charts.append(traces("All samples", quantity, [line], slice(0, run.stimulus.steps)))
            if layer.rate is not None:
                facts = f"rate {share(layer.rate)} · {layer.silent:,} silent"
                facts += f" · {layer.saturated:,} saturated"
        yield Panel(path, node_caption(program.circuit.root, path), facts, charts)


def _membranes(dynamics: Dynamics, membrane: PlotWindow, activity: Array) -> Chart:
    chosen = liveliest(membrane, activity)
    lines = [line for _, line in chosen]
    if (threshold := dynamics.threshold) is not None:
        levels = {float(threshold.flat[n if threshold.ndim else 0]) for n, _ in chosen}
        if len(levels) == 1 and isfinite(level := levels.pop()):
            lines.append(Trace("threshold", GREY, np.full(len(membrane.values), level), True))
    return traces("Membranes in sample 0", "v", lines, membrane.steps)
