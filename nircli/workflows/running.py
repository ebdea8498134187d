"""Running one model, and gathering what is asked of the run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nircli.data.options import DataOptions
from nircli.data.samples import Samples
from nircli.errors import NirError
from nircli.quantities import fraction
from nircli.simulate.activity import Counts
from nircli.simulate.choosing import backends_for
from nircli.simulate.drive import Job, Observer, drive
from nircli.simulate.program import Program
from nircli.simulate.scoring import Answers, confusion_of
from nircli.workflows.evidence import (
    NoEvidence,
    Signals,
    depends_on_the_origin,
    livelier_input,
    variation_of,
)
from nircli.workflows.expecting import Match, load_recordings
from nircli.workflows.plots import run_plots
from nircli.workflows.preparing import Setup, samples_for
from nircli.workflows.recording import Allocate, Recorder, recorded_signals
from nircli.workflows.results import Run, is_below

MOST_CLASSES_IN_CONFUSION = 1000


@dataclass(frozen=True, eq=False)
class Requests:
    """Without `allocate`, no signal is kept. `sample` is the one that a page draws first."""

    min_accuracy: Any = None
    expect: Any = None
    record: Sequence[str] = ()
    allocate: Allocate | None = None
    sample: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "min_accuracy", fraction("--min-accuracy", self.min_accuracy))


def run_model(setup: Setup, options: DataOptions, requests: Requests) -> Run:
    program, scoring = setup.program, setup.scoring
    recorded = recorded_signals(program, requests.record)
    samples = samples_for(setup, options)
    _check_requests(requests, samples)
    recordings = load_recordings(requests.expect, program, samples, options)

    (backend,) = backends_for([program], samples)
    signals = [*scoring.signals, *recordings]
    if requests.allocate:
        signals += recorded
    job = Job(backend, list(dict.fromkeys(signals)), counts_operations=True)
    counts, answers = Counts(job, samples.steps), Answers(job, scoring)
    variation, match = variation_of(job, scoring), Match(job, recordings)
    observers: list[Observer] = [counts, answers, match]
    if requests.min_accuracy is not None:
        observers.append(variation)
    arrays = {}
    if requests.allocate:
        observers.append(recorder := Recorder(job, recorded, samples, requests.allocate))
        arrays = recorder.arrays
    drive([job], samples, observers)

    labels = samples.labels
    classes = scoring.classes(program)
    confusion = None
    if labels is not None and classes and classes <= MOST_CLASSES_IN_CONFUSION:
        confusion = confusion_of(labels, answers.chosen()[:, 0], classes)
    run = Run(
        file=setup.label,
        outputs=tuple(program.circuit.outputs),
        reading=program.reading,
        dt=program.dt,
        scoring=scoring,
        data=samples.summary,
        layers=counts.layers(samples.samples),
        synaptic_ops=job.totals.synaptic_ops,
        answers=answers.chosen(),
        silent_samples=answers.count_silent(),
        labels=labels,
        accuracy=answers.accuracy(labels),
        confusion=confusion,
        other_accuracies=_other_accuracies(setup, samples),
        min_accuracy=requests.min_accuracy,
        arrays=arrays,
        counts=dict(job.totals.counts),
        notes=(*program.notes, *(note for each in recordings.values() for note in each.notes)),
        overshooting=_overshooting(program),
    )
    if requests.min_accuracy is not None:
        _refuse_a_verdict_that_depends_on_the_origin(run)
        if not run.is_inaccurate:
            _require_evidence(setup, samples, Signals(job, scoring, variation, samples))
    if recordings:
        from nircli.workflows.searching import search_readings

        run = replace(run, expect=search_readings(setup, backend, samples, match)[0])
    return replace(run, plots=run_plots(run, backend, samples, requests.sample))


def _check_requests(requests: Requests, samples: Samples) -> None:
    if requests.min_accuracy is not None and samples.labels is None:
        raise NirError("--min-accuracy needs the right answers", hint="--labels Y.npy")
    sample = requests.sample
    if sample is not None and not (
        isinstance(sample, int | np.integer) and 0 <= sample < samples.samples
    ):
        hint = f"a whole number from 0 to {samples.samples - 1:,}"
        raise NirError(f"--sample cannot be {sample}", hint=hint)


def _other_accuracies(setup: Setup, samples: Samples) -> dict[str, float]:
    """Return the accuracy as trained in each other framework that writes the same file."""
    found = {}
    if samples.labels is not None:
        for name, other in setup.other_origins().items():
            job = Job(backends_for([other.program], samples)[0], other.scoring.signals)
            answers = Answers(job, other.scoring)
            drive([job], samples, [answers])
            found[name] = answers.accuracy(samples.labels) or 0
    return found


def _refuse_a_verdict_that_depends_on_the_origin(run: Run) -> None:
    for name, accuracy in run.other_accuracies.items():
        if is_below(accuracy, run.min_accuracy) != run.is_inaccurate:
            first = run.reading.framework.name
            raise depends_on_the_origin(
                f"cannot tell whether {run.file} meets --min-accuracy",
                first,
                name,
                f"it scores {run.accuracy:.1%} if trained in {first}, and {accuracy:.1%} in {name}",
            )


def _require_evidence(setup: Setup, samples: Samples, signals: Signals) -> None:
    title = f"cannot tell whether {setup.label} meets --min-accuracy"
    if not setup.has_answers:
        cause = "it gives one value, so there is no choice between answers"
        raise NoEvidence(title, cause, hint="--readout NODE, or --expect with a recording")
    if not signals.tested:
        cause = f"its answer does not depend on the input: {signals.where_it_stops()}"
        raise NoEvidence(title, cause, hint=livelier_input(samples))


def _overshooting(program: Program) -> tuple[str, ...]:
    """Return the layers with a time constant under the time step."""
    return tuple(
        path
        for path, dynamics in program.dynamics.items()
        if (dynamics.decay < 0).any() or (dynamics.synapse_decay < 0).any()
    )
