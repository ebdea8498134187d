"""`nir convert --to CHIP`: write the nearest model, and with input, try the other choices too."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple, Self

import numpy as np

from nircli.chips.chip_model import ChipModel
from nircli.chips.description import Chip, load_chip
from nircli.chips.limits import Limits
from nircli.chips.programs import chip_program
from nircli.circuit.circuit import lower
from nircli.data.samples import Samples
from nircli.errors import NirError, cut_short
from nircli.frameworks import record
from nircli.frameworks.timestep import DT_FIELD
from nircli.importers.releases import fields_unknown_to_1_0_4
from nircli.model.graph import Graph
from nircli.model.ops import SetFields
from nircli.model.passes import Dropped, Step
from nircli.model.tensor import ArrayTensor, Tensor
from nircli.rewrite.draft import drafting
from nircli.rewrite.edit import Edit, Refusal, Remark, RemarkKind
from nircli.rewrite.passes.chips.choices import Choices
from nircli.rewrite.passes.chips.speck import SpeckPort
from nircli.rewrite.passes.chips.xylo import XyloPort
from nircli.rewrite.passes.fix import fix_passes
from nircli.rules.checks.policy import target
from nircli.rules.chips.target import load_target
from nircli.rules.engine import check_graph
from nircli.rules.finding import Level
from nircli.rules.settings import Settings
from nircli.simulate.backend import Signal
from nircli.simulate.choosing import backends_for
from nircli.simulate.drive import Job, Observer, Stretches, drive
from nircli.simulate.program import Program
from nircli.simulate.scoring import Answers, Scoring, scoring_of

MOST_SAMPLES_TRIED = 2000


def converted_for_chip(
    root: Graph, source: Program, chip: str, samples: Samples | None, scoring: Scoring | None
) -> Edit:
    """Return the model as the chip's tools take it. Pass `samples` only if the user gave them."""
    scoring = scoring or scoring_of(source)
    with drafting(root, f"convert the model for {chip}"):
        _refuse_other_sizes(source, load_chip(chip))
        reference = None if samples is None else _Reference(source, scoring, _spread(samples))
        converter = _Converter(root, source, load_chip(chip), scoring, reference)
        edit = converter.edit(converter.port.first_choices)
        _refuse_errors(edit.after, chip)
        return edit if reference is None else _best_of(converter, edit, reference)


def _refuse_other_sizes(source: Program, chip: Chip) -> None:
    """Refuse at once what no rewriting makes smaller."""
    circuit = source.circuit
    for kind, ports in (("Input", circuit.inputs), ("Output", circuit.outputs)):
        if len(ports) != 1:
            cause = f"the model has {len(ports)} {kind}s, but {chip.name} needs one"
            raise Refusal(cause, hint="`nir extract`, to keep one")
    fixed = ("inputs", "outputs", "hidden-neurons")
    limits = {name: limit for name, limit in chip.limits.items() if name in fixed}
    sizes = replace(chip, types=None, without=(), edges={}, limits=limits, warnings={}, cores=())
    if problems := list(Limits(ChipModel(circuit.root), sizes).problems()):
        raise Refusal(*(problem.message for problem in problems), hint=str(problems[0].hint))


def _refuse_errors(after: Graph, chip: str) -> None:
    findings = check_graph(after, Settings(target=load_target(chip)), rules=[target]).findings
    if errors := [finding for finding in findings if finding.level is Level.ERROR]:
        hint = "another target" if errors[0].is_convertible else errors[0].hint.partition(";")[0]
        raise Refusal(*cut_short((finding.message for finding in errors), 4), hint=hint)


class _Converter:
    def __init__(
        self,
        root: Graph,
        source: Program,
        chip: Chip,
        scoring: Scoring,
        reference: "_Reference | None",
    ) -> None:
        self._root, self._source, self.chip, self.scoring = root, source, chip, scoring
        self.port: XyloPort | SpeckPort
        if chip.mapper == "xylo":
            voltage = next((path for path, is_membrane in scoring.signals if is_membrane), None)
            self.port = XyloPort(source, chip, voltage, reference.activities if reference else {})
        else:
            self.port = SpeckPort(source, chip)

    def edit(self, choices: Choices) -> Edit:
        with drafting(self._root, f"convert the model for {self.chip.name}") as draft:
            draft.settle(fix_passes(Settings()))
            self.port.write(draft, choices)
            draft.run(self._record)
            edit = draft.edit(others=())
        # What was chosen comes before what was lost.
        notes = sorted(edit.notes, key=lambda note: note.kind is not RemarkKind.FITTED)
        return replace(edit, notes=tuple(notes))

    def _record(self, graph: Graph) -> Iterator[Step]:
        """Record that the result runs on the chip, and drop what the vendor's `nir` refuses."""
        assert self.chip.importer is not None
        fields: dict[str, Tensor | None] = {
            record.CHIP: ArrayTensor(self.chip.name),
            record.CONVERTED_FOR: ArrayTensor(self.chip.importer.name),
        }
        outdated = (record.TRAINED_IN, record.ASSUMED, record.ROOT_RESET, record.READOUT)
        fields |= {name: None for name in outdated if name in graph.fields}
        if DT_FIELD in graph.fields and self.chip.mapper == "xylo":
            fields[DT_FIELD] = ArrayTensor(self._source.dt)
        yield SetFields("", fields)
        for path, node in graph.walk():
            if record.RESET in node.fields:
                yield SetFields(path, {record.RESET: None})
            for name in fields_unknown_to_1_0_4(node):
                yield from (SetFields(path, {name: None}), Dropped(path, name))


class _Score(NamedTuple):
    """Accuracy decides, and agreement with the source breaks a tie."""

    accuracy: float
    agreement: float


class _Reference:
    """What the source does on the samples: its answers, and the spikes of each layer."""

    def __init__(self, source: Program, scoring: Scoring, samples: Samples) -> None:
        self.samples, self._inputs = samples, source.circuit.inputs
        job = Job(backends_for([source], samples)[0], scoring.signals)
        self._answers = Answers(job, scoring)
        totals = _SpikeTotals(job, dict.fromkeys([*self._inputs, *source.neuron_layers], 0.0))
        drive([job], samples, [self._answers, totals])
        steps = samples.steps * samples.samples
        self.activities = {path: total / steps for path, total in totals.totals.items()}

    def score(self, edit: Edit, chip: str, scoring: Scoring) -> _Score:
        program = chip_program(lower(edit.after), chip)
        recorded = scoring_of(program, decode=scoring.decode)
        moved = [Signal(edit.paths.get(path) or "", is_v) for path, is_v in scoring.signals]
        if scoring.has_readout and not recorded.has_readout and moved[0].path:
            recorded = recorded._replace(signals=tuple(moved))
        inputs = dict(zip(self._inputs, program.circuit.inputs, strict=True))
        job = Job(backends_for([program], self.samples)[0], recorded.signals, inputs)
        answers = Answers(job, recorded)
        drive([job], self.samples, [answers])
        return _Score(answers.accuracy(self.samples.labels) or 0, answers.agreement(self._answers))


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


def _spread(samples: Samples) -> Samples:
    """Return an even spread of the samples, if there are too many to try each choice on."""
    if samples.samples <= MOST_SAMPLES_TRIED:
        return samples
    return samples.only(np.linspace(0, samples.samples - 1, MOST_SAMPLES_TRIED, dtype=int).tolist())


def _best_of(converter: _Converter, nearest: Edit, reference: _Reference) -> Edit:
    """Change one choice at a time, from the first layer on, and keep each that does better."""
    chip, scoring = converter.chip.name, converter.scoring
    choices, best = converter.port.first_choices, nearest
    first_score = best_score = reference.score(nearest, chip, scoring)
    tried = 1
    for stage in count():
        alternatives = converter.port.alternatives(choices, stage)
        if alternatives is None:
            break
        for candidate in alternatives:
            try:
                edit = converter.edit(candidate)
                _refuse_errors(edit.after, chip)
            except (Refusal, NirError):
                continue  # the chip does not take this choice
            score = reference.score(edit, chip, scoring)
            tried += 1
            if score > best_score:
                choices, best, best_score = candidate, edit, score
    remark = _search_remark(reference.samples, tried, first_score, best_score)
    return replace(best, notes=(*best.notes, remark))


def _search_remark(samples: Samples, tried: int, first: _Score, best: _Score) -> Remark:
    parts = [f"the best of {tried} ports on the chip's integers"]
    if best == first:
        parts.append("which is the nearest one")
    else:
        measure = "agreement" if samples.labels is None else "accuracy"
        parts.append("so its score on this input is a little flattering")
        parts.append(f"and the nearest port's {measure} is {getattr(first, measure):.1%}")
    return Remark(RemarkKind.CHOSEN, str(samples.label), tuple(parts))
