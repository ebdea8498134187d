"""Events as Tonic has them: a structured array with `t` in µs, `x`, and perhaps `y` and `p`."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from nircli.data.contents import (
    MICROSECOND,
    EventChunk,
    Events,
    Target,
    first_outside,
    require_one_sample,
)
from nircli.data.dense import without_last_ones
from nircli.data.readers import nmnist
from nircli.data.samples import unusable
from nircli.errors import NirError, listing
from nircli.model.blocks import Shape
from nircli.model.tensor import Array

_EVENTS_AT_ONCE = 1 << 15
_FIELDS = "the fields t (in microseconds) and x, and perhaps y and p"


def one_sample(shape: Shape, load: Callable[[], Any], label: str) -> Events:
    """Return the events of a structured array that is not loaded yet."""

    def chunks(target: Target) -> Iterator[EventChunk]:
        require_one_sample(shape, label)
        yield _chunk_of(load()[...], label, target)._replace(names=[label])

    return Events(1, chunks, MICROSECOND)


def chunks_of(samples: Iterable[tuple[Array, str]], target: Target) -> Iterator[EventChunk]:
    """Yield the events of named samples. Small ones are joined, which is much quicker."""
    group: list[tuple[Array, str]] = []
    count = 0
    for events, name in samples:
        if not events.dtype.names:
            raise unusable(name, "it is an array with no fields, among events", hint=_FIELDS)
        require_one_sample(events.shape, name)
        if group and (events.dtype != group[0][0].dtype or count + len(events) > _EVENTS_AT_ONCE):
            yield from _joined_chunks(group, target)
            group, count = [], 0
        if events.dtype.hasobject or not events.itemsize or len(events) > _EVENTS_AT_ONCE:
            yield _chunk_of(events, name, target)._replace(names=[name])
        else:
            # A copy, since a loader may fill the same memory again.
            group.append((np.frombuffer(events.tobytes(), events.dtype), name))
            count += len(events) + 1
    if group:
        yield from _joined_chunks(group, target)


def _joined_chunks(group: list[tuple[Array, str]], target: Target) -> Iterator[EventChunk]:
    samples, names = zip(*group, strict=True)
    joined = np.concatenate([each.view(np.uint8) for each in samples]).view(samples[0].dtype)
    try:
        chunk = _chunk_of(joined, names[0], target)
    except NirError:
        # One by one, so that the error names the right sample.
        for events, name in group:
            yield _chunk_of(events, name, target)._replace(names=[name])
    else:
        yield chunk._replace(lengths=np.array([len(each) for each in samples]), names=names)


def _chunk_of(events: Array, label: str, target: Target) -> EventChunk:
    """Return events as one sample, with each one's place in the target."""
    fields = _fields(events, label)
    indexes = np.zeros(len(events), np.int32)
    for name, length in _axes(fields, label, target).items():
        if name not in fields or (name == "p" and length == 1):
            continue
        values = np.ascontiguousarray(fields[name])
        if (place := first_outside(values, length)) is not None:
            cause = f"event {place:,} has {name} = {values[place]}, outside {target}"
            hint = f"a whole number from 0 to {length - 1:,} as {name}; the axes are p × y × x"
            raise unusable(label, cause, hint=hint)
        indexes *= length
        indexes += values.astype(np.int32)
    return EventChunk(np.array([len(events)]), np.ascontiguousarray(fields["t"]), indexes)


def _fields(events: Array, label: str) -> dict[str, Array]:
    if events.dtype == nmnist.RECORD:
        return nmnist.unpacked(events)
    names = events.dtype.names or ()
    if not {"t", "x"} <= set(names):
        raise unusable(label, f"it has the fields {listing(names)}", hint=_FIELDS)
    fields = {name: events[name] for name in "txyp" if name in names}
    for name, values in fields.items():
        if values.dtype.kind not in "biuf" or values.ndim != 1:
            raise unusable(label, f"its {name} holds {events.dtype[name]}", hint="a number in each")
    return fields


def _axes(fields: Mapping[str, Array], label: str, target: Target) -> dict[str, int]:
    """Return the length of the target along p, y and x. An axis that it lacks has length 1."""
    shape = target.shape
    has_rows = "y" in fields and bool(fields["y"].any())
    if "y" not in fields and len(without_last_ones(shape)) == 1:
        shape = shape[:1]
    while len(shape) > 3 and shape[0] == 1:
        shape = shape[1:]
    names = {1: "x", 2: "yx" if "y" in fields else "px", 3: "pyx"}.get(len(shape), "")
    if not names or (names == "x" and has_rows):
        hint = "a model whose Input is polarity × y × x, or frames that you made yourself"
        raise unusable(label, f"events of a camera do not fit {target}", hint=hint)
    lengths = {"p": 1, "y": 1, "x": 1} | dict(zip(names, shape, strict=True))
    for name, length in lengths.items():
        if length > 1 and name not in fields:
            raise unusable(label, f"its events have no {name}, but are for {target}", hint=_FIELDS)
    # Audio has a polarity of 1 throughout, which means nothing.
    if lengths["p"] == 1 and "p" in fields and (fields["p"] != fields["p"][:1]).any():
        cause = f"its events have several polarities, but are for {target}"
        raise unusable(label, cause, hint='`events["p"] = 0`, if the model takes them as one')
    return lengths
