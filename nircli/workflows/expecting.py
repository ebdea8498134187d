"""`--expect`: loading recordings, and comparing a run with them."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from nircli.data.loading import load_recording
from nircli.data.options import DataOptions
from nircli.data.samples import Samples
from nircli.errors import NirError, listing
from nircli.model.tensor import Array
from nircli.simulate.backend import Signal
from nircli.simulate.divergence import TOLERANCE, Divergence, Moment
from nircli.simulate.drive import Job, Observer, Stretches
from nircli.simulate.program import Program
from nircli.simulate.scoring import signal_named

Recordings = Mapping[Signal, Samples]


def load_recordings(given: Any, program: Program, fed: Samples, options: DataOptions) -> Recordings:
    """Load the recordings that a run should reproduce.

    `given` is None, one recording, a list of `[NODE=]FILE`, or recordings by their nodes.
    """
    found = {}
    for node, recording in _by_node(given):
        if node is not None:
            signal = signal_named(program, node, "--expect")
        elif len(outputs := program.circuit.outputs) == 1:
            signal = Signal(outputs[0])
        else:
            cause = f"{program.circuit.root.label} has the Outputs {listing(outputs)}"
            hint = f"--expect {outputs[0]}=FILE, for each that you have a recording of"
            raise NirError("--expect FILE is for a model with one Output", cause, hint=hint)
        if signal in found:
            raise NirError(f"--expect has two recordings of {signal.name}", hint="one of them")
        shape = program.shape(signal.path)
        found[signal] = load_recording(recording, signal.name, shape, fed, options)
    return dict(sorted(found.items(), key=lambda each: program.order.index(each[0].path)))


def nodes_seen(program: Program, recordings: Recordings) -> set[str]:
    """Return the nodes that have an effect on what was recorded."""
    return program.circuit.reached([signal.path for signal in recordings], backwards=True)


def split_node(text: str) -> tuple[str | None, str]:
    """Return the node, if there is one, and the file of a `[NODE=]FILE`."""
    node, equals, file = text.partition("=")
    # The file's own name, or its folder's, may have a = in it.
    is_one_path = Path(text).exists() or Path(text.rpartition(":")[0] or text).exists()
    return (node, file) if equals and not is_one_path else (None, text)


def _by_node(given: Any) -> list[tuple[str | None, Any]]:
    if given is None:
        return []
    if isinstance(given, Mapping):
        return [(str(node), recording) for node, recording in given.items()]
    is_several = isinstance(given, list | tuple) and all(
        isinstance(x, str | PathLike) for x in given
    )
    several = given if is_several else [given]
    return [split_node(each) if isinstance(each, str) else (None, each) for each in several]


class Match(Observer):
    """Compares one job with its recordings, as they are and as if they were `lags` steps late.

    With `stops_early`, the run ends once every lag has shown a difference.
    """

    def __init__(
        self,
        job: Job,
        recordings: Recordings,
        lags: Sequence[int] = (0,),
        stops_early: bool = False,
    ) -> None:
        self._job = job
        self.recordings = recordings
        self._lags = lags
        self._stops_early = stops_early
        spiking = job.backend.program.spiking
        self.divergences = {
            (lag, signal): Divergence(signal.path in spiking and not signal.is_membrane)
            for lag in lags
            for signal in recordings
        }
        # For each signal: the sums of our magnitudes, of theirs, of the gaps and of the larger
        # values, and the number of values.
        self._sums = {signal: np.zeros(5) for signal in recordings}
        self._earlier: dict[Signal, Array] = {}
        self._samples = slice(0)
        self._wrong_samples: set[int] = set()
        self._readers: dict[Signal, Callable[[slice], dict[str, Array]]] = {}

    def for_block(self, samples: slice) -> Self:
        block = type(self)(self._job, self.recordings, self._lags, self._stops_early)
        block._samples = samples
        block._readers = {s: x.block(samples, "float64") for s, x in self.recordings.items()}
        return block

    def add(self, steps: slice, stretches: Stretches) -> None:
        for signal, read in self._readers.items():
            ours = np.asarray(stretches[self._job].of(signal), np.float64)
            theirs = np.asarray(read(steps)[signal.name], np.float64)
            sizes = np.abs(ours), np.abs(theirs)
            gaps, larger = np.abs(ours - theirs), np.maximum(*sizes)
            self._sums[signal] += [*(x.sum() for x in (*sizes, gaps, larger)), ours.size]
            is_wrong = gaps > (0 if self.divergences[0, signal].is_exact else TOLERANCE * larger)
            wrong = np.flatnonzero(is_wrong.reshape(-1, is_wrong.shape[-1]).any(axis=0))
            self._wrong_samples.update((wrong + self._samples.start).tolist())
            if signal in self._earlier:
                ours = np.concatenate([self._earlier[signal], ours])
            for lag in self._lags:
                # A late recording's first steps have nothing to be compared with.
                count = min(len(theirs), len(ours) - lag)
                if count > 0:
                    earlier = ours[len(ours) - lag - count : len(ours) - lag]
                    compared = slice(steps.stop - count, steps.stop)
                    self.divergences[lag, signal].add(
                        earlier, theirs[-count:], compared, self._samples
                    )
            if most := max(self._lags):
                self._earlier[signal] = ours[-most:].copy()

    def merge(self, block: Self) -> None:
        for key, divergence in block.divergences.items():
            self.divergences[key].merge(divergence)
        for signal, sums in block._sums.items():
            self._sums[signal] += sums
        self._wrong_samples |= block._wrong_samples

    @property
    def has_enough(self) -> bool:
        return self._stops_early and not self.matching_lags()

    def matching_lags(self) -> list[int]:
        return [lag for lag in self._lags if self.first_difference(lag) is None]

    def first_difference(self, lag: int = 0) -> tuple[Signal, Moment] | None:
        """Return the first signal, in dataflow order, that differs, and where."""
        for signal in self.recordings:
            if moment := self.divergences[lag, signal].first:
                return signal, moment
        return None

    def rates(self, signal: Signal) -> tuple[float, float]:
        """Return the mean magnitude of our signal, and of the recording."""
        ours, theirs, _, _, count = self._sums[signal].tolist()
        return ours / count, theirs / count

    def count_right(self) -> int:
        """Return the number of samples that are the same as their recordings throughout."""
        return next(iter(self.recordings.values())).samples - len(self._wrong_samples)

    def overlap(self) -> float:
        """Return how alike the signals are, from 0 to 1. For spikes it is the share in common."""
        _, _, gaps, larger, _ = np.sum(list(self._sums.values()), axis=0).tolist()
        return float(max(0.0, 1 - gaps / larger)) if larger else 1.0
