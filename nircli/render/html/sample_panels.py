"""One sample of a run: why it got its answer, and what each layer did."""

import numpy as np

from nircli.render.html.charts import (
    BLUE,
    GREEN,
    GREY,
    HEIGHT,
    INK,
    ORANGE,
    Chart,
    Curve,
    Key,
    Panel,
    block_sums,
    downwards,
    index_axis,
    line_chart,
    raster_chart,
    shaded_image,
    window_text,
)
from nircli.render.wording import counted, distinct_numbers, number
from nircli.simulate.plot_data import LayerPlot, SamplePlot
from nircli.workflows.results import Run

_MOST_OTHER_CLASSES = 10
_SCORES = {"sum": "sum so far", "max": "greatest so far", "last": "value", "first": "first spikes"}


def sample_panel(run: Run, sample: SamplePlot, is_open: bool) -> Panel:
    rows = [_layer_charts(layer, run.data.steps) for layer in sample.layers]
    if sample.scores is not None:
        rows[0].insert(0, _score_chart(run, sample))
    facts, badge = [], ""
    if sample.label is not None:
        facts.append(f"label {sample.label}")
        badge = "right" if sample.answer == sample.label else "wrong"
    if sample.answer is not None:
        facts.append(f"answer {sample.answer}")
    texts = _reasons(run, sample)
    return Panel(f"Sample {sample.number:,}", ", ".join(facts), "", rows, is_open, texts, badge)


def _reasons(run: Run, sample: SamplePlot) -> list[str]:
    """Say in words how the answer came about."""
    texts = []
    silent = [each.path for each in sample.layers if each.is_spikes and not each.totals.any()]
    if silent:
        texts.append(f"{silent[0]} has no spike in this sample.")
    if sample.scores is None or sample.answer is None:
        return texts
    scores = sample.scores[-1]
    answer = sample.answer
    label = sample.label
    if scores.argmax() != answer:
        return [
            f"Run again for these plots, this sample got the answer {scores.argmax()}. "
            "Either its data has changed since the run, or rounding decides its answer."
        ]
    if sample.is_silent:
        return [*texts, "Every class scored 0 throughout, so the answer is the first class."]
    is_wrong = label is not None and label != answer
    other = label if label is not None and is_wrong else int(np.argsort(-scores, kind="stable")[1])
    other_name = f"the label, class {other}," if is_wrong else f"class {other}"
    if scores[other] == scores[answer]:
        when = "at the same step" if run.scoring.decode == "first" else number(float(scores[other]))
        verb = "fired first" if run.scoring.decode == "first" else "scored"
        texts.append(
            f"Class {answer} and {other_name} both {verb} {when}. A tie goes to the lower class."
        )
    elif run.scoring.decode == "first":
        step = sample.score_steps[np.argmax(sample.scores.any(axis=1))]
        texts.append(f"Class {answer} fired first, by step {step:,}.")
    else:
        best, second = distinct_numbers(float(scores[answer]), float(scores[other]))
        texts.append(f"Class {answer} scored {best}, and {other_name} scored {second}.")
    return texts


def _score_chart(run: Run, sample: SamplePlot) -> Chart:
    assert sample.scores is not None and sample.answer is not None
    named = {sample.answer: (f"answer {sample.answer}", BLUE)}
    if sample.label is not None and sample.label != sample.answer:
        named = {sample.label: (f"label {sample.label}", BLUE)}
        named[sample.answer] = f"answer {sample.answer}", ORANGE
    ranked = np.argsort(-sample.scores[-1], kind="stable").tolist()
    others = [each for each in ranked if each not in named]
    name = "other classes"
    if len(others) > _MOST_OTHER_CLASSES:
        name = f"the next {_MOST_OTHER_CLASSES} classes"
    curves = [
        Curve(name, GREY, sample.score_steps, sample.scores[:, each], "faint")
        for each in others[:_MOST_OTHER_CLASSES]
    ]
    for each, (name, colour) in named.items():
        curves.append(Curve(name, colour, sample.score_steps, sample.scores[:, each]))
    title = f"{run.scoring.signals[0].name}: the score of each class"
    chart = line_chart(title, _SCORES[run.scoring.decode], curves, slice(0, run.data.steps))
    return chart._replace(legend=chart.legend[::-1])


def _layer_charts(layer: LayerPlot, steps: int) -> list[Chart]:
    charts = []
    unit = "neuron" if layer.traces_are_membranes else "element"
    if layer.raster:
        what = counted(round(layer.totals.sum()), "spike") if layer.is_spikes else "|value|"
        charts.append(raster_chart(f"{layer.path}: {what}", layer.raster, unit=unit))
    if len(layer.shape) == 3 and min(layer.shape[1:]) > 1:
        charts.append(_activity_map(layer))
    if layer.traces:
        charts.append(_trace_chart(layer, unit, steps))
    return charts


def _activity_map(layer: LayerPlot) -> Chart:
    """Return a picture of where a layer of channels × height × width was active."""
    cells, side = block_sums(layer.totals.reshape(layer.shape).sum(axis=0), HEIGHT)
    height, width = cells.shape
    return Chart(
        f"{layer.path}: where it was active",
        index_axis("x", 0, width * side, most=4),
        downwards(index_axis("y", 0, height * side, most=4)),
        image=shaded_image(cells, [BLUE]),
        width=max(60, round(HEIGHT * width / height)),
        remark="all channels and steps",
    )


def _trace_chart(layer: LayerPlot, unit: str, steps: int) -> Chart:
    at = np.arange(layer.window.start, layer.window.stop)
    thresholds = {trace.threshold for trace in layer.traces}
    curves, levels = [], []
    for trace, colour in zip(layer.traces, (BLUE, ORANGE, GREEN), strict=False):
        marks = None if trace.spikes is None else at[trace.spikes]
        curves.append(Curve(f"{unit} {trace.neuron:,}", colour, at, trace.values, marks=marks))
        if trace.threshold is not None:
            # One threshold for all has the colour of text. Else each has the colour of its neuron.
            shade = INK if len(thresholds) == 1 else colour
            levels.append(Curve("", shade, at[:1], np.array([trace.threshold]), "dashed"))
    if len(thresholds) == 1:
        levels = levels[:1]
    title, quantity = ("membranes", "v") if layer.traces_are_membranes else ("values", "value")
    chart = line_chart(f"{layer.path}: {title}", quantity, [*curves, *levels], layer.window)
    legend = list(chart.legend)
    if any(trace.spikes is not None for trace in layer.traces):
        legend.append(Key(GREY, "spike", "mark"))
    if levels:
        legend.append(Key(INK, "threshold", "dash"))
    return chart._replace(legend=legend, remark=window_text(layer.window, steps))
