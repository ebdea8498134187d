"""Arrays that come from outside a model. Like its own tensors, they are read in blocks."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from nircli.errors import NirError
from nircli.model.blocks import Shape, Slices
from nircli.model.tensor import Array, ArrayTensor, Tensor

_SAVE_AGAIN = "`np.save(path, np.asarray(values, 'float32'))`"


class NpyTensor(Tensor):
    """A `.npy` file. It is mapped afresh for each block, or all of it would stay in memory."""

    __slots__ = ("path",)

    def __init__(self, path: Path) -> None:
        self.path = path
        mapped = self._mapped()
        try:
            self.shape, self.dtype = mapped.shape, ArrayTensor(mapped).dtype
        except TypeError as error:
            raise self._unreadable(str(error)) from None

    def read(self, box: Slices | None = None) -> Array:
        return np.array(ArrayTensor(self._mapped()).read(box))

    def _mapped(self) -> Array:
        try:
            if not self.path.is_file():
                raise self._unreadable("there is no such file", "check the path after the @")
            with self.path.open("rb") as file:
                head = file.read(len(np.lib.format.MAGIC_PREFIX))
            if head.startswith(b"PK"):
                raise self._unreadable("it is a zip archive (.npz or .pt), not one .npy array")
            if head != np.lib.format.MAGIC_PREFIX:
                raise self._unreadable("it is not a .npy file")
            mapped: Array = np.load(self.path, mmap_mode="r", allow_pickle=False)
        except OSError as error:
            raise self._unreadable(error.strerror or str(error), "check its mode") from None
        except (ValueError, TypeError, OverflowError, SyntaxError, TokenError) as error:
            if "Python objects" in str(error):
                cause = "it needs pickle, which can run code and is never used"
                raise self._unreadable(cause) from None
            raise self._unreadable(f"it is damaged or incomplete: {error}") from None
        return mapped

    def _unreadable(self, cause: str, hint: str = _SAVE_AGAIN) -> NirError:
        return NirError(f"cannot read {self.path}", cause, hint=hint)


class ConvertedTensor(Tensor):
    """Another numeric tensor, in a different dtype."""

    __slots__ = ("_source",)

    def __init__(self, source: Tensor, dtype: str) -> None:
        self._source, self.shape, self.dtype = source, source.shape, dtype

    @property
    def chunks(self) -> Shape | None:
        return self._source.chunks

    def read(self, box: Slices | None = None) -> Array:
        return self._source.read(box).astype(self.dtype)
