"""`nir origin`: how a model was trained, as it is known, found from a recording, or recorded."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from nircli.data.options import DataOptions, bin_seconds
from nircli.data.samples import Samples
from nircli.errors import NirError
from nircli.frameworks import record
from nircli.frameworks.dynamics import Dynamics
from nircli.frameworks.reading import Basis, Reading, ReadingOptions, reading_of
from nircli.frameworks.resets import given_resets, layers_that_reset
from nircli.frameworks.timestep import DT_FIELD
from nircli.model.editable import apply
from nircli.model.graph import Graph
from nircli.model.ops import Op, SetFields
from nircli.model.tensor import ArrayTensor, Tensor
from nircli.rewrite.edit import Edit
from nircli.rewrite.readouts import set_readout
from nircli.simulate.backend import Backend
from nircli.simulate.choosing import backends_for
from nircli.simulate.drive import Job, drive
from nircli.simulate.scoring import Scoring
from nircli.workflows.evidence import NoEvidence
from nircli.workflows.expecting import Match, Recordings, load_recordings, nodes_seen
from nircli.workflows.preparing import Setup, runnable, samples_for, set_up
from nircli.workflows.results import Expectation
from nircli.workflows.searching import search_readings


@dataclass(frozen=True, eq=False)
class OriginRequest:
    """What the user states. With `expect`, the reading is the one that reproduces it on `data`."""

    reading: ReadingOptions
    data: DataOptions
    readout: str | None = None
    decode: str | None = None
    bin: str | None = None
    expect: Any = None

    @property
    def states_nothing(self) -> bool:
        reading = self.reading
        stated = (reading.trained_in, reading.dt, self.readout, self.decode, self.bin)
        return not reading.reset and all(each is None for each in stated)


@dataclass(frozen=True, eq=False)
class OriginReport:
    """The reading, and each layer's step under it. `options` ask for it.

    `unseen` are the layers that come after all that was recorded.
    """

    file: str
    options: ReadingOptions
    reading: Reading
    dynamics: Mapping[str, Dynamics]
    scoring: Scoring
    scoring_basis: Basis
    bin: str | None
    types: frozenset[str]
    expect: Expectation | None = None
    unseen: tuple[str, ...] = ()

    @property
    def failed(self) -> bool:
        return self.expect is not None and self.expect.flags is None

    def to_dict(self) -> dict[str, Any]:
        scoring, spiking = self.scoring, self.spiking_layers()
        return {
            "schema": 1,
            "failed": self.failed,
            "origin": self.reading.origin_dict(),
            "dt": self.reading.time_step.dt,
            "dt_from": self.reading.time_step.reason,
            "resets": {path: each.reset.value for path, each in spiking.items()},
            "readout": scoring.signals[0].name if scoring.has_readout else None,
            "decode": scoring.decode,
            "bin": self.bin,
            "expect": self.expect.to_dict() if self.expect else None,
        }

    def spiking_layers(self) -> dict[str, Dynamics]:
        return {path: each for path, each in self.dynamics.items() if each.threshold is not None}


def origin_of(root: Graph, request: OriginRequest) -> OriginReport:
    if request.expect is not None and request.data.input is None:
        raise NirError("--expect needs the input that gave the recording", hint="--input X.npy")
    if request.expect is None and request.data.input is not None:
        raise NirError("--input is for finding the reading from a recording", hint="--expect Y.npy")
    if request.bin is not None:
        bin_seconds(request.bin)
    circuit = runnable(root, "tell the origin of")
    setup, expectation = set_up(circuit, request.reading, request.readout, request.decode), None
    unseen: tuple[str, ...] = ()
    if request.expect is not None:
        expectation, options, seen = _search(setup, request)
        setup = setup.under(options)
        unseen = tuple(path for path in setup.program.dynamics if path not in seen)
    basis = Basis.NONE
    if request.readout is not None or request.decode is not None:
        basis = Basis.GIVEN
    elif setup.scoring.has_readout or record.DECODE in root.fields:
        basis = Basis.RECORDED
    program, bin = setup.program, request.bin or record.recorded_text(root, record.BIN)
    return OriginReport(
        root.label,
        setup.options,
        program.reading,
        program.dynamics,
        setup.scoring,
        basis,
        bin,
        frozenset(node.type for node in circuit.nodes.values()),
        expectation,
        unseen,
    )


def _search(setup: Setup, request: OriginRequest) -> tuple[Expectation, ReadingOptions, set[str]]:
    samples = samples_for(setup, request.data)
    recordings = load_recordings(request.expect, setup.program, samples, request.data)
    backend, match = _compared(setup, samples, recordings)
    title = f"cannot tell the origin of {setup.label}"
    if not any(match.rates(signal)[1] for signal in recordings):
        raise NoEvidence(
            title,
            "the recording is 0 throughout, which many readings would give",
            hint="input on which the model fires, or --expect NODE=FILE for a layer that does",
        )
    if match.matching_lags():
        for name, other in setup.other_origins().items():
            if _compared(other, samples, recordings)[1].matching_lags():
                cause = f"{setup.program.framework.name} and {name} both give this recording"
                raise NoEvidence(title, cause, hint="a longer recording, or --trained-in NAME")
    found = search_readings(setup, backend, samples, match, as_trained_only=True)
    return *found, nodes_seen(setup.program, recordings)


def _compared(setup: Setup, samples: Samples, recordings: Recordings) -> tuple[Backend, Match]:
    (backend,) = backends_for([setup.program], samples)
    job = Job(backend, list(recordings))
    match = Match(job, recordings)
    drive([job], samples, [match])
    return backend, match


def origin_edit(root: Graph, request: OriginRequest, report: OriginReport) -> Edit:
    """Return the edit that records what was stated or found. An assumption stays one."""
    options, reading = report.options, report.reading
    ops = [*_reset_ops(root, options), *_scoring_ops(root, request, report.scoring)]
    if options.dt is not None:
        ops.append(SetFields("", {DT_FIELD: ArrayTensor(options.dt)}))
    after = apply(root, ops)
    origin, trainer = reading.origin, reading.trainer
    if origin and trainer:
        is_confirmed = report.expect is not None or request.states_nothing
        if request.states_nothing and report.expect is None:
            _refuse_to_confirm_a_guess(root, reading)
        # A new time step may hide the marks that the framework was recognised by.
        is_lost = options.trained_in is None and reading_of(after).trainer is not trainer
        if options.trained_in is not None or is_confirmed or is_lost:
            after = _with_trainer(after, reading)
    return Edit("record the origin", root, after)


def _refuse_to_confirm_a_guess(root: Graph, reading: Reading) -> None:
    origin, title = reading.origin, f"cannot record the origin of {root.label}"
    hint = "--trained-in NAME; or --input X --expect Y, to find it from a recording"
    if origin and origin.also:
        names = " and ".join((str(origin.framework), *origin.also))
        raise NirError(title, f"{names} both write such a file", hint=hint)
    if origin and origin.basis is Basis.NONE:
        raise NirError(title, "no exporter is recognised, so there is nothing to record", hint=hint)


def _with_trainer(root: Graph, reading: Reading) -> Graph:
    assert reading.trainer is not None
    fields: dict[str, Tensor | None] = {record.TRAINED_IN: ArrayTensor(reading.trainer.full_name)}
    fields |= {name: None for name in (record.CONVERTED_FOR, record.CHIP) if name in root.fields}
    after = apply(root, [SetFields("", fields)])
    if record.ASSUMED not in after.fields:
        return after
    # The assumption may still be all that keeps the time step.
    plain = apply(after, [SetFields("", {record.ASSUMED: None})])
    return plain if reading_of(plain).time_step.dt == reading.time_step.dt else after


def _reset_ops(root: Graph, options: ReadingOptions) -> Iterator[Op]:
    resets = given_resets(root, options.reset)
    for path, kind in resets.items():
        yield SetFields(path, {record.RESET: ArrayTensor(kind)})
    stated = root.fields.get(record.ROOT_RESET)
    is_replaced = bool(resets) and len(resets) == len(layers_that_reset(root))
    if stated is not None and is_replaced and stated.text() not in set(resets.values()):
        yield SetFields("", {record.ROOT_RESET: None})


def _scoring_ops(root: Graph, request: OriginRequest, scoring: Scoring) -> Iterator[Op]:
    if request.decode is not None:
        yield SetFields("", {record.DECODE: ArrayTensor(request.decode)})
    if request.bin is not None:
        yield SetFields("", {record.BIN: ArrayTensor(str(request.bin))})
    if request.readout is not None:
        yield from set_readout(root, scoring.signals[0])
