"""Events as Tonic has them: a structured array with `t` in µs, `x`, and perhaps `y` and `p`."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from nircli.data.contents import MICROSECOND, EventChunk, Events, Target, first_outside
from nircli.data.dense import without_last_ones
from nircli.data.options import MOST_EVENTS_IN_A_SAMPLE
from nircli.data.samples import unusable
from nircli.errors import listing
from nircli.model.blocks import Shape
from nircli.model.names import bracketed
from nircli.model.tensor import Array

_FIELDS = "the fields t (in microseconds) and x, and perhaps y and p"


def one_sample(shape: Shape, load: Callable[[], Any], label: str) -> Events:
    """Return the events of a structured array that is not loaded yet."""

    def chunks(target: Target) -> Iterator[EventChunk]:
        require_one_sample(shape, label)
        yield chunk_of(load()[...], label, target)._replace(file=label)

    return Events(1, chunks, MICROSECOND)


def require_one_sample(shape: Shape, label: str) -> None:
    if len(shape) != 1:
        cause = f"its shape is {bracketed(shape)}, but a sample's events are one list"
        raise unusable(label, cause, hint="a folder with a file for each sample")
    if shape[0] > MOST_EVENTS_IN_A_SAMPLE:
        cause = f"it has {shape[0]:,} events, and the limit is {MOST_EVENTS_IN_A_SAMPLE:,}"
        raise unusable(label, cause, hint="a folder of shorter samples")


def chunk_of(events: Array, label: str, target: Target) -> EventChunk:
    """Return one sample's events, with each one's place in the target."""
    names = events.dtype.names or ()
    if not {"t", "x"} <= set(names):
        has = f"it has the fields {listing(names)}" if names else "it is an array with no fields"
        raise unusable(label, f"{has}, where events should be", hint=_FIELDS)
    require_one_sample(events.shape, label)
    fields = {name: events[name] for name in "txyp" if name in names}
    for name, values in fields.items():
        if values.dtype.kind not in "biuf" or values.ndim != 1:
            raise unusable(label, f"its {name} holds {events.dtype[name]}", hint="a number in each")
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
        raise unusable(label, f"events of a camera have no place in {target}", hint=hint)
    lengths = {"p": 1, "y": 1, "x": 1} | dict(zip(names, shape, strict=True))
    for name, length in lengths.items():
        if length > 1 and name not in fields:
            raise unusable(label, f"its events have no {name}, but are for {target}", hint=_FIELDS)
    # Audio has a polarity of 1 throughout, which means nothing.
    if lengths["p"] == 1 and "p" in fields and (fields["p"] != fields["p"][:1]).any():
        cause = f"its events have several polarities, but are for {target}"
        raise unusable(label, cause, hint='`events["p"] = 0`, if the model takes them as one')
    return lengths
