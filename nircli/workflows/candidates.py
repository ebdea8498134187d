"""The other readings that a search tries, each as the flags that ask for it."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from nircli.chips.names import SCALINGS, chip_names
from nircli.errors import NirError
from nircli.frameworks.framework import built_in_frameworks
from nircli.frameworks.reading import TRAINED, ReadingOptions, format_time_step, reading_of
from nircli.frameworks.resets import RESET_KINDS, layers_that_reset
from nircli.frameworks.stored_layers import StoredModel, joined
from nircli.frameworks.trainers import FORMAT, load_trainer, trainer_names
from nircli.workflows.preparing import Setup

_USUAL_STEPS = (1e-3, 1e-4, 1.0, 1e-2, 1e-5, 1e-6, 2e-4, 5e-4, 2e-3, 5e-3)
# The time steps worth trying give the shortest time constant at most this many steps.
_MOST_STEPS_IN_TAU = 200
_IMPORTERS_RESETS = ("subtract", "zero", "v_reset")


class Candidate(NamedTuple):
    """A reading of `framework`. Adding `flags` to the user's command gives `options`."""

    framework: str
    flags: tuple[str, ...]
    options: ReadingOptions

    def with_dt(self, dt: float) -> "Candidate":
        flags = (*self.flags, "--dt", f"{dt:g}")
        return Candidate(self.framework, flags, replace(self.options, dt=flags[-1]))

    def with_resets(self, *texts: str) -> "Candidate":
        flags = (word for text in texts for word in ("--reset", text))
        options = replace(self.options, reset=(*self.options.reset, *texts))
        return Candidate(self.framework, (*self.flags, *flags), options)


class Candidates:
    """The readings to try, in rounds from the likeliest to the least likely.

    Only the resets of the `seen` nodes vary. With `as_trained_only`, what the user gave stays.
    """

    def __init__(self, setup: Setup, seen: Collection[str], as_trained_only: bool = False) -> None:
        self._setup, self._as_trained_only = setup, as_trained_only
        self._root = setup.circuit.root
        every = layers_that_reset(self._root)
        self._layers = [path for path in every if path in seen]
        self._sees_all = self._layers == every
        if as_trained_only and setup.options.reset:
            self._layers = []

    def rounds(self) -> Iterator[list[Candidate]]:
        trainers, importers = list(self._trainers()), list(self.importers())
        usual = [*self._with_options(trainers), *importers]
        yield [*self._with_resets(usual), *self._chips()]
        yield [
            *self._with_another_last_reset(trainers),
            *self._with_any_reset(trainers + importers),
        ]
        if self._as_trained_only and self._setup.options.dt is not None:
            return
        timed = [each.with_dt(dt) for each in usual for dt in self._time_steps(each)]
        yield list(self._with_resets(timed))
        timed = [each.with_dt(dt) for each in trainers for dt in self._time_steps(each)[:1]]
        yield list(self._with_another_last_reset(timed))

    def _trainers(self) -> Iterator[Candidate]:
        """Yield each framework with its default neurons, and first the one that is assumed."""
        given, origin = self._setup.options, self._setup.program.reading.origin
        first = [origin.framework or FORMAT, *origin.also] if origin else []
        known = [*trainer_names(), FORMAT]
        if self._as_trained_only and given.trained_in is not None:
            known = [load_trainer(given.trained_in).name]
        for name in dict.fromkeys(name for name in (*first, *known) if name in known):
            like = () if given.like == TRAINED else ("--like", TRAINED)
            options = replace(given, like=TRAINED, trained_in=name)
            yield Candidate(name, (*like, "--trained-in", name), options)

    def importers(self) -> Iterator[Candidate]:
        if not self._as_trained_only:
            for name in built_in_frameworks():
                yield Candidate(name, ("--like", name), replace(self._setup.options, like=name))

    def _chips(self) -> Iterator[Candidate]:
        if not self._as_trained_only:
            given = self._setup.options
            for name in chip_names():
                yield Candidate(name, ("--like", name), replace(given, like=name))
                for scaling in SCALINGS:
                    if scaling != (given.scaling or SCALINGS[0]):
                        flags = ("--like", name, "--scaling", scaling)
                        yield Candidate(name, flags, replace(given, like=name, scaling=scaling))

    def _with_options(self, trainers: list[Candidate]) -> Iterator[Candidate]:
        """Yield each with every set of its options that concern this model's neurons."""
        types = StoredModel(self._root).types
        for each in trainers:
            choices = load_trainer(each.framework).choices
            useful = [name for name, choice in choices.items() if types & set(choice.types)]
            for count in range(len(useful) + 1):
                for chosen in combinations(useful, count):
                    name = "+".join((each.framework, *chosen))
                    with suppress(NirError):
                        options = replace(each.options, trained_in=name)
                        yield Candidate(each.framework, (*each.flags[:-1], name), options)

    def _with_resets(self, candidates: list[Candidate]) -> Iterator[Candidate]:
        """Yield each as it is, and with each reset that its framework can have."""
        for each in candidates:
            yield each
            if each.options.like == TRAINED:
                yield from (self._with_reset(each, kind) for kind in self._resets(each))
            elif each.options.reset:
                yield from (self._with_reset(each, kind) for kind in _IMPORTERS_RESETS)

    def _with_another_last_reset(self, trainers: list[Candidate]) -> Iterator[Candidate]:
        """A readout layer often has a reset of its own, or none."""
        if len(self._layers) > 1:
            for each in trainers:
                for rest, last in product(self._resets(each), repeat=2):
                    if rest != last:
                        own = f"{self._layers[-1]}={last}"
                        if rest == self._resets(each)[0]:
                            yield each.with_resets(own)
                        yield self._with_reset(each, rest).with_resets(own)

    def _with_any_reset(self, candidates: list[Candidate]) -> Iterator[Candidate]:
        if self._layers:
            for each in candidates:
                yield from (self._with_reset(each, kind) for kind in _IMPORTERS_RESETS)

    def _with_reset(self, candidate: Candidate, kind: str) -> Candidate:
        if not self._sees_all:
            return candidate.with_resets(*(f"{path}={kind}" for path in self._layers))
        # A bare kind would lose to a selector that the user gave.
        has_selector = any("=" in given for given in candidate.options.reset)
        return candidate.with_resets(f"*={kind}" if has_selector else kind)

    def _resets(self, trainer: Candidate) -> tuple[str, ...]:
        if not self._layers:
            return ()
        return load_trainer(trainer.framework).resets or RESET_KINDS

    def _time_steps(self, candidate: Candidate) -> list[float]:
        """Return the framework's own time step, the file's, and the usual ones that fit."""
        found = [format_time_step(self._root).dt]
        with suppress(NirError):
            own = reading_of(self._root, replace(candidate.options, dt=None)).time_step
            found.insert(0, own.dt)
            is_trainer = candidate.options.like == TRAINED and candidate.framework != FORMAT
            # The exporter's marks show the time step, or it counts in steps.
            if is_trainer and own.dt and (own.reason != "framework" or own.dt == 1):
                return [own.dt]
        model = StoredModel(self._root)
        tau = joined([layer["tau"] for layer in model.leaky])
        if (least := tau[tau > 0].min(initial=np.inf)) < np.inf:
            found += [dt for dt in _USUAL_STEPS if 1 - 1e-6 <= least / dt <= _MOST_STEPS_IN_TAU]
            # SpikingJelly's default tau is two steps.
            found.append(float(f"{least / 2:.6g}"))
        else:
            found += _USUAL_STEPS[:3]
        return [dt for dt in dict.fromkeys(found) if dt]
