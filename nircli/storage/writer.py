"""From a `Graph` to a file. What came from a file is copied as it was stored, still compressed.

The file is always a new one: editing a copy in place would leave replaced weights inside it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import product
from os import PathLike
from typing import Any, BinaryIO

import deflate
import h5py
import numpy as np
from h5py import h5o, h5p

from nircli import progress, watchdog
from nircli.errors import NirError
from nircli.model.blocks import Shape, Slices, boxes, in_parallel, whole
from nircli.model.graph import Graph
from nircli.model.node import Node
from nircli.model.tensor import TEXT, Array, Tensor
from nircli.storage.atomic import replacing
from nircli.storage.source import HDF5_ERRORS, encode
from nircli.storage.tensors import AttributeTensor, StoredTensor
from nircli.storage.walk import MOST_DEPTH

# For a graph that came from no file: the release whose layout this writer follows.
_VERSION = "1.0.8"
# On weights, higher levels take several times as long, and save about 1%.
_GZIP_LEVEL = 1


def write_graph(root: Graph, path: str | PathLike[str]) -> None:
    """Write a model all at once, or not at all. `path` may be the file that it came from."""
    nodes = {"": root, **dict(root.walk())}
    for place, node in nodes.items():
        if 2 + place.count("/") + max((f.count("/") for f in node.fields), default=0) > MOST_DEPTH:
            depth = f"it would nest more than {MOST_DEPTH} deep, and could not be opened again"
            raise NirError(f"cannot write {path}", depth, hint="`nir flatten` first")
    total = sum(tensor.nbytes for node in nodes.values() for tensor in node.fields.values())
    with (
        replacing(path) as stream,
        progress.task(f"Writing {path}", total),
        watchdog.watching(root.label),
    ):
        try:
            # Given a path instead of a file object, libhdf5 can crash when the disk is full.
            with _watched(stream) as watched, h5py.File(watched, "w") as file:
                _Writer().file(file, root)
        except HDF5_ERRORS as error:
            if isinstance(error, OSError) and error.errno:
                raise
            raise NirError(
                f"cannot write {path}",
                f"HDF5 says: {error}",
                "nothing was changed",
                hint=f"`nir check` on {root.label}, which may be damaged",
            ) from None


class _WatchedStream:
    """A file that remembers the first error of any of its methods."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.failure: OSError | None = None

    def __getattr__(self, name: str) -> Callable[..., Any]:
        method = getattr(self._stream, name)

        def call(*arguments: Any) -> Any:
            try:
                return method(*arguments)
            except OSError as error:
                self.failure = self.failure or error
                raise

        return call


@contextmanager
def _watched(stream: BinaryIO) -> Iterator[_WatchedStream]:
    """Raise the error of a failed write itself. libhdf5 turns it into others, or loses it."""
    watched = _WatchedStream(stream)
    try:
        yield watched
    except Exception:
        if watched.failure is None:
            raise
    if watched.failure is not None:
        raise watched.failure


class _Writer:
    def __init__(self) -> None:
        self.copy_options = h5p.create(h5p.OBJECT_COPY)
        self.copy_options.set_copy_object(h5o.COPY_WITHOUT_ATTR_FLAG)
        self.link_options = h5p.create(h5p.LINK_CREATE)
        self.link_options.set_create_intermediate_group(True)
        # Datasets with several names (tied weights): their first place, and their copy's.
        self.tied: dict[tuple[object, int], tuple[bytes, h5py.HLObject]] = {}

    def file(self, file: h5py.File, root: Graph) -> None:
        if root.envelope is None:
            file["version"] = _VERSION
        else:
            if root.envelope.version is not None:
                self._tensor(file, "version", root.envelope.version)
            self._contents(file, root.envelope.extras)
        self._node(file.create_group("node"), root)

    def _node(self, group: h5py.Group, node: Node) -> None:
        watchdog.beat()
        group.create_dataset("type", data=encode(node.type), dtype=h5py.string_dtype())
        if isinstance(node, Graph) and not node.is_bare:
            members = group.create_group("nodes")
            for name, inner in node.nodes.items():
                self._node(members.create_group(encode(name)), inner)
            watchdog.beat(1000 * len(node.edges))
            edges = _encoded(np.array(node.edges, object)) if node.edges else np.empty(0)
            group.create_dataset("edges", data=edges)
        self._contents(group, node)

    def _contents(self, group: h5py.Group, node: Node) -> None:
        for name, tensor in node.fields.items():
            self._tensor(group, name, tensor)
        for name in node.empty_groups:
            group.require_group(encode(name))
        for (owner, name), value in node.attributes.items():
            # An attribute goes with its field, if an edit took that away.
            if not owner or encode(owner) in group:
                _attribute(group[encode(owner)] if owner else group, name, value)

    def _tensor(self, group: h5py.Group, name: str, tensor: Tensor) -> None:
        _refuse_references(name, tensor)
        watchdog.beat(tensor.nbytes)
        if isinstance(tensor, StoredTensor):
            self._copy(group, encode(name), tensor)
        elif tensor.dtype == TEXT:
            group.create_dataset(encode(name), data=_encoded(tensor.read()))
        elif not tensor.ndim or not tensor.size:
            group.create_dataset(encode(name), data=tensor.read())
        else:
            _write_compressed(group, encode(name), tensor)
        progress.advance(tensor.nbytes)

    def _copy(self, group: h5py.Group, name: bytes, tensor: StoredTensor) -> None:
        with tensor.source.reading(tensor.place, tensor.nbytes):
            origin = tensor.source.file.id
            info = h5o.get_info(origin, tensor.place)
        key = tensor.source.identity, info.addr
        if key in self.tied and self.tied[key][0] != tensor.place:
            group[name] = self.tied[key][1]
            return
        h5o.copy(origin, tensor.place, group.id, name, self.copy_options, self.link_options)
        if info.rc > 1:
            self.tied[key] = tensor.place, group[name]


def _write_compressed(group: h5py.Group, name: bytes, tensor: Tensor) -> None:
    """Write gzip chunks that are compressed on several threads. libhdf5 would use one."""
    dataset = group.create_dataset(
        name, tensor.shape, tensor.dtype, compression="gzip", compression_opts=_GZIP_LEVEL
    )
    chunks = dataset.chunks

    def compressed(box: Slices) -> list[tuple[Shape, bytes]]:
        values = np.asarray(tensor.read(box), tensor.dtype)
        starts = [range(0, length, step) for length, step in zip(values.shape, chunks, strict=True)]
        found = []
        for start in product(*starts):
            part = values[tuple(slice(at, at + n) for at, n in zip(start, chunks, strict=True))]
            # A chunk at the edge is stored whole too.
            chunk = np.zeros(chunks, tensor.dtype)
            chunk[whole(part.shape)] = part
            corner = tuple(side.start + at for side, at in zip(box, start, strict=True))
            found.append((corner, bytes(deflate.zlib_compress(chunk.tobytes(), _GZIP_LEVEL))))
        return found

    for found in in_parallel(compressed, boxes(tensor.shape, chunks)):
        watchdog.beat()
        for corner, stored in found:
            dataset.id.write_direct_chunk(corner, stored)


def _attribute(owner: h5py.HLObject, name: str, value: Tensor) -> None:
    _refuse_references(name, value)
    if isinstance(value, AttributeTensor):
        stored = encode(value.stored) if isinstance(value.stored, str) else value.stored
        owner.attrs.create(encode(name), stored, dtype=value.stored_dtype)
    else:
        owner.attrs[encode(name)] = _encoded(value.read()) if value.dtype == TEXT else value.read()


def _refuse_references(name: str, tensor: Tensor) -> None:
    if "reference" in tensor.dtype:
        raise NirError(
            f"cannot write {name}",
            "it holds HDF5 object references, which would point nowhere in a new file",
            hint="remove it with h5py first",
        )


def _encoded(texts: Array) -> Array:
    encoded = np.array([encode(text) for text in texts.flat], h5py.string_dtype())
    return encoded.reshape(texts.shape)
