"""`nir convert --to CHIP`: write the nearest model, and with input, try the other choices too."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from nircli.chips.chip_model import ChipModel
from nircli.chips.description import Chip, load_chip
from nircli.chips.limits import Limits
from nircli.data.loading import load_samples
from nircli.data.options import DataOptions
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
from nircli.rewrite.passes.chips.trials import Reference, Score
from nircli.rewrite.passes.chips.xylo import XyloPort
from nircli.rewrite.passes.fix import fix_passes
from nircli.rules.checks.policy import target
from nircli.rules.chips.target import load_target
from nircli.rules.engine import check_graph
from nircli.rules.finding import Level
from nircli.rules.settings import Settings
from nircli.simulate.program import Program
from nircli.simulate.scoring import Scoring, scoring_of

# Loops run away if a port gives this many times the spikes of its source.
_RUNAWAY = 1.5
# No better score is worth this many times the spikes, which cost power and fill the chip.
_MOST_ACTIVITY = 3
# Without the user's input, loops are tried on this. Sparse input holds them back the least.
_RANDOM_SPIKES = DataOptions(steps=200, samples=32, rate=0.05)


def converted_for_chip(
    root: Graph, source: Program, chip: str, samples: Samples | None, scoring: Scoring | None
) -> Edit:
    """Return the model as the chip's tools take it. Pass `samples` only if the user gave them."""
    scoring = scoring or scoring_of(source)
    with drafting(root, f"convert the model for {chip}"):
        _refuse_other_sizes(source, load_chip(chip))
        reference = None if samples is None else Reference(source, scoring, samples)
        converter = _Converter(root, source, load_chip(chip), scoring, reference)
    choices = converter.port.first_choices
    nearest = converter.edit(choices)
    if source.circuit.loops and (tried_on := reference or _on_random_spikes(source, scoring)):
        choices = _without_runaway(converter, tried_on)
        nearest = converter.edit(choices)
    return nearest if reference is None else _best_of(converter, choices, reference)


def _on_random_spikes(source: Program, scoring: Scoring) -> Reference | None:
    """Return None for a source that overflows, which the gate then reports."""
    shapes = {path: source.shape(path) for path in source.circuit.inputs}
    try:
        return Reference(source, scoring, load_samples(_RANDOM_SPIKES, shapes, None, None))
    except NirError:
        return None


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
        reference: Reference | None,
    ) -> None:
        self._root = root
        self._source = source
        self.chip = chip
        self.port: XyloPort | SpeckPort
        if chip.mapper == "xylo":
            voltage = next((path for path, is_membrane in scoring.signals if is_membrane), None)
            self.port = XyloPort(source, chip, voltage, reference.activities if reference else {})
        else:
            self.port = SpeckPort(source, chip)

    def edit(self, choices: Choices) -> Edit:
        """Return the port with these choices, or refuse it if `check` finds an error in it."""
        with drafting(self._root, f"convert the model for {self.chip.name}") as draft:
            draft.settle(fix_passes(Settings()))
            self.port.write(draft, choices)
            draft.run(self._record)
            edit = draft.edit(others=())
            _refuse_errors(edit.after, self.chip.name)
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


def _without_runaway(converter: _Converter, reference: Reference) -> Choices:
    """Return the nearest choices, with the loops just weak enough to keep the source's rates.

    A chip's neuron gives many spikes in a step where the model's gave one, and a loop can feed
    such bursts until they never end.
    """
    candidates = converter.port.weaker_loops()
    activities = []
    for choices in candidates:
        try:
            activities.append(
                reference.trial(converter.edit(choices), converter.chip.name).activity
            )
        except NirError:
            break  # the chip does not take loops this weak
    # What is left with the weakest loops is not their doing.
    most = _RUNAWAY * max(reference.activity, min(activities))
    return candidates[next(n for n, activity in enumerate(activities) if activity <= most)]


def _best_of(converter: _Converter, choices: Choices, reference: Reference) -> Edit:
    """Change one choice at a time, from the first layer on, and keep each that does better."""
    chip = converter.chip.name
    best = converter.edit(choices)
    first = reference.trial(best, chip)
    first_score = best_score = first.score
    most_activity = max(_MOST_ACTIVITY * reference.activity, first.activity)
    tried = 1
    for stage in count():
        alternatives = converter.port.alternatives(choices, stage)
        if alternatives is None:
            break
        for candidate in alternatives:
            try:
                edit = converter.edit(candidate)
            except NirError:
                continue  # the chip does not take this choice
            score, activity = reference.trial(edit, chip)
            tried += 1
            if score > best_score and activity <= most_activity:
                choices = candidate
                best = edit
                best_score = score
    remark = _search_remark(reference.samples, tried, first_score, best_score)
    return replace(best, notes=(*best.notes, remark))


def _search_remark(samples: Samples, tried: int, first: Score, best: Score) -> Remark:
    parts = [f"the best of {tried} ports on the chip's integers"]
    if best == first:
        parts.append("which is the nearest one")
    else:
        measure = "agreement" if samples.labels is None else "accuracy"
        parts.append("so it may score a little lower on other data")
        parts.append(f"and the nearest port's {measure} is {getattr(first, measure):.1%}")
    return Remark(RemarkKind.CHOSEN, str(samples.label), tuple(parts))
