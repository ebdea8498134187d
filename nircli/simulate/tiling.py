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
_COMPILED_VALUES, _LEAST_STEPS = 1 << 23, 4
# A stretch cannot be interrupted, so it must end within a fraction of a second.
_MOST_PRODUCTS = 1 << 33
# Blocks come in multiples of this, so that all cores finish together.
_BLOCKS = 16
# Each node of a block takes time to set up, which this many of its values make up for.
_WORTH_A_BLOCK = 1 << 21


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
    choose = _compiled_sizes if all(each.is_compiled for each in footprints) else _numpy_sizes
    width, stretch = choose(footprints, steps, samples)
    return Tiling(list(_ranges(samples, width)), max(1, min(stretch, longest)), steps)


def _numpy_sizes(footprints: Sequence[Footprint], steps: int, samples: int) -> tuple[int, int]:
    """Return the samples in a block, and the steps in a stretch."""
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
    return width, min(columns, _ALL_VALUES // passing) // width


def _compiled_sizes(footprints: Sequence[Footprint], steps: int, samples: int) -> tuple[int, int]:
    """Kernels keep to the cache by themselves. A long stretch spreads the cost of calling them."""
    passing = [max(1, sum(each.sizes)) for each in footprints]
    rows = min(
        _COMPILED_VALUES // max(passing),
        2 * _COMPILED_VALUES // sum(passing),
        _MOST_PRODUCTS // max(1, sum(each.products for each in footprints)),
    )
    kept = max(1, sum(each.kept for each in footprints))
    widest = max(1, min(rows // min(steps, _LEAST_STEPS), _ALL_VALUES // kept, _WIDEST_BLOCK))
    blocks = _divide_up(samples, widest * _BLOCKS) * _BLOCKS
    mean_size = sum(passing) // max(1, sum(len(each.sizes) for each in footprints))
    while blocks > 2 and mean_size * steps * samples < blocks * _WORTH_A_BLOCK:
        blocks //= 2
    width = min(widest, _divide_up(samples, blocks))
    return width, rows // width


def _divide_up(a: int, b: int) -> int:
    return -(-a // b)


def _ranges(length: int, step: int) -> Iterator[slice]:
    return (slice(start, min(start + step, length)) for start in range(0, length, step))
