"""Putting recorded events into steps."""

from collections.abc import Callable
from math import ceil
from typing import Any

import numpy as np

from nircli.errors import NirError
from nircli.model.blocks import Shape
from nircli.model.tensor import Array
from nircli.storage.recordings import Events


def event_reader(
    events: Events, label: str, shape: Shape, dt: float
) -> tuple[int, Callable[[slice], Callable[[slice], Array]]]:
    """Return the number of steps, and a reader. Events of one neuron in one step add up."""
    steps = ceil(min(events.duration / dt, 1e18) - _slack(events.duration / dt))
    if not events.indexes.shape[0]:
        raise NirError(f"cannot use {label}", "it is empty", hint="at least one sample")
    if events.duration < dt / 2:
        cause = f"it lasts {events.duration:g}, and one step is {dt:g}"
        raise NirError(f"cannot use {label}", cause, hint="--dt with the length of a step")

    def block(samples: slice) -> Callable[[slice], Array]:
        width, indexes = samples.stop - samples.start, events.indexes[samples]
        real = np.nonzero(indexes != -1)
        neurons, times = indexes[real], events.times[samples][real].astype(np.float64)
        values = np.ones(len(times)) if events.values is None else events.values[samples][real]
        in_time = (times >= 0) & (times <= events.duration * (1 + 1e-6))
        if not (in_time & (neurons >= 0) & (neurons < events.neurons)).all():
            cause = f"an event is outside its {events.neurons:,} neurons or {events.duration:g} s"
            raise NirError(f"cannot use {label}", cause, hint="padding of -1 in idx")
        at = np.minimum((times / dt + _slack(times / dt)).astype(np.int64), steps - 1)
        places = (at * width + real[0]) * events.neurons + neurons.astype(np.int64)
        order = np.argsort(places, kind="stable")
        places, values = places[order], values[order]

        def read(stretch: slice) -> Array:
            start, stop = (step * width * events.neurons for step in (stretch.start, stretch.stop))
            inside = slice(*np.searchsorted(places, [start, stop]))
            counts = np.bincount(places[inside] - start, values[inside], stop - start)
            return counts.reshape(-1, width, *shape)

        return read

    return steps, block


def _slack(steps: Any) -> Any:
    """Return how far rounding may have moved a time that was a whole number of steps."""
    return np.minimum(1e-6 * steps, 0.01)
