"""How the compiled back end keeps a node's values for a stretch of steps."""

from math import prod
from typing import NamedTuple

import numpy as np

from nircli.model.blocks import Shape
from nircli.model.tensor import Array
from nircli.simulate.compiled.processor import aligned_copy, aligned_empty


class Order(NamedTuple):
    """The order of a node's values in memory. Convolutions and pools want the first axis last."""

    shape: Shape
    is_channels_last: bool = False

    @property
    def size(self) -> int:
        return prod(self.shape)

    def lies_like(self, other: "Order") -> bool:
        """Whether the same memory serves for both orders."""
        return self == other or (self._is_plain() and other._is_plain())

    def _is_plain(self) -> bool:
        return not self.is_channels_last or self.shape[0] in (1, self.size)

    def arranged(self, values: Array, dtype: str) -> Array:
        """Return a value for each element, or one for all, as a flat array in this order."""
        if values.ndim == 0:
            return aligned_copy(values, (1,), dtype)
        values = np.broadcast_to(values, self.shape)
        if self.is_channels_last:
            values = np.moveaxis(values, 0, -1)
        return aligned_copy(values, values.shape, dtype).reshape(-1)


class Buffer(NamedTuple):
    """A node's signal. `values` is steps × samples × size. Spikes are kept as bool or uint8."""

    values: Array
    order: Order

    @classmethod
    def empty(cls, steps: int, samples: int, order: Order, dtype: str) -> "Buffer":
        return cls(aligned_empty((steps, samples, order.size), dtype), order)

    @classmethod
    def holding(cls, signal: Array, order: Order) -> "Buffer":
        """Undo `view`. The signal is copied only if it does not lie in this order."""
        if order.is_channels_last:
            stored = signal.swapaxes(1, -1)
        else:
            stored = signal.transpose(0, -1, *range(1, signal.ndim - 1))
        return cls(np.ascontiguousarray(stored).reshape(*stored.shape[:2], -1), order)

    @property
    def address(self) -> int:
        """What tells it from other buffers. A Flatten's has the address of its input's."""
        return int(self.values.ctypes.data)

    @property
    def dtype(self) -> str:
        return self.values.dtype.name

    def view(self) -> Array:
        """Return it as steps × shape × samples, as all back ends give it. Nothing is copied."""
        shape, (steps, samples, _) = self.order.shape, self.values.shape
        if self.order.is_channels_last:
            stored = self.values.reshape(steps, samples, *shape[1:], shape[0])
            return stored.swapaxes(1, -1)
        stored = self.values.reshape(steps, samples, *shape)
        return stored.transpose(0, *range(2, stored.ndim), 1)


def order_of(signal: Array) -> Order:
    """Return the order to which a signal of steps × shape × samples is copied most quickly."""
    shape = signal.shape[1:-1]
    return Order(shape, len(shape) > 1 and signal.strides[1] < signal.strides[-2])
