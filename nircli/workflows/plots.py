"""The plots of a run. It chooses a few samples, and runs them again to see inside."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, partial
from math import ceil, isfinite, prod
from typing import Protocol, Self

import numpy as np

from nircli.data.samples import Samples
from nircli.model.tensor import Array
from nircli.simulate.activity import LayerActivity
from nircli.simulate.backend import Backend, Signal
from nircli.simulate.drive import Job, Observer, Stretches, drive
from nircli.simulate.plot_data import (
    MOST_COLUMNS,
    MOST_TRACE_STEPS,
    LayerPlot,
    NeuronTrace,
    Raster,
    RunPlots,
    SamplePlot,
)
from nircli.simulate.program import Program
from nircli.simulate.scoring import scores_so_far
from nircli.workflows.results import Run

# The layers of all samples together. With many layers, a page draws fewer samples.
MOST_LAYER_PLOTS = 30
_MOST_WRONG_SAMPLES = 4
_MOST_CLASSES = 1000
# Long traces hide each other, so fewer of them are shown.
_SHORT_TRACES_SHOWN = 3
_LONG_TRACES_SHOWN = 2
_LONGEST_SHORT_TRACE = 150
# The traces that are shown are chosen afterwards, from as many as fit in this many values.
_MOST_TRACE_VALUES = 1 << 17


class Watcher(Protocol):
    """Keeps something of one sample."""

    def add(self, steps: slice, stretches: Stretches, column: int) -> None:
        """Look at the next steps. The sample is at `column` along each signal's last axis."""


def run_again(
    jobs: Sequence[Job], samples: Samples, watchers: Sequence[tuple[int, Watcher]]
) -> None:
    """Run only the samples that are watched. Each watcher comes with its sample's number."""
    numbers = sorted({number for number, _ in watchers})
    by_place = [(numbers.index(number), watcher) for number, watcher in watchers]
    drive(jobs, samples.only(numbers), [_Watching(by_place)])


class _Watching(Observer):
    def __init__(self, watchers: Sequence[tuple[int, Watcher]]) -> None:
        self._watchers = watchers

    def for_block(self, samples: slice) -> Self:
        inside = range(samples.start, samples.stop)
        return type(self)([(n - samples.start, each) for n, each in self._watchers if n in inside])

    def add(self, steps: slice, stretches: Stretches) -> None:
        for column, watcher in self._watchers:
            watcher.add(steps, stretches, column)

    def merge(self, block: Self) -> None:
        """The block has filled the same watchers."""


def one_sample(values: Array, column: int) -> Array:
    """Return steps × neurons, from steps × shape × samples."""
    return values[..., column].reshape(len(values), -1)


def copy_window(values: Array, steps: slice, kept: Array, window: slice) -> None:
    """Copy those of the steps' values that lie in a window into `kept`."""
    start, stop = max(steps.start, window.start), min(steps.stop, window.stop)
    if start < stop:
        inside = values[start - steps.start : stop - steps.start]
        kept[start - window.start : stop - window.start] = inside


def run_plots(
    run: Run, backend: Backend, samples: Samples, first: int | None
) -> Callable[[], RunPlots]:
    """Return a function that makes the plots when it is first called. `first` is a sample."""
    return cache(partial(_run_plots, run, backend, samples, first))


def _run_plots(run: Run, backend: Backend, samples: Samples, first: int | None) -> RunPlots:
    program = backend.program
    paths = _paths_to_plot(program)
    left_out = max(0, len(paths) - MOST_LAYER_PLOTS)
    if left_out:
        paths = paths[: MOST_LAYER_PLOTS // 2] + paths[-MOST_LAYER_PLOTS // 2 :]
    signals = [Signal(path) for path in paths]
    signals += [Signal(path, is_membrane=True) for path in paths if path in program.dynamics]
    job = Job(backend, list(dict.fromkeys([*signals, *run.scoring.signals])))
    numbers = _samples_to_plot(run, first)[: MOST_LAYER_PLOTS // len(paths)]
    watchers = [(number, _SampleWatcher(run, job, number, paths)) for number in numbers]
    run_again([job], samples, watchers)
    shapes = {layer.path: program.shape(layer.path) for layer in run.layers}
    return RunPlots([watcher.plot() for _, watcher in watchers], shapes, left_out)


def _paths_to_plot(program: Program) -> list[str]:
    outputs = [path for path in program.circuit.outputs if not layer_behind(program, path)]
    return [*program.circuit.inputs, *program.neuron_layers, *outputs]


def layer_behind(program: Program, output: str) -> str | None:
    """Return the neuron layer whose signal an Output only repeats, if there is one."""
    sources = [feed.source for feed in program.schedule.feeds[output]]
    if len(sources) == 1 and sources[0] in program.neuron_layers:
        return sources[0]
    return None


def _samples_to_plot(run: Run, first: int | None) -> list[int]:
    """Return one sample of each common mistake, and then a right one to compare them with."""
    chosen = [] if first is None else [int(first)]
    if run.labels is None:
        return chosen or [0]
    labels, answers = run.labels, run.answers[:, 0]
    wrong = np.flatnonzero(labels != answers)
    mistakes = Counter(zip(labels[wrong].tolist(), answers[wrong].tolist(), strict=True))
    commonest = sorted(mistakes, key=lambda pair: (-mistakes[pair], pair))
    for label, answer in commonest[:_MOST_WRONG_SAMPLES]:
        chosen.append(int(np.argmax((labels == label) & (answers == answer))))
    right = np.flatnonzero(labels == answers)
    if len(right):
        alike = right[labels[right] == labels[chosen[0]]] if chosen else right
        chosen.append(int(alike[0] if len(alike) else right[0]))
    return list(dict.fromkeys(chosen))


class _SampleWatcher:
    """Keeps one sample's scores over time, and the plots of its layers."""

    def __init__(self, run: Run, job: Job, number: int, paths: Sequence[str]) -> None:
        self._run = run
        self._job = job
        self._number = number
        program = job.backend.program
        classes = run.scoring.classes(program)
        self._has_scores = classes is not None and 1 < classes <= _MOST_CLASSES
        self._label = None if run.labels is None else int(run.labels[number])
        self._answer = None
        if self._has_scores or self._label is not None:
            self._answer = int(run.answers[number, 0])
        self._steps_per_score = ceil(run.data.steps / MOST_COLUMNS)
        self._so_far: Array | None = None
        self._scores: dict[int, Array] = {}
        self._is_silent = True

        scored = run.scoring.signals[0].path
        if scored in program.circuit.outputs:
            scored = layer_behind(program, scored) or scored
        deciding = []
        if self._label is not None and self._answer is not None:
            deciding = list(dict.fromkeys((self._label, self._answer)))
        activity = {layer.path: layer for layer in run.layers}
        self._layers = []
        for path in paths:
            wanted = deciding if path == scored else []
            self._layers.append(
                _LayerWatcher(job, path, run.data.steps, activity.get(path), wanted)
            )

    def add(self, steps: slice, stretches: Stretches, column: int) -> None:
        for layer in self._layers:
            layer.add(steps, stretches, column)
        if not self._has_scores:
            return
        scoring = self._run.scoring
        values = one_sample(stretches[self._job].of(scoring.signals[0]), column)
        self._is_silent = self._is_silent and not values.any()
        for start in range(0, len(values), self._steps_per_score):
            part = values[start : start + self._steps_per_score]
            self._so_far = scores_so_far(scoring.decode, part[..., None], self._so_far)
            self._scores[steps.start + start + len(part) - 1] = self._so_far[:, 0]

    def plot(self) -> SamplePlot:
        return SamplePlot(
            number=self._number,
            label=self._label,
            answer=self._answer,
            is_silent=self._has_scores and self._is_silent,
            scores=np.array(list(self._scores.values())) if self._has_scores else None,
            score_steps=np.array(list(self._scores)),
            layers=[layer.plot() for layer in self._layers],
        )


class _LayerWatcher:
    """Keeps one layer's raster, and the traces of its most active neurons and of the `wanted`."""

    def __init__(
        self, job: Job, path: str, steps: int, activity: LayerActivity | None, wanted: list[int]
    ) -> None:
        self._job = job
        self._path = path
        self._wanted = wanted
        self._program = job.backend.program
        size = prod(self._program.shape(path))
        self._raster, self._totals = Raster(steps, size), np.zeros(size)
        self._is_whole_numbers = True
        self._has_membrane = path in self._program.dynamics
        self._window = _busiest_window(steps, activity)
        length = self._window.stop - self._window.start
        ranked = np.argsort(-activity.shares, kind="stable") if activity else np.arange(size)
        self._neurons = np.union1d(ranked[: _MOST_TRACE_VALUES // length], wanted).astype(int)
        self._outputs = np.zeros((length, len(self._neurons)), np.float32)
        self._membranes = np.zeros_like(self._outputs)

    def add(self, steps: slice, stretches: Stretches, column: int) -> None:
        stretch = stretches[self._job]
        values = one_sample(stretch.outputs[self._path], column)
        self._raster.add(values, steps)
        self._totals += np.abs(values).sum(axis=0, dtype=np.float64)
        if values.dtype != bool and ((values < 0) | (values != np.rint(values))).any():
            self._is_whole_numbers = False
        copy_window(values[:, self._neurons], steps, self._outputs, self._window)
        if self._has_membrane:
            membranes = one_sample(stretch.membranes[self._path], column)
            copy_window(membranes[:, self._neurons], steps, self._membranes, self._window)

    def plot(self) -> LayerPlot:
        program, path = self._program, self._path
        is_input = path in program.circuit.inputs
        is_spikes = path in program.spiking or (is_input and self._is_whole_numbers)
        has_traces = self._has_membrane or not is_spikes
        return LayerPlot(
            path=path,
            type=program.nodes[path].node.type,
            shape=program.shape(path),
            is_spikes=is_spikes,
            raster=self._raster if is_spikes or len(self._totals) > _LONG_TRACES_SHOWN else None,
            totals=self._totals,
            traces=[self._trace(column) for column in self._columns()] if has_traces else [],
            traces_are_membranes=self._has_membrane,
            window=self._window,
        )

    def _columns(self) -> list[int]:
        """Choose among the kept neurons: the most active one, and some less active ones."""
        if self._wanted:
            return [int(np.searchsorted(self._neurons, neuron)) for neuron in self._wanted]
        activity = np.abs(self._outputs).sum(axis=0)
        # Of neurons that are equally active or silent, the one with the highest membrane is first.
        ranked = np.lexsort((-self._membranes.max(axis=0), -activity))
        count = _SHORT_TRACES_SHOWN
        if len(self._outputs) > _LONGEST_SHORT_TRACE:
            count = _LONG_TRACES_SHOWN
        gap = max(1, int(np.count_nonzero(activity)) // (2 * count))
        return [int(column) for column in ranked[::gap][:count]]

    def _trace(self, column: int) -> NeuronTrace:
        neuron, outputs = int(self._neurons[column]), self._outputs[:, column].copy()
        if not self._has_membrane:
            return NeuronTrace(neuron, outputs)
        membrane = self._membranes[:, column].copy()
        thresholds = self._program.shown_threshold(self._path)
        if thresholds is None:
            return NeuronTrace(neuron, membrane)
        threshold = float(np.broadcast_to(thresholds, self._program.shape(self._path)).flat[neuron])
        return NeuronTrace(
            neuron, membrane, outputs != 0, threshold if isfinite(threshold) else None
        )


def _busiest_window(steps: int, activity: LayerActivity | None) -> slice:
    """Return all steps or, of a long run, those in which the layer is most active."""
    if steps <= MOST_TRACE_STEPS or activity is None:
        return slice(0, min(steps, MOST_TRACE_STEPS))
    bins = len(activity.over_time)
    width = max(1, bins * MOST_TRACE_STEPS // steps)
    sums = np.convolve(activity.over_time, np.ones(width), "valid")
    # Where the activity hardly changes, the earliest steps are the easiest to follow.
    first_bin = int(np.argmax(sums >= 0.8 * sums.max()))
    start = min(first_bin * steps // bins, steps - MOST_TRACE_STEPS)
    return slice(start, start + MOST_TRACE_STEPS)
