"""The files that git hands to a driver, any of which may be a Git LFS pointer."""

import os
from pathlib import Path

from nircli import watchdog
from nircli.git import lfs
from nircli.model.graph import Graph
from nircli.storage.atomic import replacing
from nircli.storage.reader import read_graph
from nircli.storage.scratch import scratch_file
from nircli.storage.writer import write_graph


def read_version(file: str, label: str) -> Graph:
    """Read the model in `file`, or the one that it points to."""
    if not (pointer := lfs.read_pointer(Path(file))):
        return read_graph(file, label)
    with scratch_file() as model:
        lfs.smudge(pointer, model, label)
        return read_graph(model, label)


def write_merged(graph: Graph, base: str, ours: str, theirs: str, path: str) -> None:
    """Replace `ours` with the merged model, or with its pointer if `path` is in Git LFS."""
    # A move into or out of Git LFS is merged like any other change.
    deciding_side = theirs if _is_pointer(ours) == _is_pointer(base) else ours
    if not _is_pointer(deciding_side):
        write_graph(graph, ours)
        return
    with scratch_file() as model:
        write_graph(graph, model)
        watchdog.note_temporary(str(model))  # the writer noted its own file in place of this
        pointer = lfs.clean(model, path)
    with replacing(ours) as stream:
        stream.write(os.fsencode(pointer))


def _is_pointer(file: str) -> bool:
    return lfs.read_pointer(Path(file)) is not None
