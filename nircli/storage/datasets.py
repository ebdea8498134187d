"""Turn an open dataset into a tensor, with as few calls into libhdf5 as possible."""

from math import prod
from typing import Any, NamedTuple

import h5py
import numpy as np
from h5py import h5d, h5s, h5t

from nircli.model.blocks import Shape
from nircli.model.tensor import NUMERIC_DTYPES, TEXT, Tensor
from nircli.storage.source import Source, decode
from nircli.storage.tensors import LargeTensor, SmallTensor, dtype_name, plain_values

DECLARED_BYTES = 1 << 30
DECLARED_RATIO = 10_000
_SMALL_BYTES = 2048
# Medium datasets, such as biases and neuron fields, are also read at once, up to a total.
_MEDIUM_BYTES = 16 << 10
_ALL_MEDIUM_BYTES = 4 << 20


class _Type(NamedTuple):
    """An HDF5 type. `in_memory` is None if only h5py's high-level API can read it."""

    name: str
    native: np.dtype[Any]
    in_memory: h5t.TypeID | None


class Datasets:
    """Makes the tensors of one file. It refuses a file that declares far more than it holds."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.declared = self._medium_bytes = 0
        self._types: dict[bytes, _Type] = {}
        # Equal shapes and small contents are kept once.
        self._shared: dict[Any, Any] = {}

    def tensor(self, dataset: h5d.DatasetID, place: bytes) -> Tensor:
        # Layout first: even asking for the shape of a virtual dataset opens the other file.
        creation = dataset.get_create_plist()
        layout = creation.get_layout()
        if layout == h5d.VIRTUAL:
            raise self.source.outside(place, "a virtual dataset")
        if creation.get_external_count():
            raise self.source.outside(place, "kept in external storage")
        kind = self._type(dataset.get_type())
        shape: Shape | None = dataset.get_space().get_simple_extent_dims()
        if shape is None:
            return SmallTensor(self.source, place, (0,), f"null {kind.name}", ())
        shape = self._shared.setdefault(shape, shape)
        nbytes = prod(shape) * kind.native.itemsize
        self.declare(nbytes, place)
        if nbytes > _SMALL_BYTES:
            if nbytes > min(_MEDIUM_BYTES, _ALL_MEDIUM_BYTES - self._medium_bytes):
                return LargeTensor(self.source, place, shape, kind.name)
            self._medium_bytes += nbytes
        content = self._content(dataset, shape, kind)
        content = self._shared.setdefault(content, content)
        return SmallTensor(self.source, place, shape, kind.name, content)

    def _type(self, stored: h5t.TypeID) -> _Type:
        key = stored.encode()
        if key not in self._types:
            name, native = dtype_name(stored.dtype), stored.dtype
            if name in NUMERIC_DTYPES:
                native = native.newbyteorder("=")
            is_plain = name in NUMERIC_DTYPES or (name == TEXT and native.kind == "O")
            self._types[key] = _Type(name, native, h5t.py_create(native) if is_plain else None)
        return self._types[key]

    def _content(
        self, dataset: h5d.DatasetID, shape: Shape, kind: _Type
    ) -> bytes | tuple[str, ...]:
        if kind.in_memory is None:
            if 0 in shape:
                return ()
            stored = h5py.Dataset(dataset)[()]
            return tuple(plain_values(stored, shape, kind.name, self.source.file).flat)
        values = np.empty(shape, kind.native)
        if values.size:
            dataset.read(h5s.ALL, h5s.ALL, values, kind.in_memory)
        if kind.name == TEXT:
            return tuple(map(decode, values.flat))
        return (values != 0 if kind.name == "bool" else values).tobytes()

    def declare(self, nbytes: int, place: bytes) -> None:
        self.declared += nbytes
        if self.declared > DECLARED_BYTES and self.declared > DECLARED_RATIO * self.source.size:
            raise self.source.unreasonable(
                f"with {decode(place)}, its datasets declare {self.declared / 2**30:,.1f} GiB"
                f" in a file of {self.source.size:,} bytes"
            )
