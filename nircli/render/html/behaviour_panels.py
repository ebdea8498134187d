"""The part of a diff's page that lays the two runs over each other."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nircli.compare.behaviour import Behaviour, LayerBehaviour
from nircli.render import behaviour as words
from nircli.render.html.charts import BLUE, ORANGE, Chart, Panel, Trace, raster, traces
from nircli.simulate.plot_window import PlotWindow


class BehaviourSection(NamedTuple):
    """`gates` are (text, whether it is broken)."""

    heading: str
    scores: list[str]
    remarks: list[str]
    gates: list[tuple[str, bool]]
    blame: list[list[str]]
    panels: list[Panel]


def behaviour_section(behaviour: Behaviour) -> BehaviourSection:
    title = words.heading(behaviour)
    return BehaviourSection(
        title[0].upper() + title[1:],
        words.scores(behaviour),
        words.first_text(behaviour),
        list(words.gate_texts(behaviour)),
        [words.blame_cells(each) for each in behaviour.blame or ()],
        list(_panels(behaviour)),
    )


def _panels(behaviour: Behaviour) -> Iterator[Panel]:
    """Only the first layer that differs starts open."""
    program, first = behaviour.programs[0], behaviour.first
    for layer in (*behaviour.layers, *behaviour.outputs):
        sources = {feed.source for feed in program.schedule.feeds[layer.node]}
        repeats = (
            layer in behaviour.outputs
            and len(sources) == 1
            and sources <= {x.node for x in behaviour.layers}
        )
        if repeats and layer is not first:
            continue
        name, rate, state = words.layer_cells(layer)
        plots = behaviour.plots.get(layer.node)
        is_spiking = layer.node in program.spiking and layer.to in behaviour.programs[1].spiking
        charts = [_overlay(layer, *plots, is_spiking)] if plots else []
        yield Panel(name, state, rate, charts, layer is first)


def _overlay(layer: LayerBehaviour, a: PlotWindow, b: PlotWindow, is_spiking: bool) -> Chart:
    moment = layer.first
    if is_spiking:
        is_shown = (
            moment and moment.sample == a.sample and a.steps.start <= moment.step < a.steps.stop
        )
        return raster(a, b, marked=(moment.step, layer.neuron) if moment and is_shown else None)
    column = int(np.abs(a.values - b.values).max(axis=0).argmax())
    lines = [Trace("A", BLUE, a.values[:, column]), Trace("B", ORANGE, b.values[:, column], True)]
    return traces(f"Element {a.first + column:,} in sample {a.sample:,}", "value", lines, a.steps)
