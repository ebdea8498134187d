"""A reading of a file: the equations, time step and resets with which it runs.

There are three kinds: as the model was trained, as an importer reads it, and the format's own
equations. As trained, each choice comes from the first of these that speaks: the user's flags, the
file's record, the marks of an exporter, the format.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from nircli.circuit.circuit import Circuit
from nircli.errors import NirError, listing
from nircli.frameworks import record
from nircli.frameworks.dynamics import Dynamics, as_imported, dynamics_of
from nircli.frameworks.formulas import Formula
from nircli.frameworks.framework import Framework, built_in_frameworks, load_framework
from nircli.frameworks.recognising import Inference, exporters_time_step
from nircli.frameworks.resets import (
    given_resets,
    layers_that_reset,
    recorded_resets,
    split_reset,
    with_reset,
)
from nircli.frameworks.stored_layers import StoredModel
from nircli.frameworks.timestep import INFERRED, TimeStep, fields_time_step, stored_time_step
from nircli.frameworks.trainers import FORMAT, Trainer, load_trainer
from nircli.model.graph import Graph
from nircli.quantities import seconds

TRAINED = "trained"


class Basis(StrEnum):
    GIVEN = auto()
    RECORDED = auto()
    RECOGNISED = auto()
    NONE = auto()


class Origin(NamedTuple):
    """Where a model comes from, and how that is known.

    `basis` is the source of `framework` or, without one, the best source of any other choice.
    `also` lists exporters that write the same file, and `marks` says what was recognised.
    `other_choice` is the flag for the likeliest choice besides the one that is assumed.
    """

    framework: str | None
    basis: Basis
    also: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    marks: str = ""
    is_converted: bool = False
    other_choice: str | None = None


@dataclass(frozen=True, eq=False)
class ReadingOptions:
    """What the user says about the arithmetic. A framework's file is looked for from `folder`.

    `reset` may be given as None, one text or several, and is then a tuple.
    """

    like: str | PathLike[str] | Framework = TRAINED
    trained_in: str | None = None
    dt: Any = None
    reset: Any = ()
    scaling: str | None = None
    folder: Path = Path()

    def __post_init__(self) -> None:
        object.__setattr__(self, "dt", seconds("--dt", self.dt))
        if not isinstance(self.reset, list | tuple):
            object.__setattr__(self, "reset", () if self.reset is None else (self.reset,))
        object.__setattr__(self, "reset", tuple(self.reset))
        for text in self.reset:
            split_reset(text)
        if self.trained_in is not None:
            load_trainer(str(self.trained_in))
        if not isinstance(self.like, str | PathLike | Framework):
            raise NirError(
                f"--like cannot be {self.like}", hint="the name of a framework or a chip"
            )


@dataclass(frozen=True, eq=False)
class Reading:
    """How a file is run: with which framework's arithmetic, time step and resets.

    `like` is "trained", or the name of an importer or a chip. Only the first has an `origin`.

    `resets` has a kind of `--reset` for each layer that does not keep the framework's own. They are
    `recorded_resets` if none of them was given. `resets_all` says that every spiking
    layer has one. `trainer` is None under an importer.
    """

    like: str
    framework: Framework
    time_step: TimeStep
    resets: Mapping[str, str] = field(default_factory=dict)
    recorded_resets: bool = False
    origin: Origin | None = None
    trainer: Trainer | None = None
    resets_all: bool = False

    def dynamics(self, circuit: Circuit, path: str) -> Dynamics:
        """Return the coefficients of one neuron layer."""
        resolved = as_imported(circuit.resolved[path], self.framework)
        found = dynamics_of(resolved, self.framework, self.time_step.dt)
        if path not in self.resets:
            return found
        late = self.trainer.late_zero if self.trainer else ()
        is_zero_late = resolved.node.type in late or (
            "loops" in late and _feeds_itself(circuit, path)
        )
        subtraction = self.framework.subtraction
        return with_reset(found, self.resets[path], resolved, subtraction, is_zero_late)

    def origin_dict(self) -> dict[str, Any] | None:
        """Return the `origin` of a JSON report. Its basis is the best source of any choice."""
        if (origin := self.origin) is None:
            return None
        basis = origin.basis
        if self.time_step.reason == "given" or (self.resets and not self.recorded_resets):
            basis = Basis.GIVEN
        elif basis is not Basis.GIVEN and (self.time_step.is_known or self.resets):
            basis = Basis.RECORDED
        found = {"framework": origin.framework, "basis": basis.value, "also": list(origin.also)}
        if origin.framework and basis is not origin.basis:
            found["framework_basis"] = origin.basis.value
        if origin.options:
            found["options"] = list(origin.options)
        return found

    @property
    def has_open_time_step(self) -> bool:
        """Whether nobody stated the time step, and no framework stands behind it."""
        return self.framework.dt is None and not self.time_step.is_known


def reading_of(model: Graph | Circuit, options: ReadingOptions | None = None) -> Reading:
    """Return the reading that the options ask for. Without any, it is the model as trained."""
    root = model.root if isinstance(model, Circuit) else model
    options = options or ReadingOptions()
    resets = given_resets(root, options.reset)
    if options.like == TRAINED:
        found = _as_trained(root, options, resets)
    else:
        framework = options.like
        if not isinstance(framework, Framework):
            framework = load_framework(framework, options.folder)
        step = _importers_step(root, framework, options.dt)
        found = Reading(framework.name, framework, step, resets)
    if found.resets and len(found.resets) == len(layers_that_reset(root)):
        return replace(found, resets_all=True)
    return found


def with_one_time_step(a: Reading, b: Reading) -> tuple[Reading, Reading]:
    """Give two readings the better founded time step, if both only inferred theirs."""
    if not (a.has_open_time_step and b.has_open_time_step):
        return a, b
    # On a tie the smaller one, so that the order of A and B does not matter.
    best = min(a.time_step, b.time_step, key=lambda step: (INFERRED.index(step.reason), step.dt))
    return replace(a, time_step=best), replace(b, time_step=best)


def format_time_step(root: Graph) -> TimeStep:
    """Return the time step under the format's own equations."""
    if dt := stored_time_step(root):
        return TimeStep(dt, "metadata")
    model = StoredModel(root)
    if record.ASSUMED in root.fields:
        kept = record.inference_of(model)
        if not kept.framework or kept.time_step.reason != "framework":
            return kept.time_step
    return fields_time_step(model)


def _importers_step(root: Graph, framework: Framework, given: float | None) -> TimeStep:
    if given is not None:
        return TimeStep(given, "given")
    if framework.dt is None:
        return format_time_step(root)
    return TimeStep(None if isinstance(framework.dt, Formula) else framework.dt, "framework")


def _as_trained(root: Graph, options: ReadingOptions, given: dict[str, str]) -> Reading:
    recorded = recorded_resets(root, given)
    resets, are_recorded = recorded | given, bool(recorded) and not given
    step = None
    if options.dt is not None:
        step = TimeStep(options.dt, "given")
    elif dt := record.recorded_dt(root):
        step = TimeStep(dt, "metadata")

    if options.trained_in is None and record.CONVERTED_FOR in root.fields:
        name = str(record.recorded_text(root, record.CONVERTED_FOR))
        framework = _converted_for(root, name)
        step = step or _importers_step(root, framework, None)
        origin = Origin(name, Basis.RECORDED, is_converted=True)
        return Reading(TRAINED, framework, step, resets, are_recorded, origin)

    model = StoredModel(root)
    if options.trained_in is not None:
        trainer, basis = load_trainer(options.trained_in), Basis.GIVEN
    elif record.TRAINED_IN in root.fields:
        trainer, basis = _recorded_trainer(root), Basis.RECORDED
    else:
        found = _recognised(model)
        trainer = load_trainer(found.framework or FORMAT)
        if found.framework:
            basis = Basis.RECOGNISED
        elif given or options.dt is not None:
            basis = Basis.GIVEN
        else:
            basis = Basis.RECORDED if step or recorded else Basis.NONE
        step = step or found.time_step
        other = _other_choice(trainer, model, step, resets) if found.framework else None
        origin = Origin(found.framework, basis, found.also, marks=found.marks, other_choice=other)
        return Reading(TRAINED, trainer.framework, step, resets, are_recorded, origin, trainer)

    origin = Origin(None if trainer.name == FORMAT else trainer.name, basis, (), trainer.options)
    step = step or _trainers_step(trainer, model)
    return Reading(TRAINED, trainer.framework, step, resets, are_recorded, origin, trainer)


def _recognised(model: StoredModel) -> Inference:
    """Return the inference, without an exporter whose marks contradict the recorded time step."""
    found = record.inference_of(model)
    stored = stored_time_step(model.root)
    if found.framework and stored and model.leaky and stored != found.time_step.dt:
        # These two may have been given another dt, which their fields then do not show.
        if found.framework in ("norse", "spikingjelly") and found.time_step.reason == "framework":
            return found
        return Inference(None, TimeStep(stored, "metadata"))
    return found


def _other_choice(
    trainer: Trainer, model: StoredModel, step: TimeStep, resets: Mapping[str, str]
) -> str:
    for kind, flag in trainer.other_choices.items():
        if kind in model.types and not (resets and flag.startswith("--reset")):
            return flag
    if model.leaky and step.reason == "framework" and step.dt != 1:
        return "--dt S"
    return "--trained-in NAME"


def _trainers_step(trainer: Trainer, model: StoredModel) -> TimeStep:
    if record.ASSUMED in model.root.fields:
        try:
            kept = record.inference_of(model)
        except NirError:
            kept = None
        if kept and trainer.name in (kept.framework or FORMAT, *kept.also):
            return kept.time_step
    if not isinstance(trainer.framework.dt, float):
        return fields_time_step(model)
    return exporters_time_step(trainer.name, model) or TimeStep(trainer.framework.dt, "framework")


def _recorded_trainer(root: Graph) -> Trainer:
    name = str(record.recorded_text(root, record.TRAINED_IN))
    try:
        return load_trainer(name)
    except NirError as error:
        cause = f"{error.message}; it takes {error.hint}"
        raise record.bad_record(root, record.TRAINED_IN, cause) from None


def _converted_for(root: Graph, name: str) -> Framework:
    """Return a built-in framework only: a record must not make us read another file."""
    if name not in built_in_frameworks():
        raise NirError(
            f"cannot tell how to run {root.label}",
            f"it was converted for '{name}', which is not one of {listing(built_in_frameworks())}",
            hint="--like with that framework's .toml file",
        )
    return load_framework(name)


def _feeds_itself(circuit: Circuit, path: str) -> bool:
    return any(path in circuit.users[user] for user in circuit.users[path])
