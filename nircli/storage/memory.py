"""Models that are no file: upstream's objects, and streams. Each passes through a scratch file.

So an object means exactly what `nir.write` would save of it. `nir` is imported only on demand.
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
    """Take a copy of a `nir.NIRNode`, or of what is in a binary file object."""
    upstream, kind = sys.modules.get("nir"), type(model).__name__
    if upstream and isinstance(model, upstream.NIRNode):
        with scratch_file() as file:
            is_optional = "compression" in inspect.signature(upstream.write).parameters
            try:
                upstream.write(file, model, **({"compression": None} if is_optional else {}))
            except Exception as error:
                cause = f"`nir.write` cannot save it: {type(error).__name__}: {error}"
                raise NirError(
                    f"cannot read the {kind}", cause, hint="numpy arrays as its fields"
                ) from error
            return read_graph(file, f"the {kind}")
    if not hasattr(model, "read"):
        hint = "a path, a binary file object, a nir.NIRGraph, or a graph from nircli.load"
        raise NirError(f"an object of type {kind} is not a model", hint=hint)
    label = name if isinstance(name := getattr(model, "name", None), str) else f"the {kind}"
    with scratch_file() as file:
        try:
            if getattr(model, "seekable", bool)():
                model.seek(0)
            with file.open("wb") as copy:
                shutil.copyfileobj(model, copy)
        except (OSError, ValueError, TypeError) as error:
            raise NirError(
                f"cannot read {label}", str(error), hint='a file that is open as "rb"'
            ) from None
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
