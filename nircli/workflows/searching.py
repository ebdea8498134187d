"""Searching for the reading that reproduces a recording."""

from collections.abc import Hashable
from typing import NamedTuple

from nircli.data.samples import Samples
from nircli.errors import NirError
from nircli.frameworks.reading import ReadingOptions
from nircli.frameworks.trainers import FORMAT
from nircli.model.primitives import Family
from nircli.simulate.backend import Backend
from nircli.simulate.choosing import backends_for, share_weights
from nircli.simulate.drive import Job, drive
from nircli.simulate.program import Program
from nircli.workflows.candidates import Candidate, Candidates
from nircli.workflows.expecting import Match, Recordings, nodes_seen
from nircli.workflows.preparing import Setup, program_of
from nircli.workflows.results import Expectation, Nearest

MOST_LAG = 4
_LAGS = range(MOST_LAG + 1)
# A candidate first runs on a few samples, and stops within a few steps of its first mistake.
_PROBED_SAMPLES, _PROBED_STEPS = 4, 8
_FINALISTS = 6


class _Trial(NamedTuple):
    """How one program did. `lags` are those at which it reproduces all of the recordings."""

    program: Program
    lags: list[int]
    right_steps: int
    overlap: float


def search_readings(
    setup: Setup, backend: Backend, samples: Samples, match: Match, as_trained_only: bool = False
) -> tuple[Expectation, ReadingOptions]:
    """Return how a finished run compares with its recordings. If it differs, search for why.

    The options are those that reproduce the recordings, or else the run's own.
    """
    difference = match.first_difference()
    signal, first = difference or (list(match.recordings)[-1], None)
    program = setup.program
    found = Expectation(
        label=str(match.recordings[signal].label),
        signal=None if [signal.name] == program.circuit.outputs else signal.name,
        is_spiking=match.divergences[0, signal].is_exact,
        rates=match.rates(signal),
        first=first,
    )
    own = Candidate(_framework_name(program), (), setup.options)
    if first is None:
        return found._replace(matches=(own.framework,), flags=()), own.options
    search = _Search(setup, backend, samples, match.recordings, first.sample)
    search.try_out(own)
    every = Candidates(setup, nodes_seen(program, match.recordings), as_trained_only)
    # Many readings would silence a model. It is worth knowing only if an importer does by itself.
    is_silent = not any(match.rates(each)[1] for each in match.recordings)
    for candidates in [list(every.importers())] if is_silent else every.rounds():
        for candidate in candidates:
            if all(candidate.framework != each.framework for each in search.matching(0)):
                search.try_out(candidate)
        if search.matching(0):
            break
    found = found._replace(tried=search.count, is_silent=is_silent)
    late = [] if is_silent else search.late()
    if matching := search.matching(0):
        found = found._replace(
            matches=tuple(each.framework for each in matching),
            flags=matching[0].flags,
            lag=next((lag for lag, candidate in late if candidate is own), None),
        )
        return found, matching[0].options
    if late:
        return found._replace(lag=late[0][0], lag_flags=late[0][1].flags), own.options
    return found._replace(nearest=None if is_silent else search.nearest(own, match)), own.options


class _Search:
    def __init__(
        self, setup: Setup, backend: Backend, samples: Samples, recordings: Recordings, wrong: int
    ) -> None:
        """`wrong` is a sample on which the user's reading differs from the recording."""
        self._setup, self._backend = setup, backend
        self._samples, self._recordings = samples, recordings
        spread = range(0, samples.samples, -(-samples.samples // (_PROBED_SAMPLES - 1)))
        few = sorted({wrong, *spread})
        self._few_samples = samples.only(few)
        self._few_recordings = {signal: each.only(few) for signal, each in recordings.items()}
        self._known: dict[Hashable, _Trial | None] = {}
        self._trials: dict[Candidate, _Trial] = {}

    @property
    def count(self) -> int:
        """The number of readings that were run, and that differ from each other."""
        return sum(trial is not None for trial in self._known.values())

    def matching(self, lag: int) -> list[Candidate]:
        return [candidate for candidate, trial in self._trials.items() if lag in trial.lags]

    def late(self) -> list[tuple[int, Candidate]]:
        """Return the candidates that fit a late recording, the likeliest first, with their lags."""
        return [(lag, each) for each, trial in self._trials.items() for lag in trial.lags if lag]

    def try_out(self, candidate: Candidate) -> None:
        try:
            program = program_of(self._setup.circuit, candidate.options)
        except NirError:
            return
        if any(signal.path not in program.schedule.feeds for signal in self._recordings):
            return
        key = _fingerprint(program)
        if key not in self._known:
            self._known[key] = self._trial(program)
        if trial := self._known[key]:
            self._trials[candidate] = trial

    def nearest(self, own: Candidate, own_match: Match) -> Nearest | None:
        """Run the few that came nearest through all steps, and return the best of them."""
        distinct: dict[Program, Candidate] = {}
        for candidate, trial in self._trials.items():
            distinct.setdefault(trial.program, candidate)
        trials = [self._trials[each] for each in distinct.values()]
        by_steps = sorted(trials, key=lambda x: (x.right_steps, x.overlap), reverse=True)
        by_overlap = sorted(trials, key=lambda x: x.overlap, reverse=True)
        finalists = [each.program for each in by_steps[:_FINALISTS] + by_overlap[:_FINALISTS]]
        overlaps = {}
        for program in dict.fromkeys(finalists):
            if match := self._run(program, few=True):
                overlaps[program] = match.overlap()
        candidate, best = own, own_match
        if overlaps and distinct[program := max(overlaps, key=overlaps.__getitem__)] is not own:
            match = self._run(program, few=False)
            if match and match.overlap() > own_match.overlap():
                candidate, best = distinct[program], match
        if (difference := best.first_difference()) is None:
            return None
        return Nearest(
            candidate.flags,
            difference[1],
            best.overlap(),
            best.count_right(),
            self._samples.samples,
        )

    def _trial(self, program: Program) -> _Trial | None:
        # Too few steps would be left to compare at a long lag.
        lags = [lag for lag in _LAGS if lag <= self._samples.steps // 3]
        match = self._run(program, few=True, lags=lags)
        if match and match.matching_lags():
            match = self._run(program, few=False, lags=sorted({0, *match.matching_lags()}))
        if match is None:
            return None
        difference = match.first_difference()
        right_steps = difference[1].step if difference else self._samples.steps
        return _Trial(program, match.matching_lags(), right_steps, match.overlap())

    def _run(self, program: Program, few: bool, lags: list[int] | None = None) -> Match | None:
        """Compare with the recordings. With `lags`, stop once none of them fits."""
        samples = self._few_samples if few else self._samples
        recordings = self._few_recordings if few else self._recordings
        try:
            # The run's own kind of back end, so that it shares its weights and rounds as it does.
            (backend,) = backends_for([program], self._samples)
            share_weights(backend, self._backend, _same_weights(program, self._backend.program))
            job = Job(backend, list(recordings))
            match = Match(job, recordings, lags or [0], stops_early=lags is not None)
            if few and lags:
                drive([job], samples, [match], _PROBED_STEPS)
            else:
                drive([job], samples, [match])
        except NirError:
            return None
        return match


def _framework_name(program: Program) -> str:
    origin = program.reading.origin
    return (origin.framework or FORMAT) if origin else program.reading.like


def _same_weights(program: Program, other: Program) -> dict[str, str]:
    if program.dtype != other.dtype or program.schedule.unbiased != other.schedule.unbiased:
        return {}
    return {
        path: path
        for path in program.order
        if program.is_a(path, Family.WEIGHTS)
        and path in other.schedule.feeds
        and program.nodes[path].node is other.nodes[path].node
    }


def _fingerprint(program: Program) -> Hashable:
    """Return a key that is equal only for programs of one model that compute the same."""
    if type(program) is not Program:
        return program
    schedule = program.schedule
    starts_with_bias = program.framework.loops_start_with_bias and bool(program.circuit.late)
    return (
        program.dtype,
        starts_with_bias,
        tuple(schedule.feeds.items()),
        schedule.unbiased,
        tuple((each.node, each.window) for each in program.nodes.values()),
        tuple(each.fingerprint() for each in program.dynamics.values()),
        tuple(each.tobytes() for each in program.lags.values()),
    )
