"""What a Xylo holds: one pool of hidden neurons, a readout, and the weights between them."""

from collections.abc import Mapping
from dataclasses import dataclass

from nircli.model.tensor import Array

MOST_WEIGHT = 127
LEAST_STATE, MOST_STATE = -32768, 32767
MOST_SHIFT = 15
# Spikes in one step. Rockpool's simulator raises an error on an input above LARGEST_INPUT.
MOST_INPUT_SPIKES = 15
MOST_HIDDEN_SPIKES = 31
MOST_READOUT_SPIKES = 1
LARGEST_INPUT = 255


@dataclass(frozen=True, eq=False)
class Network:
    """Neurons are numbered with the hidden ones first, and the readout last.

    `weights` has a row for each source, which are the inputs and then the hidden neurons, and a
    column for each neuron. `rows` and `columns` place the Input and the neuron layers in it, by
    path. A shift d takes 1/2^d from a value at each step.
    """

    inputs: int
    hidden: int
    rows: Mapping[str, slice]
    columns: Mapping[str, slice]
    weights: Array
    threshold: Array
    bias: Array
    synapse_shift: Array
    membrane_shift: Array

    @property
    def size(self) -> int:
        return len(self.threshold)
