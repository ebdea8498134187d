"""The ways in which two layers can differ that no field of a file states."""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple

import numpy as np

from nircli.frameworks.dynamics import Dynamics
from nircli.frameworks.neuron_models import Reset
from nircli.frameworks.writing import fires_on_threshold
from nircli.model.tensor import Array

_RESETS = {
    Reset.TO_VALUE: "set to a value",
    Reset.ZERO_NEXT_STEP: "set to 0 a step later",
    Reset.SUBTRACT: "subtract",
    Reset.SUBTRACT_NEXT_STEP: "subtract a step later",
    Reset.SUBTRACT_AND_HOLD: "subtract and hold",
    Reset.NONE: "none",
}
# A layer is not expected to fire this often in one step, so a limit above it is no limit.
_MANY_SPIKES = 10_000


class Change(NamedTuple):
    """One way in which an importer's neurons differ from those of training.

    `kind` is for programs. The rest reads "changes `what` from `before` to `after`".
    """

    kind: str
    what: str
    before: str
    after: str


def changed_conventions(source: Dynamics, result: Dynamics) -> Iterator[Change]:
    """Yield what differs between two layers whose voltages are in the same units."""
    if source.threshold is not None:
        for kind, what, describe in _SPIKING:
            if (before := describe(source)) != (after := describe(result)):
                if kind == "reset" and _resets_alike(source, result):
                    continue
                if kind == "threshold-test" and _most_spikes(source) != _most_spikes(result):
                    continue
                yield Change(kind, what, before, after)
    starts = (
        ("the membrane's first value", source.start, result.start),
        ("the synapse's first value", source.synapse_start, result.synapse_start),
    )
    for what, first, second in starts:
        if not np.allclose(first, second, 1e-4, 1e-6 * _size(source)):
            yield Change("start", what, span(first), span(second))


def span(values: Array) -> str:
    """Return "0.5", or "0.5–2" where the values differ."""
    ends = (f"{each + 0.0:.3g}" for each in (values.min(), values.max()))
    return "–".join(dict.fromkeys(ends))


def _size(dynamics: Dynamics) -> float:
    """Return a voltage of the size that matters in this layer."""
    threshold = np.abs(dynamics.threshold).min() if dynamics.threshold is not None else 1
    return float(threshold) if 0 < threshold < inf else 1.0


def _resets_alike(source: Dynamics, result: Dynamics) -> bool:
    """Without a leak, it makes no difference at which step the threshold is subtracted."""
    kinds = {source.reset, result.reset}
    has_no_leak = np.allclose(source.decay, 1, 0, 1e-6)
    return has_no_leak and kinds == {Reset.SUBTRACT, Reset.SUBTRACT_NEXT_STEP}


def _most_spikes(dynamics: Dynamics) -> str:
    if dynamics.most_spikes is None:
        return "1"
    return "no limit" if dynamics.most_spikes.min() > _MANY_SPIKES else span(dynamics.most_spikes)


def _floor(dynamics: Dynamics) -> str:
    return "none" if dynamics.floor is None else span(dynamics.floor)


_SPIKING = (
    ("reset", "the reset", lambda each: f'"{_RESETS[each.reset]}"'),
    ("most-spikes", "the most spikes in a step", _most_spikes),
    ("floor", "the membrane's floor", _floor),
    (
        "threshold-test",
        "the test for a spike",
        lambda each: "v ≥ threshold" if fires_on_threshold(each) else "v > threshold",
    ),
    ("late-spikes", "the delay of the spikes", lambda each: "one step" if each.is_late else "none"),
)
