"""Git LFS: history holds a short pointer in place of each model."""

from pathlib import Path

from nircli.errors import NirError
from nircli.git.process import GitError, git

_POINTER_START = b"version https://git-lfs"
_MOST_POINTER_BYTES = 1024


def read_pointer(file: Path) -> str | None:
    """Return the text of `file`, if that is a pointer."""
    with file.open("rb") as stream:
        head = stream.read(_MOST_POINTER_BYTES)
    return head.decode("ascii", "replace") if head.startswith(_POINTER_START) else None


def smudge(pointer: str, into: Path, label: str) -> None:
    """Write the model behind `pointer`, which Git LFS downloads if it has to."""
    try:
        with into.open("wb") as stream:
            always = {"GIT_LFS_SKIP_SMUDGE": "0"}
            git("lfs", "smudge", stdin=pointer, stdout=stream, environment=always)
    except GitError:
        raise NirError(
            f"cannot read {label}",
            "it is a Git LFS pointer, and Git LFS could not supply the model",
            hint="install git-lfs, or ask it why with `git lfs logs last`",
        ) from None


def clean(model: Path, path: str) -> str:
    """Store `model` in Git LFS, and return its pointer."""
    try:
        with model.open("rb") as stream:
            return git("lfs", "clean", stdin=stream) + "\n"
    except GitError as error:
        raise NirError(
            f"cannot store {path} in Git LFS", *error.details, hint="`git lfs env`, and free space"
        ) from None
