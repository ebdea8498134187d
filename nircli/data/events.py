"""Checking events and putting them into steps, in one pass over the data."""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from math import prod
from typing import NamedTuple

import numpy as np

from nircli import progress
from nircli.data import binning
from nircli.data.binning import time_text
from nircli.data.contents import MICROSECOND, EventChunk, Events, Target, first_outside
from nircli.data.event_store import EventStore
from nircli.data.options import MOST_SAMPLES, MOST_STEPS
from nircli.data.samples import Samples, unusable
from nircli.errors import NirError


class Framing(NamedTuple):
    """How events become steps. `steps` is None to fit the longest sample.

    Unless `may_crop` is set, an event after the last step is an error.
    """

    bin: Fraction | None
    steps: int | None = None
    clip: int | None = None
    may_crop: bool = True


def binned(events: Events, label: str, target: Target, framing: Framing) -> Samples:
    """Read all the events, and return them as samples."""
    if framing.bin is None:
        raise unusable(
            label,
            "it holds events, and nothing says how much time one step covers",
            hint="--bin 10ms, with the width that the model was trained on",
        )
    binner = _Binner(events, label, target, framing, framing.bin)
    with progress.task(f"Reading {label}", events.samples or 0):
        for chunk in events.chunks(target):
            binner.add(chunk)
            progress.advance(len(chunk.lengths))
    return binner.result()


class _Binner:
    def __init__(
        self, events: Events, label: str, target: Target, framing: Framing, width: Fraction
    ) -> None:
        self._events = events
        self._label = label
        self._target = target
        self._framing = framing
        self._bin, self._bin_in_units = width, width / events.unit
        self._store = EventStore(label, target.shape, framing.clip)
        self._stated_steps = self._steps_of_duration()
        self._total = self._cropped = self._empty_samples = 0
        self._first_step, self._last_step = binning.LAST_STEP, 0
        self._has_fractions = False

    def add(self, chunk: EventChunk) -> None:
        self._check(chunk)
        lengths = chunk.lengths
        indexes = chunk.indexes
        values = chunk.values
        if self._stated_steps is None:
            steps = binning.steps_of(chunk.times, self._bin_in_units)
        else:
            steps = binning.steps_of_recorded(chunk.times, self._bin)
            np.minimum(steps, self._stated_steps - 1, out=steps)
        self._total += len(steps)
        self._empty_samples += int(np.count_nonzero(lengths == 0))
        last_step = int(steps.max(initial=0))
        self._first_step = min(self._first_step, int(steps.min(initial=binning.LAST_STEP)))
        self._last_step = max(self._last_step, last_step)
        if not self._last_step and chunk.times.dtype.kind == "f":
            self._has_fractions |= bool((chunk.times % 1).any())
        if last_step >= (end := self._framing.steps or MOST_STEPS):
            self._require_cropping(chunk, int(steps.argmax()))
            is_kept = steps < end
            self._cropped += len(steps) - int(np.count_nonzero(is_kept))
            owners = np.repeat(np.arange(len(lengths)), lengths)
            lengths = np.bincount(owners[is_kept], minlength=len(lengths))
            steps, indexes = steps[is_kept], indexes[is_kept]
            values = None if values is None else values[is_kept]
        self._store.add(lengths, steps, indexes, values)
        if self._store.samples > MOST_SAMPLES:
            raise unusable(self._label, f"it has over {MOST_SAMPLES:,} samples", hint="fewer")

    def result(self) -> Samples:
        self._require_events()
        store, path = self._store, self._target.path
        steps = self._framing.steps or self._stated_steps or self._last_step + 1
        return Samples(
            self._label,
            steps,
            store.samples,
            {path: partial(store.dense_reader, steps)},
            notes=tuple(self._notes(steps)),
            sparse_readers={path: partial(store.sparse_reader, steps)},
        )

    def _steps_of_duration(self) -> int | None:
        duration = self._events.duration
        if duration is None:
            return None
        cause = f"it lasts {time_text(duration)}, and one step is {time_text(self._bin)}"
        if duration < self._bin / 2:
            raise unusable(self._label, cause, hint="--bin with the length of a step")
        steps = binning.steps_in(duration, self._bin)
        if steps > MOST_STEPS and not self._framing.steps:
            raise self._too_long(self._label, cause)
        return steps

    def _check(self, chunk: EventChunk) -> None:
        times, duration = chunk.times, self._events.duration
        if (place := first_outside(chunk.indexes, prod(self._target.shape))) is not None:
            cause = f"is for neuron {chunk.indexes[place]}, outside {self._target}"
            raise self._bad_event(chunk, place, cause, "events that are meant for this model")
        end = np.inf if duration is None else duration * (1 + 1e-6)
        # A NaN fails both tests.
        if len(times) and not (float(times.min()) >= 0 and float(times.max()) < end):
            times = times.astype(np.float64)
            place = int(np.argmin((times >= 0) & (times < end)))
            cause, hint = f"is at {self._time(chunk, place)}", "finite times from 0 up"
            if times[place] < 0:
                cause += ", before the start"
            elif duration is not None:
                cause += f", but the recording lasts {time_text(duration)}"
                hint = "a longer t_max, and padding of -1 in idx"
            raise self._bad_event(chunk, place, cause, hint)
        if chunk.values is not None:
            is_finite = np.abs(chunk.values.astype(np.float64)) <= np.finfo(np.float32).max
            if not is_finite.all():
                place = int(is_finite.argmin())
                cause = f"has the value {chunk.values[place]}"
                raise self._bad_event(chunk, place, cause, "values that are finite in float32")

    def _require_cropping(self, chunk: EventChunk, latest: int) -> None:
        cause = f"is at {self._time(chunk, latest)}"
        if not self._framing.steps:
            label, event = self._event_name(chunk, latest)
            raise self._too_long(label, f"{event} {cause}, and one step is {time_text(self._bin)}")
        if not self._framing.may_crop:
            cause += f", after the run's {self._framing.steps:,} steps of {time_text(self._bin)}"
            raise self._bad_event(chunk, latest, cause, "a recording of this run, or another --bin")

    def _require_events(self) -> None:
        is_timed = self._stated_steps or self._framing.steps
        if not self._store.samples or not (self._total or is_timed):
            raise unusable(self._label, "it is empty", hint="at least one sample with events")
        if self._total and self._cropped == self._total and self._stated_steps is None:
            cause = f"no event is in its first {self._framing.steps:,} steps"
            hint = "times that start at 0 in each sample, or more --steps"
            raise unusable(self._label, f"{cause} of {time_text(self._bin)}", hint=hint)
        if self._events.unit == MICROSECOND and self._has_fractions and not self._last_step:
            cause = "t counts microseconds, but it has fractions and all events are in one step"
            raise unusable(self._label, cause, hint="t * 1e6, if it is in seconds")

    def _notes(self, steps: int) -> Iterator[str]:
        note = f"{self._total:,} event{'s' if self._total != 1 else ''}"
        note += f" binned at {time_text(self._bin)}"
        if self._framing.clip is not None:
            note += f", with counts clipped to {self._framing.clip:,}"
        yield note
        if self._cropped:
            yield f"--steps {steps} crops {self._cropped:,} of them"
        if self._stated_steps is None and self._framing.may_crop:
            if self._total and self._first_step > max(steps // 2, 10):
                yield f"no event comes before step {self._first_step:,}: time counts from 0"
            if self._empty_samples:
                yield f"no events in {self._empty_samples:,} of {self._store.samples:,} samples"

    def _time(self, chunk: EventChunk, place: int) -> str:
        time = float(chunk.times[place])
        return time_text(time * float(self._events.unit)) if np.isfinite(time) else f"time {time}"

    def _event_name(self, chunk: EventChunk, place: int) -> tuple[str, str]:
        """Return the file that has an event, and the words for the event."""
        sample = int(np.searchsorted(np.cumsum(chunk.lengths), place, "right"))
        if chunk.names:
            return chunk.names[sample], "an event"
        return self._label, f"an event of sample {self._store.samples + sample}"

    def _bad_event(self, chunk: EventChunk, place: int, cause: str, hint: str) -> NirError:
        label, event = self._event_name(chunk, place)
        return unusable(label, f"{event} {cause}", hint=hint)

    def _too_long(self, label: str, cause: str) -> NirError:
        limit = f"that needs more than the limit of {MOST_STEPS:,} steps"
        hint = "a wider --bin, --steps N to crop, or times that start at 0"
        return unusable(label, cause, limit, hint=hint)
