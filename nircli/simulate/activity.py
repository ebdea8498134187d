"""Counting what a run does, a stretch at a time, without keeping it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from nircli.model.tensor import Array
from nircli.simulate.engine import Stretch
from nircli.simulate.program import Program

_TIME_BINS = 240


@dataclass(frozen=True, eq=False)
class LayerActivity:
    """`spikes` is None in a layer with no threshold.

    `shares` has, for each neuron, the share of all steps at which it fired. `over_time` is the mean
    output, or its magnitude, in equal stretches of time.
    """

    path: str
    type: str
    size: int
    spikes: int | None
    rate: float | None
    shares: Array
    over_time: Array

    @property
    def silent(self) -> int | None:
        return None if self.spikes is None else int(np.count_nonzero(self.shares == 0))

    @property
    def saturated(self) -> int | None:
        return None if self.spikes is None else int(np.count_nonzero(self.shares == 1))

    def to_dict(self) -> dict[str, Any]:
        keys = ("path", "size", "spikes", "rate", "silent", "saturated")
        return {key: getattr(self, key) for key in keys}


class _NonZeros:
    """For each element, how often it was not 0. Bytes add up fastest, and hold a stretch."""

    def __init__(self) -> None:
        self._total: Any = 0
        self._recent: Any = 0
        self._steps = 0

    def add(self, signal: Array) -> None:
        if self._steps + len(signal) > 255:
            self.total()
        flags = signal if signal.dtype == bool else signal != 0
        self._recent += np.add.reduce(flags.view(np.uint8), axis=0, dtype=np.uint8)
        self._steps += len(signal)

    def total(self) -> Array:
        if self._steps:
            self._total += self._recent.sum(axis=-1, dtype=np.int64)
            self._recent = self._steps = 0
        return np.asarray(self._total)


def step_totals(signal: Array) -> Array:
    """Return the sum of the magnitudes at each step."""
    rows = signal.reshape(len(signal), -1)
    if signal.dtype == bool:
        return np.array([np.count_nonzero(row) for row in rows], np.float64)
    return np.asarray(np.abs(rows).sum(axis=1), np.float64)


class Counts:
    """The counts of one block of samples, to which those of other blocks can be added."""

    def __init__(self, program: Program, steps: int) -> None:
        self._program, self._steps, self._bins = program, steps, min(steps, _TIME_BINS)
        self._fired = {path: _NonZeros() for path in program.neuron_layers}
        self._fed: defaultdict[str, _NonZeros] = defaultdict(_NonZeros)
        self._over_time = {path: np.zeros(self._bins) for path in program.neuron_layers}

    def add(self, stretch: Stretch, steps: slice) -> None:
        bins = np.arange(steps.start, steps.stop) * self._bins // self._steps
        for path, counts in self._fired.items():
            counts.add(stretch.outputs[path])
            np.add.at(self._over_time[path], bins, step_totals(stretch.outputs[path]))
        for path, signal in stretch.inputs.items():
            self._fed[path].add(signal)

    def take_over(self, other: "Counts") -> None:
        for ours, theirs in ((self._fired, other._fired), (self._fed, other._fed)):
            for path, counts in theirs.items():
                ours[path]._total = ours[path].total() + counts.total()
        for path, totals in other._over_time.items():
            self._over_time[path] += totals

    def synaptic_ops(self) -> int:
        layer = self._program.layer
        return sum(int((each.total() * layer(p).fan_out).sum()) for p, each in self._fed.items())

    def layers(self, samples: int) -> tuple[LayerActivity, ...]:
        program, found = self._program, []
        steps_in_bin = np.diff(-(-np.arange(self._bins + 1) * self._steps // self._bins))
        for path, totals in self._over_time.items():
            size, kind = prod(program.shape(path)), program.nodes[path].node.type
            spikes = round(totals.sum()) if path in program.spiking else None
            rate = None if spikes is None else spikes / (size * samples * self._steps)
            shares = self._fired[path].total().ravel() / (samples * self._steps)
            over_time = totals / (steps_in_bin * size * samples)
            found.append(LayerActivity(path, kind, size, spikes, rate, shares, over_time))
        return tuple(found)


class Answers:
    """For one block: the element of each Output that has the greatest sum over time."""

    def __init__(self, outputs: Sequence[str]) -> None:
        self._sums: dict[str, Any] = dict.fromkeys(outputs, 0)
        self.is_silent = True

    def add(self, stretch: Stretch) -> None:
        for path in self._sums:
            signal = stretch.outputs[path]
            self._sums[path] += signal.sum(axis=0, dtype=np.float64).reshape(-1, signal.shape[-1])
            self.is_silent = self.is_silent and not signal.any()

    def chosen(self) -> Array:
        """Return samples × Outputs; on a tie, the first."""
        return np.stack([sums.argmax(axis=0) for sums in self._sums.values()], axis=1)
