"""Programs that run a model on a chip's integers."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np

from nircli.chips.deployment import Deployment
from nircli.chips.description import load_chip
from nircli.chips.inputs import count_fractions, refuse_bad_counts
from nircli.chips.names import SCALINGS
from nircli.chips.problems import Outcome, Problem, convert_advice, refusals
from nircli.chips.speck import SpeckMapping
from nircli.chips.xylo.backend import XyloBackend
from nircli.chips.xylo.mapping import XyloMapping
from nircli.chips.xylo.neurons import float_neurons
from nircli.circuit.circuit import Circuit, lower
from nircli.data.samples import Samples
from nircli.errors import NirError, cut_short, suggest
from nircli.frameworks.dynamics import Dynamics, values_of
from nircli.frameworks.reading import Reading
from nircli.frameworks.timestep import TimeStep
from nircli.model.tensor import Array
from nircli.simulate.backend import Backend, Footprint, Needs, State, Stretch, Totals
from nircli.simulate.choosing import backends_for
from nircli.simulate.program import Program

_NOT_THE_CHIP = (
    "these are Speck's weights, stepped as in Sinabs; the chip has no time step, and takes events "
    "one at a time, so its spikes will differ"
)


def chip_program(
    circuit: Circuit, name: str, scaling: str | None = None, dt: float | None = None
) -> Program:
    """Return the model as a built-in chip holds it, or refuse it.

    `dt` replaces the time step that Rockpool reads from each layer.
    """
    chip = load_chip(name)
    if scaling is not None and chip.mapper != "xylo":
        raise NirError(f"--scaling has no meaning for {name}", hint="leave it out")
    if scaling not in (None, *SCALINGS):
        raise NirError(f"--scaling cannot be {scaling}", hint=suggest(str(scaling), SCALINGS))
    deployment = Deployment(circuit.root, chip, scaling or SCALINGS[0], dt)
    if refused := refusals(deployment.problems):
        raise _refusal(circuit, name, refused)
    if isinstance(deployment.mapping, XyloMapping):
        return XyloProgram(circuit, deployment, deployment.mapping, dt)
    assert deployment.mapping is not None
    return SpeckProgram(circuit, deployment, deployment.mapping)


def _refusal(circuit: Circuit, chip: str, problems: list[Problem]) -> NirError:
    label = circuit.root.label
    # What `nir convert` cannot fix comes first, since it decides the advice.
    problems = sorted(problems, key=lambda problem: problem.hint is None)
    causes = cut_short((problem.message for problem in problems), 4)
    hint = problems[0].hint or convert_advice(label, chip)
    return NirError(f"cannot run {label} on {chip}", *causes, hint=hint)


def _notes(deployment: Deployment, zero_weights: Mapping[str, int]) -> Iterator[str]:
    damages = [each for each in deployment.problems if each.outcome is Outcome.DAMAGED]
    yield from cut_short((problem.message for problem in damages), 6)
    if any(problem.hint is None for problem in damages):
        advice = convert_advice(deployment.model.circuit.root.label, deployment.chip.name)
        yield f"to work around that, try {advice}"
    if total := sum(zero_weights.values()):
        parts = cut_short((f"{n:,} in node {path}" for path, n in zero_weights.items() if n), 6)
        yield f"{total:,} weight{'s' if total > 1 else ''} rounded to 0: {', '.join(parts)}"


class XyloProgram(Program):
    """Its `dynamics` are the float neurons nearest to the chip's, and are not what runs."""

    def __init__(
        self, circuit: Circuit, deployment: Deployment, mapping: XyloMapping, dt: float | None
    ) -> None:
        chip = deployment.chip
        assert chip.importer is not None and mapping.network is not None
        self.network = mapping.network
        self._mapping = mapping
        self._given_dt = dt
        # By way of float32, so that a quotient of two such numbers prints as 0.001.
        own = float(f"{np.float32(next(iter(mapping.time_steps.values()))):.6g}")
        step = TimeStep(dt, "given") if dt else TimeStep(own, "framework")
        super().__init__(circuit, Reading(chip.name, chip.importer, step))
        unbiased = frozenset(connection.path for connection in mapping.wiring.connections)
        self.schedule = replace(self.schedule, unbiased=unbiased)
        self.notes = tuple(_notes(deployment, mapping.zero_weights))

    def _dynamics(self, path: str) -> Dynamics:
        return float_neurons(self.network, path, values_of(self.nodes[path], "v_threshold"))

    def for_circuit(self, circuit: Circuit, reading: Reading) -> Program:
        return chip_program(circuit, self.reading.like, self._mapping.scaling, self._given_dt)

    def shown_threshold(self, path: str) -> Array | None:
        return self.network.threshold[self.network.columns[path]]

    def own_backend(self, samples: Samples) -> Backend:
        return XyloBackend(self, self.network, self._mapping.wiring.connections, samples)


class SpeckProgram(Program):
    """Sinabs steps whole numbers as it steps floats, so a float back end runs them."""

    def __init__(self, circuit: Circuit, deployment: Deployment, mapping: SpeckMapping) -> None:
        chip = deployment.chip
        assert chip.importer is not None and mapping.integers is not None
        reading = Reading(chip.name, chip.importer, TimeStep(1.0, "framework"))
        self.integers = Program(lower(mapping.integers), reading)
        super().__init__(circuit, reading)
        self.dtype = self.integers.dtype = "float32"
        self.notes = (*_notes(deployment, mapping.zero_weights), _NOT_THE_CHIP)

    def for_circuit(self, circuit: Circuit, reading: Reading) -> Program:
        return chip_program(circuit, self.reading.like)

    def shown_threshold(self, path: str) -> Array | None:
        return self.integers.dynamics[path].threshold

    def own_backend(self, samples: Samples) -> Backend:
        return _SpeckBackend(self, samples)


class _SpeckBackend:
    def __init__(self, program: SpeckProgram, samples: Samples) -> None:
        self.program, self._label = program, samples.label
        (self._floats,) = backends_for([program.integers], samples)

    def footprint(self, given: Collection[str] = ()) -> Footprint:
        return self._floats.footprint()

    def start(self, samples: int, needs: Needs) -> State:
        return _SpeckState(self.program, self._floats.start(samples, needs), self._label)


class _SpeckState:
    """Checks that the input is one that events could give, and then runs it."""

    def __init__(self, program: Program, floats: State, label: str | None) -> None:
        self._program = program
        self._floats = floats
        self._label = label
        self._totals = Totals()

    def advance(self, inputs: Mapping[str, Array], given: Mapping[str, Array]) -> Stretch:
        if not all(isinstance(values, np.ndarray) for values in inputs.values()):
            return self._floats.advance(inputs, given)  # these are events
        for path, values in inputs.items():
            refuse_bad_counts(values, self._label, "speck")
            if fractions := count_fractions(values):
                self._totals.counts[path, "inputs that are not whole numbers"] += fractions
        # Beside its source, a converted model gets input without its two axes of length 1.
        shaped = {p: x.reshape(len(x), *self._program.shape(p), -1) for p, x in inputs.items()}
        return self._floats.advance(shaped, given)

    def finish(self) -> Totals:
        self._totals.add(self._floats.finish())
        return self._totals
