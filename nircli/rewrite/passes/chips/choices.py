"""The choices that a port to a chip leaves open. The defaults come nearest to the model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple

_GAINS = (0.5, 0.7, 0.85, 1.2, 1.4)
# A layer that is scored by its voltage loses nothing by a lower gain, and saturates less.
_GAINS_FOR_VOLTAGES = (0.5, 0.25, 0.1)
_LOOP_GAINS = (1.0, 0.85, 0.7, 0.5, 0.35, 0.25)


class BiasRoute(Enum):
    """Where a hidden layer's bias goes, on a chip that has no place for it."""

    WEIGHTS = auto()
    THRESHOLD = auto()
    NOWHERE = auto()


class LayerChoice(NamedTuple):
    """One way to write a layer for a chip.

    `gain` multiplies the layer's input. A shift that is `far` is the second nearest.
    """

    gain: float = 1.0
    is_synapse_far: bool = False
    is_membrane_far: bool = False


@dataclass(frozen=True)
class Choices:
    """One way to write a whole model.

    `loop_gain` multiplies the weights into a layer from itself, and from later layers.
    """

    bias: BiasRoute = BiasRoute.THRESHOLD
    loop_gain: float = 1.0
    layers: Mapping[str, LayerChoice] = field(default_factory=dict)

    def of(self, path: str) -> LayerChoice:
        return self.layers.get(path, LayerChoice())

    def changed(self, path: str, choice: LayerChoice) -> "Choices":
        return replace(self, layers={**self.layers, path: choice})

    def with_each_loop_gain(self) -> list["Choices"]:
        """Return these choices with loops from the strongest to the weakest."""
        return [replace(self, loop_gain=gain) for gain in _LOOP_GAINS]

    def other_gains(self, path: str, is_voltage: bool = False) -> Iterator["Choices"]:
        for gain in _GAINS_FOR_VOLTAGES if is_voltage else _GAINS:
            yield self.changed(path, self.of(path)._replace(gain=gain))
