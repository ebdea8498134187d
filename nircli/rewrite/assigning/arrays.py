"""Tensors that come from a .npy file, or are computed from others. They are read in blocks."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from nircli.model.blocks import Shape, Slices, whole
from nircli.model.tensor import Array, ArrayTensor, Tensor
from nircli.storage.arrays import read_npy, unreadable


class NpyTensor(Tensor):
    __slots__ = ("_array", "path")

    def __init__(self, path: Path) -> None:
        self.path = path
        self._array = read_npy(path)
        try:
            self.shape, self.dtype = self._array.shape, ArrayTensor(self._array[...]).dtype
        except TypeError as error:
            raise unreadable(path, str(error)) from None

    def read(self, box: Slices | None = None) -> Array:
        return np.array(ArrayTensor(self._array[box or ...]).read())


class ConvertedTensor(Tensor):
    """Another numeric tensor, in a different dtype."""

    __slots__ = ("_source",)

    def __init__(self, source: Tensor, dtype: str) -> None:
        self._source = source
        self.shape = source.shape
        self.dtype = dtype

    @property
    def chunks(self) -> Shape | None:
        return self._source.chunks

    def read(self, box: Slices | None = None) -> Array:
        return self._source.read(box).astype(self.dtype)


class MappedTensor(Tensor):
    """Another tensor's values, passed through `function(block, box)` each time they are read."""

    __slots__ = ("_function", "_source")

    def __init__(
        self, source: Tensor, function: Callable[[Array, Slices], Array], dtype: str | None = None
    ) -> None:
        self._source = source
        self._function = function
        self.shape = source.shape
        self.dtype = dtype or ("float64" if source.dtype == "float64" else "float32")

    @property
    def chunks(self) -> Shape | None:
        return self._source.chunks

    def read(self, box: Slices | None = None) -> Array:
        box = box or whole(self.shape)
        with np.errstate(over="ignore"):
            return np.asarray(
                self._function(self._source.read(box).astype(np.float64), box), self.dtype
            )
