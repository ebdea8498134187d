"""The outcome of running one model: plain data, with no wording in it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nircli.data.samples import DataSummary
from nircli.errors import NirError, listing
from nircli.frameworks.reading import Reading
from nircli.model.hooks import ShowsItself
from nircli.model.tensor import Array
from nircli.rules.finding import Finding
from nircli.simulate.activity import LayerActivity
from nircli.simulate.divergence import ROUNDING, Moment
from nircli.simulate.plot_data import RunPlots
from nircli.simulate.scoring import Scoring


class Nearest(NamedTuple):
    """The reading that came nearest to a recording. It has no `flags` if it is the one that ran.

    `overlap` is 1 minus the sum of the gaps over the sum of the larger values. `right_samples`
    are the same as the recording at every step.
    """

    flags: tuple[str, ...]
    first: Moment
    overlap: float
    right_samples: int
    samples: int


class Expectation(NamedTuple):
    """How a run compares with its recordings. `signal` and `label` name the first that differs.

    `matches` are the frameworks that reproduce them, and `flags` make this command do so. The
    recordings are `lag` steps late under `lag_flags`. `rates` are the run's and the recording's.
    """

    label: str
    signal: str | None
    is_spiking: bool
    rates: tuple[float, float]
    first: Moment | None = None
    matches: tuple[str, ...] = ()
    flags: tuple[str, ...] | None = None
    lag: int | None = None
    lag_flags: tuple[str, ...] = ()
    nearest: Nearest | None = None
    tried: int = 0
    is_silent: bool = False

    def to_dict(self) -> dict[str, Any]:
        step, sample = self.first or (None, None)
        nearest = None
        if self.nearest:
            nearest = {
                "flags": list(self.nearest.flags),
                "step": self.nearest.first.step,
                "same_samples": self.nearest.right_samples,
            }
        return {
            "same": not self.first,
            "node": self.signal,
            "step": step,
            "sample": sample,
            "matches": list(self.matches),
            "flags": None if self.flags is None else list(self.flags),
            "lag": self.lag,
            "rates": list(self.rates),
            "nearest": nearest,
        }


@dataclass(frozen=True, eq=False, repr=False)
class Run(ShowsItself):
    """The result of running one model.

    `arrays` has what was kept, as steps × samples × shape: each Output and recorded node under
    its path, and a membrane under `PATH:v`.

    `answers` is samples × scored signals. `other_accuracies` are under the other frameworks that
    write the same file. `counts` are of what a chip clipped. `obstacle` would keep the real
    framework from running the file.
    """

    file: str
    outputs: tuple[str, ...]
    reading: Reading
    dt: float
    scoring: Scoring
    data: DataSummary
    layers: tuple[LayerActivity, ...]
    synaptic_ops: int
    answers: Array
    silent_samples: int
    labels: Array | None = None
    accuracy: float | None = None
    confusion: Array | None = None
    other_accuracies: Mapping[str, float] = field(default_factory=dict)
    min_accuracy: float | None = None
    expect: Expectation | None = None
    arrays: Mapping[str, Any] = field(default_factory=dict)
    counts: Mapping[tuple[str, str], int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    overshooting: tuple[str, ...] = ()
    # Runs a few samples again when it is first called.
    plots: Callable[[], RunPlots] | None = None
    config: str | None = None
    obstacle: Finding | None = None

    @property
    def output(self) -> Any:
        """The one Output's signal."""
        return self.arrays[only_output(self.file, self.outputs, "run.output")]

    @property
    def is_silent(self) -> bool:
        return self.silent_samples == self.data.samples

    @property
    def is_inaccurate(self) -> bool:
        return is_below(self.accuracy, self.min_accuracy)

    @property
    def failed(self) -> bool:
        return self.is_inaccurate or bool(self.expect and self.expect.first)

    def to_dict(self) -> dict[str, Any]:
        """Return the report as `nir run --format json` prints it."""
        reading, scoring = self.reading, self.scoring
        return {
            "schema": 1,
            "failed": self.failed,
            "like": reading.like,
            "origin": reading.origin_dict(),
            "dt": reading.time_step.dt,
            "dt_from": reading.time_step.reason,
            "input": self.data.label,
            "steps": self.data.steps,
            "samples": self.data.samples,
            "accuracy": self.accuracy,
            "also_accuracy": dict(self.other_accuracies) or None,
            "silent_samples": self.silent_samples,
            "readout": scoring.signals[0].name if scoring.has_readout else None,
            "decode": scoring.decode,
            "synaptic_ops": self.synaptic_ops,
            "expect": self.expect.to_dict() if self.expect else None,
            "import_fails": self.obstacle.message if self.obstacle else None,
            "config": self.config,
            "notes": [*self.data.notes, *self.notes],
            "counts": [
                {"node": node, "what": what, "count": count}
                for (node, what), count in self.counts.items()
            ],
            "nodes": [layer.to_dict() for layer in self.layers],
            "confusion": None if self.confusion is None else self.confusion.tolist(),
        }


def is_below(score: float | None, least: float | None) -> bool:
    return (score or 0) < (least or 0) - ROUNDING


def only_output(file: str, outputs: Sequence[str], needed_by: str) -> str:
    if len(outputs) > 1:
        cause = f"{file} has the Outputs {listing(outputs)}"
        hint = "a .npz or `run.arrays`, which hold them all; or `nir extract`, to keep one"
        raise NirError(f"{needed_by} is for a model with one Output", cause, hint=hint)
    return outputs[0]
