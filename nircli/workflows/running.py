"""Running one model, and gathering what is asked of the run."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any

import numpy as np

from nircli import progress
from nircli.data.loading import load_recording
from nircli.data.options import DataOptions
from nircli.data.samples import Samples
from nircli.errors import NirError
from nircli.frameworks.framework import built_in_frameworks, load_framework
from nircli.model.blocks import Shape
from nircli.model.names import prefixes
from nircli.model.selectors import select
from nircli.model.tensor import Array
from nircli.quantities import fraction
from nircli.simulate.activity import Answers, Counts
from nircli.simulate.divergence import Divergence
from nircli.simulate.engine import Runner, Stretch, on_every_core, tiling_of
from nircli.simulate.plot_window import MOST_LAYERS_SHOWN, PlotWindow, window_around
from nircli.simulate.program import Arithmetic, Program
from nircli.workflows.preparing import stimulus_for
from nircli.workflows.results import Expectation, LayerWindows, Run, only_output

# Makes room for a recording of this shape and dtype.
Allocate = Callable[[Shape, str], Any]


@dataclass(frozen=True, eq=False)
class Requests:
    """Without `allocate`, no signal is kept. `expect` is a path or an array."""

    min_accuracy: float | None = None
    expect: Any = None
    record: Sequence[str] = ()
    allocate: Allocate | None = None
    wants_plots: bool = False


def run_program(program: Program, options: DataOptions, requests: Requests) -> Run:
    fraction("--min-accuracy", requests.min_accuracy)
    if requests.min_accuracy is not None and options.labels is None:
        raise NirError("--min-accuracy needs the right answers", hint="--labels Y.npy")
    stimulus = stimulus_for(program, options)
    labels = stimulus.labels
    expected = (
        None if requests.expect is None else Expected(requests.expect, program, stimulus, options)
    )
    recorder = _Recorder(program, stimulus, requests)
    tiling = tiling_of([program], stimulus.steps, stimulus.samples)

    def run_block(samples: slice) -> tuple[Counts, Answers, Divergence]:
        runner = Runner(program, samples.stop - samples.start, recorder.traced(samples))
        counts, answers = Counts(program, stimulus.steps), Answers(program.circuit.outputs)
        divergence = Divergence(program.circuit.outputs[0] in program.spiking)
        read = stimulus.block(samples, program.dtype)
        for steps in tiling.stretches():
            stretch = runner.advance(read(steps))
            counts.add(stretch, steps)
            answers.add(stretch)
            recorder.add(stretch, steps, samples)
            if expected:
                divergence.add(
                    stretch.outputs[expected.path], expected.read(steps, samples), steps, samples
                )
            progress.advance((steps.stop - steps.start) * (samples.stop - samples.start))
        runner.check_states()
        return counts, answers, divergence

    counts, chosen, is_silent = Counts(program, stimulus.steps), [], True
    divergence = Divergence(program.circuit.outputs[0] in program.spiking)
    for block_counts, answers, block_divergence in on_every_core(run_block, tiling):
        counts.take_over(block_counts)
        divergence.take_over(block_divergence)
        chosen.append(answers.chosen())
        is_silent &= answers.is_silent
    every = np.concatenate(chosen)
    expectation = None
    if expected:
        first = divergence.first
        others = _reproducing(program, options, expected) if first else [program.framework.name]
        expectation = Expectation(expected.label, first, tuple(others))
    return Run(
        program,
        options,
        stimulus,
        counts.layers(stimulus.samples),
        counts.synaptic_ops(),
        every,
        is_silent,
        accuracy_of(every, labels),
        requests.min_accuracy,
        expectation,
        recorder.arrays,
        recorder.plots,
    )


def accuracy_of(answers: Array, labels: Array | None) -> float | None:
    return None if labels is None else float(np.mean(answers[:, 0] == labels))


class Expected:
    """A recording of the one Output."""

    def __init__(
        self, given: Any, program: Program, stimulus: Samples, options: DataOptions
    ) -> None:
        self.path, self._shape = (
            only_output(program, "--expect"),
            program.shape(program.circuit.outputs[0]),
        )
        self._signal = load_recording(given, self.path, self._shape, stimulus, options)
        self.label = str(self._signal.label)

    def read(self, steps: slice, samples: slice) -> Array:
        return self._signal.block(samples, "float64")(steps)[self.path]


def _reproducing(program: Program, options: DataOptions, expected: Expected) -> Iterator[str]:
    """Yield the other frameworks that give the recording, as they come or with the user's flags."""
    given = program.arithmetic
    for name in built_in_frameworks():
        for dt, reset in dict.fromkeys([(given.dt, given.reset), (None, None)]):
            if (name, dt, reset) == (program.framework.name, given.dt, given.reset):
                continue
            with suppress(NirError):
                other = Program(program.circuit, Arithmetic(load_framework(name), dt, reset))
                if _gives(other, stimulus_for(program, options), expected):
                    yield name
                    break


def _gives(program: Program, stimulus: Samples, expected: Expected) -> bool:
    tiling = tiling_of([program], stimulus.steps, stimulus.samples)
    is_exact = expected.path in program.spiking

    def run_block(samples: slice) -> Divergence:
        runner, divergence = Runner(program, samples.stop - samples.start), Divergence(is_exact)
        read = stimulus.block(samples, program.dtype)
        for steps in tiling.stretches():
            output = runner.advance(read(steps)).outputs[expected.path]
            divergence.add(output, expected.read(steps, samples), steps, samples)
            progress.advance((steps.stop - steps.start) * (samples.stop - samples.start))
        return divergence

    whole = Divergence(is_exact)
    for divergence in on_every_core(run_block, tiling):
        whole.take_over(divergence)
        if is_exact and whole.first:
            break
    return whole.first is None


class _Recorder:
    """Keeps whole signals, and plots of the first sample. Blocks write to separate places."""

    def __init__(self, program: Program, stimulus: Samples, requests: Requests) -> None:
        recorded = _recorded(program, requests.record)
        self._membranes = [path for path in recorded if path in program.dynamics]
        self._outputs = [*dict.fromkeys([*program.circuit.outputs, *recorded])]
        names = {path: path for path in self._outputs} | {f"{p}:v": p for p in self._membranes}
        self.arrays: dict[str, Any] = {}
        for name, path in names.items() if requests.allocate else ():
            shape = stimulus.steps, stimulus.samples, *program.shape(path)
            self.arrays[name] = requests.allocate and requests.allocate(shape, program.dtype)
        self.plots: dict[str, LayerWindows] = {}
        shown = [*program.circuit.inputs, *program.neuron_layers, *program.circuit.outputs]
        for path in shown[:MOST_LAYERS_SHOWN] if requests.wants_plots else ():
            new = partial(
                PlotWindow, 0, window_around(0, stimulus.steps), prod(program.shape(path))
            )
            self.plots[path] = LayerWindows(new(), new() if path in program.dynamics else None)

    def traced(self, samples: slice) -> list[str]:
        return self._membranes + ([] if samples.start else list(self.plots))

    def add(self, stretch: Stretch, steps: slice, samples: slice) -> None:
        if self.arrays:
            signals = {path: stretch.outputs[path] for path in self._outputs}
            signals |= {f"{path}:v": stretch.membranes[path] for path in self._membranes}
            for name, signal in signals.items():
                self.arrays[name][steps, samples] = np.moveaxis(signal, -1, 1)
        for path, (output, membrane) in self.plots.items() if not samples.start else ():
            output.add(stretch.outputs[path], steps, samples)
            if membrane:
                membrane.add(stretch.membranes[path], steps, samples)


def _recorded(program: Program, selectors: Iterable[str]) -> list[str]:
    """Return the selected nodes that run. A subgraph stands for what is in it."""
    root = program.circuit.root
    chosen = {path for selector in selectors for path in select(root, selector)}
    return [path for path in program.order if not chosen.isdisjoint(("", *prefixes(path)))]
