"""What `nir merge` and git's merge driver share."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from nircli.cli.output import is_null
from nircli.merge.three_way import Merge, merge_graphs
from nircli.merge.versions import BASE, OURS, THEIRS, Version
from nircli.model.graph import Graph


@contextmanager
def merging(
    base: str, read: Callable[[Version], Graph], prefer: Version | None = None
) -> Iterator[Merge]:
    """Merge, and keep the files open for the block. An empty `base` is how git says "none"."""
    is_absent = is_null(base) or (Path(base).is_file() and not Path(base).stat().st_size)
    with ExitStack() as files:
        ancestor = None if is_absent else files.enter_context(read(BASE))
        ours = files.enter_context(read(OURS))
        theirs = files.enter_context(read(THEIRS))
        yield merge_graphs(ancestor, ours, theirs, prefer)
