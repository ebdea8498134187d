"""The files of `nir.write_data`, in which samples come first and neurons are flattened."""

from collections.abc import Callable, Iterator, Mapping
from itertools import product
from math import inf, prod
from pathlib import Path
from typing import IO, NamedTuple

import h5py

from nircli import ledger
from nircli.errors import listing
from nircli.model.blocks import Shape, whole
from nircli.model.tensor import Tensor
from nircli.storage.arrays import DiskArray, scratch_array
from nircli.storage.source import Source, decode, encode
from nircli.storage.walk import Group, read_tree

_PIECE_VALUES = 1 << 21


class Gridded(NamedTuple):
    data: DiskArray
    dt: float | None


class Events(NamedTuple):
    """Each array is samples × events. An index of −1 is padding."""

    indexes: DiskArray
    times: DiskArray
    values: DiskArray | None
    neurons: int
    duration: float


def is_hdf5(path: Path) -> bool:
    return bool(h5py.is_hdf5(path))


def read_recording(
    path: Path, wanted: Callable[[list[str]], Mapping[str, str]]
) -> dict[str, Gridded | Events]:
    """Copy to temporary files, so that libhdf5 plays no part in a run. `wanted` picks nodes."""
    source = Source(path, str(path))
    ledger.note_input(path)
    try:
        root = read_tree(source)
        if _kind(root) != "NIRGraphData":
            cause = "it holds a model" if "node" in root.members else "it is HDF5 but no recording"
            raise source.refusal(cause, hint="a .npy, a .npz, or a file of `nir.write_data`")
        nodes = _subgroups(root, "nodes")
        chosen = wanted([name for name, node in nodes.items() if _kind(node) == "NIRNodeData"])
        return {key: _observable(source, name, nodes[name]) for key, name in chosen.items()}
    finally:
        source.close()


def _kind(group: Group) -> str | None:
    marker = group.attributes.get(("", "__type__"))
    return marker.text() if marker else None


def _subgroups(group: Group, name: str) -> dict[str, Group]:
    members = holder.members if isinstance(holder := group.members.get(name), Group) else {}
    return {key: each for key, each in members.items() if isinstance(each, Group)}


def _observable(source: Source, name: str, node: Group) -> Gridded | Events:
    observables = _subgroups(node, "observables")
    if len(observables) != 1 and "spikes" not in observables:
        cause = f"{name} has the observables {listing(observables) or 'none'}"
        raise source.refusal(cause, hint="a single one, or one named spikes")
    group = observables.get("spikes") or next(iter(observables.values()))

    def array(key: str, axes: int) -> DiskArray:
        stored = group.members.get(key)
        if not isinstance(stored, Tensor) or not stored.is_numeric or stored.ndim != axes:
            cause = f"{decode(group.place)}/{key} should be numbers with {axes} axes"
            raise source.refusal(cause, hint="a file of `nir.write_data`")
        return _copied(stored)

    def number(key: str) -> float | None:
        stored = group.attributes.get(("", key))
        value = (
            float(stored.read().item()) if stored and stored.is_numeric and stored.size == 1 else 0
        )
        return value if 0 < value < inf else None

    if "data" in group.members:
        return Gridded(array("data", 3), number("dt"))
    indexes, times = array("idx", 2), array("time", 2)
    values = array("value", 2) if "value" in group.members else None
    neurons, duration = number("n_neurons"), number("t_max")
    if not (neurons and duration) or len({a.shape for a in (indexes, times, values) if a}) > 1:
        cause = f"the events of {name} need n_neurons, t_max, and arrays of one shape"
        raise source.refusal(cause, hint="a file of `nir.write_data`")
    return Events(indexes, times, values, int(neurons), duration)


def _pieces(shape: Shape, chunks: Shape | None) -> Iterator[tuple[slice, slice]]:
    """Yield ranges of the first two axes that are small, and cut no chunk if they can be."""
    rows, columns = (*(chunks or ()), 1, 1)[:2]
    rest = max(1, prod(shape[2:]))
    columns *= max(1, _PIECE_VALUES // (rows * columns * rest))
    rows *= max(1, _PIECE_VALUES // (rows * max(1, min(columns, shape[1])) * rest))
    for row, column in product(range(0, shape[0], rows), range(0, shape[1], columns)):
        yield slice(row, min(row + rows, shape[0])), slice(column, min(column + columns, shape[1]))


def _copied(tensor: Tensor) -> DiskArray:
    array = scratch_array(tensor.shape, tensor.dtype)
    for piece in _pieces(tensor.shape, tensor.chunks) if tensor.size else ():
        array[piece] = tensor.read((*piece, *whole(tensor.shape[2:])))
    return array


def write_recording(
    target: IO[bytes], arrays: Mapping[tuple[str, str], tuple[DiskArray, str]], dt: float
) -> None:
    """`arrays` has steps × samples × shape and the dtype to store, by path and observable."""
    with h5py.File(target, "w") as file:
        for (path, observable), (array, dtype) in arrays.items():
            group = file
            for name in path.split("/"):
                group.attrs["__type__"] = "NIRGraphData"
                group = group.require_group("nodes").require_group(encode(name))
            group.attrs["__type__"] = "NIRNodeData"
            group = group.require_group("observables").create_group(observable)
            group.attrs.update({"__type__": "TimeGriddedData", "dt": dt})
            shape = array.shape[1], array.shape[0], prod(array.shape[2:])
            data = group.create_dataset(
                "data", shape, dtype, compression="gzip", compression_opts=1
            )
            for samples, steps in _pieces(shape, data.chunks):
                piece = array[steps, samples].swapaxes(0, 1)
                data[samples, steps] = piece.reshape(*piece.shape[:2], -1).astype(dtype)
