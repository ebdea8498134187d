"""Opening and saving models."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import IO, Any, Protocol

from nircli.git.revisions import open_model
from nircli.model.graph import Graph
from nircli.storage.memory import read_object, write_stream
from nircli.storage.reader import read_graph
from nircli.storage.writer import write_graph


class UpstreamNode(Protocol):
    """A `nir.NIRGraph`, or any other `nir.NIRNode`."""

    def to_dict(self) -> dict[str, Any]: ...


Model = Graph | str | PathLike[str] | IO[bytes] | UpstreamNode


def load(path: Model) -> Graph:
    """Open a `.nir` file, `"REV:path"` in git, a binary file object or a `nir.NIRGraph`.

    Tensors are read on demand, so a file stays open until the graph is closed
    (`with load(...) as graph`) or no longer used. An object is copied as it now is.
    """
    return as_graph(path)


def save(graph: Model, path: str | PathLike[str] | IO[bytes]) -> None:
    """Write, to a path atomically, keeping whatever came from a file as it was stored."""
    with opened(graph) as model:
        if isinstance(path, str | PathLike):
            write_graph(model, path)
        else:
            write_stream(model, path)


def as_graph(model: Model) -> Graph:
    """For a result that reads from the model later. The file closes with its last tensor."""
    if isinstance(model, Graph):
        return model
    if isinstance(model, str):
        return open_model(model)
    if isinstance(model, PathLike):
        return read_graph(model)
    return read_object(model)


@contextmanager
def opened(model: Model) -> Iterator[Graph]:
    """For a result that is complete at once. A graph that the caller passed in stays open."""
    if isinstance(model, Graph):
        yield model
    else:
        with as_graph(model) as graph:
            yield graph
