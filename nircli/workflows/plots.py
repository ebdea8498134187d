"""Running a few samples again, to fill the plots of a page."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import partial
from math import prod
from typing import NamedTuple, Self

from nircli.compare.behaviour import Behaviour
from nircli.data.samples import Samples
from nircli.simulate.backend import Backend, Signal
from nircli.simulate.drive import Job, Observer, Stretches, drive
from nircli.simulate.plot_window import MOST_LAYERS_SHOWN, PlotWindow, window_around
from nircli.workflows.results import Run
from nircli.workflows.side_by_side import Pairing


class LayerWindows(NamedTuple):
    output: PlotWindow
    membrane: PlotWindow | None


class _Windows(Observer):
    """Fills windows from a run of their one sample. Those of B are put in A's order."""

    def __init__(
        self, a: Job, windows: Sequence[tuple[Signal, PlotWindow, Pairing | None]]
    ) -> None:
        self._a, self._windows = a, windows

    def for_block(self, samples: slice) -> Self:
        return copy(self)

    def add(self, steps: slice, stretches: Stretches) -> None:
        for signal, window, pairing in self._windows:
            values = stretches[self._a].of(signal)
            if pairing:
                values = pairing.partner_of(signal, stretches, values)
            window.add(values, steps, slice(window.sample, window.sample + 1))

    def merge(self, block: Self) -> None:
        """The block has written to the same windows."""


def run_plots(
    run: Run, backend: Backend, samples: Samples, is_wanted: bool, sample: int | None
) -> Mapping[str, LayerWindows]:
    if not is_wanted:
        return {}
    program, found = backend.program, {}
    shown = [*program.circuit.inputs, *program.neuron_layers, *program.circuit.outputs]
    windows: list[tuple[Signal, PlotWindow, Pairing | None]] = []
    for path in shown[:MOST_LAYERS_SHOWN]:
        size = prod(program.shape(path))
        new = partial(PlotWindow, sample or 0, window_around(0, samples.steps), size)
        found[path] = LayerWindows(new(), new() if path in program.dynamics else None)
        for window, is_membrane in zip(found[path], (False, True), strict=True):
            if window:
                windows.append((Signal(path, is_membrane), window, None))
    job = Job(backend, [signal for signal, _, _ in windows])
    drive([job], samples.only([sample or 0]), [_Windows(job, windows)])
    return found


def behaviour_plots(
    result: Behaviour, a: Job, pairing: Pairing, samples: Samples, is_wanted: bool
) -> Mapping[str, tuple[PlotWindow, PlotWindow]]:
    """Run again the sample that differs first, and keep the steps around the difference."""
    if not is_wanted:
        return {}
    step, sample = (result.first and result.first.first) or (0, 0)
    steps = window_around(step, samples.steps)
    shown = sorted((*result.layers, *result.outputs), key=lambda each: each is not result.first)
    found = {}
    windows: list[tuple[Signal, PlotWindow, Pairing | None]] = []
    for each in [each for each in shown if each.same or each.first][:MOST_LAYERS_SHOWN]:
        size = prod(a.backend.program.shape(each.signal.path))
        ours, theirs = (PlotWindow(sample, steps, size, each.neuron) for _ in range(2))
        found[each.node] = ours, theirs
        windows += [(each.signal, ours, None), (each.signal, theirs, pairing)]
    drive([a, pairing.job], samples.only([sample]), [_Windows(a, windows)])
    return found
