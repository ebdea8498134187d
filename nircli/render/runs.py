"""Runs in words, the same in every format."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from nircli.data.samples import DataSummary
from nircli.errors import listing
from nircli.frameworks.framework import Framework
from nircli.render.readings import scoring_text
from nircli.render.wording import counted
from nircli.simulate.divergence import Moment
from nircli.workflows.results import Run

_MOST_MISTAKES = 3


def share(fraction: float) -> str:
    """Return a percentage that is never rounded to 0 or to 100 unless it is that."""
    if 0 < fraction < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= fraction < 1 else f"{fraction:.1%}"


def input_text(data: DataSummary) -> str:
    size = f"{counted(data.samples, 'sample')} of {counted(data.steps, 'step')}"
    if data.label is None:
        return f"{size} of random spikes at rate {data.rate:g}, seed {data.seed}"
    return size


def run_notes(run: Run) -> Iterator[str]:
    """Yield what a reader needs in order to trust the figures."""
    data = run.data
    yield from data.notes
    yield from run.notes
    yield from count_texts(run.counts)
    if data.dt and abs(data.dt / run.dt - 1) > 1e-4:
        yield f"{data.label} was recorded at dt {data.dt:g}; each of its steps is one here"
    for path in run.overshooting:
        yield f"{path} has a time constant under dt, so it overshoots: try a smaller --dt"
    if run.obstacle:
        yield import_note(run.reading.framework, None if run.reading.origin else run.reading.like)
    scored = run.scoring.signals[0].name if run.scoring.has_readout else "the Output"
    if run.is_silent:
        advice = "real input, or a higher --rate" if data.label is None else "`nir origin`"
        yield f"{scored} is 0 throughout: try {advice}"
    elif run.silent_samples and run.accuracy is not None:
        samples = counted(run.silent_samples, "sample")
        yield f"{scored} is 0 throughout for {samples}; such a sample's answer is class 0"


def count_texts(counts: Mapping[tuple[str, str], int]) -> Iterator[str]:
    """Yield a sentence for each kind of thing that a chip clipped or lost."""
    by_kind: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for (path, what), count in counts.items():
        if count:
            by_kind[what][path] = count
    for what, by_node in by_kind.items():
        places = (f"{count:,} in node {path}" for path, count in by_node.items())
        yield f"{what}: {listing(places, 4)}"


def import_note(framework: Framework, target: str | None = None) -> str:
    text = f"the real {framework.title} would not run this file as it is laid out"
    return f"{text}: see `nir check --target {target or framework.name}`"


def operations_text(run: Run) -> str:
    total = counted(run.synaptic_ops, "synaptic operation")
    if run.data.samples == 1:
        return total
    return f"{total}, {round(run.synaptic_ops / run.data.samples):,} for each sample"


def accuracy_text(run: Run) -> str:
    samples, least = run.data.samples, run.min_accuracy
    accuracy = run.accuracy or 0
    text = f"accuracy {share(accuracy)} ({round(accuracy * samples):,} of {samples:,})"
    for name, other in run.other_accuracies.items():
        text += f", or {share(other)} if trained in {name}"
    if least is None:
        return text
    return f"{text}: {'below' if run.is_inaccurate else 'at least'} the {100 * least:g}% asked for"


def score_texts(run: Run) -> Iterator[str]:
    """Yield how the answers were chosen, unless that is the default, and the commonest mistakes."""
    if run.accuracy is not None and (run.scoring.has_readout or run.scoring.decode != "sum"):
        yield f"scored by {scoring_text(run.scoring)}"
    if run.labels is None:
        return
    answers = run.answers[:, 0]
    wrong = np.stack([run.labels, answers], axis=1)[run.labels != answers]
    if len(wrong):
        pairs, counts = np.unique(wrong, axis=0, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:_MOST_MISTAKES]
        mistakes = (f"{pairs[n, 0]} taken for {pairs[n, 1]} ({counts[n]:,})" for n in commonest)
        yield f"commonest mistakes: {', '.join(mistakes)}"


def moment_text(moment: Moment) -> str:
    return f"step {moment.step:,} of sample {moment.sample:,}"
