"""The one loop that runs programs on samples, and shows what they do to observers."""

from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from threading import Event
from typing import Any, Self

import numpy as np

from nircli import progress
from nircli.data.samples import Samples
from nircli.errors import NirError
from nircli.model.blocks import CORES
from nircli.model.tensor import Array
from nircli.simulate.backend import (
    Backend,
    Footprint,
    LazySignals,
    Needs,
    Signal,
    StartAgain,
    Stretch,
    Totals,
)
from nircli.simulate.tiling import LONGEST_STRETCH, Tiling, tiling_of


@dataclass(eq=False)
class Job:
    """A back end to run, and what is wanted of it.

    `inputs` has its own path for each Input of the samples, where that differs. `shared` has the
    nodes whose signal is that of a node of the first job. They are run only there. A job that
    `may_fail` keeps its error in `error`, and the others go on. `drive` fills in `totals`.
    """

    backend: Backend
    signals: Sequence[Signal] = ()
    inputs: Mapping[str, str] = field(default_factory=dict)
    shared: Mapping[str, str] = field(default_factory=dict)
    counts_operations: bool = False
    may_fail: bool = False
    totals: Totals = field(default_factory=Totals)
    error: NirError | None = None


Stretches = Mapping[Job, Stretch]


class Observer(ABC):
    """Keeps something of a run. Each block has a copy of its own, and they are merged in order."""

    @abstractmethod
    def for_block(self, samples: slice) -> Self:
        """Return an observer that has seen nothing, for these samples."""

    @abstractmethod
    def add(self, steps: slice, stretches: Stretches) -> None:
        """Look at the next steps. A job that has failed has no stretch."""

    @abstractmethod
    def merge(self, block: Self) -> None:
        """Take in what the observer of the next block has kept."""

    @property
    def has_enough(self) -> bool:
        """Whether the run may stop here, as far as this observer cares."""
        return False


def drive(
    jobs: Sequence[Job],
    samples: Samples,
    observers: Sequence[Observer],
    longest_stretch: int = LONGEST_STRETCH,
) -> None:
    """Run every job on the same samples, and show each stretch of steps to the observers."""
    footprints = [job.backend.footprint(job.shared) for job in jobs]
    tiling = tiling_of(footprints, samples.steps, samples.samples, longest_stretch)
    needs = _needs(jobs)
    dtypes = {job.backend.program.dtype for job in jobs}
    dtype = dtypes.pop() if len(dtypes) == 1 else "float64"

    has_ended = Event()

    def run_block(chosen: slice) -> tuple[_Block, list[Observer]]:
        while True:
            with suppress(StartAgain):
                return try_block(chosen)

    def try_block(chosen: slice) -> tuple[_Block, list[Observer]]:
        block = _Block(needs, chosen.stop - chosen.start)
        watching = [observer.for_block(chosen) for observer in observers]
        read = _reader(samples, chosen, dtype, footprints)
        for steps in tiling.stretches():
            stretches = block.advance(read(steps))
            for observer in watching:
                observer.add(steps, stretches)
            progress.advance((steps.stop - steps.start) * (chosen.stop - chosen.start))
            if has_ended.is_set() or _have_enough(watching):
                break
        block.finish()
        return block, watching

    with (
        progress.task("Running", samples.steps * samples.samples),
        _cores(tiling, has_ended) as run,
    ):
        for block, watching in run(run_block, tiling.blocks):
            for job, totals in block.totals.items():
                job.totals.add(totals)
            for job, error in block.errors.items():
                job.error = job.error or error
            for observer, part in zip(observers, watching, strict=True):
                observer.merge(part)
            if _have_enough(observers):
                break


@contextmanager
def _cores(tiling: Tiling, has_ended: Event) -> Iterator[Callable[..., Iterator[Any]]]:
    """Give a `map` for all cores. After an error or Ctrl-C, blocks stop at their next stretch."""
    if len(tiling.blocks) == 1 or CORES == 1:
        yield map
        return
    from concurrent.futures import ThreadPoolExecutor  # small runs never need it

    pool = ThreadPoolExecutor(CORES)
    try:
        yield pool.map
    finally:
        has_ended.set()
        pool.shutdown(cancel_futures=True)


def _reader(
    samples: Samples, chosen: slice, dtype: str, footprints: Sequence[Footprint]
) -> Callable[[slice], Mapping[str, Any]]:
    """Return what reads a block's inputs, in the smallest form that all back ends take."""
    takes_events = all(each.takes_events for each in footprints)
    if takes_events and (read_events := samples.sparse_block(chosen, dtype)):
        return read_events
    return samples.block(chosen, dtype, keeps_bytes=all(each.is_compiled for each in footprints))


def _have_enough(observers: Sequence[Observer]) -> bool:
    return bool(observers) and all(observer.has_enough for observer in observers)


def _needs(jobs: Sequence[Job]) -> dict[Job, Needs]:
    """The first job also gives what the others need of the nodes that they share with it."""
    borrowed: list[Signal] = []
    for job in jobs[1:]:
        borrowed += map(Signal, job.shared.values())
        for path, is_membrane in job.signals:
            if path in job.shared:
                borrowed.append(Signal(job.shared[path], is_membrane))
    found = {job: Needs(job.signals, job.shared, job.counts_operations) for job in jobs}
    found[jobs[0]] = found[jobs[0]]._replace(signals={*jobs[0].signals, *borrowed})
    return found


class _Block:
    """The states of all jobs for one block of samples."""

    def __init__(self, needs: Mapping[Job, Needs], samples: int) -> None:
        self._states = {job: job.backend.start(samples, need) for job, need in needs.items()}
        self._last_spikes: dict[tuple[Job, str], Array] = {}
        self.totals: dict[Job, Totals] = {}
        self.errors: dict[Job, NirError] = {}

    def advance(self, inputs: Mapping[str, Array]) -> Stretches:
        found = {}
        first = Stretch({}, {})
        for number, (job, state) in enumerate(list(self._states.items())):
            dtype = job.backend.program.dtype
            fed = {job.inputs.get(path, path): _as_type(x, dtype) for path, x in inputs.items()}
            given = _shared_signals(first, job.shared)
            try:
                stretch = state.advance(fed, given)
            except NirError as error:
                self._fail(job, error)
                continue
            if number == 0:
                first = stretch
            elif job.shared:
                wanted = [path for path, is_membrane in job.signals if is_membrane]
                shared = {p: first.membranes[job.shared[p]] for p in wanted if p in job.shared}
                stretch = stretch._replace(membranes={**stretch.membranes, **shared})
            found[job] = self._as_shown(job, stretch)
        return found

    def finish(self) -> None:
        for job, state in list(self._states.items()):
            try:
                self.totals[job] = state.finish()
            except NirError as error:
                self._fail(job, error)
        self._states.clear()

    def _fail(self, job: Job, error: NirError) -> None:
        if not job.may_fail:
            raise error
        self.errors[job] = error
        del self._states[job]

    def _as_shown(self, job: Job, stretch: Stretch) -> Stretch:
        """Move the spikes of layers that fire late to the step at which the framework has them."""
        late = {}
        for path in job.backend.program.schedule.shifted:
            spikes = stretch.outputs[path]
            before = self._last_spikes.get((job, path), np.zeros_like(spikes[:1]))
            late[path] = np.empty_like(spikes)
            late[path][:1], late[path][1:] = before, spikes[:-1]
            self._last_spikes[job, path] = spikes[-1:].copy("K")
        if not late:
            return stretch
        outputs: Any = stretch.outputs
        return stretch._replace(outputs=ChainMap(late, outputs))


def _shared_signals(first: Stretch, shared: Mapping[str, str]) -> LazySignals:
    return LazySignals(shared, lambda path: first.outputs[shared[path]])


def _as_type(signal: Any, dtype: str) -> Any:
    """Return an input of floats in a job's own precision. Spikes, bytes and events stay."""
    is_float = isinstance(signal, np.ndarray) and signal.dtype.kind == "f"
    return signal.astype(dtype, copy=False) if is_float else signal
