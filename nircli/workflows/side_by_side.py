"""Comparing the signals of two jobs that run side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Self

from nircli.errors import listing
from nircli.model.blocks import Shape
from nircli.model.names import bracketed
from nircli.model.primitives import INPUT, OUTPUT
from nircli.model.tensor import Array
from nircli.simulate.backend import Signal
from nircli.simulate.divergence import Divergence
from nircli.simulate.drive import Job, Observer, Stretches
from nircli.simulate.program import Program


@dataclass(eq=False)
class Pairing:
    """How a job's nodes stand to A's.

    `pairs` maps A's paths to its own. `orders` has, for a reordered layer, its own neuron for each
    of A's.
    """

    job: Job
    pairs: Mapping[str, str]
    orders: Mapping[str, Array] = field(default_factory=dict)

    def partner_of(self, signal: Signal, stretches: Stretches, like: Array) -> Array:
        """Return the job's values for one of A's signals, in the order and shape of A's."""
        values = stretches[self.job].of(Signal(self.pairs[signal.path], signal.is_membrane))
        if signal.path in self.orders:
            flat = values.reshape(len(values), -1, values.shape[-1])
            values = flat.take(self.orders[signal.path], axis=1)
        return values if values.shape == like.shape else values.reshape(like.shape)


class Differences(Observer):
    """Finds where each of A's signals first differs from its partner, if that has its size."""

    def __init__(self, a: Job, pairing: Pairing, signals: Sequence[Signal]) -> None:
        self._a = a
        self._pairing = pairing
        self._signals = signals
        self._samples = slice(0)
        ours, theirs = a.backend.program, pairing.job.backend.program
        self.divergences: dict[Signal, Divergence] = {}
        for signal in signals:
            path, partner = signal.path, pairing.pairs[signal.path]
            if prod(ours.shape(path)) == prod(theirs.shape(partner)):
                are_spikes = path in ours.spiking and partner in theirs.spiking
                self.divergences[signal] = Divergence(are_spikes and not signal.is_membrane)

    def for_block(self, samples: slice) -> Self:
        block = type(self)(self._a, self._pairing, self._signals)
        block._samples = samples
        return block

    def add(self, steps: slice, stretches: Stretches) -> None:
        if self._pairing.job not in stretches:
            return
        for signal, divergence in self.divergences.items():
            ours = stretches[self._a].of(signal)
            theirs = self._pairing.partner_of(signal, stretches, ours)
            divergence.add(ours, theirs, steps, self._samples)

    def merge(self, block: Self) -> None:
        for signal, divergence in block.divergences.items():
            self.divergences[signal].merge(divergence)


def paired_ports(a: Program, b: Program, pairs: Mapping[str, str]) -> dict[str, str] | str:
    """Return the ports' pairs, or why the models cannot be fed and read alike."""
    found = {}
    for kind, ours, theirs in (
        (INPUT, a.circuit.inputs, b.circuit.inputs),
        (OUTPUT, a.circuit.outputs, b.circuit.outputs),
    ):
        partners = [path if path in theirs else pairs.get(path, "") for path in ours]
        if len(ours) == len(theirs) == 1:
            partners = theirs
        if sorted(partners) != sorted(theirs):
            return f"the {kind}s do not pair: {listing(ours)} against {listing(theirs)}"
        for old, new in zip(ours, partners, strict=True):
            if not _fits(a.shape(old), b.shape(new), type(b) is not Program):
                was, now = bracketed(a.shape(old)), bracketed(b.shape(new))
                return f"{old} is {was} in one and {now} in the other"
            found[old] = new
    return found


def _fits(ours: Shape, theirs: Shape, is_on_a_chip: bool) -> bool:
    """A chip that takes only images has a vector as one with a height and a width of 1."""
    return ours == theirs or (is_on_a_chip and (*ours, 1, 1) == theirs)
