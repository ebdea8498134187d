"""Finding and reading `REV:path` in the repository of the working directory."""

import posixpath
from typing import NamedTuple

from nircli.errors import NirError, near_names
from nircli.git import lfs
from nircli.git.process import GitError, git
from nircli.model.graph import Graph
from nircli.storage.reader import read_graph
from nircli.storage.scratch import scratch_file


class _Object(NamedTuple):
    id: str
    kind: str
    path: str


def read_object(revision: str, path: str) -> Graph:
    """Read a model as a checkout of `revision` would have it. Closing the graph frees the copy."""
    label = f"{revision}:{path}"
    found = _find(revision, path)
    if found.kind != "blob":
        raise _refusal(label, "it is a directory", hint="the path of a .nir file in it")
    with scratch_file() as file:
        try:
            with file.open("wb") as stream:
                # Git would hold all that Git LFS gives it in memory, so pointers are kept for now.
                keep_pointers = {"GIT_LFS_SKIP_SMUDGE": "1"}
                arguments = "--filters", f"--path={found.path}", found.id
                git("cat-file", *arguments, stdout=stream, environment=keep_pointers)
        except GitError as error:
            raise _refusal(
                label, *error.details, hint="`git fsck`, or more room in TMPDIR"
            ) from None
        if pointer := lfs.read_pointer(file):
            lfs.smudge(pointer, file, label)
        return read_graph(file, label)


def models_at(revision: str, path: str) -> list[str] | None:
    """List every `*.nir` below a directory of `revision`. Return None if it is no directory."""
    try:
        found = _find(revision, path)
    except NirError:
        return None
    if found.kind != "tree":
        return None
    models = []
    for entry in git("ls-tree", "-rz", "--full-tree", found.id).split("\0"):
        about, _, name = entry.partition("\t")
        # A submodule is a commit here, whatever its name.
        if " blob " in about and name.lower().endswith(".nir"):
            models.append(name)
    return models


def _find(revision: str, path: str) -> _Object:
    """Find a file or a directory in a revision.

    As in git, `path` starts at the repository's root unless it begins with `./` or `../`. If the
    root has no such file, the working directory is tried too.
    """
    label = f"{revision}:{path}"
    try:
        prefix = git("rev-parse", "--show-prefix")
    except GitError as error:
        raise _refusal(
            label,
            "there is no such file, and no git repository here to look in",
            *(f"git says: {said}" for said in error.details[:1]),
            hint="check the path, or run this inside the repository",
        ) from None
    starts = [prefix] if path.partition("/")[0] in (".", "..") else ["", prefix]
    for start in dict.fromkeys(starts):
        place = posixpath.normpath(start + path)
        if place.partition("/")[0] == "..":
            raise _refusal(label, "that path is outside the repository", hint="a path inside it")
        if found := _look_up(revision, "" if place == "." else place):
            return found
    raise _not_found(revision, path)


def _look_up(revision: str, path: str) -> _Object | None:
    try:
        answer = git("cat-file", "--batch-check", "--follow-symlinks", stdin=f"{revision}:{path}\n")
    except GitError:
        return None
    match answer.split(" "):
        case [object_id, "blob" | "tree" as kind, size] if size.isdigit():
            return _Object(object_id, kind, path)
    return None


def _not_found(revision: str, path: str) -> NirError:
    label, is_index = f"{revision}:{path}", revision.partition(":")[0] == ""
    try:
        if is_index:
            names = git("ls-files", "-z", "--full-name", ":/")
        else:
            names = git("ls-tree", "-rz", "--full-tree", "--name-only", "--", revision)
    except GitError:
        hint = "`git log --oneline` or `git branch --all` for the revisions that there are"
        if git("rev-parse", "--is-shallow-repository") == "true":
            hint = "`git fetch --unshallow`, since this clone lacks older commits"
        cause = f"there is no such file, and git knows no revision '{revision}'"
        return _refusal(label, cause, hint=hint)
    if not is_index and path in names.split("\0"):
        return _refusal(
            label, "it is a submodule, or a link that leads nowhere", hint="a model's path"
        )
    near = near_names(path, (name for name in names.split("\0") if name.endswith(".nir")))
    others = [f"{revision}:{name}" for name in near if name != path]
    holder = f"the revision '{revision}'"
    if is_index:
        holder = f"stage {revision[1:] or 0} of the index"
    return _refusal(
        label,
        f"{holder} has no file {path}",
        hint=" or ".join(others) or "a path from the root of the repository",
    )


def _refusal(label: str, *cause: str, hint: str) -> NirError:
    return NirError(f"cannot read {label}", *cause, hint=hint)
