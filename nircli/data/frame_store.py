"""Dense samples that came one by one, kept until a run asks for them."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import NamedTuple

import numpy as np

from nircli.model.blocks import Shape
from nircli.model.tensor import Array
from nircli.storage.temporary import Spool, Spooled


class _Sample(NamedTuple):
    """Either all the values, or those that are not 0 with their flat `places`."""

    values: Spooled
    places: Spooled | None


class FrameStore:
    """Samples of steps × shape. Frames of events are mostly 0, and then only the rest is kept."""

    def __init__(self, label: str, shape: Shape) -> None:
        self._spool = Spool(f"the samples of {label}")
        self._shape = shape
        self._size = prod(shape)
        self._samples: list[_Sample] = []
        self._dtype = np.dtype(bool)
        self.lengths: set[int] = set()

    def __len__(self) -> int:
        return len(self._samples)

    def add(self, sample: Array) -> None:
        flat = sample.reshape(-1)
        is_kept, places = flat != 0, None
        place_dtype = np.min_scalar_type(flat.size)
        if 4 * np.count_nonzero(is_kept) * (flat.itemsize + place_dtype.itemsize) < flat.nbytes:
            kept = np.flatnonzero(is_kept)
            flat, places = flat[kept], self._spool.append(kept.astype(place_dtype))
        self._samples.append(_Sample(self._spool.append(flat), places))
        self._dtype = np.promote_types(self._dtype, sample.dtype)
        self.lengths.add(len(sample))

    def reader(self, is_held: bool, samples: slice) -> Callable[[slice], Array]:
        """Return the reader of a block. Zeros pad a short sample, unless its one step is held."""
        fillers = [self._filler(sample) for sample in self._samples[samples]]

        def read(steps: slice) -> Array:
            asked = slice(0, 1) if is_held else steps
            values = np.zeros((len(fillers), asked.stop - asked.start, *self._shape), self._dtype)
            for fill, out in zip(fillers, values, strict=True):
                fill(asked.start * self._size, out.reshape(-1))
            shape = steps.stop - steps.start, len(fillers), *self._shape
            return np.broadcast_to(values.swapaxes(0, 1), shape)

        return read

    def _filler(self, sample: _Sample) -> Callable[[int, Array], None]:
        """Return a function that copies a sample's values, from some place on, into zeros."""
        if sample.places is None:
            return partial(self._fill_from_spool, sample.values)
        count = sample.places.length
        places = self._spool.read(sample.places, 0, count).astype(np.int64)
        values = self._spool.read(sample.values, 0, count)

        def fill(start: int, out: Array) -> None:
            inside = slice(*np.searchsorted(places, [start, start + len(out)]))
            out[places[inside] - start] = values[inside]

        return fill

    def _fill_from_spool(self, values: Spooled, start: int, out: Array) -> None:
        stop = min(start + len(out), values.length)
        if start < stop:
            out[: stop - start] = self._spool.read(values, start, stop)
