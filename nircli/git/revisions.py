"""Opening a model by its path, or as `REV:path`. For a path, git is neither imported nor run."""

import os
import re

from nircli.model.graph import Graph
from nircli.storage.reader import read_graph

# A revision is a stage of the index (`:2`), or has colons only in braces (`main@{10:30}`).
_REVISION_AND_PATH = r"(:[0-3]|(?:[^:{\n]|\{[^}\n]*\})*):(.*)"
# No revision starts as these paths do. The last has a drive's letter.
_PATH_START = r"[/.\\]|[A-Za-z]:[/\\]"


def in_git(spec: str) -> tuple[str, str] | None:
    """Return the revision and the path that `spec` names, if it is no file. A file wins."""
    if ":" not in spec or re.match(_PATH_START, spec) or os.path.lexists(spec):
        return None
    parts = re.fullmatch(_REVISION_AND_PATH, spec)
    return (parts[1], parts[2].replace(os.sep, "/")) if parts else None


def open_model(spec: str) -> Graph:
    """Open the model in a file, or in git. Use it in a `with` block."""
    if parts := in_git(spec):
        from nircli.git.objects import read_object

        return read_object(*parts)
    return read_graph(spec)
