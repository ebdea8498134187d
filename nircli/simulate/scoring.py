"""Turning a signal into each sample's answer."""

from math import prod
from typing import Any, NamedTuple, Self

import numpy as np

from nircli.errors import NirError, listing
from nircli.frameworks import record
from nircli.model.graph import Graph
from nircli.model.selectors import select
from nircli.model.tensor import Array
from nircli.simulate.backend import Signal
from nircli.simulate.drive import Job, Observer, Stretches
from nircli.simulate.program import Program

DECODINGS = ("sum", "max", "last", "first")


class Scoring(NamedTuple):
    """The signals that give the answers, and how. Without a readout, they are the Outputs."""

    signals: tuple[Signal, ...]
    decode: str = "sum"
    has_readout: bool = False

    def classes(self, program: Program) -> int | None:
        """Return the number of answers to choose from, or None if there are several Outputs."""
        return prod(program.shape(self.signals[0].path)) if len(self.signals) == 1 else None


def scoring_of(program: Program, readout: str | None = None, decode: str | None = None) -> Scoring:
    """Return the scoring that is given, or else the one that the file records."""
    root = program.circuit.root
    if decode is not None and decode not in DECODINGS:
        raise NirError(f"--decode cannot be {decode}", hint=f"one of {listing(DECODINGS)}")
    decode = decode or record.recorded_text(root, record.DECODE, DECODINGS) or "sum"
    if readout is None:
        readout = recorded_readout(root)
    if readout is None:
        return Scoring(tuple(map(Signal, program.circuit.outputs)), decode)
    return Scoring((signal_named(program, str(readout), "--readout"),), decode, True)


def recorded_readout(root: Graph) -> str | None:
    """Return the recorded readout as `--readout` would take it."""
    marked = [path for path, _ in record.nodes_with(root, record.READOUT)]
    if len(marked) > 1:
        raise record.bad_record(root, record.READOUT, f"it is on several nodes: {listing(marked)}")
    if marked:
        part = record.recorded_text(root, record.READOUT, ("output", "v"), marked[0])
        return Signal(marked[0], part == "v").name
    path = record.recorded_text(root, record.READOUT)
    if path is not None and path not in root:
        raise record.bad_record(root, record.READOUT, f"there is no node '{path}'")
    return path


def signal_named(program: Program, name: str, flag: str) -> Signal:
    """Return the signal for a `NODE` or `NODE:v`. A subgraph stands for what it gives."""
    root = program.circuit.root
    is_membrane = name.endswith(":v") and name not in root
    selector = name.removesuffix(":v") if is_membrane else name
    paths = select(root, selector)
    if len(paths) == 1 and isinstance(level := root[paths[0]], Graph):
        prefix = f"{paths[0]}/" if paths[0] else ""
        inside = [path for path in program.dynamics if path.startswith(prefix)]
        paths = inside if is_membrane else [prefix + port for port in level.outputs]
    if len(paths) != 1:
        cause = f"it stands for {listing(paths) or 'no node that runs'}"
        raise NirError(f"cannot use {flag} {name}", cause, hint="the path of one node")
    if paths[0] not in program.schedule.feeds:
        cause = f"{program.framework.title} does not run {paths[0]}"
        raise NirError(f"cannot use {flag} {name}", cause, hint="a node that the Input reaches")
    if is_membrane and paths[0] not in program.dynamics:
        choices = [f"{path}:v" for path in program.dynamics]
        hint = f"one of {listing(choices)}" if choices else selector
        raise NirError(f"cannot use {flag} {name}", f"{paths[0]} has no membrane", hint=hint)
    return Signal(paths[0], is_membrane)


class Answers(Observer):
    """Each sample's answer from each scored signal of one job. On a tie it is the first class."""

    def __init__(self, job: Job, scoring: Scoring) -> None:
        self._job, self._scoring = job, scoring
        self._scores: dict[Signal, Array] = {}
        self._is_active: dict[Signal, Any] = dict.fromkeys(scoring.signals, False)
        self._chosen: list[Array] = []
        self._silent: list[Array] = []

    def for_block(self, samples: slice) -> Self:
        return type(self)(self._job, self._scoring)

    def add(self, steps: slice, stretches: Stretches) -> None:
        if self._job not in stretches:
            return
        for signal in self._scoring.signals:
            values = stretches[self._job].of(signal)
            values = values.reshape(len(values), -1, values.shape[-1])
            self._scores[signal] = scores_so_far(
                self._scoring.decode, values, self._scores.get(signal)
            )
            self._is_active[signal] |= values.any(axis=(0, 1))

    def merge(self, block: Self) -> None:
        if block._scores:
            self._chosen.append(np.stack([x.argmax(axis=0) for x in block._scores.values()], 1))
            self._silent.append(~np.stack(list(block._is_active.values()), 1))

    def chosen(self) -> Array:
        """Return samples × signals."""
        return np.concatenate(self._chosen)

    def silent(self) -> Array:
        """Return samples × signals: whether the signal was 0 throughout."""
        return np.concatenate(self._silent)

    def count_silent(self) -> int:
        return int(self.silent().all(axis=1).sum())

    def accuracy(self, labels: Array | None) -> float | None:
        return None if labels is None else float(np.mean(self.chosen()[:, 0] == labels))

    def agreement(self, other: "Answers") -> float:
        """Return the share of samples with the same answer. Silence agrees only with silence."""
        ours, theirs = (np.where(each.silent(), -1, each.chosen()) for each in (self, other))
        return float((ours == theirs).all(axis=1).mean())


def confusion_of(labels: Array, answers: Array, classes: int) -> Array:
    """Return the counts, with a row for each label and a column for each answer."""
    return np.bincount(labels * classes + answers, minlength=classes**2).reshape(classes, classes)


def scores_so_far(decode: str, values: Array, earlier: Array | None) -> Array:
    """Return classes × samples, from steps × classes × samples and the scores so far."""
    if decode == "last":
        return np.array(values[-1], np.float64)
    if decode == "sum":
        total = np.asarray(values.sum(axis=0, dtype=np.float64))
        return total if earlier is None else earlier + total
    if decode == "max":
        greatest = np.asarray(values.max(axis=0), np.float64)
        return greatest if earlier is None else np.maximum(earlier, greatest)
    # The values at the first step with any above 0. They are all 0 until there is one.
    step = (values > 0).any(axis=1).argmax(axis=0)
    first = np.maximum(values[step, :, np.arange(len(step))].T.astype(np.float64), 0)
    return first if earlier is None else np.where(earlier.any(axis=0), earlier, first)
