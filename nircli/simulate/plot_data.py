"""What the plots of a run show: one sample's signals, made small enough to draw."""

from collections.abc import Mapping
from math import ceil
from typing import NamedTuple

import numpy as np

from nircli.model.blocks import Shape
from nircli.model.tensor import Array

# A raster has no more cells than a phone has pixels for it, so that no spike is lost.
MOST_COLUMNS, MOST_ROWS = 250, 160
MOST_TRACE_STEPS = 500


class Raster:
    """A whole signal in a grid. In a long run or a large layer, a cell sums several values."""

    def __init__(self, steps: int, neurons: int) -> None:
        self.steps, self.neurons = steps, neurons
        self.steps_per_cell = ceil(steps / MOST_COLUMNS)
        self.neurons_per_cell = ceil(neurons / MOST_ROWS)
        columns, rows = ceil(steps / self.steps_per_cell), ceil(neurons / self.neurons_per_cell)
        self.cells = np.zeros((columns, rows), np.float64)

    def add(self, values: Array, steps: slice) -> None:
        """Add the magnitudes of some steps × neurons."""
        starts = np.arange(0, self.neurons, self.neurons_per_cell)
        rows = np.add.reduceat(np.abs(values), starts, axis=1, dtype=np.float64)
        np.add.at(self.cells, np.arange(steps.start, steps.stop) // self.steps_per_cell, rows)


class NeuronTrace(NamedTuple):
    """One neuron's membrane, or one element's value, in a window of steps."""

    neuron: int
    values: Array
    # Whether it fired, at each step.
    spikes: Array | None = None
    threshold: float | None = None


class LayerPlot(NamedTuple):
    """What an Input, a neuron layer or an Output did in one sample."""

    path: str
    type: str
    shape: Shape
    is_spikes: bool
    raster: Raster | None
    # Each element's magnitude, summed over all steps.
    totals: Array
    traces: list[NeuronTrace]
    traces_are_membranes: bool
    window: slice


class SamplePlot(NamedTuple):
    """One sample. `scores` has each class's score so far, at each of `score_steps`."""

    number: int
    label: int | None
    answer: int | None
    is_silent: bool
    scores: Array | None
    score_steps: Array
    layers: list[LayerPlot]


class RunPlots(NamedTuple):
    samples: list[SamplePlot]
    shapes: Mapping[str, Shape]
    layers_left_out: int


class SpikeOverlay(NamedTuple):
    """The spikes of two paired layers in one sample."""

    sample: int
    in_both: Raster
    more_in_a: Raster
    more_in_b: Raster


class ValueOverlay(NamedTuple):
    """One element of two paired signals, in a window of one sample's steps."""

    sample: int
    element: int
    window: slice
    a: Array
    b: Array


Overlay = SpikeOverlay | ValueOverlay
