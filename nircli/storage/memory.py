"""Read and write models that are not files: objects of the `nir` library, and streams.

Each goes through a scratch file, so an object means exactly what `nir.write` would save of it.
`nir` is imported only when it is needed.
"""

import inspect
import shutil
import sys
from typing import Any

from nircli.errors import NirError
from nircli.model.graph import Graph
from nircli.storage.reader import read_graph
from nircli.storage.scratch import scratch_file
from nircli.storage.writer import write_graph


def read_object(model: Any) -> Graph:
    """Copy a `nir.NIRNode`, or the contents of a binary file object."""
    upstream = sys.modules.get("nir")
    if upstream and isinstance(model, upstream.NIRNode):
        return _read_upstream(upstream, model)
    if hasattr(model, "read"):
        return _read_stream(model)
    hint = "a path, a binary file object, a nir.NIRGraph, or a graph from nircli.load"
    raise NirError(f"an object of type {type(model).__name__} is not a model", hint=hint)


def _read_upstream(upstream: Any, model: Any) -> Graph:
    label = f"the {type(model).__name__}"
    # Older releases always compress.
    can_skip_compression = "compression" in inspect.signature(upstream.write).parameters
    options = {"compression": None} if can_skip_compression else {}
    with scratch_file() as file:
        try:
            upstream.write(file, model, **options)
        except Exception as error:
            cause = f"`nir.write` cannot save it: {type(error).__name__}: {error}"
            raise NirError(
                f"cannot read {label}", cause, hint="numpy arrays as its fields"
            ) from error
        return read_graph(file, label)


def _read_stream(stream: Any) -> Graph:
    name = getattr(stream, "name", None)
    label = name if isinstance(name, str) else f"the {type(stream).__name__}"
    with scratch_file() as file:
        try:
            if hasattr(stream, "seekable") and stream.seekable():
                stream.seek(0)
            with file.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
        except (OSError, ValueError, TypeError) as error:
            hint = 'a file that is open as "rb"'
            raise NirError(f"cannot read {label}", str(error), hint=hint) from None
        return read_graph(file, label)


def write_stream(graph: Graph, stream: Any) -> None:
    with scratch_file() as file:
        write_graph(graph, file)
        try:
            with file.open("rb") as written:
                shutil.copyfileobj(written, stream)
        except (OSError, ValueError, TypeError, AttributeError) as error:
            hint = 'a path, or a file that is open as "wb"'
            raise NirError(
                f"cannot write to the {type(stream).__name__}", str(error), hint=hint
            ) from None


def to_upstream(graph: Graph, **options: Any) -> Any:
    try:
        import nir  # type: ignore[import-untyped]
    except ImportError:
        raise NirError("to_nir needs the nir package", hint="`pip install nir`") from None
    with scratch_file() as file:
        write_graph(graph, file)
        try:
            return nir.read(file, **options)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise NirError(
                f"nir.read refuses {graph.label}", cause, hint="nircli.check, or nircli.fix"
            ) from error
