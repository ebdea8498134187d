"""Where a chip's neurons differ from those that the model was trained with."""

from collections.abc import Iterator

import numpy as np

from nircli.chips.deployment import Deployment
from nircli.chips.problems import Outcome, Problem, refusals
from nircli.chips.xylo.mapping import XyloMapping
from nircli.chips.xylo.network import Network
from nircli.chips.xylo.neurons import decay_of, matching_gain, nearest_shifts
from nircli.errors import NirError, listing
from nircli.frameworks import record
from nircli.frameworks.dynamics import Dynamics
from nircli.frameworks.neuron_models import Reset
from nircli.frameworks.reading import ReadingOptions, reading_of
from nircli.model.graph import Graph
from nircli.model.primitives import Family

_SUBTRACTIONS = (Reset.SUBTRACT, Reset.SUBTRACT_NEXT_STEP, Reset.SUBTRACT_AND_HOLD)
_GAIN_TOLERANCE = 0.1


def differences_from_training(
    stored: Graph, options: ReadingOptions | None, deployment: Deployment
) -> Iterator[Problem]:
    """Yield warnings for a model that the chip runs as it is. `stored` is the file's own graph."""
    mapping, model = deployment.mapping, deployment.model
    if mapping is None or refusals(mapping.problems) or record.CHIP in stored.fields:
        return
    try:
        reading = reading_of(stored, options)
        layers = {p: reading.dynamics(model.circuit, p) for p in model.of_family(Family.NEURON)}
    except NirError as error:
        message = f"the neurons were not compared with those of training: {error.message}"
        yield Problem("", message, error.hint or "`nir origin`", Outcome.WARNING)
        return
    chip = deployment.chip.name
    # A file does not say how it resets, so without a known origin there is nothing to compare.
    known = layers if reading.origin and reading.origin.framework else reading.resets
    if others := [
        p for p, each in layers.items() if p in known and each.reset not in _SUBTRACTIONS
    ]:
        message = (
            f"{listing(others, most=4)}: {chip} resets a neuron by subtracting its threshold, "
        )
        message += "which the model does not do"
        hint = f"`nir diff` of the file with itself, with --like trained,{chip}, to see the cost"
        yield Problem(others[0], message, hint, Outcome.WARNING)
    if isinstance(mapping, XyloMapping) and mapping.network and not reading.has_open_time_step:
        for path, dynamics in layers.items():
            if difference := _xylo_difference(dynamics, mapping.network, path):
                yield Problem(path, f"{path}: on {chip} {difference}", outcome=Outcome.WARNING)


def _xylo_difference(dynamics: Dynamics, network: Network, path: str) -> str | None:
    """Return the first way in which other fields would bring the layer nearer to its training."""
    place = network.columns[path]
    shifts = network.synapse_shift[place], network.membrane_shift[place]
    if not shifts[0].all():
        return None  # it has an error of its own
    states = ("current", "voltage")
    decays = dynamics.synapse_decay, dynamics.decay
    nearest = nearest_shifts(dynamics)
    for state, decay, shift, best in zip(states, decays, shifts, nearest, strict=True):
        if (is_off := shift != best).any():
            ours, trained = decay_of(shift[is_off][0]), np.broadcast_to(decay, shift.shape)[is_off]
            return (
                f"it keeps {ours:.3g} of its {state} at each step, but {trained[0]:.3g} in training"
            )
    with np.errstate(all="ignore"):
        factors = 1 / matching_gain(dynamics, shifts[0])
    worst = factors[np.argmax(np.abs(factors - 1))]
    if abs(worst - 1) > _GAIN_TOLERANCE:
        return f"it gets {worst:.2g} times the input that it got in training"
    return None
