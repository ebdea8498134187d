"""What each primitive does to a stretch of steps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from math import prod
from typing import TYPE_CHECKING

import numpy as np

from nircli.frameworks.dynamics import collapsed, values_of
from nircli.model.blocks import boxes, in_parallel
from nircli.model.primitives import PORTS, Family
from nircli.model.resolve import Resolved
from nircli.model.shape_rules import Window
from nircli.model.tensor import Array, Tensor
from nircli.simulate.neurons import Neurons, per_sample
from nircli.simulate.windows import Convolution, fan_out, sum_pool

if TYPE_CHECKING:
    from nircli.simulate.program import Program

# Takes steps × shape × samples, and never writes to it. Later calls go on where the last ended.
Step = Callable[[Array], Array]
_FEW_SAMPLES, _MANY_WEIGHTS = 32, 1 << 16


@dataclass(frozen=True, eq=False)
class Layer:
    """A node with its weights in memory. `start` gives its `Step` for that many samples.

    `fan_out` counts the non-zero weights that each input meets. `scratch` is how many values it
    needs for each step and sample, and `memory` how many it keeps for each sample.
    """

    start: Callable[[int], Step]
    fan_out: Array | None = None
    scratch: int = 0
    memory: int = 0


@contextmanager
def refusing_bad_values(program: "Program", path: str) -> Iterator[None]:
    """Name the node in which a NaN or an infinity is found."""
    try:
        yield
    except FloatingPointError as error:
        raise program.refusal(f"{path}: {error}", hint="`nir check` on it") from None


def weight_and_bias(program: "Program", path: str) -> tuple[Array, Array | None]:
    """Read a weight layer. It has no bias if that is 0, or if the framework drops it."""
    resolved = program.nodes[path]
    weight = loaded(resolved["weight"], program.dtype)
    if "bias" not in resolved.node.specs or path in program.schedule.unbiased:
        return weight, None
    bias = loaded(resolved["bias"], program.dtype)
    return weight, bias if bias.any() else None


def fan_out_of(resolved: Resolved, weight: Array) -> Array:
    """Return how many non-zero weights each input of a weight layer meets."""
    if resolved.window:
        return fan_out(weight, resolved.window, resolved.input)
    return np.asarray(np.count_nonzero(weight, axis=-2))


def products_of(resolved: Resolved) -> int:
    """Return the multiplications by weights in one step of one sample, if no input is 0."""
    if not resolved.node.is_a(Family.WEIGHTS):
        return 0
    places = prod(resolved.output[1:]) if resolved.window else 1
    return resolved["weight"].size * places


def _weights(program: "Program", path: str) -> Layer:
    resolved, (weight, bias) = program.nodes[path], weight_and_bias(program, path)
    layer = _convolution(resolved, resolved.window, weight) if resolved.window else _dense(weight)
    layer = replace(layer, fan_out=fan_out_of(resolved, weight))
    if bias is None:
        return layer
    bias = bias.reshape(bias.shape + (1,) * resolved.node.spatial_axes)
    return _with_bias(layer, np.broadcast_to(bias, resolved.output), program.dtype)


def _sum_pool(program: "Program", path: str) -> Layer:
    window = program.nodes[path].window
    assert window is not None
    return Layer(lambda _: lambda x: sum_pool(x, window, program.dtype))


def _mean_pool(program: "Program", path: str) -> Layer:
    window = program.nodes[path].window
    assert window is not None
    area = prod(window.kernel)
    return Layer(lambda _: lambda x: sum_pool(x, window, program.dtype) / area)


def _scale(program: "Program", path: str) -> Layer:
    scale = collapsed(loaded(program.nodes[path]["scale"], program.dtype))
    return Layer(lambda samples: partial(np.multiply, per_sample(scale, samples, program.dtype)))


def _reshape(program: "Program", path: str) -> Layer:
    shape = program.shape(path)
    return Layer(lambda _: lambda x: x.reshape(len(x), *shape, -1))


def _threshold(program: "Program", path: str) -> Layer:
    threshold = values_of(program.nodes[path], "threshold")
    if np.isnan(threshold).any():
        raise FloatingPointError("its threshold is NaN")

    def step(levels: Array, x: Array) -> Array:
        # An overflow must not turn into silence here.
        return np.less(levels, x) if np.isfinite(x).all() else x

    return Layer(lambda samples: partial(step, per_sample(threshold, samples, program.dtype)))


def _neurons(program: "Program", path: str) -> Layer:
    dynamics, shape = program.dynamics[path], program.shape(path)
    kept = 3 + sum(values.ndim > 0 for values in dynamics.arrays().values())
    return Layer(
        lambda samples: Neurons(dynamics, shape, samples, program.dtype), memory=kept * prod(shape)
    )


def _delay(program: "Program", path: str) -> Layer:
    lags = program.lags[path]
    shape = program.shape(path)
    dtype = program.dtype
    lags, length = np.broadcast_to(lags, shape).ravel(), int(lags.max()) + 1

    def start(samples: int) -> Step:
        ring = np.zeros((length, len(lags), samples), dtype)
        elements = np.arange(len(lags))
        clock = count()

        def step(x: Array) -> Array:
            out = np.empty((len(x), len(lags), samples), dtype)
            for values, delayed, now in zip(x, out, clock, strict=False):
                ring[now % length] = values.reshape(-1, samples)
                delayed[:] = ring[(now - lags) % length, elements]
            return out.reshape(x.shape)

        return step

    return Layer(start, memory=length * len(lags))


def loaded(tensor: Tensor, dtype: str) -> Array:
    """Read it in blocks, so that no second copy is ever whole in memory."""
    values = np.empty(tensor.shape, dtype)
    regions = list(boxes(tensor.shape, tensor.chunks))
    for region, block in zip(regions, in_parallel(tensor.read, regions), strict=True):
        if not np.isfinite(block).all():
            raise FloatingPointError("its weights are not all finite")
        values[region] = block
    return values


def _dense(weight: Array) -> Layer:
    def step(x: Array) -> Array:
        x = x.astype(weight.dtype, copy=False)
        if weight.ndim == 2 and x.shape[-1] < _FEW_SAMPLES and weight.size > _MANY_WEIGHTS:
            # One wide product reads the weights once, rather than once for each step.
            return np.ascontiguousarray(np.tensordot(weight, x, (1, 1)).swapaxes(0, 1))
        return np.asarray(weight @ x)

    return Layer(lambda _: step)


def _convolution(resolved: Resolved, window: Window, weight: Array) -> Layer:
    convolve = Convolution(weight, window, resolved.input)

    def start(samples: int) -> Step:
        unrolled = np.zeros((0, *convolve.unrolled_shape, samples), weight.dtype)

        def step(x: Array) -> Array:
            nonlocal unrolled
            if len(unrolled) < len(x):
                unrolled = np.zeros((len(x), *unrolled.shape[1:]), weight.dtype)
            return convolve(x, unrolled[: len(x)]).reshape(len(x), *resolved.output, samples)

        return step

    return Layer(start, scratch=prod(convolve.unrolled_shape))


def _with_bias(layer: Layer, bias: Array, dtype: str) -> Layer:
    def start(samples: int) -> Step:
        product, added = layer.start(samples), per_sample(bias, samples, dtype)

        def step(x: Array) -> Array:
            out = product(x)
            out += added
            return out

        return step

    return replace(layer, start=start)


# The step of each type of node. A type with no entry here is refused by name.
STEPS: dict[str, Callable[["Program", str], Layer]] = {
    **dict.fromkeys((*PORTS, "Flatten"), _reshape),
    **dict.fromkeys(("Affine", "Linear", "Conv1d", "Conv2d"), _weights),
    "SumPool2d": _sum_pool,
    "AvgPool2d": _mean_pool,
    "Scale": _scale,
    "Delay": _delay,
    "Threshold": _threshold,
    **dict.fromkeys(("I", "IF", "LI", "LIF", "CubaLI", "CubaLIF"), _neurons),
}
