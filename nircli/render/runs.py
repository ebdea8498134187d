"""Runs in words, the same in every format."""

from collections.abc import Iterator

import numpy as np

from nircli.data.options import DataOptions
from nircli.data.samples import Samples
from nircli.frameworks.framework import Framework
from nircli.render.wording import counted
from nircli.simulate.divergence import Moment
from nircli.simulate.program import Program
from nircli.workflows.results import Expectation, Run

_REASONS = {
    "given": "as given",
    "metadata": "from the file's metadata",
    "no time constants": "since there are no time constants",
    "tau/r": "from tau/r",
    "rockpool": "from r, as Rockpool writes it",
    "steps": "since time constants are in steps",
    "guess": "a guess: give --dt",
}


def share(fraction: float) -> str:
    """A percentage that is never rounded to 0 or to 100 unless it is that."""
    if 0 < fraction < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= fraction < 1 else f"{fraction:.1%}"


def input_text(stimulus: Samples, options: DataOptions) -> str:
    size = f"{counted(stimulus.samples, 'sample')} of {counted(stimulus.steps, 'step')}"
    if stimulus.label is None:
        return f"{size} of random spikes at rate {options.rate:g}, seed {options.seed}"
    return size


def arithmetic_text(program: Program) -> str:
    (dt, reason), reset = program.time_step, program.arithmetic.reset
    if reason == "framework":
        step = "each layer's own dt" if dt is None else f"its own dt {dt:g}"
    else:
        step = f"dt {dt:g}{',' * (reason == 'guess')} {_REASONS[reason]}"
    return ", ".join([program.framework.name, step, *([f"reset: {reset}"] if reset else [])])


def run_notes(run: Run) -> Iterator[str]:
    """Yield what a reader needs in order to trust the figures."""
    stimulus, program = run.stimulus, run.program
    if stimulus.dt and abs(stimulus.dt / program.dt - 1) > 1e-4:
        yield f"{stimulus.label} was recorded at dt {stimulus.dt:g}; each of its steps is one here"
    for path, dynamics in program.dynamics.items():
        if (np.minimum(dynamics.decay, dynamics.synapse_decay) < 0).any():
            yield f"{path} has a time constant under dt, so it overshoots: try a smaller --dt"
        elif (np.maximum(dynamics.decay, dynamics.synapse_decay) > 1).any():
            yield f"{path} has a negative time constant, so it grows where it should decay"
    if run.obstacle:
        yield import_note(program.framework)
    if run.is_silent:
        advice = "real input, or a higher --rate" if stimulus.label is None else "--dt or --like"
        yield f"the Output is 0 throughout: try {advice}"


def import_note(framework: Framework) -> str:
    text = f"the real {framework.title} would not run this file as it is laid out"
    return f"{text}: see `nir check --target {framework.name}`"


def operations_text(run: Run) -> str:
    each = round(run.synaptic_ops / run.stimulus.samples)
    total = counted(run.synaptic_ops, "synaptic operation")
    return total + (f", {each:,} for each sample" if run.stimulus.samples > 1 else "")


def accuracy_text(run: Run) -> str:
    samples, least = run.stimulus.samples, run.min_accuracy
    accuracy = run.accuracy or 0
    text = f"accuracy {share(accuracy)} ({round(accuracy * samples):,} of {samples:,})"
    if least is None:
        return text
    return f"{text}: {'below' if run.is_inaccurate else 'at least'} the {100 * least:g}% asked for"


def expectation_text(expect: Expectation) -> str:
    if expect.first is None:
        return f"the Output is the same as {expect.label}"
    text = f"the Output differs from {expect.label}, first at {moment_text(expect.first)}; "
    if not expect.matches:
        return text + "no --like reproduces it, so try --reset or --dt"
    return text + " or ".join(f"--like {name}" for name in expect.matches) + " reproduces it"


def moment_text(moment: Moment) -> str:
    return f"step {moment.step:,} of sample {moment.sample:,}"
