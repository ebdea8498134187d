"""Cutting a tensor into boxes that fit in memory, and working on them in parallel."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, product
from math import prod
from typing import TypeVar

Shape = tuple[int, ...]
Slices = tuple[slice, ...]

BLOCK_SIZE = 1 << 18
# Row-major reading of a chunked tensor takes more at once, or each chunk is inflated many times.
_BAND_SIZE = 1 << 21
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_THREADS = min(4, CORES)

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def whole(shape: Shape) -> Slices:
    return tuple(slice(0, length) for length in shape)


def box_shape(box: Slices) -> Shape:
    return tuple(side.stop - side.start for side in box)


def boxes(shape: Shape, chunks: Shape | None = None) -> Iterator[Slices]:
    """Return boxes that cover `shape` and cut no chunk. Without chunks they are in row order."""
    return _tile(shape, _grow(shape, chunks or (1,) * len(shape), BLOCK_SIZE))


def row_major_boxes(shape: Shape, chunks: Shape | None = None) -> Iterator[Slices]:
    """Return boxes whose values, one box after another, are the tensor's in row-major order."""
    band = chunks[0] * prod(shape[1:]) if chunks else 1
    size = min(max(band, BLOCK_SIZE // max(band, 1) * band), max(_BAND_SIZE, BLOCK_SIZE))
    return _tile(shape, _grow(shape, (1,) * len(shape), size))


def _grow(shape: Shape, unit: Shape, size: int) -> Shape:
    """Return the largest multiple of `unit` with at most `size` values, last axis first."""
    sides = [max(1, min(side, length)) for side, length in zip(unit, shape, strict=True)]
    for axis in reversed(range(len(shape))):
        sides[axis] = max(1, min(shape[axis], sides[axis] * max(1, size // prod(sides))))
        if sides[axis] < shape[axis]:
            break
    return tuple(sides)


def _tile(shape: Shape, sides: Shape) -> Iterator[Slices]:
    if 0 in shape:
        return iter(())
    cuts = [
        [slice(start, min(start + side, length)) for start in range(0, length, side)]
        for length, side in zip(shape, sides, strict=True)
    ]
    return product(*cuts)


def in_parallel(
    work: Callable[[_Item], _Result], items: Iterable[_Item], threads: int = _THREADS
) -> Iterator[_Result]:
    """Do as `map` does, on threads. It works only a few results ahead of its caller."""
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2 or threads == 1:
        yield from map(work, chain(first, items))
        return
    from concurrent.futures import Future, ThreadPoolExecutor  # small models never need it

    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[_Result]] = deque()
        for item in chain(first, items):
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
