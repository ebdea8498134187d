"""Finding the models in a folder, on disk or in git, or by a wildcard."""

import glob
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nircli.errors import NirError
from nircli.model.names import natural_key


@dataclass(frozen=True)
class Folder:
    """A folder of models. In git it has `paths`; on disk it is listed only when needed."""

    name: str
    paths: list[str] | None = None

    def file(self, path: str) -> str:
        """Return the name by which to open a path below it."""
        if self.paths is None:
            return Path(self.name, path).as_posix()
        return self.name + path if self.name.endswith((":", "/")) else f"{self.name}/{path}"

    @cached_property
    def models(self) -> dict[str, str]:
        paths = models_in(Path(self.name)) if self.paths is None else self.paths
        return {path: self.file(path) for path in paths}


def as_folder(name: str) -> Folder | None:
    if Path(name).is_dir():
        return Folder(name)
    from nircli.git.revisions import in_git

    if (parts := in_git(name)) is None:
        return None
    from nircli.git.objects import models_at

    return None if (paths := models_at(*parts)) is None else Folder(name, paths)


def with_wildcards_expanded(names: Iterable[str]) -> Iterator[str]:
    """Expand `*.nir`, which Windows shells do not. A file with exactly that name comes first."""
    for name in names:
        matches = [] if os.path.lexists(name) else glob.glob(name, recursive=True)  # noqa: PTH207
        yield from sorted(matches, key=natural_key) or [name]


def models_in(folder: Path) -> Iterator[str]:
    """Every `*.nir` at any depth, relative to `folder`."""

    def refuse(error: OSError) -> None:
        raise NirError(
            f"cannot list {error.filename}", str(error.strerror), hint="check its permissions"
        )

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
