"""Whether a run shows anything: a gate passes only on evidence."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from math import sqrt

import numpy as np

from nircli.data.samples import Samples, silence
from nircli.errors import NirError
from nircli.frameworks.schedule import Feed
from nircli.model.primitives import PORTS
from nircli.model.tensor import Array
from nircli.simulate.backend import Signal
from nircli.simulate.drive import Job, drive
from nircli.simulate.program import Program
from nircli.simulate.scoring import Answers, Scoring
from nircli.simulate.variation import Variation


class NoEvidence(NirError):
    """The run could not have shown what the gate asks about."""


class NoSignal(NoEvidence):
    """More active input may give some evidence."""


def depends_on_the_origin(title: str, assumed: str, other: str, *details: str) -> NoEvidence:
    """Return the error for a result that differs between two frameworks that write one file."""
    return NoEvidence(
        title,
        f"{assumed} and {other} both write such a file, and compute different things",
        *details,
        hint=f"--trained-in {assumed} or --trained-in {other}; `nir origin` can record it",
    )


def variation_of(job: Job, scoring: Scoring) -> Variation:
    """Return the observer whose findings `Signals` needs."""
    program = job.backend.program
    paths = [*program.circuit.inputs, *program.neuron_layers]
    return Variation(job, list(dict.fromkeys([*map(Signal, paths), *scoring.signals])))


class Signals:
    """Where the input has an effect in one job.

    `reached` are the nodes whose signal depends on the input. `tested` are those of them from which
    such a signal goes on to one that is scored. `blocked` get such a signal, and pass none on.
    """

    def __init__(self, job: Job, scoring: Scoring, variation: Variation, samples: Samples) -> None:
        program = self._program = job.backend.program
        varying = set(variation.varying)
        if not any(Signal(path) in varying for path in program.circuit.inputs):
            varying |= _differing_from_silence(job, variation, samples.steps)
        self._constant = {
            s.path for s in variation.signals if not s.is_membrane and s not in varying
        }
        self._feeds = {p: [f.source for f in feeds] for p, feeds in program.schedule.feeds.items()}
        self._users = defaultdict(list)
        for path, sources in self._feeds.items():
            for source in sources:
                self._users[source].append(path)
        self._ends = [signal.path for signal in scoring.signals]
        inputs = [path for path in program.circuit.inputs if path not in self._constant]
        self.reached = _walk(inputs, self._users, avoiding=self._constant)
        fed = {user for path in self.reached for user in self._users[path]} | set(inputs)
        self.blocked = [path for path in program.order if path in fed and path in self._constant]
        ends = [
            signal.path for signal in scoring.signals if signal in varying and signal.path in fed
        ]
        self.tested = _walk(ends, self._feeds, avoiding=self._feeds.keys() - self.reached)

    def on_the_way(self) -> set[str]:
        """Return the nodes between an Input and a scored signal, whether a signal passed or not."""
        return _walk(self._program.circuit.inputs, self._users) & _walk(self._ends, self._feeds)

    def where_it_stops(self, path: str | None = None) -> str:
        """Return a clause that names the first node at which the signal stops, near `path`."""
        if not self.reached:
            return "the input is 0 throughout"
        near = self.on_the_way()
        if path is not None:
            near &= _walk([path], self._feeds) | _walk([path], self._users)
        for blocked in self.blocked:
            if blocked in near:
                return f"the node {blocked} gives the same output for every sample"
        return "no signal gets there from an Input"


def changed_nodes(
    a: Program, b: Program, pairs: Mapping[str, str], equal: Mapping[str, str]
) -> tuple[list[str], list[str]]:
    """Return the nodes of A, and of B, that compute something else or feed another node.

    `pairs` maps A's paths to B's. `equal` maps B's paths to those of A that compute the same.
    """
    kept = set(equal.values())
    former = {new: old for old, new in pairs.items()}
    in_a = {path for path in a.order if path not in kept}
    in_b = {path for path in b.order if path not in equal}
    for path, partner in equal.items():
        ours = Counter(a.schedule.feeds[partner])
        theirs = Counter(Feed(former.get(p, ""), late) for p, late in b.schedule.feeds[path])
        in_a |= {feed.source for feed in ours - theirs}
        in_b |= {pairs[feed.source] for feed in theirs - ours if feed.source}
    return _without_ports(a, in_a), _without_ports(b, in_b)


def is_the_answer_to_nothing(job: Job, scoring: Scoring, answers: Answers, steps: int) -> bool:
    """Whether every sample got the answer that the model gives by itself, with no input."""
    chosen = answers.chosen()
    if (chosen != chosen[0]).any():
        return False
    control = Job(job.backend, scoring.signals)
    unprompted = Answers(control, scoring)
    drive([control], _no_input(job.backend.program, steps), [unprompted])
    return not unprompted.count_silent() and bool((unprompted.chosen() == chosen[0]).all())


def livelier_input(samples: Samples) -> str:
    """Return the hint for a run that gave no evidence."""
    if samples.label is None:
        return "real input with --input, or another --rate or more --steps"
    return "input on which the model is active; or another --dt or --trained-in"


def refuse_chance(title: str, file: str, accuracy: float, labels: Array) -> None:
    """Refuse a score that always giving the commonest label could reach, within two errors."""
    counts = np.bincount(labels)
    chance = counts.max() / len(labels)
    if accuracy <= chance + 2 * sqrt(chance * (1 - chance) / len(labels)):
        raise NoEvidence(
            title,
            f"{file} scores {accuracy:.1%} on {len(labels):,} samples, and always answering "
            f"{counts.argmax()} scores {chance:.1%}",
            "that is within chance, so a drop in accuracy could not show",
            hint="more samples; or check the labels, the input's axes and `nir origin`",
        )


def _differing_from_silence(job: Job, variation: Variation, steps: int) -> set[Signal]:
    """With one sample, or equal ones, compare with what the model does on no input."""
    control = Job(job.backend, variation.signals)
    quiet = Variation(control, variation.signals)
    drive([control], _no_input(job.backend.program, steps), [quiet])
    return {s for s in variation.signals if variation.checksums.get(s) != quiet.checksums.get(s)}


def _no_input(program: Program, steps: int) -> Samples:
    return silence({path: program.shape(path) for path in program.circuit.inputs}, steps)


def _walk(
    starts: Iterable[str], edges: Mapping[str, list[str]], avoiding: Collection[str] = ()
) -> set[str]:
    found = set(starts)
    pending = list(found)
    while pending:
        for path in edges.get(pending.pop(), ()):
            if path not in found and path not in avoiding:
                found.add(path)
                pending.append(path)
    return found


def _without_ports(program: Program, paths: set[str]) -> list[str]:
    return [p for p in program.order if p in paths and program.nodes[p].node.type not in PORTS]
