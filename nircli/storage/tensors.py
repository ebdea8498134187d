"""Tensors that live in a file: small ones read at once, large ones on demand."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

import h5py
import numpy as np

from nircli import progress
from nircli.model.blocks import Shape, Slices, box_shape, whole
from nircli.model.tensor import NUMERIC_DTYPES, TEXT, Array, Tensor
from nircli.storage.chunks import (
    GzipLayout,
    Place,
    PlainLayout,
    are_alike,
    chunk_index,
    gzip_layout,
    plain_layout,
    read_chunks,
)
from nircli.storage.source import Source, decode

_SMALL_READ = 4096


def dtype_name(dtype: np.dtype[Any]) -> str:
    if h5py.check_string_dtype(dtype):
        return TEXT
    if h5py.check_ref_dtype(dtype):
        return "reference"
    if labels := h5py.check_enum_dtype(dtype):
        return f"enum {dtype.name} {json.dumps(dict(sorted(_label_texts(labels).items())))}"
    if (element := h5py.check_vlen_dtype(dtype)) is not None:
        return f"ragged {dtype_name(np.dtype(element))}"
    if dtype.names:
        return "{" + ", ".join(f"{name}: {dtype_name(dtype[name])}" for name in dtype.names) + "}"
    if dtype.subdtype:
        return f"{list(dtype.shape)} of {dtype_name(dtype.base)}"
    return dtype.name


def _label_texts(labels: Mapping[str | bytes, int]) -> dict[str, int]:
    return {decode(name) if isinstance(name, bytes) else name: int(n) for name, n in labels.items()}


def plain_values(stored: Any, shape: Shape, dtype: str, file: h5py.File) -> Array:
    """Return what h5py read as `Tensor.read` must: native numbers, or each element's text."""
    if dtype in NUMERIC_DTYPES:
        return np.asarray(stored, dtype).reshape(shape)
    texts = np.empty(shape, object)
    # An enum's value is its label, which `dtype_name` has put into its dtype.
    labels = json.loads(dtype.split(" ", 2)[2]) if dtype.startswith("enum ") else {}
    label_of = {number: label for label, number in labels.items()}
    for index in np.ndindex(shape):
        element = stored[index] if shape else stored
        if dtype == TEXT:
            element = element.item() if isinstance(element, np.ndarray) else element
            texts[index] = decode(element) if isinstance(element, bytes) else str(element)
        elif labels:
            texts[index] = label_of.get(int(element), str(element))
        else:
            texts[index] = _as_text(element, file)
    return texts


def _as_text(element: Any, file: h5py.File) -> str:
    if isinstance(element, np.ndarray | np.generic) and not isinstance(element, np.inexact):
        element = element.tolist()
    if isinstance(element, list | tuple):
        return "(" + ", ".join(_as_text(part, file) for part in element) + ")"
    if isinstance(element, h5py.Reference):
        return str(file[element].name) if element else "nothing"
    if isinstance(element, float | complex | np.inexact):
        return str(element + 0.0)  # -0 becomes 0
    return repr(element)


class StoredTensor(Tensor):
    """A dataset, which the writer can copy still compressed."""

    __slots__ = ("place", "source")

    def __init__(self, source: Source, place: bytes, shape: Shape, dtype: str) -> None:
        self.source = source
        self.place = place
        self.shape = shape
        self.dtype = dtype


class SmallTensor(StoredTensor):
    """A tensor that was read with the file, since opening it again would cost more than that."""

    __slots__ = ("_content",)

    def __init__(
        self,
        source: Source,
        place: bytes,
        shape: Shape,
        dtype: str,
        content: bytes | tuple[str, ...],
    ) -> None:
        super().__init__(source, place, shape, dtype)
        self._content = content

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle it quickly, for a file that several processes read. Slots alone are slow."""
        return SmallTensor, (self.source, self.place, self.shape, self.dtype, self._content)

    @property
    def content_key(self) -> object:
        return self.dtype, self.shape, self._content

    def read(self, box: Slices | None = None) -> Array:
        if isinstance(self._content, bytes):
            values: Array = np.ndarray(self.shape, self.dtype, self._content)
        else:
            values = np.array(self._content, object).reshape(self.shape)
        return values[box] if box else values


@dataclass(frozen=True)
class _Chunking:
    chunks: Shape | None
    gzip: GzipLayout | None
    plain: PlainLayout | None


class LargeTensor(StoredTensor):
    __slots__ = ("_known_layout",)

    def __init__(self, source: Source, place: bytes, shape: Shape, dtype: str) -> None:
        super().__init__(source, place, shape, dtype)
        self._known_layout: _Chunking | None = None

    @property
    def chunks(self) -> Shape | None:
        return self._layout().chunks

    @property
    def content_key(self) -> object:
        return self.source.identity, self.place

    def read(self, box: Slices | None = None) -> Array:
        box = box or whole(self.shape)
        shape, layout = box_shape(box), self._layout()
        nbytes = self.nbytes // self.size * prod(shape)
        progress.advance(nbytes)
        # To read one small corner, it is not worth listing every chunk.
        is_small = prod(shape) <= min(_SMALL_READ, self.size // 100)
        if layout.gzip and not is_small and (places := self._places(layout.gzip, box)):
            with self.source.reading(self.place, nbytes):
                return layout.gzip.inflate(box, read_chunks(self.source.descriptor, places))
        if layout.plain and nbytes:
            with self.source.reading(self.place, nbytes):
                if (values := layout.plain.read(self.source.descriptor, box)) is not None:
                    return values
        with self.source.reading(self.place, nbytes + 8 * prod(layout.chunks or ())):
            values = h5py.Dataset(self._dataset(), readonly=True)[box]
            return plain_values(values, shape, self.dtype, self.source.file)

    def stored_alike(self, other: Tensor, box: Slices) -> bool:
        layout = self._layout().gzip
        if not isinstance(other, LargeTensor) or layout is None or layout != other._layout().gzip:
            return False
        ours, theirs = self._places(layout, box), other._places(layout, box)
        # Their sizes tell retrained chunks apart, before any is fetched.
        if not ours or not theirs or [size for _, size in ours] != [size for _, size in theirs]:
            return False
        nbytes = layout.dtype.itemsize * prod(box_shape(box))
        with self.source.reading(self.place, nbytes):
            stored = read_chunks(self.source.descriptor, ours)
        with other.source.reading(other.place, nbytes):
            is_alike = are_alike(stored, read_chunks(other.source.descriptor, theirs))
        progress.advance(2 * nbytes * is_alike)
        return is_alike

    def _places(self, layout: GzipLayout, box: Slices) -> list[Place] | None:
        """Return where the box's chunks lie; None if the index lacks one."""
        with self.source.reading(self.place, layout.dtype.itemsize * prod(box_shape(box))):
            index = self.source.recent(
                ("index", self.place), lambda: chunk_index(self._dataset(), layout)
            )
        try:
            return [index[corner] for corner in layout.corners(box)]
        except KeyError:
            return None

    def _layout(self) -> _Chunking:
        if self._known_layout is None:
            with self.source.reading(self.place):
                dataset = self._dataset()
                chunks = h5py.Dataset(dataset, readonly=True).chunks
                if chunks and len(chunks) != self.ndim:
                    raise ValueError("its chunks and its shape disagree")
                file = self.source.file
                self._known_layout = _Chunking(
                    chunks, gzip_layout(dataset, file), plain_layout(dataset, file)
                )
        return self._known_layout

    def _dataset(self) -> h5py.h5d.DatasetID:
        return self.source.recent(
            self.place, lambda: h5py.h5d.open(self.source.file.id, self.place)
        )


class AttributeTensor(Tensor):
    """An HDF5 attribute, which keeps its stored form for the writer."""

    __slots__ = ("_values", "stored", "stored_dtype")

    def __init__(self, owner: h5py.HLObject, name: str | bytes) -> None:
        self.stored, self.stored_dtype = owner.attrs[name], owner.attrs.get_id(name).dtype
        self.dtype = dtype_name(self.stored_dtype)
        if isinstance(self.stored, h5py.Empty):
            self.shape, self.dtype = (0,), f"null {self.dtype}"
        else:
            self.shape = owner.attrs.get_id(name).shape
        self._values = plain_values(self.stored, self.shape, self.dtype, owner.file)

    def read(self, box: Slices | None = None) -> Array:
        return self._values[box] if box else self._values
