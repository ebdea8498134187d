"""Sums and products of kernels, and convolutions brought into one window."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from nircli.equivalence.factors import Kernel, Pool, kernel_of
from nircli.model.blocks import Shape
from nircli.model.shape_rules import Window
from nircli.model.tensor import Array


def sum_of(one: Kernel, other: Kernel) -> Kernel:
    """Return the sum of two kernels of one form."""
    return one.with_sums(one.whole() + other.whole(), one.terms().whole() + other.terms().whole())


def product_of(first: Kernel, second: Kernel, most: int) -> Kernel | None:
    """Return one kernel for both in turn, if there is one of at most that many weights."""
    if (product := _product(first, second, most)) is None:
        return None
    terms = _product(first.terms(), second.terms(), most)
    assert terms is not None
    return product.with_sums(product.weight, terms.weight)


def _product(first: Kernel, second: Kernel, most: int) -> Kernel | None:
    if first.window is None and second.window is None:
        if len(second.rows) * len(first.columns) > most:
            return None
        return kernel_of(second.whole() @ first.whole())
    if first.window is None or second.window is None or first.given != second.taken:
        return None
    return _convolution_product(undilated(first), undilated(second), most)


def _convolution_product(first: Kernel, second: Kernel, most: int) -> Kernel | None:
    assert first.window and second.window
    size1, stride1, _, before1, _ = map(np.array, first.window[:5])
    size2, stride2, _, before2, _ = map(np.array, second.window[:5])
    taken, middle, given = (np.array(s[1:]) for s in (first.taken, first.given, second.given))
    # The second's padding is 0, so the first must give 0 there too: lie wholly on its own padding.
    pads_before = before2 > 0
    pads_after = (given - 1) * stride2 + size2 - before2 > middle
    if (pads_before & (size1 - stride1 > before1)).any():
        return None
    if (pads_after & (middle * stride1 - before1 < taken)).any():
        return None
    size = size1 + (size2 - 1) * stride1
    if len(second.rows) * len(first.columns) * size.prod() > most:
        return None
    weight = np.zeros((len(second.rows), len(first.columns), *size))
    for i, j in np.ndindex(*size2):
        top, left = i * stride1[0], j * stride1[1]
        part = np.tensordot(second.weight[:, :, i, j], first.weight, 1)
        weight[:, :, top : top + size1[0], left : left + size1[1]] += part
    before = before1 + before2 * stride1
    window = _window(size, stride1 * stride2, before, first.taken, second.given)
    return kernel_of(weight, window, first.taken, second.given)


def _window(size: Array, stride: Array, before: Array, taken: Shape, given: Shape) -> Window:
    """Return a window with as much padding after the input as its output needs."""
    after = np.maximum((np.array(given[1:]) - 1) * stride + size - before - taken[1:], 0)
    sides, steps, ahead, behind = (tuple(each.tolist()) for each in (size, stride, before, after))
    return Window(sides, steps, (1, 1), ahead, behind, 1)


def undilated(factor: Pool | Kernel) -> Kernel:
    """Return a pool or a convolution as a convolution with no gaps."""
    window = factor.window
    assert window is not None
    if isinstance(factor, Pool):
        weight = np.multiply.outer(np.eye(factor.taken[0]), np.ones(window.kernel))
        return kernel_of(weight, window, factor.taken, factor.given)
    span = tuple(d * (k - 1) + 1 for k, d in zip(window.kernel, window.dilation, strict=True))

    def spread(values: Array) -> Array:
        wide = np.zeros((*values.shape[:2], *span))
        wide[:, :, :: window.dilation[0], :: window.dilation[1]] = values
        return wide

    return factor.rearranged(spread, window._replace(kernel=span, dilation=(1, 1)))


def in_one_window(kernels: Sequence[Kernel]) -> list[Kernel] | None:
    """Return undilated convolutions, widened with zeros to one window, if their strides agree."""
    windows = [each.window for each in kernels if each.window]
    if len({(k.taken, k.given, w.stride) for k, w in zip(kernels, windows, strict=True)}) > 1:
        return None
    before = np.max([window.before for window in windows], axis=0)
    reach = np.max([np.subtract(window.kernel, window.before) for window in windows], axis=0)
    stride = np.array(windows[0].stride)
    taken = kernels[0].taken
    given = kernels[0].given
    shared = _window(before + reach, stride, before, taken, given)
    widened = []
    for kernel, window in zip(kernels, windows, strict=True):
        margins = zip(before - window.before, reach + window.before - window.kernel, strict=True)
        pad = partial(np.pad, pad_width=[(0, 0), (0, 0), *margins])
        widened.append(kernel.rearranged(pad, shared))
    return widened
