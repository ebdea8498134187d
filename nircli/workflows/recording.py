"""Keeping whole signals of a run, for `--record`, `--save` and the library."""

from collections.abc import Callable, Iterable
from copy import copy
from typing import Any, Self

import numpy as np

from nircli.data.samples import Samples
from nircli.model.blocks import Shape
from nircli.model.names import prefixes
from nircli.model.selectors import select
from nircli.simulate.backend import Signal
from nircli.simulate.drive import Job, Observer, Stretches
from nircli.simulate.program import Program

# Makes room for a recording of this shape and dtype.
Allocate = Callable[[Shape, str], Any]


def recorded_signals(program: Program, selectors: Iterable[str]) -> list[Signal]:
    """Return the Outputs, and each selected node with its membrane. A subgraph is all in it."""
    root = program.circuit.root
    chosen = {path for selector in selectors for path in select(root, selector)}
    paths = [path for path in program.order if not chosen.isdisjoint(("", *prefixes(path)))]
    outputs = dict.fromkeys([*program.circuit.outputs, *paths])
    return [*map(Signal, outputs), *(Signal(p, True) for p in paths if p in program.dynamics)]


class Recorder(Observer):
    """Fills `arrays`, by each signal's name. The blocks write to separate parts of them."""

    def __init__(
        self, job: Job, signals: list[Signal], samples: Samples, allocate: Allocate
    ) -> None:
        self._job = job
        self._signals = signals
        self._samples = slice(None)
        program = job.backend.program
        self.arrays = {
            signal.name: allocate(
                (samples.steps, samples.samples, *program.shape(signal.path)), program.dtype
            )
            for signal in signals
        }

    def for_block(self, samples: slice) -> Self:
        block = copy(self)
        block._samples = samples
        return block

    def add(self, steps: slice, stretches: Stretches) -> None:
        for signal in self._signals:
            values = stretches[self._job].of(signal)
            self.arrays[signal.name][steps, self._samples] = np.moveaxis(values, -1, 1)

    def merge(self, block: Self) -> None:
        """The block has written to the same arrays."""
