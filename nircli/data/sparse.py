"""Events that have been put into steps, and are not made dense."""

from typing import NamedTuple

import numpy as np

from nircli.model.tensor import Array


class SparseSignal(NamedTuple):
    """What one Input gets, for a block of samples over a range of steps.

    It is a compressed sparse row matrix, with row `sample * steps + step` for each sample and
    step. Both count from the start of the block and range. Row `r` has the entries from
    `starts[r]` to `starts[r + 1]`. In a row the indexes rise, and no count is 0.
    """

    samples: int
    steps: int
    size: int  # The number of values in the Input.
    starts: Array  # int64, with samples × steps + 1 entries
    indexes: Array  # int32, into the flattened Input
    counts: Array  # floats

    def dense(self) -> Array:
        """Return the signal as samples × steps × size."""
        rows = self.samples * self.steps
        values = np.zeros(rows * self.size, self.counts.dtype)
        places = np.repeat(np.arange(rows) * self.size, np.diff(self.starts))
        places += self.indexes
        values[places] = self.counts
        return values.reshape(self.samples, self.steps, self.size)
