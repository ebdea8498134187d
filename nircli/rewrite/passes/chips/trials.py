"""Trying a port on the chip's integers, beside what its source does on the same samples."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from nircli.chips.programs import chip_program
from nircli.circuit.circuit import lower
from nircli.data.samples import Samples
from nircli.rewrite.edit import Edit
from nircli.simulate.backend import Signal
from nircli.simulate.choosing import backends_for
from nircli.simulate.drive import Job, Observer, Stretches, drive
from nircli.simulate.program import Program
from nircli.simulate.scoring import Answers, Scoring, scoring_of

MOST_SAMPLES = 2000


class Score(NamedTuple):
    """Accuracy decides, and agreement with the source breaks a tie."""

    accuracy: float
    agreement: float


class Trial(NamedTuple):
    """How a port did. `activity` is its mean number of spikes in a step, without relays."""

    score: Score
    activity: float


class Reference:
    """What the source does on the samples.

    `activities` has its mean number of spikes in a step, for the Input and for each layer.
    """

    def __init__(self, source: Program, scoring: Scoring, samples: Samples) -> None:
        if samples.samples > MOST_SAMPLES:
            evenly = np.linspace(0, samples.samples - 1, MOST_SAMPLES, dtype=int)
            samples = samples.only(evenly.tolist())
        self.samples = samples
        self._source = source
        self._scoring = scoring
        job = Job(backends_for([source], samples)[0], scoring.signals)
        self._layers = [path for path in source.neuron_layers if path in source.spiking]
        watched = [*source.circuit.inputs, *self._layers]
        self._answers, self.activities = self._run(job, scoring, watched)
        self.activity = sum(self.activities[path] for path in self._layers)

    def trial(self, edit: Edit, chip: str) -> Trial:
        program = chip_program(lower(edit.after), chip)
        scoring = scoring_of(program, decode=self._scoring.decode)
        if self._scoring.has_readout and not scoring.has_readout:
            path, is_membrane = self._scoring.signals[0]
            if moved := edit.paths.get(path):
                scoring = scoring._replace(signals=(Signal(moved, is_membrane),))
        inputs = dict(zip(self._source.circuit.inputs, program.circuit.inputs, strict=True))
        job = Job(backends_for([program], self.samples)[0], scoring.signals, inputs)
        kept = [moved for path in self._layers if (moved := edit.paths.get(path))]
        answers, activities = self._run(job, scoring, kept)
        accuracy = answers.accuracy(self.samples.labels) or 0
        return Trial(Score(accuracy, answers.agreement(self._answers)), sum(activities.values()))

    def _run(
        self, job: Job, scoring: Scoring, paths: list[str]
    ) -> tuple[Answers, dict[str, float]]:
        answers = Answers(job, scoring)
        spikes = _SpikeTotals(job, dict.fromkeys(paths, 0.0))
        drive([job], self.samples, [answers, spikes])
        steps = self.samples.steps * self.samples.samples
        return answers, {path: total / steps for path, total in spikes.totals.items()}


@dataclass(eq=False)
class _SpikeTotals(Observer):
    job: Job
    totals: dict[str, float]

    def for_block(self, samples: slice) -> Self:
        return type(self)(self.job, dict.fromkeys(self.totals, 0.0))

    def add(self, steps: slice, stretches: Stretches) -> None:
        for path in self.totals:
            self.totals[path] += float(stretches[self.job].outputs[path].sum(dtype=np.float64))

    def merge(self, block: Self) -> None:
        for path, total in block.totals.items():
            self.totals[path] += total
