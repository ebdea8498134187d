"""The settings that make git call `nir` for `*.nir`: config keys, and one line of attributes."""

import os
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from nircli.errors import NirError
from nircli.git.process import GitError, git
from nircli.storage.atomic import replacing

# `filter` is never set, so that Git LFS keeps working.
ATTRIBUTES = "*.nir diff=nir merge=nir"
_GLOBAL_FILE = "core.attributesFile"


@dataclass(frozen=True)
class Scope:
    """Where the settings go: this repository, or all repositories of this user."""

    flag: str
    attributes_file: Path


def find_scope(*, is_global: bool) -> Scope:
    if is_global:
        xdg = os.environ.get("XDG_CONFIG_HOME")
        # Git expands the ~ itself. On Windows, its home folder need not be the one of Python.
        default = f"--default={xdg or '~/.config'}/git/attributes"
        file = git("config", "--global", "--includes", "--path", default, _GLOBAL_FILE)
        return Scope("--global", Path(file))
    try:
        # This file wins over an LFS line in the tracked .gitattributes, and needs no commit.
        return Scope("--local", Path(git("rev-parse", "--git-path", "info/attributes")))
    except GitError as error:
        raise NirError(
            "there is no git repository here",
            *(f"git says: {said}" for said in error.details[:1]),
            hint="run this inside a repository, or add --global",
        ) from None


def install(scope: Scope) -> bool:
    """Set the keys and then add the line that uses them. Return whether anything changed."""
    stale = {key: value for key, value in _keys().items() if _configured(scope, key) != value}
    for key, value in stale.items():
        git("config", scope.flag, "--replace-all", key, value)
    lines = _read_lines(scope)
    if any(map(_is_ours, lines)):
        return bool(stale)
    if lines and not lines[-1].endswith(b"\n"):
        lines.append(b"\n")
    _write_lines(scope, [*lines, f"{ATTRIBUTES}\n".encode()])
    return True


def uninstall(scope: Scope) -> bool:
    """Remove the line and the keys. Return whether there were any."""
    lines = _read_lines(scope)
    if has_line := any(map(_is_ours, lines)):
        _write_lines(scope, [line for line in lines if not _is_ours(line)])
    present = [key for key in _keys() if _configured(scope, key)]
    for key in present:
        git("config", scope.flag, "--unset-all", key)
    return has_line or bool(present)


def is_overridden() -> bool:
    """Return whether the repository here, if there is one, gives `*.nir` to other drivers."""
    try:
        answers = git("check-attr", "diff", "merge", "--", "model.nir")
    except GitError:
        return False
    return not all(answer.endswith(": nir") for answer in answers.splitlines())


def _keys() -> dict[str, str]:
    # The full path works in an editor that has not activated the environment. With -P, no file
    # of the repository is ever imported in place of a library.
    nir = f"{shlex.quote(sys.executable)} -P -m nircli git"
    merge = f"{nir.replace('%', '%%')} merge-driver"
    return {
        "diff.nir.command": f"{nir} diff-driver --",
        "diff.nir.textconv": f"{nir} textconv --",
        # A hunk is headed by its node's line, which is a path, two spaces and a type.
        "diff.nir.xfuncname": "^(([^ ]+ )+ [^ ]+)$",
        "merge.nir.name": "NIR models, field by field",
        "merge.nir.driver": f"{merge} -- %O %A %B %P",
        "merge.nir.recursive": "nir-ancestors",
        "merge.nir-ancestors.name": "NIR models, when two commits have several common ancestors",
        "merge.nir-ancestors.driver": f"{merge} --ancestors -- %O %A %B %P",
    }


def _configured(scope: Scope, key: str) -> str:
    return git("config", scope.flag, "--default=", "--get", key)


def _is_ours(line: bytes) -> bool:
    return line.split() == ATTRIBUTES.encode().split()


def _read_lines(scope: Scope) -> list[bytes]:
    file = scope.attributes_file
    return file.read_bytes().splitlines(keepends=True) if file.exists() else []


def _write_lines(scope: Scope, lines: list[bytes]) -> None:
    file = scope.attributes_file
    if not lines and not file.is_symlink():
        file.unlink()
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file) as stream:
        stream.writelines(lines)
