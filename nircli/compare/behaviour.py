"""What two runs side by side showed: frozen data, with no wording in it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nircli.data.samples import DataSummary
from nircli.frameworks.reading import Reading
from nircli.simulate.backend import Signal
from nircli.simulate.divergence import ROUNDING, Moment
from nircli.simulate.plot_data import Overlay
from nircli.simulate.scoring import Scoring


class Side(NamedTuple):
    """How one model was run. `silent` counts the samples whose scored signal was 0 throughout."""

    reading: Reading
    scoring: Scoring
    silent: int
    notes: tuple[str, ...]
    counts: Mapping[tuple[str, str], int]


class LayerBehaviour(NamedTuple):
    """Two paired layers or Outputs. Those of two sizes are not `same`, and have no `first`."""

    signal: Signal
    to: str
    rates: tuple[float | None, float | None]
    same: bool
    first: Moment | None = None
    neuron: int = 0
    is_reordered: bool = False

    @property
    def node(self) -> str:
        return self.signal.name


class Blame(NamedTuple):
    """How A does with this one node of B. The figures are None if it cannot be swapped alone."""

    node: str
    agreement: float | None = None
    accuracy: float | None = None
    same: bool | None = None


class Gate(NamedTuple):
    """The limits of a comparison. With neither limit, the Outputs must be the same."""

    max_drop: float | None = None
    min_agreement: float | None = None


@dataclass(frozen=True, eq=False)
class Behaviour:
    """How two models behaved. If they could not be run, `obstacle` says why.

    `outputs` has the readout too. `other_accuracies` are under the other frameworks that write the
    same files.
    """

    sides: tuple[Side, Side]
    gate: Gate
    obstacle: str | None = None
    data: DataSummary | None = None
    is_scored_alike: bool = True
    layers: tuple[LayerBehaviour, ...] = ()
    outputs: tuple[LayerBehaviour, ...] = ()
    agreement: float | None = None
    accuracy: tuple[float, float] | None = None
    blame: tuple[Blame, ...] | None = None
    other_accuracies: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    # Runs a few samples again when it is first called. The plots go by A's names.
    plots: Callable[[], Mapping[str, Overlay]] | None = None

    @property
    def same(self) -> bool:
        # Equal Outputs give other answers if the two files record other ways to score them.
        has_same_answers = self.is_scored_alike or self.agreement == 1
        return not self.obstacle and has_same_answers and all(each.same for each in self.outputs)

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
        first, data = self.first, self.data
        readings = [side.reading for side in self.sides]
        return {
            "same": self.same,
            "not_run": self.obstacle,
            "like": [each.like for each in readings],
            "origin": [each.origin_dict() for each in readings],
            "dt": [each.time_step.dt for each in readings],
            "dt_from": [each.time_step.reason for each in readings],
            "steps": data.steps if data else None,
            "samples": data.samples if data else None,
            "silent_samples": [side.silent for side in self.sides] if data else None,
            "agreement": self.agreement,
            "accuracy": list(self.accuracy) if self.accuracy else None,
            "also_accuracy": {k: list(v) for k, v in self.other_accuracies.items()} or None,
            "first": {"node": first.node, **first.first._asdict()}
            if first and first.first
            else None,
            "layers": [
                {"node": each.node, "to": each.to, "rate": list(each.rates), "same": each.same}
                for each in self.layers
            ],
            "blame": None if self.blame is None else [each._asdict() for each in self.blame],
        }
