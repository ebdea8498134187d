"""The reference back end: dense products and neuron steps in numpy."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property, partial, reduce
from math import prod

import numpy as np

from nircli.frameworks.schedule import Schedule
from nircli.model.primitives import Family
from nircli.model.tensor import Array
from nircli.simulate.backend import Footprint, Needs, Stretch, Totals
from nircli.simulate.counting import NonZeros
from nircli.simulate.layers import STEPS, Layer, refusing_bad_values
from nircli.simulate.neurons import Neurons
from nircli.simulate.program import Program

_LARGE_WEIGHTS = 1 << 18


class NumpyBackend:
    """A layer's weights are read when it is first used."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._layers: dict[str, Layer] = {}

    def layer(self, path: str) -> Layer:
        if path not in self._layers:
            program = self.program
            with refusing_bad_values(program, path):
                self._layers[path] = STEPS[program.nodes[path].node.type](program, path)
        return self._layers[path]

    def borrow_layers(self, other: "NumpyBackend", equal: Mapping[str, str]) -> None:
        """Use the layers that another back end has for equal nodes."""
        self._layers |= {path: other.layer(theirs) for path, theirs in equal.items()}

    def footprint(self, given: Collection[str] = ()) -> Footprint:
        program = self.program
        own = [path for path in program.order if path not in given]
        layers = [self.layer(path) for path in own]
        self.before_the_start  # noqa: B018 (worked out now, before the threads start)
        weights = [program.nodes[p]["weight"] for p in own if program.is_a(p, Family.WEIGHTS)]
        return Footprint(
            [prod(program.shape(path)) for path in own],
            sum(layer.scratch for layer in layers),
            sum(layer.memory for layer in layers),
            any(weight.size > _LARGE_WEIGHTS for weight in weights),
        )

    def start(self, samples: int, needs: Needs) -> "NumpyState":
        return NumpyState(self, samples, needs)

    @cached_property
    def before_the_start(self) -> Mapping[str, Array]:
        """What each source of a late edge gives at step 0, for one sample, where that is not 0."""
        program = self.program
        feeds = program.schedule.feeds
        late = {feed.source for found in feeds.values() for feed in found if feed.is_late}
        if not late or not program.framework.loops_start_with_bias:
            return {}
        stateless = [
            path
            for path in program.order
            if not (program.is_a(path, Family.STATEFUL) or program.is_a(path, Family.SPIKING))
        ]
        kept = set(stateless)
        still = Schedule({p: tuple(f for f in feeds[p] if f.source in kept) for p in stateless})
        values: dict[str, Array] = {}
        for group in still.groups:
            inside = set(group)
            for path in group:
                x = np.zeros((1, *program.nodes[path].input, 1), program.dtype)
                for source, is_late in still.feeds[path]:
                    if not (is_late and source in inside):
                        x += values[source]
                values[path] = self.layer(path).start(1)(x)
        return {path: values[path] for path in late & kept}


class NumpyState:
    """One program's state for one block of samples."""

    def __init__(self, backend: NumpyBackend, samples: int, needs: Needs) -> None:
        program = backend.program
        self._backend = backend
        self._program = program
        self._samples = samples
        self._feeds = program.schedule.feeds
        self._groups = [group for group in program.schedule.groups if group[0] not in needs.given]
        self._steps = {p: backend.layer(p).start(samples) for g in self._groups for p in g}
        self._neurons = {p: each for p, each in self._steps.items() if isinstance(each, Neurons)}
        self._traced = [p for p, is_membrane in needs.signals if is_membrane and p in self._neurons]
        for path in self._traced:
            self._neurons[path].is_traced = True
        self._counts_operations = needs.counts_operations
        self._fed: defaultdict[str, NonZeros] = defaultdict(NonZeros)
        late = {feed.source for feeds in self._feeds.values() for feed in feeds if feed.is_late}
        self._last = {
            path: np.zeros((1, *program.shape(path), samples), program.dtype)
            + backend.before_the_start.get(path, 0)
            for path in late
        }

    def advance(self, inputs: Mapping[str, Array], given: Mapping[str, Array]) -> Stretch:
        steps = len(next(iter(inputs.values())))
        self._inputs, self._outputs = inputs, dict(given)
        self._membranes: dict[str, list[Array]] = {path: [] for path in self._traced}
        with np.errstate(all="ignore"):
            for group in self._groups:
                if self._program.schedule.is_loop(group):
                    self._run_loop(group, steps)
                else:
                    self._outputs[group[0]] = self._run(group[0], 0, steps)
        self._last = {path: self._outputs[path][-1:].copy() for path in self._last}
        ends = [self._outputs[path] for path in self._program.circuit.outputs]
        if not all(map(is_finite, [*ends, *(each.v for each in self._neurons.values())])):
            self._refuse_overflow()
        membranes = {
            path: np.concatenate(parts) if len(parts) > 1 else parts[0]
            for path, parts in self._membranes.items()
        }
        return Stretch(self._outputs, membranes)

    def finish(self) -> Totals:
        layer = self._backend.layer
        return Totals(sum(int((x.total() * layer(p).fan_out).sum()) for p, x in self._fed.items()))

    def _refuse_overflow(self) -> None:
        """Name the first node that overflowed. An overflow ends in a membrane or at an Output."""
        for path in self._program.order:
            neurons = self._neurons.get(path)
            if not is_finite(self._outputs[path]) or (neurons and not is_finite(neurons.v)):
                raise self._program.overflow(path)

    def _run_loop(self, group: list[str], steps: int) -> None:
        for step in range(steps):
            for path in group:
                out = self._run(path, step, step + 1)
                if not step:
                    self._outputs[path] = np.empty((steps, *out.shape[1:]), out.dtype)
                self._outputs[path][step] = out[0]

    def _run(self, path: str, start: int, stop: int) -> Array:
        x = self._input_of(path, start, stop)
        if self._counts_operations and self._backend.layer(path).fan_out is not None:
            self._fed[path].add(x)
        out = self._steps[path](x)
        if path in self._membranes and (trace := self._neurons[path].trace) is not None:
            self._membranes[path].append(trace)
        return out

    def _input_of(self, path: str, start: int, stop: int) -> Array:
        """Return the sum of what feeds a node in these steps of the stretch."""
        parts = [self._inputs[path][start:stop]] if path in self._inputs else []
        for source, is_late in self._feeds[path]:
            if not is_late:
                parts.append(self._outputs[source][start:stop])
            elif start:
                parts.append(self._outputs[source][start - 1 : stop - 1])
            elif stop > 1:
                earlier = self._outputs[source][: stop - 1]
                parts.append(np.concatenate([self._last[source], earlier]))
            else:
                parts.append(self._last[source])
        program = self._program
        if not parts:
            shape = stop - start, *program.nodes[path].input, self._samples
            return np.zeros(shape, program.dtype)
        return reduce(partial(np.add, dtype=program.dtype), parts)


def is_finite(values: Array) -> bool:
    return values.dtype.kind != "f" or bool(np.isfinite(values).all())
