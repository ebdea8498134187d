"""Seeded random spikes, for a run with no input."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from nircli.data.options import DataOptions
from nircli.data.samples import Samples
from nircli.model.blocks import Shape
from nircli.model.tensor import Array

_DEFAULT_STEPS = 100


def random_spikes(options: DataOptions, shapes: Mapping[str, Shape]) -> Samples:
    readers = {
        path: partial(_block, options, number, shape)
        for number, (path, shape) in enumerate(shapes.items())
    }
    steps = options.steps or _DEFAULT_STEPS
    return Samples(None, steps, options.samples, readers, rate=options.rate, seed=options.seed)


def _block(
    options: DataOptions, number: int, shape: Shape, samples: slice
) -> Callable[[slice], Array]:
    """Return a block's reader. Each sample has its own generator, so blocks do not change it."""
    seeds = ([options.seed, number, sample] for sample in range(samples.start, samples.stop))
    generators = [np.random.default_rng(seed) for seed in seeds]

    def read(steps: slice) -> Array:
        draws = np.empty((len(generators), steps.stop - steps.start, *shape), np.float32)
        for generator, out in zip(generators, draws, strict=True):
            generator.random(dtype=np.float32, out=out)
        return np.less(draws, float(options.rate)).swapaxes(0, 1)

    return read
