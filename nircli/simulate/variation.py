"""Which signals of a run depend on the input."""

from collections.abc import Sequence
from typing import Self
from zlib import crc32

import numpy as np

from nircli.simulate.backend import Signal
from nircli.simulate.drive import Job, Observer, Stretches


class Variation(Observer):
    """Finds the signals that are not the same for all samples.

    `checksums` has one for each other signal, by which it can be compared with another run's.
    """

    def __init__(self, job: Job, signals: Sequence[Signal]) -> None:
        self._job, self.signals = job, signals
        self.varying: set[Signal] = set()
        self.checksums: dict[Signal, int] = {}

    def for_block(self, samples: slice) -> Self:
        block = type(self)(self._job, self.signals)
        # All blocks share this set, so that none looks at a signal that is known to vary.
        block.varying = self.varying
        return block

    def add(self, steps: slice, stretches: Stretches) -> None:
        for signal in self.signals:
            if signal in self.varying:
                continue
            values = stretches[self._job].of(signal)
            if (values != values[..., :1]).any():
                self.varying.add(signal)
            else:
                # Adding 0 turns -0.0 into 0.0.
                first = np.ascontiguousarray(values[..., 0], np.float64) + 0.0
                self.checksums[signal] = crc32(first.data, self.checksums.get(signal, 0))

    def merge(self, block: Self) -> None:
        for signal, checksum in block.checksums.items():
            if self.checksums.setdefault(signal, checksum) != checksum:
                self.varying.add(signal)
