"""Comparing one layer as an importer reads it with the same layer as it was trained."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from nircli.circuit.circuit import Circuit
from nircli.frameworks.dynamics import Dynamics, NodeVariables, dynamics_of, values_of
from nircli.frameworks.formulas import Formula
from nircli.frameworks.framework import Framework
from nircli.frameworks.neuron_models import Reset
from nircli.frameworks.reading import Basis, Reading
from nircli.frameworks.writing import in_other_units, steady_offset
from nircli.importers.conventions import changed_conventions, span
from nircli.importers.prediction import MEASURE_IT, Effect, Prediction
from nircli.model.tensor import Array

TOLERANCE = 0.01
# Decays that are nearer than this differ only by rounding.
_SAME_DECAY = 1e-5


class LayerComparison:
    """Compares one layer in training with what an importer makes of it.

    `meant` is the layer's step in training, and `taken` the importer's, in the same units.
    """

    def __init__(self, circuit: Circuit, path: str, framework: Framework, reading: Reading) -> None:
        self.path = path
        self.framework = framework
        self.reading = reading
        self.resolved = circuit.resolved[path]
        self.meant = reading.dynamics(circuit, path)
        self.importers_dt = importers_dt(circuit, path, framework, reading)
        self.taken = self._taken_at(self.importers_dt)

    def errors(self) -> Iterator[Prediction]:
        """Yield each number of the step that is off by more than the tolerance."""
        with np.errstate(all="ignore"):
            found = [self._decay(), self._threshold() or self._gain(), self._rest(), self._reset()]
        return filter(None, found)

    def conventions(self) -> Iterator[Prediction]:
        """Yield what differs in a way that no field can state."""
        for change in changed_conventions(self.meant, self.taken):
            text = f"changes {change.what} from {change.before} to {change.after}"
            if change.kind == "reset" and self._is_reset_assumed():
                text += f", if the model has {self.reading.framework.title}'s default reset"
            advice = None if change.kind == "threshold-test" else MEASURE_IT
            cause = (change.kind, change.before if change.kind == "reset" else None)
            yield Prediction(Effect.CONVENTION, self.path, text, advice, None, cause, change.kind)

    def _is_reset_assumed(self) -> bool:
        origin, trainer = self.reading.origin, self.reading.trainer
        has_a_choice = trainer is not None and len(trainer.resets) > 1
        is_stated = self.path in self.reading.resets
        return has_a_choice and not is_stated and bool(origin and origin.basis is not Basis.NONE)

    def _taken_at(self, dt: float) -> Dynamics:
        found = dynamics_of(self.resolved, self.framework, dt)
        if found.threshold is None or self.meant.threshold is None:
            return found
        with np.errstate(all="ignore"):
            ratio = self.meant.threshold / found.threshold
            return in_other_units(found, np.where((ratio > 0) & np.isfinite(ratio), ratio, 1))

    def _error(self, reason: str, text: str, field: str | None = None) -> Prediction:
        cause = "dt" if reason == "time-step" else None
        return Prediction(Effect.CHANGED, self.path, text, None, field, cause, reason)

    @cached_property
    def _other_dt(self) -> float | None:
        """The time step of training, if the importer's differs from it and changes the decay."""
        dt, model = self.reading.time_step.dt, self.framework.neurons[self.resolved.node.type]
        is_timed = any(formula.names & {"m", "s"} for formula in model.formulas.values())
        return dt if dt and is_timed and abs(self.importers_dt / dt - 1) > TOLERANCE else None

    def _decay(self) -> Prediction | None:
        pairs = {
            "membrane": (self.meant.decay, self.taken.decay),
            "synapse": (self.meant.synapse_decay, self.taken.synapse_decay),
        }
        for part, (meant, taken) in pairs.items():
            # Near 1 it is the leak, 1 − decay, that says how long a neuron remembers.
            allowed = TOLERANCE * np.minimum(np.abs(meant), np.abs(1 - meant))
            if not (np.abs(taken - meant) > np.maximum(allowed, _SAME_DECAY)).any():
                continue
            if dt := self._other_dt:
                verb = "gives this layer" if callable(self.framework.dt) else "steps by"
                ratio = float(f"{self.importers_dt / dt:.3g}")
                text = f"{verb} dt {self.importers_dt:.4g}, but the file is made for {dt:.4g}"
                return self._error(
                    "time-step", f"{text}, so voltages decay {ratio:,g} times as fast"
                )
            text = f"keeps {_share(taken)} of the {part}'s value at each step"
            return self._error("decay", f"{text}, and should keep {_share(meant)}")
        return None

    def _threshold(self) -> Prediction | None:
        """Thresholds that are still not the same have no common unit, or another sign."""
        meant, taken = self.meant.threshold, self.taken.threshold
        if meant is None or taken is None or np.allclose(taken, meant, TOLERANCE, 0, True):
            return None
        text = f"fires at a threshold of {span(taken)}, and should fire at {span(meant)}"
        return self._error("threshold", text, "v_threshold")

    def _gain(self) -> Prediction | None:
        meant = self.meant.gain
        # With the wrong dt, an ignored field still matters once the dt is put right.
        at_right_dt = self._taken_at(self._other_dt).gain if self._other_dt else self.taken.gain
        for name in ("r", "w_in"):
            if self._is_ignored(name) and not _is_near(at_right_dt, meant):
                values = values_of(self.resolved, name)
                if _is_near(at_right_dt * values, meant):
                    result = f"the layer gets {span(at_right_dt / meant)} times the input"
                    text = (
                        f"ignores {name}, which is {span(values)} here, so {result} that it should"
                    )
                    return self._error("gain", text, name)
        if _is_near(self.taken.gain, meant):
            return None
        text = f"gives the layer {span(self.taken.gain / meant)} times the input that it should"
        return self._error("gain", text)

    def _rest(self) -> Prediction | None:
        meant, taken = steady_offset(self.meant), steady_offset(self.taken)
        if _is_near(taken, meant) or self._other_dt:
            return None
        if self._is_ignored("v_leak") and not taken.any():
            text = f"ignores v_leak, which is {span(values_of(self.resolved, 'v_leak'))} here"
            return self._error("offset", f"{text}, so the neurons rest at 0", "v_leak")
        text = f"adds {span(taken)} to the membrane at each step, and should add {span(meant)}"
        return self._error("offset", text)

    def _reset(self) -> Prediction | None:
        meant, taken = self.meant.reset_to, self.taken.reset_to
        if self.meant.threshold is None or self.meant.reset is not Reset.TO_VALUE:
            return None
        if _is_near(taken, meant):
            return None
        text = f"resets the neurons to {span(taken)}, and should reset them to {span(meant)}"
        if self._is_ignored("v_reset"):
            text = f"ignores v_reset, which is {span(meant)} here, and uses 0"
        return self._error("reset-value", text, "v_reset")

    def _is_ignored(self, name: str) -> bool:
        formulas = [*self.framework.neurons[self.resolved.node.type].formulas.values()]
        if isinstance(self.framework.dt, Formula):
            formulas.append(self.framework.dt)
        return name in self.resolved.node.specs and all(name not in f.names for f in formulas)


def importers_dt(circuit: Circuit, path: str, framework: Framework, reading: Reading) -> float:
    """Return the time step that the framework gives this layer."""
    if framework.dt is None:
        return reading.time_step.dt or 1.0
    own = None if callable(framework.dt) else framework.dt
    return float(NodeVariables(circuit.resolved[path], framework, own)["dt"])


def _is_near(values: Array, meant: Array) -> bool:
    return bool(np.allclose(values, meant, TOLERANCE, 1e-30, equal_nan=True))


def _share(decay: Array) -> str:
    ends = (f"{100 * each:.5g}%" for each in (decay.min(), decay.max()))
    return "–".join(dict.fromkeys(ends))
