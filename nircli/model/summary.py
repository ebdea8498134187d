"""Statistics of a tensor that take one pass over it."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf, isfinite

import numpy as np

from nircli.model.tensor import Array, Scalar, Tensor


@dataclass(frozen=True)
class Summary:
    """Counts and range of a tensor. `low`, `high` and `mean` are of its finite values, if any."""

    size: int
    low: float | None
    high: float | None
    mean: float | None
    zeros: int
    nans: int
    infinities: int


def summarise(tensor: Tensor) -> Summary:
    """Range and counts of a numeric tensor."""
    return combined(map(block_summary, tensor.blocks()))


def block_summary(block: Array) -> Summary:
    zeros = int(np.count_nonzero(block == 0))
    nans = 0
    finite = block
    low, high = (block.min().item(), block.max().item()) if block.size else (0, 0)
    if not (isfinite(low) and isfinite(high)):
        nans = int(np.count_nonzero(np.isnan(block)))
        finite = block[np.isfinite(block)]
        low, high = finite.min(initial=inf).item(), finite.max(initial=-inf).item()
    infinities = block.size - finite.size - nans
    if not finite.size:
        return Summary(block.size, None, None, None, zeros, nans, infinities)
    with np.errstate(over="ignore", invalid="ignore"):
        mean = float(finite.mean(dtype=np.float64))
    return Summary(block.size, low, high, mean, zeros, nans, infinities)


def combined(parts: Iterable[Summary]) -> Summary:
    low = inf
    high = -inf
    mean = 0.0
    size = zeros = nans = infinities = 0
    for part in parts:
        size += part.size
        zeros += part.zeros
        nans += part.nans
        infinities += part.infinities
        if part.low is not None and part.high is not None and part.mean is not None:
            low, high = min(low, part.low), max(high, part.high)
            share = (part.size - part.nans - part.infinities) / (size - nans - infinities)
            mean += (part.mean - mean) * share
    if size == nans + infinities:
        return Summary(size, None, None, None, zeros, nans, infinities)
    return Summary(size, low, high, mean, zeros, nans, infinities)


def constant_value(tensor: Tensor) -> Scalar | None:
    """The one value that fills the tensor, if there is one. Stops at the first other value."""
    if not tensor.size:
        return None
    first: Scalar = tensor.read(tuple(slice(0, 1) for _ in tensor.shape)).item()
    return first if is_filled_with(tensor, first) else None


def is_filled_with(tensor: Tensor, value: Scalar) -> bool:
    if tensor.is_numeric == isinstance(value, str):
        return False
    blocks = tensor.blocks()
    if value != value:  # NaN
        return all(np.isnan(block).all() for block in blocks)
    return all((block == value).all() for block in blocks)
