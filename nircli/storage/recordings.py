"""The files of `nir.write_data`, in which samples come first and neurons are flattened."""

from collections.abc import Callable, Iterator, Mapping
from math import inf, prod
from typing import IO, Any, NamedTuple

import h5py

from nircli.model.names import join
from nircli.model.tensor import Tensor
from nircli.storage.arrays import DiskArray
from nircli.storage.data_files import DataFile, pieces
from nircli.storage.source import decode, encode
from nircli.storage.walk import Group, read_tree

_HINT = "a file of `nir.write_data`"


class StoredGrid(NamedTuple):
    """A recording with a value for each step.

    `data` is samples × steps × neurons.
    """

    data: Tensor
    dt: float | None


class StoredEvents(NamedTuple):
    """Each array is samples × events. An index of −1 is padding."""

    indexes: Tensor
    times: Tensor
    values: Tensor | None
    neurons: int
    duration: float


def observables_of(file: DataFile) -> dict[str, dict[str, Group]]:
    """Return the observables of each recorded node, by the node's path."""
    return dict(_recorded_nodes(read_tree(file), ""))


def _recorded_nodes(graph: Group, path: str) -> Iterator[tuple[str, dict[str, Group]]]:
    for name, node in _subgroups(graph, "nodes").items():
        marker = node.attributes.get(("", "__type__"))
        if marker and marker.text() == "NIRNodeData":
            yield join(path, name), _subgroups(node, "observables")
        else:
            yield from _recorded_nodes(node, join(path, name))


def _subgroups(group: Group, name: str) -> dict[str, Group]:
    holder = group.members.get(name)
    if not isinstance(holder, Group):
        return {}
    return {key: each for key, each in holder.members.items() if isinstance(each, Group)}


def read_observable(file: DataFile, group: Group) -> StoredGrid | StoredEvents:
    """Return one observable. No values are read yet."""

    def array(key: str, axes: int) -> Tensor:
        stored = group.members.get(key)
        if not isinstance(stored, Tensor) or not stored.is_numeric or stored.ndim != axes:
            cause = f"{decode(group.place)}/{key} should be numbers with {axes} axes"
            raise file.refusal(cause, hint=_HINT)
        return stored

    def positive_number(key: str) -> float | None:
        stored = group.attributes.get(("", key))
        if not (stored and stored.is_numeric and stored.size == 1):
            return None
        value = float(stored.read().item())
        return value if 0 < value < inf else None

    if "data" in group.members:
        return StoredGrid(array("data", 3), positive_number("dt"))
    indexes, times = array("idx", 2), array("time", 2)
    values = array("value", 2) if "value" in group.members else None
    neurons, duration = positive_number("n_neurons"), positive_number("t_max")
    if not (neurons and duration) or len({a.shape for a in (indexes, times, values) if a}) > 1:
        cause = f"{decode(group.place)} needs n_neurons, t_max, and arrays of one shape"
        raise file.refusal(cause, hint=_HINT)
    return StoredEvents(indexes, times, values, int(neurons), duration)


class _HoldingErrors:
    """A file that keeps its first error from libhdf5, which would print it and carry on."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._error: OSError | None = None

    def __getattr__(self, name: str) -> Callable[..., Any]:
        method = getattr(self._file, name)

        def call(*arguments: Any) -> Any:
            try:
                return method(*arguments)
            except OSError as error:
                self._error = self._error or error
                return 0

        return call

    def raise_held(self) -> None:
        if self._error:
            raise self._error


def write_recording(
    target: IO[bytes], arrays: Mapping[tuple[str, str], tuple[DiskArray, str]], dt: float
) -> None:
    """Write a file that `nir.read_data` reads.

    `arrays` has steps × samples × shape and the dtype to store, by path and observable.
    """
    stream = _HoldingErrors(target)
    try:
        with h5py.File(stream, "w") as file:
            for (path, observable), (array, dtype) in arrays.items():
                group = (
                    _node_group(file, path).require_group("observables").create_group(observable)
                )
                group.attrs.update({"__type__": "TimeGriddedData", "dt": dt})
                shape = array.shape[1], array.shape[0], prod(array.shape[2:])
                data = group.create_dataset(
                    "data", shape, dtype, compression="gzip", compression_opts=1
                )
                for samples, steps in pieces(shape, data.chunks):
                    piece = array[steps, samples].swapaxes(0, 1)
                    data[samples, steps] = piece.reshape(*piece.shape[:2], -1).astype(dtype)
                    stream.raise_held()
    finally:
        stream.raise_held()


def _node_group(file: h5py.File, path: str) -> h5py.Group:
    group = file
    for name in path.split("/"):
        group.attrs["__type__"] = "NIRGraphData"
        group = group.require_group("nodes").require_group(encode(name))
    group.attrs["__type__"] = "NIRNodeData"
    return group
