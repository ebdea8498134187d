"""Opening and saving models."""

import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import IO, Any, Protocol

from nircli.git.revisions import in_git, open_model
from nircli.model.graph import Envelope, Graph
from nircli.storage.memory import read_object, write_stream
from nircli.storage.reader import read_graph
from nircli.storage.writer import write_graph


class UpstreamNode(Protocol):
    """A `nir.NIRGraph`, or any other `nir.NIRNode`."""

    def to_dict(self) -> dict[str, Any]: ...


Model = Graph | str | PathLike[str] | IO[bytes] | UpstreamNode

_MOST_OPEN_COPIES = 16
_open_copies: deque[weakref.ref[Envelope]] = deque()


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
    """Open a model for a result that reads it later. The file closes when nothing uses it."""
    if isinstance(model, Graph):
        return model
    if isinstance(model, str):
        return open_model(model)
    if isinstance(model, PathLike):
        return read_graph(model)
    return read_object(model)


@contextmanager
def opened(model: Model) -> Iterator[Graph]:
    """Open a model for one call. The user's file is closed afterwards, so it can be written.

    A graph that the caller passed in stays open.
    """
    if isinstance(model, Graph):
        yield model
    elif isinstance(model, PathLike) or (isinstance(model, str) and not in_git(model)):
        with as_graph(model) as graph:
            yield graph
    else:
        graph = as_graph(model)
        try:
            yield graph
        finally:
            _keep_open_for_a_while(graph)


def _keep_open_for_a_while(copy: Graph) -> None:
    """Keep a temporary copy open, so that its result can be shown. It cannot be opened again.

    Only the latest few stay open, since a process may have only so many open files.
    """
    assert copy.envelope
    _open_copies.append(weakref.ref(copy.envelope))
    while len(_open_copies) > _MOST_OPEN_COPIES:
        if oldest := _open_copies.popleft()():
            oldest.close()
