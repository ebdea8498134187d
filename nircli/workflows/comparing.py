"""`nir diff --run`: what the difference between two models does."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from nircli.circuit.circuit import Circuit, lower
from nircli.compare.behaviour import Behaviour, Blame, Gate, LayerBehaviour
from nircli.data.options import DataOptions
from nircli.data.samples import Samples
from nircli.equivalence.correspondence import Correspondence
from nircli.equivalence.maps import Undecided
from nircli.equivalence.normal_form import normal_form
from nircli.equivalence.ordering import guessed_orders
from nircli.errors import NirError, listing
from nircli.frameworks.framework import load_framework
from nircli.model.editable import apply
from nircli.model.names import bracketed
from nircli.model.ops import PutNode
from nircli.model.primitives import INPUT, OUTPUT
from nircli.model.tensor import Array
from nircli.quantities import fraction
from nircli.simulate.plot_window import MOST_LAYERS_SHOWN, PlotWindow, window_around
from nircli.simulate.program import Arithmetic, Program
from nircli.workflows.preparing import stimulus_for
from nircli.workflows.running import accuracy_of
from nircli.workflows.side_by_side import Candidate, SideBySide, Tally

_VARIANTS_AT_ONCE = 8


class NoEvidence(NirError):
    """Both models were silent."""


@dataclass(frozen=True, eq=False)
class RunPlan:
    """How two models are to be run, each under its own arithmetic."""

    options: DataOptions
    arithmetics: tuple[Arithmetic, Arithmetic]
    gate: Gate
    blames: bool = False
    wants_plots: bool = False

    def __post_init__(self) -> None:
        fraction("--max-drop", self.gate.max_drop)
        fraction("--min-agreement", self.gate.min_agreement)
        if self.gate.max_drop is not None and self.options.labels is None:
            hint = "--labels Y.npy, or --min-agreement, which needs none"
            raise NirError("--max-drop needs the right answers", hint=hint)


def behaviour_of(
    a: Circuit,
    b: Circuit,
    pairs: Mapping[str, str],
    plan: RunPlan,
    changed: Mapping[str, str | None],
) -> Behaviour:
    """`changed` has the nodes to blame, each with its partner in `b` if it has one."""
    first, second = Program(a, plan.arithmetics[0]), Program(b, plan.arithmetics[1])
    result = Behaviour((first, second), plan.options, plan.gate)
    ports = _paired_ports(first, second, pairs)
    if isinstance(ports, str):
        return replace(result, obstacle=ports)
    hidden = {
        o: n
        for o, n in pairs.items()
        if o not in ports and n not in ports.values() and o in a.nodes and n in b.nodes
    }
    pairs, theirs = hidden | ports, set(second.neuron_layers)
    layers = [path for path in first.neuron_layers if pairs.get(path) in theirs]
    rival = Candidate(second, pairs, [*layers, *a.outputs], _neuron_orders(a, b, pairs, layers))
    stimulus = stimulus_for(first, plan.options)
    labels = stimulus.labels
    variants = _variants(first, b, changed) if plan.blames else {}
    queue = [rival, *filter(None, variants.values())]
    runs = [
        SideBySide(first, queue[n : n + _VARIANTS_AT_ONCE], stimulus)
        for n in range(0, len(queue), _VARIANTS_AT_ONCE)
    ]
    tallies: dict[Candidate, Tally] = {}
    for run in runs:
        own, *others = run.run()
        tallies |= zip(run.rivals, others, strict=True)
        if error := tallies[rival].error:
            raise error
        if own.answers.is_silent and tallies[rival].answers.is_silent:
            raise NoEvidence(
                f"cannot compare the behaviour of {a.root.label} and {b.root.label}",
                "the Outputs of both are 0 throughout, which is no evidence",
                hint="real input with --input, or a higher --rate"
                if stimulus.label is None
                else "other input, --dt or --like",
            )
    answers = np.concatenate(own.chosen)

    def scores(tally: Tally) -> tuple[float, float | None]:
        chosen = np.concatenate(tally.chosen)
        return float((chosen == answers).all(axis=1).mean()), accuracy_of(chosen, labels)

    def blame(path: str, variant: Candidate | None) -> Blame:
        if variant is None or (tally := tallies[variant]).error:
            return Blame(path)
        return Blame(path, *scores(tally), not any(d.first for d in tally.divergences.values()))

    def judged(path: str) -> LayerBehaviour:
        rates = (
            _rate(first, own, path, stimulus),
            _rate(second, tallies[rival], pairs[path], stimulus),
        )
        divergence = tallies[rival].divergences.get(path)
        moment, neuron = divergence.place() if divergence else (None, 0)
        return LayerBehaviour(
            path,
            pairs[path],
            rates,
            bool(divergence) and not moment,
            moment,
            neuron,
            path in rival.orders,
        )

    (agreement, after), before = scores(tallies[rival]), accuracy_of(answers, labels)
    blamed = sorted((blame(*each) for each in variants.items()), key=_harm)
    result = replace(
        result,
        stimulus=stimulus,
        layers=tuple(map(judged, layers)),
        outputs=tuple(map(judged, a.outputs)),
        agreement=agreement,
        accuracy=None if before is None or after is None else (before, after),
        blame=tuple(blamed) if plan.blames else None,
    )
    return replace(result, plots=_plots(runs[0], result)) if plan.wants_plots else result


def _paired_ports(a: Program, b: Program, pairs: Mapping[str, str]) -> dict[str, str] | str:
    """Return the ports' pairs, or why the models cannot be fed and read alike."""
    found = {}
    for kind, ours, theirs in (
        (INPUT, a.circuit.inputs, b.circuit.inputs),
        (OUTPUT, a.circuit.outputs, b.circuit.outputs),
    ):
        partners = [path if path in theirs else pairs.get(path, "") for path in ours]
        partners = theirs if len(ours) == len(theirs) == 1 else partners
        if sorted(partners) != sorted(theirs):
            return f"the {kind}s do not pair: {listing(ours)} against {listing(theirs)}"
        for old, new in zip(ours, partners, strict=True):
            if a.shape(old) != b.shape(new):
                was, now = bracketed(a.shape(old)), bracketed(b.shape(new))
                return f"{old} is {was} in one and {now} in the other"
            found[old] = new
    return found


def _neuron_orders(
    a: Circuit, b: Circuit, pairs: Mapping[str, str], layers: list[str]
) -> dict[str, Array]:
    """Return the order of each hidden layer whose weights say that it was reordered."""
    if not any(prod(a.resolved[path].output) > 1 for path in layers):
        return {}
    try:
        with np.errstate(all="ignore"):
            old, new = normal_form(a), normal_form(b)
            known = {o: n for o, n in pairs.items() if o in old.layers and n in new.layers}
            both = Correspondence(old, new, known)
            orders = guessed_orders(both)
    except Undecided:
        return {}
    return {
        p: both.layers[p].reordered(orders, both.layers[p].a.size) for p in layers if p in orders
    }


def _variants(
    first: Program, b: Circuit, changed: Mapping[str, str | None]
) -> dict[str, Candidate | None]:
    """Return A with each changed node of B alone, at A's time step."""
    root, arithmetic = first.circuit.root, replace(first.arithmetic, dt=first.time_step.dt)
    found: dict[str, Candidate | None] = dict.fromkeys(changed)
    for path, theirs in changed.items():
        old, new = first.circuit.resolved.get(path), b.resolved.get(theirs or "")
        if old and new and (old.input, old.output) == (new.input, new.output):
            with suppress(NirError):
                program = Program(
                    lower(apply(root, [PutNode(*root.split(path), new.node)])), arithmetic
                )
                program.layer(path)
                found[path] = Candidate(
                    program, {p: p for p in program.nodes}, first.circuit.outputs
                )
    return found


def _harm(blame: Blame) -> tuple[bool, float, float, bool]:
    return blame.agreement is None, blame.accuracy or 0, blame.agreement or 0, bool(blame.same)


def _rate(program: Program, tally: Tally, path: str, stimulus: Samples) -> float | None:
    if path not in tally.spikes:
        return None
    return float(tally.spikes[path]) / (
        prod(program.shape(path)) * stimulus.steps * stimulus.samples
    )


def _plots(run: SideBySide, result: Behaviour) -> dict[str, tuple[PlotWindow, PlotWindow]]:
    """Run again the block in which the first difference lies, and keep the steps around it."""
    step, sample = (result.first and result.first.first) or (0, 0)
    window, rival = window_around(step, run.stimulus.steps), run.rivals[0]
    shown = sorted((*result.layers, *result.outputs), key=lambda each: each is not result.first)
    found = {}
    for each in [each for each in shown if each.same or each.first][:MOST_LAYERS_SHOWN]:
        new = partial(PlotWindow, sample, window, prod(run.first.shape(each.node)), each.neuron)
        found[each.node] = new(), new()
    block = run.tiling.block_of(sample)
    for steps, (ours, theirs, *_) in run.stretches(block, run.tallies()):
        assert ours and theirs
        for path, (one, other) in found.items():
            one.add(ours.outputs[path], steps, block)
            other.add(rival.signal(theirs, path, ours.outputs[path]), steps, block)
        if steps.stop >= window.stop:
            break
    return found


def arithmetics_of(
    like: Any, dt: Any, reset: str | None, folder: Path = Path()
) -> tuple[Arithmetic, Arithmetic]:
    """`like` and `dt` are each one value, or two: as a pair, or as text with a comma."""

    def both(given: Any, flag: str) -> list[Any]:
        is_list = isinstance(given, str) and not (folder / given).is_file()
        values = [part.strip() for part in given.split(",")] if is_list else given
        values = list(values) if isinstance(values, list | tuple) else [values]
        if len(values) not in (1, 2):
            raise NirError(f"{flag} takes one value, or A's and B's", hint=f"{flag} A,B")
        return [values[0], values[-1]]

    try:
        steps = [None if each in (None, "") else float(each) for each in both(dt, "--dt")]
    except (ValueError, TypeError):
        raise NirError(f"--dt cannot be {dt}", hint="1e-3, or A's and B's: 1e-4,1e-3") from None
    a, b = (load_framework(name, folder) for name in both(like, "--like"))
    return Arithmetic(a, steps[0], reset), Arithmetic(b, steps[1], reset)
