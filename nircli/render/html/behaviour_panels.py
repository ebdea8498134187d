"""The part of a diff's page that lays the two runs over each other."""

from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from nircli.compare.behaviour import Behaviour, LayerBehaviour
from nircli.render import behaviour as words
from nircli.render.html.charts import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    Chart,
    Curve,
    Key,
    Panel,
    line_chart,
    raster_chart,
    window_text,
)
from nircli.simulate.plot_data import SpikeOverlay, ValueOverlay

# How strongly a spike of both models is drawn. One that differs has 1.
_SHARED_SPIKE = 0.2


class BehaviourSection(NamedTuple):
    """The behaviour part of a page. Each of `gates` is a text, and whether the gate fails."""

    heading: str
    scores: list[str]
    notes: list[str]
    remarks: list[str]
    gates: list[tuple[str, bool]]
    blame: list[list[str]]
    panels: list[Panel]


def behaviour_section(behaviour: Behaviour, files: tuple[str, str]) -> BehaviourSection:
    title = words.heading(behaviour)
    return BehaviourSection(
        heading=title[0].upper() + title[1:],
        scores=words.scores(behaviour),
        notes=[*words.reading_texts(behaviour), *words.notes(behaviour)],
        remarks=words.first_text(behaviour),
        gates=list(words.gate_texts(behaviour)),
        blame=[words.blame_cells(each) for each in behaviour.blame or ()],
        panels=_panels(behaviour, _side_names(behaviour, files)),
    )


def _side_names(behaviour: Behaviour, files: tuple[str, str]) -> tuple[str, str]:
    """Return the shortest names that tell A and B apart."""
    a, b = (PurePath(file).name for file in files)
    if a == b:
        a, b = files
    if a == b:
        a, b = (f"{PurePath(a).name} like {side.reading.like}" for side in behaviour.sides)
    return f"A ({a})", f"B ({b})"


def _panels(behaviour: Behaviour, names: tuple[str, str]) -> list[Panel]:
    """Return a panel for each layer. Only the first layer that differs starts open."""
    if behaviour.data is None:
        return []
    overlays = behaviour.plots() if behaviour.plots else {}
    panels = []
    own_outputs = [
        output
        for output in behaviour.outputs
        if output.node in overlays and output not in behaviour.layers
    ]
    for layer in (*behaviour.layers, *own_outputs):
        name, rate, state = words.layer_cells(layer)
        overlay, rows = overlays.get(layer.node), []
        if isinstance(overlay, SpikeOverlay):
            rows.append([_spike_chart(layer, overlay, names)])
        elif overlay:
            rows.append([_value_chart(layer, overlay, names, behaviour.data.steps)])
        panels.append(Panel(name, state, rate, rows, is_open=layer is behaviour.first))
    return panels


def _spike_chart(layer: LayerBehaviour, overlay: SpikeOverlay, names: tuple[str, str]) -> Chart:
    both = overlay.in_both.cells
    in_a = overlay.more_in_a.cells
    in_b = overlay.more_in_b.cells
    differences = np.maximum(in_a, in_b)
    colour_of = np.select([differences == 0, in_a >= in_b], [0, 1], 2)
    amounts = np.where(
        differences > 0,
        differences / (differences.max() or 1),
        _SHARED_SPIKE * both / (both.max() or 1),
    )
    chart = raster_chart(
        f"Spikes in sample {overlay.sample:,}",
        overlay.in_both,
        amounts=amounts,
        colours=(GREY, BLUE, ORANGE),
        colour_of=colour_of,
        ring=(layer.first.step, layer.neuron) if layer.first else None,
    )
    legend = [Key(GREY, "in both")]
    legend += [Key(BLUE, f"only in {names[0]}"), Key(ORANGE, f"only in {names[1]}")]
    if layer.first:
        place = f"step {layer.first.step:,}, neuron {layer.neuron:,}"
        legend.append(Key(INK, f"the first difference: {place}", "ring"))
    return chart._replace(legend=legend)


def _value_chart(
    layer: LayerBehaviour, overlay: ValueOverlay, names: tuple[str, str], steps: int
) -> Chart:
    window = overlay.window
    at = np.arange(window.start, window.stop)
    marks = np.array([layer.first.step]) if layer.first else None
    curves = [
        Curve(names[0], BLUE, at, overlay.a),
        Curve(names[1], ORANGE, at, overlay.b, "dashed", marks),
    ]
    title = f"Element {overlay.element:,} in sample {overlay.sample:,}"
    chart = line_chart(title, "value", curves, window)
    legend = list(chart.legend)
    if layer.first:
        legend.append(Key(ORANGE, f"the first difference: step {layer.first.step:,}", "mark"))
    return chart._replace(legend=legend, remark=window_text(window, steps))
