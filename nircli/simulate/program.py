"""A circuit under one reading: what a back end needs to know in order to run it."""

from functools import cached_property
from math import prod

import numpy as np

from nircli.circuit.circuit import Circuit, lower
from nircli.data.samples import Samples
from nircli.errors import NirError
from nircli.frameworks.dynamics import Dynamics, as_imported, unmet, values_of
from nircli.frameworks.framework import Kind, OtherTypes
from nircli.frameworks.reading import TRAINED, Reading, format_time_step
from nircli.frameworks.schedule import schedule_of
from nircli.frameworks.trainers import FORMAT
from nircli.importers.reading import as_read
from nircli.model.blocks import Shape
from nircli.model.names import bracketed
from nircli.model.primitives import PORTS, Family
from nircli.model.resolve import Resolved
from nircli.model.tensor import Array
from nircli.simulate.backend import Backend
from nircli.simulate.layers import STEPS

# Values in one node's signal at one step of one sample, and in the history of one Delay.
MOST_VALUES = 1 << 26
_PASS_ON_SPIKES = (*PORTS, "Flatten", "Delay", "SumPool2d")
_VERBS = {OtherTypes.CUT: "cuts out", OtherTypes.SKIPPED: "skips", OtherTypes.REFUSED: "refuses"}


class Overflow(NirError):
    """A value grew past what its number type holds."""


class Program:
    """Refuses what the reading would not compute. It reads no weights.

    `neuron_layers` are in dataflow order, and include Thresholds. `lags` has each Delay's whole
    steps. `notes` are sentences for the report.
    """

    notes: tuple[str, ...] = ()

    def __init__(self, circuit: Circuit, reading: Reading) -> None:
        self.circuit, self.reading = circuit, reading
        self.framework, self.time_step = reading.framework, reading.time_step
        self.nodes = {path: self._taken(path) for path in circuit.nodes}
        self.dtype = self._dtype()
        self.schedule = schedule_of(circuit, self.framework)
        self.order = [path for group in self.schedule.groups for path in group]
        self._check_shapes()
        self.dynamics = {
            path: self._dynamics(path) for path in self.order if self.is_a(path, Family.NEURON)
        }
        self.neuron_layers = [
            path for path in self.order if path in self.dynamics or self.is_a(path, Family.SPIKING)
        ]
        self.lags = {p: self._lags(p) for p in self.order if "delay" in self.nodes[p].node.specs}

    def own_backend(self, samples: Samples) -> Backend | None:
        """Return the back end that a chip's program needs. A program in floats has none."""
        return None

    def for_circuit(self, circuit: Circuit, reading: Reading) -> "Program":
        """Return a program of the same kind for a changed circuit."""
        return program_under(circuit, reading)

    def shown_threshold(self, path: str) -> Array | None:
        """Return a layer's threshold in the units of the membranes that a run gives."""
        return self.dynamics[path].threshold

    def is_a(self, path: str, family: Family) -> bool:
        return self.nodes[path].node.is_a(family)

    def shape(self, path: str) -> Shape:
        return self.nodes[path].output

    @cached_property
    def dt(self) -> float:
        """The time step or, where each layer has its own, the one that the file implies."""
        return self.time_step.dt or format_time_step(self.circuit.root).dt or 1.0

    @cached_property
    def spiking(self) -> set[str]:
        """The nodes that give counts of spikes."""
        found: set[str] = set()
        for path in self.order:
            node, feeds = self.nodes[path].node, self.schedule.feeds[path]
            passes_on = node.type in _PASS_ON_SPIKES and feeds
            if node.is_a(Family.SPIKING) or (passes_on and all(f.source in found for f in feeds)):
                found.add(path)
        return found

    def refusal(self, *cause: str, hint: str) -> NirError:
        like = "" if self.reading.like in (FORMAT, TRAINED) else f" like {self.reading.like}"
        return NirError(f"cannot run {self.circuit.root.label}{like}", *cause, hint=hint)

    def overflow(self, path: str) -> NirError:
        """Return the error for a node whose values are no longer finite."""
        dynamics = self.dynamics.get(path)
        hint = "smaller inputs or weights"
        if dynamics and (np.abs(dynamics.decay) > 1).any():
            hint = "a smaller --dt: a step of over twice a time constant diverges"
        title = self.refusal(hint=hint).message
        return Overflow(title, f"{path} overflows {self.dtype}", hint=hint)

    def _dtype(self) -> str:
        """Some exporters store neurons in float64, though the model computes in float32."""
        nodes = list(self.circuit.nodes.values())
        weights = [node for node in nodes if node.is_a(Family.WEIGHTS)]
        if weights and self.framework.kind is Kind.TRAINER:
            nodes = weights
        for node in nodes:
            for name, spec in node.specs.items():
                stored = node.fields.get(name)
                if stored is not None and not spec.is_setting and stored.dtype == "float64":
                    return "float64"
        return "float32"

    def _taken(self, path: str) -> Resolved:
        """Return the node as the framework takes it."""
        node, framework = self.circuit.nodes[path], self.framework
        hint = f"`nir check --target {framework.name}`, which says how to port it"
        if (resolved := self.circuit.resolved.get(path)) is None:
            cause = "its shape is not known" if node.primitive else "NIR does not define its type"
            raise self.refusal(f"{path} ({node.type}): {cause}", hint="`nir check` on it")
        if node.type not in STEPS:
            raise self.refusal(
                f"{path}: nir has no step for {node.type}", hint="a model without it"
            )
        if node.type not in (*framework.types, *PORTS):
            cause = f"{path}: {framework.title} {_VERBS[framework.other_types]} every {node.type}"
            raise self.refusal(cause, hint=hint)
        if max(prod(resolved.input), prod(resolved.output)) > MOST_VALUES:
            cause = f"{path} has more than {MOST_VALUES:,} values at each step"
            raise self.refusal(cause, hint="`nir show`, to see its shapes")
        if needs := [*unmet(framework.needs, self.circuit, path, framework, self.time_step.dt)]:
            raise self.refusal(*(f"{path}: {framework.title} {n}" for n in needs), hint=hint)
        return as_imported(resolved, framework)

    def _check_shapes(self) -> None:
        """A framework that ignores a pool's padding, say, can make shapes differ that agreed."""
        for path, feeds in self.schedule.feeds.items():
            for source, _ in feeds:
                if (given := self.shape(source)) != (taken := self.nodes[path].input):
                    cause = f"there {source} gives {bracketed(given)}"
                    raise self.refusal(
                        f"{cause}, but {path} takes {bracketed(taken)}",
                        hint=f"`nir check --target {self.framework.name}`",
                    )

    def _dynamics(self, path: str) -> Dynamics:
        found = self.reading.dynamics(self.circuit, path)
        for name, values in found.arrays().items():
            may_be_infinite = name in ("threshold", "floor", "most_spikes")
            if (np.isnan(values) if may_be_infinite else ~np.isfinite(values)).any():
                cause = f"{path}: its fields give no finite {name.replace('_', ' ')}"
                raise self.refusal(cause, hint="`nir check` on it")
        if (found.decay > 1).any() or (found.synapse_decay > 1).any():
            cause = f"{path} has a negative time constant, so it would grow where it should decay"
            raise self.refusal(cause, hint="`nir check` on it")
        counts_spikes = found.most_spikes is not None
        if counts_spikes and found.threshold is not None and (found.threshold <= 0).any():
            cause = f"{path}: {self.framework.title} divides by the threshold, which is 0 or less"
            raise self.refusal(cause, hint="a threshold above 0, or --like nir")
        return found

    def _lags(self, path: str) -> Array:
        delays, dt = values_of(self.nodes[path], "delay"), self.dt
        # Stored as float32, a delay of one and a half steps may be a hair under.
        lags = np.floor(delays / dt * (1 + 1e-7) + 0.5)
        if not (lags >= 0).all():
            raise self.refusal(f"{path}: its delay is negative or NaN", hint="`nir check` on it")
        if lags.max() * prod(self.shape(path)) > MOST_VALUES:
            cause = f"{path} delays by {lags.max():,.0f} steps of {dt:g}, which is too many to keep"
            raise self.refusal(cause, hint="a larger --dt")
        is_own = self.framework.kind is not Kind.TRAINER and self.time_step.reason == "framework"
        lost = delays[(delays > 0) & (lags == 0)]
        if lost.size and not (self.time_step.is_known or is_own):
            raise self.refusal(
                f"{path} delays by {lost.max():g}, which is no step at all under a dt of {dt:g}",
                "that dt was only inferred: the file records none",
                hint="--dt with the model's time step, in the unit of the delay",
            )
        return lags.astype(np.int64)


def program_under(circuit: Circuit, reading: Reading) -> Program:
    """Return the program in floats for a circuit whose faults are fixed."""
    read = as_read(circuit.root, reading.framework)
    return Program(circuit if read is circuit.root else lower(read), reading)
