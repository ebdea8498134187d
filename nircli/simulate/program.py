"""A circuit under one arithmetic, ready to run."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import inf, prod

import numpy as np

from nircli.circuit.circuit import Circuit
from nircli.errors import NirError, suggest
from nircli.frameworks.dynamics import Dynamics, as_imported, unmet, values_of
from nircli.frameworks.framework import Framework
from nircli.frameworks.reading import ReadingOptions, reading_of
from nircli.frameworks.schedule import Schedule, schedule_of
from nircli.frameworks.timestep import implied_time_step
from nircli.model.blocks import Shape
from nircli.model.names import bracketed
from nircli.model.node import Node
from nircli.model.primitives import PORTS, Family
from nircli.model.resolve import Resolved
from nircli.model.tensor import Array
from nircli.simulate.layers import Layer, delay_layer, linear_layer, neuron_layer, threshold_layer

RESETS = ("subtract", "zero", "v_reset")
# Values in one node's signal at one step of one sample, and in the history of one Delay.
MOST_VALUES = 1 << 26


@dataclass(frozen=True)
class Arithmetic:
    """A framework, and what the user overrides in it."""

    framework: Framework
    dt: float | None = None
    reset: str | None = None

    def __post_init__(self) -> None:
        if self.dt is not None and not 0 < self.dt < inf:
            raise NirError(f"dt cannot be {self.dt}", hint="a number above 0, such as 1e-3")
        if self.reset not in (None, *RESETS):
            raise NirError(f"'{self.reset}' is not a reset", hint=suggest(str(self.reset), RESETS))


class Program:
    """Refuses what the framework would not compute. Weights are read when a layer is first used.

    `neuron_layers` are in dataflow order, and include Thresholds.
    """

    def __init__(self, circuit: Circuit, arithmetic: Arithmetic) -> None:
        self.circuit, self.arithmetic, self.framework = circuit, arithmetic, arithmetic.framework
        self.reading = reading_of(
            circuit, ReadingOptions(self.framework, None, arithmetic.dt, arithmetic.reset)
        )
        self.time_step = self.reading.time_step
        dtypes = (n.fields[f].dtype for n in circuit.nodes.values() for f in _parameters(n))
        self.dtype = "float64" if "float64" in dtypes else "float32"
        self.nodes = {path: self._taken(path) for path in circuit.nodes}
        self.schedule = schedule_of(circuit, self.framework)
        self.order = [path for group in self.schedule.groups for path in group]
        self._check_shapes()
        self.dynamics = {
            path: self._dynamics(path) for path in self.order if self.is_a(path, Family.NEURON)
        }
        self.neuron_layers = [
            path for path in self.order if path in self.dynamics or self.is_a(path, Family.SPIKING)
        ]
        self._layers: dict[str, Layer] = {}

    def is_a(self, path: str, family: Family) -> bool:
        return self.nodes[path].node.is_a(family)

    def shape(self, path: str) -> Shape:
        return self.nodes[path].output

    def refusal(self, *cause: str, hint: str) -> NirError:
        like = "" if self.framework.name == "nir" else f" like {self.framework.name}"
        return NirError(f"cannot run {self.circuit.root.label}{like}", *cause, hint=hint)

    def layer(self, path: str) -> Layer:
        if path not in self._layers:
            try:
                self._layers[path] = self._new_layer(path)
            except FloatingPointError as error:
                raise self.refusal(f"{path}: {error}", hint="`nir check` on it") from None
        return self._layers[path]

    def borrow_layer(self, path: str, other: "Program", theirs: str) -> None:
        """Use the weights that another program holds for an equal node, rather than a copy."""
        self._layers[path] = other.layer(theirs)

    @property
    def dt(self) -> float:
        """The time step or, where each layer has its own, the one that the file implies."""
        return self.time_step.dt or implied_time_step(self.circuit).dt or 1.0

    @cached_property
    def spiking(self) -> set[str]:
        """The nodes that give counts of spikes."""
        found: set[str] = set()
        for path in self.order:
            node, feeds = self.nodes[path].node, self.schedule.feeds[path]
            passes_on = node.type in (*PORTS, "Flatten", "Delay", "SumPool2d") and feeds
            if node.is_a(Family.SPIKING) or (passes_on and all(f.source in found for f in feeds)):
                found.add(path)
        return found

    @cached_property
    def before_the_start(self) -> Mapping[str, Array]:
        """What each source of a late edge gives at step 0, for one sample, where that is not 0."""
        feeds = self.schedule.feeds
        late = {feed.source for found in feeds.values() for feed in found if feed.is_late}
        if not late or not self.framework.loops_start_with_bias:
            return {}
        stateless = [
            path
            for path in self.order
            if not (self.is_a(path, Family.STATEFUL) or self.is_a(path, Family.SPIKING))
        ]
        kept = set(stateless)
        still = Schedule({p: tuple(f for f in feeds[p] if f.source in kept) for p in stateless})
        values: dict[str, Array] = {}
        for group in still.groups:
            inside = set(group)
            for path in group:
                x = np.zeros((1, *self.nodes[path].input, 1), self.dtype)
                for source, is_late in still.feeds[path]:
                    x += 0 if is_late and source in inside else values[source]
                values[path] = self.layer(path).start(1)(x)
        return {path: values[path] for path in late & kept}

    def _taken(self, path: str) -> Resolved:
        """Return the node as the framework takes it."""
        node, framework = self.circuit.nodes[path], self.framework
        hint = f"`nir check --target {framework.name}`, which says how to port it"
        if (resolved := self.circuit.resolved.get(path)) is None:
            cause = "its shape is not known" if node.primitive else "NIR does not define its type"
            raise self.refusal(f"{path} ({node.type}): {cause}", hint="`nir check` on it")
        if node.type not in (*framework.types, *PORTS):
            verb = "cuts out" if framework.cuts else "refuses"
            raise self.refusal(f"{path}: {framework.title} {verb} every {node.type}", hint=hint)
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
        return found

    def _new_layer(self, path: str) -> Layer:
        resolved = self.nodes[path]
        if path in self.dynamics:
            return neuron_layer(self.dynamics[path], resolved.output, self.dtype)
        if self.is_a(path, Family.SPIKING):
            if np.isnan(values_of(resolved, "threshold")).any():
                raise FloatingPointError("its threshold is NaN")
            return threshold_layer(resolved, self.dtype)
        if self.is_a(path, Family.STATEFUL):
            return delay_layer(self._lags(path), resolved.output, self.dtype)
        return linear_layer(resolved, self.dtype, path not in self.schedule.unbiased)

    def _lags(self, path: str) -> Array:
        dt = self.dt
        # Stored as float32, a delay of one and a half steps may be a hair under.
        lags = np.floor(values_of(self.nodes[path], "delay") / dt * (1 + 1e-7) + 0.5)
        if not (lags >= 0).all():
            raise FloatingPointError("its delay is negative or NaN")
        if lags.max() * prod(self.shape(path)) > MOST_VALUES:
            cause = f"{path} delays by {lags.max():,.0f} steps of {dt:g}, which is too many to keep"
            raise self.refusal(cause, hint="a larger --dt")
        return lags.astype(np.int64)


def _parameters(node: Node) -> list[str]:
    return [f for f, spec in node.specs.items() if not spec.is_setting and f in node.fields]
