"""What two runs side by side showed: frozen data, with no wording in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nircli.data.options import DataOptions
from nircli.data.samples import Samples
from nircli.simulate.divergence import ROUNDING, Moment
from nircli.simulate.plot_window import PlotWindow
from nircli.simulate.program import Program


class LayerBehaviour(NamedTuple):
    """Two paired layers or Outputs. Those of two sizes are not `same`, and have no `first`."""

    node: str
    to: str
    rates: tuple[float | None, float | None]
    same: bool
    first: Moment | None = None
    neuron: int = 0
    is_reordered: bool = False


class Blame(NamedTuple):
    """How A does with this one node of B. The figures are None if it cannot be swapped alone."""

    node: str
    agreement: float | None = None
    accuracy: float | None = None
    same: bool | None = None


class Gate(NamedTuple):
    """With neither limit, the Outputs must be the same."""

    max_drop: float | None = None
    min_agreement: float | None = None


@dataclass(frozen=True, eq=False)
class Behaviour:
    """With an `obstacle`, which says why, the models were not run. `plots` are by A's path."""

    programs: tuple[Program, Program]
    options: DataOptions
    gate: Gate
    obstacle: str | None = None
    stimulus: Samples | None = None
    layers: tuple[LayerBehaviour, ...] = ()
    outputs: tuple[LayerBehaviour, ...] = ()
    agreement: float | None = None
    accuracy: tuple[float, float] | None = None
    blame: tuple[Blame, ...] | None = None
    plots: Mapping[str, tuple[PlotWindow, PlotWindow]] = field(default_factory=dict)

    @property
    def same(self) -> bool:
        return not self.obstacle and all(output.same for output in self.outputs)

    @property
    def first(self) -> LayerBehaviour | None:
        """The first layer that differs, or else the first Output."""
        return next((each for each in (*self.layers, *self.outputs) if each.first), None)

    @property
    def drops_too_far(self) -> bool:
        most, (before, after) = self.gate.max_drop, self.accuracy or (0, 0)
        return most is not None and before - after > most + ROUNDING

    @property
    def agrees_too_little(self) -> bool:
        return (self.agreement or 0) < (self.gate.min_agreement or 0) - ROUNDING

    @property
    def passes(self) -> bool:
        if self.obstacle or self.gate == Gate():
            return self.same
        return not (self.drops_too_far or self.agrees_too_little)

    def to_dict(self) -> dict[str, Any]:
        first, stimulus = self.first, self.stimulus
        return {
            "same": self.same,
            "not_run": self.obstacle,
            "like": [each.framework.name for each in self.programs],
            "dt": [each.time_step.dt for each in self.programs],
            "dt_from": [each.time_step.reason for each in self.programs],
            "steps": stimulus.steps if stimulus else None,
            "samples": stimulus.samples if stimulus else None,
            "agreement": self.agreement,
            "accuracy": list(self.accuracy) if self.accuracy else None,
            "first": {"node": first.node, **first.first._asdict()}
            if first and first.first
            else None,
            "layers": [
                {"node": each.node, "to": each.to, "rate": list(each.rates), "same": each.same}
                for each in self.layers
            ],
            "blame": None if self.blame is None else [each._asdict() for each in self.blame],
        }
