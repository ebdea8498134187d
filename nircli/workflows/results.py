"""The outcome of running one model: frozen data, with no wording in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nircli.data.options import DataOptions
from nircli.data.samples import Samples
from nircli.errors import NirError, listing
from nircli.model.tensor import Array
from nircli.rules.finding import Finding
from nircli.simulate.activity import LayerActivity
from nircli.simulate.divergence import ROUNDING, Moment
from nircli.simulate.plot_window import PlotWindow
from nircli.simulate.program import Program


class Expectation(NamedTuple):
    """How the Output compares with a recording. `matches` are the frameworks that reproduce it."""

    label: str
    first: Moment | None
    matches: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        step, sample = self.first or (None, None)
        return {"same": not self.first, "step": step, "sample": sample, "matches": [*self.matches]}


class LayerWindows(NamedTuple):
    output: PlotWindow
    membrane: PlotWindow | None


@dataclass(frozen=True, eq=False)
class Run:
    """`arrays` has what was kept, as steps × samples × shape: each Output and recorded node under
    its path, and a membrane under `PATH:v`. `answers` is samples × Outputs. `obstacle` would keep
    the real framework from running the file."""

    program: Program
    options: DataOptions
    stimulus: Samples
    layers: tuple[LayerActivity, ...]
    synaptic_ops: int
    answers: Array
    is_silent: bool
    accuracy: float | None = None
    min_accuracy: float | None = None
    expect: Expectation | None = None
    arrays: Mapping[str, Any] = field(default_factory=dict)
    plots: Mapping[str, LayerWindows] = field(default_factory=dict)
    config: str | None = None
    obstacle: Finding | None = None

    @property
    def output(self) -> Any:
        """The one Output's signal."""
        return self.arrays[only_output(self.program, "run.output")]

    @property
    def is_inaccurate(self) -> bool:
        return (self.accuracy or 0) < (self.min_accuracy or 0) - ROUNDING

    @property
    def failed(self) -> bool:
        return self.is_inaccurate or bool(self.expect and self.expect.first)

    def to_dict(self) -> dict[str, Any]:
        """Return the report as `nir run --format json` prints it."""
        return {
            "schema": 1,
            "failed": self.failed,
            "like": self.program.framework.name,
            "dt": self.program.time_step.dt,
            "dt_from": self.program.time_step.reason,
            "input": self.stimulus.label,
            "steps": self.stimulus.steps,
            "samples": self.stimulus.samples,
            "accuracy": self.accuracy,
            "synaptic_ops": self.synaptic_ops,
            "expect": self.expect.to_dict() if self.expect else None,
            "import_fails": self.obstacle.message if self.obstacle else None,
            "config": self.config,
            "nodes": [layer.to_dict() for layer in self.layers],
        }

    def __repr__(self) -> str:
        return f"<Run of {self.stimulus.samples} samples of {self.stimulus.steps} steps>"


def only_output(program: Program, needed_by: str) -> str:
    if len(outputs := program.circuit.outputs) > 1:
        cause = f"{program.circuit.root.label} has the Outputs {listing(outputs)}"
        hint = "a .npz or `run.arrays`, which hold them all; or `nir extract`, to keep one"
        raise NirError(f"{needed_by} is for a model with one Output", cause, hint=hint)
    return outputs[0]
