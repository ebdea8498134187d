"""Cutting a run into blocks of samples and stretches of steps that fit in a cache."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nircli.simulate.backend import Footprint

# Values in the widest signal, at one step of a block and over one stretch.
BLOCK_VALUES, STRETCH_VALUES = 1 << 16, 1 << 18
_ALL_VALUES = 1 << 22
_WIDEST_BLOCK, LONGEST_STRETCH = 512, 255
_WORK_TO_SHARE = 1 << 22
# Large weights are read once for each stretch, so a stretch must be worth that.
_LEAST_COLUMNS = 256


class Tiling(NamedTuple):
    """Ranges of samples and of steps. They follow from the model and the input, not the machine."""

    blocks: list[slice]
    stretch: int
    steps: int

    def stretches(self) -> Iterator[slice]:
        return _ranges(self.steps, self.stretch)


def tiling_of(
    footprints: Sequence[Footprint], steps: int, samples: int, longest: int = LONGEST_STRETCH
) -> Tiling:
    """Choose the sizes for programs that run side by side."""
    sizes = [size for each in footprints for size in each.sizes]
    passing = sum(sizes) + sum(each.scratch for each in footprints)
    kept = sum(each.kept for each in footprints)
    width = min(BLOCK_VALUES // max(sizes), _ALL_VALUES // (passing + kept), _WIDEST_BLOCK)
    if sum(sizes) * steps * samples > _WORK_TO_SHARE:
        width = min(width, max(8, _divide_up(samples, 8)))
    # Blocks of about equal width.
    width = _divide_up(samples, _divide_up(samples, max(width, 1)))
    columns = STRETCH_VALUES // max(sizes)
    if any(each.has_large_weights for each in footprints):
        columns = max(columns, _LEAST_COLUMNS)
    stretch = min(columns, _ALL_VALUES // passing) // width
    return Tiling(list(_ranges(samples, width)), max(1, min(stretch, longest)), steps)


def _divide_up(a: int, b: int) -> int:
    return -(-a // b)


def _ranges(length: int, step: int) -> Iterator[slice]:
    return (slice(start, min(start + step, length)) for start in range(0, length, step))
