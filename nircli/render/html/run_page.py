"""The page of a run: what the model gets wrong, and why."""

from math import ceil

import numpy as np

from nircli.errors import listing
from nircli.model.blocks import Shape
from nircli.model.tensor import Array
from nircli.render.expectations import expectation_texts
from nircli.render.html.charts import BLUE, Chart, Curve, Panel, line_chart
from nircli.render.html.limits import FILE_LIMITS, Limits
from nircli.render.html.mistakes import mistakes_of
from nircli.render.html.sample_panels import sample_panel
from nircli.render.html.templating import rendered
from nircli.render.readings import reading_text, scoring_text
from nircli.render.runs import accuracy_text, input_text, run_notes, share
from nircli.render.wording import counted, shape_text
from nircli.simulate.activity import LayerActivity
from nircli.simulate.plot_data import MOST_COLUMNS
from nircli.workflows.results import Run

_MOST_LAYERS = 40
_MOST_RANGES = 30


def run_page(run: Run, limits: Limits = FILE_LIMITS) -> str:
    assert run.plots
    plots = run.plots()
    most_samples = max(1, limits.layer_plots // len(plots.samples[0].layers))
    samples = {
        sample.number: sample_panel(run, sample, is_open=place == 0)
        for place, sample in enumerate(plots.samples[:most_samples])
    }
    mistakes = None
    if run.labels is not None:
        mistakes = mistakes_of(run.labels, run.answers[:, 0], run.confusion)
    cuts = []
    if plots.layers_left_out:
        left_out = counted(plots.layers_left_out, "layer")
        cuts.append(f"To stay small, each sample leaves out {left_out} in the middle of the model.")
    if len(run.layers) > _MOST_LAYERS:
        cuts.append(f"Only the first {_MOST_LAYERS} of {len(run.layers):,} layers are listed.")
    summary = input_text(run.data)
    if run.data.label:
        summary += f" from {run.data.label}"
    verdict = ""
    if run.min_accuracy is not None or run.expect:
        verdict = "Fails" if run.failed else "Passes"
    return rendered(
        "run.html",
        is_in_notebook=limits.is_in_notebook,
        command="run",
        title=run.file,
        verdict=verdict,
        summary=summary,
        notes=_notes(run),
        totals=_totals(run),
        cuts=cuts,
        mistakes=mistakes,
        samples=samples,
        layers=[
            _layer_panel(layer, plots.shapes[layer.path], run.data.steps)
            for layer in run.layers[:_MOST_LAYERS]
        ],
    )


def _notes(run: Run) -> list[str]:
    notes = [reading_text(run.reading)]
    if run.accuracy is not None:
        notes.append(f"{accuracy_text(run)}; scored by {scoring_text(run.scoring)}")
    if run.expect:
        notes += expectation_texts(run.expect)
    return [*notes, *run_notes(run)]


def _totals(run: Run) -> list[tuple[str, str]]:
    totals = [] if run.accuracy is None else [("Accuracy", share(run.accuracy))]
    return [
        *totals,
        ("Neurons", f"{sum(layer.size for layer in run.layers):,}"),
        ("Spikes", f"{sum(layer.spikes or 0 for layer in run.layers):,}"),
        ("Synaptic operations", f"{run.synaptic_ops:,}"),
    ]


def _layer_panel(layer: LayerActivity, shape: Shape, steps: int) -> Panel:
    """Return what one layer did over all samples."""
    caption = f"{layer.type} {shape_text(shape)}"
    bins = len(layer.over_time)
    middles = (np.arange(bins) + 0.5) * steps / bins - 0.5
    curves = [Curve("", BLUE, middles, layer.over_time)]
    quantity = "mean |v|" if layer.rate is None else "spikes a neuron"
    charts = [line_chart("Activity over time", quantity, curves, slice(0, steps))]
    if layer.rate is None:
        return Panel(layer.path, caption, "", [charts])
    if layer.size > 1:
        charts.append(_rate_chart(layer))
    facts = f"rate {share(layer.rate)} · {layer.silent:,} silent · {layer.saturated:,} saturated"
    texts = _neuron_lists(layer.shares == 0, shape, "Silent {}, which never fire")
    texts += _neuron_lists(layer.shares == 1, shape, "Saturated {}, which fire at every step")
    return Panel(layer.path, caption, facts, [charts], texts=texts)


def _rate_chart(layer: LayerActivity) -> Chart:
    """Return the neurons' rates, from the most active to the least."""
    gap = ceil(layer.size / MOST_COLUMNS)
    ranks = np.union1d(np.arange(0, layer.size, gap), [layer.size - 1])
    rates = 100 * np.sort(layer.shares)[::-1][ranks]
    curves = [Curve("", BLUE, ranks, rates)]
    across = "neurons, the most active first"
    return line_chart(
        "How often each neuron fires", "% of steps", curves, slice(0, layer.size), across
    )


def _neuron_lists(is_listed: Array, shape: Shape, opening: str) -> list[str]:
    """List some neurons by their number in the flattened layer, and any whole channels of them."""
    if not is_listed.any():
        return []
    texts = [f"{opening.format('neurons')}: {_ranges(is_listed)}"]
    if len(shape) > 1:
        is_whole_channel = np.asarray(is_listed.reshape(shape[0], -1).all(axis=1))
        if is_whole_channel.any():
            texts.append(f"{opening.format('channels')}: {_ranges(is_whole_channel)}")
    return texts


def _ranges(is_listed: Array) -> str:
    """Return the true places as a list such as "3, 7–9"."""
    edges = np.flatnonzero(np.diff(is_listed, prepend=False, append=False)).reshape(-1, 2)
    shown = edges[:_MOST_RANGES].tolist()
    texts = [f"{start}–{stop - 1}" if stop - start > 1 else f"{start}" for start, stop in shown]
    rest = int(np.diff(edges[_MOST_RANGES:]).sum())
    return listing(texts, _MOST_RANGES) + (f" and {rest:,} more" if rest else "")
