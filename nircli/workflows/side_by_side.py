"""Running other programs beside one, block by block, and keeping only how they differ."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod

from nircli import progress
from nircli.data.samples import Samples
from nircli.errors import NirError
from nircli.model.tensor import Array
from nircli.simulate.activity import Answers, step_totals
from nircli.simulate.divergence import Divergence
from nircli.simulate.engine import Runner, Stretch, on_every_core, tiling_of
from nircli.simulate.program import Program
from nircli.workflows.sharing import shared_nodes


@dataclass(eq=False)
class Candidate:
    """A program to hold against the first.

    `pairs` maps the first's paths to its own, and `watched` lists the first's paths to compare.
    `orders` has, for a reordered layer, its own neuron for each of the first's.
    """

    program: Program
    pairs: Mapping[str, str]
    watched: Sequence[str]
    orders: Mapping[str, Array] = field(default_factory=dict)
    shared: Mapping[str, str] = field(default_factory=dict)

    def signal(self, stretch: Stretch, path: str, like: Array) -> Array:
        """Return its signal for one of the first's paths, in the first's order and shape."""
        signal = stretch.outputs[self.pairs[path]]
        if path in self.orders:
            signal = signal.reshape(len(signal), -1, signal.shape[-1]).take(
                self.orders[path], axis=1
            )
        return (
            signal
            if signal.shape == like.shape or signal.size != like.size
            else signal.reshape(like.shape)
        )


class Tally:
    """What one program did, in a block or in all. `error` is why it could not go on."""

    def __init__(self, program: Program, outputs: Sequence[str]) -> None:
        self.spikes = dict.fromkeys((p for p in program.neuron_layers if p in program.spiking), 0.0)
        self.divergences: dict[str, Divergence] = {}
        self.answers = Answers(outputs)
        self.chosen: list[Array] = []
        self.error: NirError | None = None

    def take_over(self, block: "Tally") -> None:
        self.error = self.error or block.error
        if not self.error:
            self.spikes = {path: count + block.spikes[path] for path, count in self.spikes.items()}
            for path, divergence in block.divergences.items():
                self.divergences[path].take_over(divergence)
            self.chosen.append(block.answers.chosen())
            self.answers.is_silent &= block.answers.is_silent


class SideBySide:
    def __init__(self, first: Program, rivals: Sequence[Candidate], stimulus: Samples) -> None:
        self.first, self.rivals, self.stimulus = first, rivals, stimulus
        for rival in rivals:
            rival.shared = shared_nodes(
                first, rival.program, {new: old for old, new in rival.pairs.items()}
            )
        self.tiling = tiling_of(
            [first, *(each.program for each in rivals)], stimulus.steps, stimulus.samples
        )

    def run(self) -> list[Tally]:
        """Return the first's tally, and then each rival's."""
        totals = self.tallies()
        for tallies in on_every_core(self._run_block, self.tiling):
            for total, tally in zip(totals, tallies, strict=True):
                total.take_over(tally)
        return totals

    def tallies(self) -> list[Tally]:
        first, outputs = self.first, self.first.circuit.outputs
        tallies = [Tally(first, outputs)]
        for rival in self.rivals:
            tallies.append(tally := Tally(rival.program, [rival.pairs[path] for path in outputs]))
            for path in rival.watched:
                theirs = rival.pairs[path]
                if prod(first.shape(path)) == prod(rival.program.shape(theirs)):
                    tally.divergences[path] = Divergence(
                        path in first.spiking and theirs in rival.program.spiking
                    )
        return tallies

    def stretches(
        self, samples: slice, tallies: Sequence[Tally]
    ) -> Iterator[tuple[slice, list[Stretch | None]]]:
        """Yield the first's stretch and each rival's. One that overflows says so in its tally."""
        width, first = samples.stop - samples.start, self.first
        own = Runner(first, width)
        runners = {
            n: Runner(r.program, width, skipped=r.shared) for n, r in enumerate(self.rivals, 1)
        }
        widest = max((first, *(r.program for r in self.rivals)), key=lambda each: each.dtype).dtype
        read = self.stimulus.block(samples, widest)
        for steps in self.tiling.stretches():
            fed, is_last = read(steps), steps.stop == self.stimulus.steps
            base = own.advance({path: _as_input(x, first) for path, x in fed.items()})
            found: list[Stretch | None] = [base, *[None] * len(self.rivals)]
            for number, runner in list(runners.items()):
                rival = self.rivals[number - 1]
                given = {path: base.outputs[theirs] for path, theirs in rival.shared.items()}
                try:
                    found[number] = runner.advance(
                        {rival.pairs[p]: _as_input(x, rival.program) for p, x in fed.items()}, given
                    )
                    if is_last:
                        runner.check_states()
                except NirError as error:
                    tallies[number].error = error
                    del runners[number]
            yield steps, found
        own.check_states()

    def _run_block(self, samples: slice) -> list[Tally]:
        tallies = self.tallies()
        for steps, stretches in self.stretches(samples, tallies):
            base = stretches[0]
            assert base is not None
            for tally, stretch, rival in zip(tallies, stretches, [None, *self.rivals], strict=True):
                if stretch is None:
                    continue
                tally.answers.add(stretch)
                for path in tally.spikes:
                    tally.spikes[path] += step_totals(stretch.outputs[path]).sum()
                for path, divergence in tally.divergences.items():
                    assert rival is not None
                    ours = base.outputs[path]
                    divergence.add(ours, rival.signal(stretch, path, ours), steps, samples)
            progress.advance((steps.stop - steps.start) * (samples.stop - samples.start))
        return tallies


def _as_input(signal: Array, program: Program) -> Array:
    return signal if signal.dtype == bool else signal.astype(program.dtype, copy=False)
