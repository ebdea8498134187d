"""The value of a field: an array that is read on demand."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nircli.errors import NirError
from nircli.model.blocks import Shape, Slices, box_shape, boxes, in_parallel, row_major_boxes, whole

Array = NDArray[Any]
Scalar = bool | int | float | str

TEXT = "text"
NUMERIC_DTYPES = frozenset(
    {"bool", "float16", "float32", "float64"}
    | {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
)
_MOST_VALUES_READ_AT_ONCE = 1024
_ITEM_BYTES = {name: np.dtype(name).itemsize for name in NUMERIC_DTYPES}


class Tensor(ABC):
    """An immutable array of numbers, in native byte order, or of `str` objects.

    `dtype` is a numpy name such as "float32", or "text". Anything else that HDF5 can hold (complex,
    compound, ragged) keeps the name of its type and reads as the text of each element.
    """

    __slots__ = ("dtype", "shape")
    dtype: str
    shape: Shape

    @abstractmethod
    def read(self, box: Slices | None = None) -> Array:
        """The values in `box`, or all of them. Do not write to the result."""

    @property
    def chunks(self) -> Shape | None:
        """The shape of the pieces in which the values are cheapest to read, if there is one."""
        return None

    @property
    def content_key(self) -> object | None:
        """A key that is equal only for equal tensors; None if making one would need a read."""
        return None

    def stored_alike(self, other: "Tensor", box: Slices) -> bool:
        """Whether the stored bytes prove that both are equal in `box`. False proves nothing."""
        return False

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def is_numeric(self) -> bool:
        return self.dtype in NUMERIC_DTYPES

    @property
    def is_float(self) -> bool:
        return self.is_numeric and self.dtype.startswith("float")

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * _ITEM_BYTES.get(self.dtype, 8)

    def blocks(self) -> Iterator[Array]:
        """Every value once, in flat blocks of bounded size, in no particular order."""
        return self._read_in(boxes)

    def row_major_blocks(self) -> Iterator[Array]:
        """Every value once, in flat blocks of bounded size, in row-major order."""
        return self._read_in(row_major_boxes)

    def _read_in(self, cut: Callable[[Shape, Shape | None], Iterator[Slices]]) -> Iterator[Array]:
        if 0 < self.size <= _MOST_VALUES_READ_AT_ONCE:
            return iter([self.read().ravel()])
        return in_parallel(lambda box: self.read(box).ravel(), cut(self.shape, self.chunks))

    def text(self) -> str | None:
        """The string, if this is one string."""
        return str(self.read().item()) if self.dtype == TEXT and self.size == 1 else None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.read(), dtype=dtype)

    def __repr__(self) -> str:
        return f"<Tensor {self.dtype} {list(self.shape)}>"


class ArrayTensor(Tensor):
    """A tensor in memory. A broadcast view or a memory map stays one, so it may be large."""

    __slots__ = ("_values",)

    def __init__(self, values: ArrayLike) -> None:
        array = np.asarray(values)
        if array.dtype.kind in "UO":
            array, self.dtype = array.astype(str).astype(object), TEXT
        elif array.dtype.name in NUMERIC_DTYPES:
            self.dtype = array.dtype.name
        else:
            raise TypeError(f"a field holds real numbers or text, not {array.dtype}")
        self._values = array
        self.shape = array.shape

    def read(self, box: Slices | None = None) -> Array:
        values = self._values[box] if box else self._values
        return values.astype(values.dtype.newbyteorder("="), copy=False)


def as_tensor(name: str, value: Any) -> Tensor:
    """A field's value as a tensor. An array is copied, since its owner may change it."""
    try:
        return value if isinstance(value, Tensor) else ArrayTensor(np.array(value))
    except (TypeError, ValueError) as error:
        raise NirError(f"cannot use the field {name}", str(error), hint="an array") from None


def filled(value: Scalar, shape: Shape, dtype: str) -> Tensor:
    """A constant tensor that takes no memory, whatever its shape."""
    return ArrayTensor(np.broadcast_to(np.array(value, dtype), shape))


def setting_tensor(value: int | Shape, like: Tensor | None = None) -> Tensor:
    """Make a tensor of whole numbers, in the integer type of `like` if they fit in it."""
    values = np.array(value, np.int64)
    if like and "int" in like.dtype and like.is_numeric:
        narrow = values.astype(like.dtype)
        values = narrow if (narrow == values).all() else values
    return ArrayTensor(values)


class WithoutLeadingOnes(Tensor):
    """A lazy view of a tensor without its first axes, which have the length 1."""

    __slots__ = ("_axes", "_stored")

    def __init__(self, stored: Tensor, axes: int) -> None:
        self._stored, self._axes = stored, axes
        self.dtype, self.shape = stored.dtype, stored.shape[axes:]

    @property
    def chunks(self) -> Shape | None:
        return self._stored.chunks and self._stored.chunks[self._axes :]

    def read(self, box: Slices | None = None) -> Array:
        box = box or whole(self.shape)
        return self._stored.read((slice(0, 1),) * self._axes + box).reshape(box_shape(box))
