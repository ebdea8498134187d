"""What a neuron layer does that a chip's neurons cannot. All of them reset by subtraction."""

from collections.abc import Iterator

from nircli.frameworks.dynamics import Dynamics
from nircli.frameworks.neuron_models import Reset

_RESETS = {
    Reset.TO_VALUE: "the reset to a value (the chip subtracts the threshold)",
    Reset.ZERO_NEXT_STEP: "the reset to a value (the chip subtracts the threshold)",
    Reset.SUBTRACT_NEXT_STEP: "the late reset (the chip subtracts the threshold at once)",
    Reset.SUBTRACT_AND_HOLD: "the late reset (the chip subtracts the threshold at once)",
    Reset.NONE: "firing without a reset",
}


def neuron_losses(
    source: Dynamics, fires: bool, fires_once: bool, has_floor: bool
) -> Iterator[str]:
    """Yield what is lost in a chip's neuron that `fires` or not, and has these two traits."""
    has_reset = source.threshold is not None and source.reset is not Reset.NONE
    if not fires and has_reset:
        yield "spikes and their reset"
    if fires and source.reset in _RESETS:
        yield _RESETS[source.reset]
    if fires and fires_once != (source.most_spikes is None):
        yield "several spikes in a step" if fires_once else "the limit of one spike a step"
    if has_floor != (source.floor is not None):
        yield "a voltage with no floor" if has_floor else "the voltage's floor"
    zero = source.reset_to if fires and source.reset is Reset.TO_VALUE else 0
    if (source.start != zero).any() or source.synapse_start.any():
        yield "the state at the start"
