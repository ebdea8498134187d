"""From a stored model and the user's flags to a program, its scoring and its samples."""

from dataclasses import dataclass, replace
from math import prod

from nircli.chips.names import chip_names
from nircli.circuit.circuit import Circuit, lower
from nircli.data.loading import load_samples
from nircli.data.options import DataOptions, bin_seconds
from nircli.data.samples import Samples
from nircli.errors import NirError, cut_short
from nircli.frameworks import record
from nircli.frameworks.framework import Framework
from nircli.frameworks.reading import TRAINED, ReadingOptions, reading_of
from nircli.frameworks.timestep import stored_time_step
from nircli.model.graph import Graph
from nircli.rewrite.draft import Draft
from nircli.rewrite.keeping import keep_reading
from nircli.rewrite.passes.fix import fix_passes
from nircli.rules.checked_model import CheckedModel
from nircli.rules.checks.fields import field_shape, missing_field
from nircli.rules.checks.mismatches import shape_mismatch
from nircli.rules.checks.structure import dangling_edge, missing_port
from nircli.rules.engine import check_graph
from nircli.rules.finding import Effect, Finding
from nircli.rules.settings import Settings
from nircli.simulate.program import Program, program_under
from nircli.simulate.scoring import Scoring, scoring_of

_UNDEFINED = (dangling_edge, shape_mismatch, field_shape, missing_field, missing_port)


def with_faults_fixed(root: Graph) -> Graph:
    """Return the model without the faults that `nir fix` fixes."""
    draft = Draft(root, "read the model")
    draft.settle(fix_passes(Settings()))
    return keep_reading(root, draft.result())


def runnable(root: Graph, action: str = "run") -> Circuit:
    """Return the fixed circuit, or refuse a model whose faults leave its result undefined."""
    title = f"cannot {action} {root.label}"
    if root.is_bare:
        hint = "a graph with an Input and an Output (`nir.NIRGraph.from_list`)"
        raise NirError(title, f"it holds a bare {root.type}, and no graph", hint=hint)
    graph = with_faults_fixed(root)
    if found := check_graph(graph, rules=_UNDEFINED).findings:
        raise NirError(title, *cut_short((each.message for each in found), 4), hint=found[0].remedy)
    return lower(graph)


def program_of(circuit: Circuit, options: ReadingOptions) -> Program:
    """Return the program for a `runnable` circuit, under the reading that the options ask for."""
    if chip := _chip_of(circuit.root, options):
        from nircli.chips.programs import chip_program

        return chip_program(circuit, chip, options.scaling, options.dt)
    return program_under(circuit, reading_of(circuit, options))


def _chip_of(root: Graph, options: ReadingOptions) -> str | None:
    """Return the chip that is asked for, or the one that the file was converted for."""
    if options.like == TRAINED and options.trained_in is None:
        return record.recorded_text(root, record.CHIP, chip_names())
    return str(options.like) if options.like in chip_names() else None


@dataclass(frozen=True, eq=False)
class Setup:
    """One model made ready to run. `circuit` is as it is stored, with its faults fixed."""

    circuit: Circuit
    options: ReadingOptions
    program: Program
    scoring: Scoring

    @property
    def label(self) -> str:
        return self.circuit.root.label

    @property
    def has_answers(self) -> bool:
        """Whether a scored signal has several values, and so a choice between answers."""
        return any(prod(self.program.shape(signal.path)) > 1 for signal in self.scoring.signals)

    def under(self, options: ReadingOptions) -> "Setup":
        """Return the same model and scoring under another reading."""
        return replace(self, options=options, program=program_of(self.circuit, options))

    def other_origins(self) -> dict[str, "Setup"]:
        """Return the model as trained in each other framework that writes the same file."""
        origin = self.program.reading.origin
        names = origin.also if origin else ()
        return {name: self.under(replace(self.options, trained_in=name)) for name in names}


def set_up(
    circuit: Circuit, options: ReadingOptions, readout: str | None = None, decode: str | None = None
) -> Setup:
    program = program_of(circuit, options)
    return Setup(circuit, options, program, scoring_of(program, readout, decode))


def with_recorded_bin(options: DataOptions, *roots: Graph) -> DataOptions:
    """Return the options with the first bin that a model records, unless they have one."""
    for root in roots:
        if options.bin is None and (text := record.recorded_text(root, record.BIN)) is not None:
            try:
                bin_seconds(text)
            except NirError:
                cause = f"'{text}' is not a time such as 10ms"
                raise record.bad_record(root, record.BIN, cause) from None
            if options.input is not None:
                options = replace(options, bin=text)
    return options


def data_time_step(root: Graph) -> float | None:
    """Return the recorded time step, unless `convert` wrote it for the target's own use."""
    return None if record.CONVERTED_FOR in root.fields else stored_time_step(root)


def samples_for(setup: Setup, options: DataOptions) -> Samples:
    """Load the data. Do that once: it may come from a generator."""
    program = setup.program
    shapes = {path: program.shape(path) for path in program.circuit.inputs}
    # An inferred time step says nothing about the data: snnTorch writes 1e-4 whatever that was.
    dt = setup.options.dt or data_time_step(setup.circuit.root)
    options = with_recorded_bin(options, setup.circuit.root)
    return load_samples(options, shapes, setup.scoring.classes(program), dt)


def import_obstacle(root: Graph, framework: Framework) -> Finding | None:
    """Return why the real importer would not run the file as it is laid out, if it would not."""
    if not (framework.is_importer and framework.quirks):
        return None
    from nircli.rules.importing import importer_findings

    found = importer_findings(root, CheckedModel(root).fixed, framework)
    return next((each for each in found if each.effect in (Effect.REFUSED, Effect.DROPPED)), None)
