"""Finding the models in a folder, on disk or in git, or by a wildcard."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from nircli.errors import NirError
from nircli.model.names import natural_key


class Folder(NamedTuple):
    """`models` has the name to open for each path below it."""

    name: str
    models: dict[str, str]


def as_folder(name: str) -> Folder | None:
    if Path(name).is_dir():
        return Folder(name, {path: str(Path(name, path)) for path in models_in(Path(name))})
    from nircli.git.revisions import in_git

    if (parts := in_git(name)) is None:
        return None
    from nircli.git.objects import models_at

    if (paths := models_at(*parts)) is None:
        return None
    start = name if name.endswith((":", "/")) else f"{name}/"
    return Folder(name, {path: start + path for path in paths})


def with_wildcards_expanded(names: Iterable[str]) -> Iterator[str]:
    """The shells of Windows leave `*.nir` to the program. A file of that very name wins."""
    for name in names:
        matches = [] if os.path.lexists(name) else glob.glob(name, recursive=True)  # noqa: PTH207
        yield from sorted(matches, key=natural_key) or [name]


def models_in(folder: Path) -> Iterator[str]:
    """Every `*.nir` at any depth, relative to `folder`."""

    def refuse(error: OSError) -> None:
        raise NirError(f"cannot list {error.filename}", str(error.strerror), hint="check its mode")

    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if name != ".git"]
        for name in files:
            if name.lower().endswith(".nir"):
                yield Path(parent, name).relative_to(folder).as_posix()


def with_folders_listed(names: Iterable[str]) -> Iterator[str]:
    for name in with_wildcards_expanded(names):
        if (folder := as_folder(name)) is None:
            yield name
        elif folder.models:
            yield from (folder.models[path] for path in sorted(folder.models, key=natural_key))
        else:
            raise NirError(f"there is no *.nir file in {name}", hint="check the path")
