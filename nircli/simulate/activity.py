"""Counting what a run does, a stretch at a time, without keeping it."""

from dataclasses import dataclass
from math import prod
from typing import Any, Self

import numpy as np

from nircli.model.tensor import Array
from nircli.simulate.counting import Counter
from nircli.simulate.drive import Job, Observer, Stretches

_TIME_BINS = 240


@dataclass(frozen=True, eq=False)
class LayerActivity:
    """How active one layer was in a run.

    `spikes` is None in a layer with no threshold.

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


class Counts(Observer):
    """How often each neuron of one job fires, and how active each layer is over time."""

    def __init__(self, job: Job, steps: int) -> None:
        self._job, self._program = job, job.backend.program
        self._steps, self._bins = steps, min(steps, _TIME_BINS)
        self._counters: dict[str, Counter] = {}
        self._fired: dict[str, Array] = {}
        self._over_time = {path: np.zeros(self._bins) for path in self._program.neuron_layers}

    def for_block(self, samples: slice) -> Self:
        return type(self)(self._job, self._steps)

    def add(self, steps: slice, stretches: Stretches) -> None:
        stretch = stretches[self._job]
        bins = np.arange(steps.start, steps.stop) * self._bins // self._steps
        for path, over_time in self._over_time.items():
            if path not in self._counters:
                self._counters[path] = stretch.new_counter(stretch.outputs[path])
            np.add.at(over_time, bins, self._counters[path].add(stretch.outputs[path]))

    def merge(self, block: Self) -> None:
        for path, counter in block._counters.items():
            if path in self._fired:
                self._fired[path] += counter.total()
            else:
                self._fired[path] = counter.total().astype(np.int64)
            self._over_time[path] += block._over_time[path]

    def layers(self, samples: int) -> tuple[LayerActivity, ...]:
        program, found = self._program, []
        steps_in_bin = np.diff(-(-np.arange(self._bins + 1) * self._steps // self._bins))
        for path, totals in self._over_time.items():
            size, kind = prod(program.shape(path)), program.nodes[path].node.type
            spikes = round(totals.sum()) if path in program.spiking else None
            rate = None if spikes is None else spikes / (size * samples * self._steps)
            shares = self._fired[path].ravel() / (samples * self._steps)
            over_time = totals / (steps_in_bin * size * samples)
            found.append(LayerActivity(path, kind, size, spikes, rate, shares, over_time))
        return tuple(found)


class SpikeTotals(Observer):
    """The number of spikes in each layer of one job, and no more."""

    def __init__(self, job: Job) -> None:
        self._job, program = job, job.backend.program
        self.spikes = {path: 0.0 for path in program.neuron_layers if path in program.spiking}
        self._counters: dict[str, Counter] = {}

    def for_block(self, samples: slice) -> Self:
        return type(self)(self._job)

    def add(self, steps: slice, stretches: Stretches) -> None:
        stretch = stretches[self._job]
        for path in self.spikes:
            if path not in self._counters:
                self._counters[path] = stretch.new_counter(stretch.outputs[path])
            self.spikes[path] += self._counters[path].add_up(stretch.outputs[path])

    def merge(self, block: Self) -> None:
        for path, count in block.spikes.items():
            self.spikes[path] += count
