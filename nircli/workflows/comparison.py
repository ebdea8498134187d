"""Running two models side by side, for `diff` and for `convert`'s gate."""

from collections.abc import Mapping
from math import prod

from nircli.circuit.circuit import Circuit
from nircli.compare.behaviour import Behaviour, Gate, LayerBehaviour, Side
from nircli.data.samples import Samples
from nircli.errors import NirError, listing
from nircli.frameworks.reading import ReadingOptions
from nircli.simulate.activity import SpikeTotals
from nircli.simulate.backend import Signal
from nircli.simulate.choosing import backends_for, share_weights
from nircli.simulate.drive import Job, drive
from nircli.simulate.program import Program
from nircli.simulate.scoring import Answers, Scoring, scoring_of
from nircli.workflows.evidence import (
    NoEvidence,
    NoSignal,
    Signals,
    changed_nodes,
    is_the_answer_to_nothing,
    livelier_input,
    refuse_chance,
    variation_of,
)
from nircli.workflows.neuron_orders import neuron_orders
from nircli.workflows.preparing import (
    Setup,
    program_of,
)
from nircli.workflows.sharing import equal_nodes, shared_nodes
from nircli.workflows.side_by_side import Differences, Pairing, paired_ports


class Comparison:
    """Runs two models whose ports pair. `result` says what that showed."""

    def __init__(
        self, a: Setup, b: Setup, pairs: Mapping[str, str], samples: Samples, gate: Gate
    ) -> None:
        self.setups = (a, b)
        self.samples = samples
        self.gate = gate
        first, second = a.program, b.program
        self.pairs = pairs = _all_pairs(first, second, pairs)
        self._scorings = a.scoring, _in_the_order_of(a, b, pairs)
        backends = backends_for([first, second], samples)
        self._equal = equal_nodes(first, second, {new: old for old, new in pairs.items()})
        share_weights(backends[1], backends[0], self._equal)
        theirs = set(second.neuron_layers)
        layers = [Signal(path) for path in first.neuron_layers if pairs.get(path) in theirs]
        ends = list(map(Signal, first.circuit.outputs))
        readout = a.scoring.signals[0]
        comparable = second.dynamics if readout.is_membrane else second.schedule.feeds
        if readout not in ends and pairs.get(readout.path) in comparable:
            ends.append(readout)
        partners = [Signal(pairs[path], is_membrane) for path, is_membrane in ends]
        self.jobs = (
            Job(backends[0], [*ends, *a.scoring.signals]),
            Job(
                backends[1],
                [*partners, *b.scoring.signals],
                inputs={path: pairs[path] for path in first.circuit.inputs},
                shared=shared_nodes(first, second, self._equal),
            ),
        )
        orders = neuron_orders(first, second, pairs, [signal.path for signal in layers])
        self.pairing = Pairing(self.jobs[1], pairs, orders)
        sides = list(zip(self.jobs, self._scorings, strict=True))
        self.answers = [Answers(job, scoring) for job, scoring in sides]
        self._variations = [variation_of(job, scoring) for job, scoring in sides]
        self._totals = [SpikeTotals(job) for job in self.jobs]
        self._differences = Differences(self.jobs[0], self.pairing, [*layers, *ends])
        observers = [*self.answers, *self._variations, *self._totals, self._differences]
        drive(self.jobs, samples, observers)

        before, after = (each.accuracy(samples.labels) for each in self.answers)
        self.result = Behaviour(
            (_side(a, self.jobs[0], self.answers[0]), _side(b, self.jobs[1], self.answers[1])),
            gate,
            data=samples.summary,
            is_scored_alike=self._is_scored_alike(),
            layers=tuple(map(self._judged, layers)),
            outputs=tuple(map(self._judged, ends)),
            agreement=self.answers[0].agreement(self.answers[1]),
            accuracy=None if before is None or after is None else (before, after),
        )

    def require_evidence(self) -> None:
        """Refuse a gate that could not have failed on this input."""
        a, b = self.setups
        result = self.result
        samples = self.samples
        title = f"cannot compare the behaviour of {a.label} and {b.label}"
        is_by_answers = any(limit is not None for limit in self.gate)
        if is_by_answers and not a.has_answers:
            cause = "the Output has one value, so there is no choice between answers"
            hint = "--run --fail-on behaviour, which compares the values; or --readout NODE"
            raise NoEvidence(title, cause, hint=hint)
        if result.passes:
            self.require_signals(title)
            if self.gate.min_agreement and not result.same:
                self._require_answers(title, self.gate.min_agreement)
        if self.gate.max_drop is not None and result.accuracy and samples.labels is not None:
            refuse_chance(title, a.label, result.accuracy[0], samples.labels)

    def _require_answers(self, title: str, least: float) -> None:
        """Refuse an agreement that comes from silence, or from an answer that needs no input."""
        hint, count = livelier_input(self.samples), self.samples.samples
        ours, theirs = self.answers
        silent = (ours.silent() & theirs.silent()).all(axis=1)
        agreeing = round((self.result.agreement or 0) * count) - silent.sum()
        if silent.sum() >= least * count and agreeing < least * (count - silent.sum()):
            cause = (
                f"both are silent on {silent.sum():,} of {count:,} samples, which is no evidence"
            )
            rest = f"they agree on {agreeing:,} of the other {count - silent.sum():,}"
            raise NoSignal(title, cause, rest, hint=hint)
        sides = zip(self.jobs, self._scorings, self.answers, strict=True)
        if all(is_the_answer_to_nothing(*side, self.samples.steps) for side in sides):
            cause = "both give every sample the answer that they give with no input"
            raise NoSignal(title, f"{cause}, which is no evidence", hint=hint)

    def require_signals(self, title: str) -> None:
        """Refuse a run in which the input did not reach the answer through all that changed."""
        hint = livelier_input(self.samples)
        ours, theirs = (
            Signals(job, scoring, variation, self.samples)
            for job, scoring, variation in zip(
                self.jobs, self._scorings, self._variations, strict=True
            )
        )
        if not ours.tested and not theirs.tested:
            cause = "the Outputs of both do not depend on the input, which is no evidence"
            if all(side.silent == self.samples.samples for side in self.result.sides):
                cause = "the Outputs of both are 0 throughout, which is no evidence"
            raise NoSignal(title, cause, ours.where_it_stops(), hint=hint)
        a, b = self.setups
        former = {new: old for old, new in self.pairs.items()}
        changed_in_a, changed_in_b = changed_nodes(a.program, b.program, self.pairs, self._equal)
        for own, other, changed, partners in (
            (ours, theirs, changed_in_a, self.pairs),
            (theirs, ours, changed_in_b, former),
        ):
            matter = own.on_the_way() - own.tested
            untested = [p for p in changed if p in matter and partners.get(p) not in other.tested]
            if untested:
                cause = f"this input does not test what changed, in {listing(untested, 4)}"
                raise NoSignal(title, cause, own.where_it_stops(untested[0]), hint=hint)

    def _is_scored_alike(self) -> bool:
        ours, theirs = self._scorings
        partners = [Signal(self.pairs.get(path, ""), is_v) for path, is_v in ours.signals]
        return ours.decode == theirs.decode and partners == list(theirs.signals)

    def _judged(self, signal: Signal) -> LayerBehaviour:
        partner = Signal(self.pairs[signal.path], signal.is_membrane)
        divergence = self._differences.divergences.get(signal)
        moment, neuron = divergence.place() if divergence else (None, 0)
        return LayerBehaviour(
            signal,
            partner.name,
            (self._rate(0, signal), self._rate(1, partner)),
            same=divergence is not None and moment is None,
            first=moment,
            neuron=neuron,
            is_reordered=signal.path in self.pairing.orders,
        )

    def spike_counts(self, layer: LayerBehaviour) -> tuple[float, float] | None:
        """Return the number of spikes of a layer in A and in B, if it spikes in both."""
        ours, theirs = (totals.spikes for totals in self._totals)
        return (ours[layer.node], theirs[layer.to]) if None not in layer.rates else None

    def _rate(self, side: int, signal: Signal) -> float | None:
        spikes = self._totals[side].spikes
        if signal.is_membrane or signal.path not in spikes:
            return None
        size = prod(self.setups[side].program.shape(signal.path))
        return float(spikes[signal.path]) / (size * self.samples.steps * self.samples.samples)


def set_up_partner(
    a: Setup,
    circuit: Circuit,
    options: ReadingOptions,
    pairs: Mapping[str, str],
    readout: str | None,
    decode: str | None,
) -> Setup:
    """Return B's setup. A `--readout` names a node of A, and B is scored by its partner."""
    program = program_of(circuit, options)
    if readout is not None and (signal := a.scoring.signals[0]).path in pairs:
        readout = Signal(pairs[signal.path], signal.is_membrane).name
    return Setup(circuit, options, program, scoring_of(program, readout, decode))


def not_run(a: Setup, b: Setup, gate: Gate, obstacle: str) -> Behaviour:
    return Behaviour((_side(a), _side(b)), gate, obstacle)


def _all_pairs(a: Program, b: Program, pairs: Mapping[str, str]) -> dict[str, str]:
    """Return the pairs of the ports, and of the other nodes that both programs run."""
    ports = paired_ports(a, b, pairs)
    assert not isinstance(ports, str)
    taken = set(ports.values())
    hidden = {
        old: new
        for old, new in pairs.items()
        if old not in ports
        and new not in taken
        and old in a.schedule.feeds
        and new in b.schedule.feeds
    }
    return hidden | ports


def _in_the_order_of(a: Setup, b: Setup, pairs: Mapping[str, str]) -> Scoring:
    """Return B's scoring, with its Outputs in the order of A's."""
    if not (a.scoring.has_readout or b.scoring.has_readout):
        return b.scoring._replace(signals=tuple(Signal(pairs[s.path]) for s in a.scoring.signals))
    if a.scoring.classes(a.program) != b.scoring.classes(b.program):
        ours, theirs = (listing(s.name for s in each.scoring.signals) for each in (a, b))
        cause = f"{a.label} is scored by {ours}, and {b.label} by {theirs}, of another size"
        raise NirError("cannot compare the answers", cause, hint="--readout NODE, for both")
    return b.scoring


def _side(setup: Setup, job: Job | None = None, answers: Answers | None = None) -> Side:
    program = setup.program
    counts = dict(job.totals.counts) if job else {}
    silent = answers.count_silent() if answers else 0
    return Side(program.reading, setup.scoring, silent, program.notes, counts)
