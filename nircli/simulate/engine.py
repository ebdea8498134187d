"""Taking samples through programs in blocks, and each block through time in stretches."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial, reduce
from math import prod
from typing import NamedTuple, TypeVar

import numpy as np

from nircli import progress
from nircli.model.blocks import CORES, in_parallel
from nircli.model.tensor import Array
from nircli.simulate.neurons import Neurons
from nircli.simulate.program import Program

_Result = TypeVar("_Result")

# Values in the widest signal, at one step of a block and over one stretch. Both fit a cache.
BLOCK_VALUES, STRETCH_VALUES = 1 << 16, 1 << 18
_ALL_VALUES = 1 << 22
_WIDEST_BLOCK, _LONGEST_STRETCH = 512, 255
_WORK_TO_SHARE = 1 << 22
# Large weights are read once for each stretch, so a stretch must be worth that.
_LEAST_COLUMNS, _LARGE_WEIGHTS = 256, 1 << 18


class Stretch(NamedTuple):
    """What one program did in some steps. `inputs` has those of the weight layers that it ran."""

    outputs: Mapping[str, Array]
    inputs: Mapping[str, Array]
    membranes: Mapping[str, Array]


class Runner:
    """One program's state for one block of samples. The nodes in `skipped` are given to it."""

    def __init__(
        self,
        program: Program,
        samples: int,
        traced: Collection[str] = (),
        skipped: Collection[str] = (),
    ) -> None:
        self.program, self._samples, self._feeds = program, samples, program.schedule.feeds
        self._groups = [group for group in program.schedule.groups if group[0] not in skipped]
        self._steps = {p: program.layer(p).start(samples) for g in self._groups for p in g}
        self._neurons = {p: each for p, each in self._steps.items() if isinstance(each, Neurons)}
        self._traced = [path for path in traced if path in self._neurons]
        for path in self._traced:
            self._neurons[path].is_traced = True
        late = {feed.source for feeds in self._feeds.values() for feed in feeds if feed.is_late}
        self._last = {
            path: np.zeros((1, *program.shape(path), samples), program.dtype)
            + program.before_the_start.get(path, 0)
            for path in late
        }

    def advance(
        self, stimulus: Mapping[str, Array], given: Mapping[str, Array] | None = None
    ) -> Stretch:
        """Run the steps of `stimulus`, which has an array for each Input."""
        steps = len(next(iter(stimulus.values())))
        self._stimulus, self._outputs = stimulus, dict(given or {})
        self._inputs: dict[str, list[Array]] = {}
        self._membranes: dict[str, list[Array]] = {path: [] for path in self._traced}
        with np.errstate(all="ignore"):
            for group in self._groups:
                if self.program.schedule.is_loop(group):
                    self._run_loop(group, steps)
                else:
                    self._outputs[group[0]] = self._run(group[0], 0, steps)
        self._last = {path: self._outputs[path][-1:].copy() for path in self._last}
        if not all(_is_finite(self._outputs[path]) for path in self.program.circuit.outputs):
            self.check_states()
        inputs, membranes = (
            {path: np.concatenate(parts) if parts[1:] else parts[0] for path, parts in each.items()}
            for each in (self._inputs, self._membranes)
        )
        return Stretch(self._outputs, inputs, membranes)

    def check_states(self) -> None:
        """Refuse a run in which something overflowed. A membrane never recovers from that."""
        for path in self.program.order:
            neurons = self._neurons.get(path)
            if not _is_finite(self._outputs[path]) or (neurons and not _is_finite(neurons.v)):
                dynamics = self.program.dynamics.get(path)
                diverges = dynamics and (np.abs(dynamics.decay) > 1).any()
                hint = "a smaller --dt: a step of over twice a time constant diverges"
                raise self.program.refusal(
                    f"{path} overflows {self.program.dtype}",
                    hint=hint if diverges else "smaller inputs or weights",
                )

    def _run_loop(self, group: list[str], steps: int) -> None:
        for step in range(steps):
            for path in group:
                out = self._run(path, step, step + 1)
                if not step:
                    self._outputs[path] = np.empty((steps, *out.shape[1:]), out.dtype)
                self._outputs[path][step] = out[0]

    def _run(self, path: str, start: int, stop: int) -> Array:
        parts = [self._stimulus[path][start:stop]] if path in self._stimulus else []
        for source, is_late in self._feeds[path]:
            if not is_late:
                parts.append(self._outputs[source][start:stop])
            elif start:
                parts.append(self._outputs[source][start - 1 : stop - 1])
            elif stop > 1:
                parts.append(
                    np.concatenate([self._last[source], self._outputs[source][: stop - 1]])
                )
            else:
                parts.append(self._last[source])
        program = self.program
        if len(parts) == 1:
            x = parts[0]
        elif parts:
            x = reduce(partial(np.add, dtype=program.dtype), parts)
        else:
            x = np.zeros((stop - start, *program.nodes[path].input, self._samples), program.dtype)
        if program.layer(path).fan_out is not None:
            self._inputs.setdefault(path, []).append(x)
        out = self._steps[path](x)
        if path in self._membranes and (trace := self._neurons[path].trace) is not None:
            self._membranes[path].append(trace)
        return out


def _is_finite(values: Array) -> bool:
    return values.dtype == bool or bool(np.isfinite(values).all())


class Tiling(NamedTuple):
    """Ranges of samples and of steps. They follow from the model and the input, not the machine."""

    blocks: list[slice]
    stretch: int
    steps: int

    def stretches(self) -> Iterator[slice]:
        return _ranges(self.steps, self.stretch)

    def block_of(self, sample: int) -> slice:
        return next(block for block in self.blocks if sample < block.stop)


def tiling_of(programs: Sequence[Program], steps: int, samples: int) -> Tiling:
    """Reads the weights, so that no thread has to."""
    distinct = {each.layer(path): each.nodes[path] for each in programs for path in each.order}
    layers = [(resolved, layer) for layer, resolved in distinct.items()]
    for program in programs:
        program.before_the_start  # noqa: B018
    sizes = [prod(resolved.output) for resolved, _ in layers]
    passing = sum(sizes) + sum(layer.scratch for _, layer in layers)
    kept = sum(layer.memory for _, layer in layers)
    width = min(BLOCK_VALUES // max(sizes), _ALL_VALUES // (passing + kept), _WIDEST_BLOCK)
    if sum(sizes) * steps * samples > _WORK_TO_SHARE:
        width = min(width, max(8, -(-samples // 8)))
    width = -(-samples // -(-samples // max(width, 1)))
    columns = STRETCH_VALUES // max(sizes)
    if any("weight" in r.node.specs and r["weight"].size > _LARGE_WEIGHTS for r, _ in layers):
        columns = max(columns, _LEAST_COLUMNS)
    stretch = min(columns, _ALL_VALUES // passing) // width
    return Tiling(list(_ranges(samples, width)), max(1, min(stretch, _LONGEST_STRETCH)), steps)


def _ranges(length: int, step: int) -> Iterator[slice]:
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


def on_every_core(work: Callable[[slice], _Result], tiling: Tiling) -> Iterator[_Result]:
    """Yield the result for each block, in order, under a progress bar that `work` advances."""
    with progress.task("Running", tiling.steps * tiling.blocks[-1].stop):
        yield from in_parallel(work, tiling.blocks, CORES)
