"""The commands that git calls. They read no configuration: tolerances and ignores never apply."""

import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import click

from nircli.cli import output
from nircli.cli.support.git_shield import shielded
from nircli.errors import NirError
from nircli.merge.versions import PerVersion
from nircli.printable import shell_word

_NO_FILE = "/dev/null"
_SYMLINK, _SUBMODULE = "120000", "160000"


@click.command("diff-driver", hidden=True)
@click.argument("arguments", nargs=-1, required=True)
def diff_driver(arguments: tuple[str, ...]) -> int:
    """For `git diff`: PATH [OLD ID MODE NEW ID MODE [NEW_PATH [MESSAGE]]]."""
    if len(arguments) not in (1, 7, 8, 9):
        raise click.UsageError("git calls this with 1, 7 or 9 arguments")
    shielded(lambda: _diff(*arguments), lambda error: output.emit_plain(*error.lines()))
    return 0


def _diff(path: str, *arguments: str) -> None:
    if not arguments:
        output.emit_plain(f"* Unmerged path {path}")
        return
    old, _, old_mode, new, _, new_mode, *renaming = arguments
    old, new = (_NO_FILE if output.is_null(file) else file for file in (old, new))
    labels = f"a/{path}", f"b/{renaming[0] if renaming else path}"
    output.emit_plain(f"diff --nir {labels[0]} {labels[1]}")
    if len(renaming) == 2:
        message = renaming[1].splitlines()
        output.emit_plain(*(line for line in message if not line.startswith("index ")))
    if _NO_FILE in (old, new):
        output.emit_plain("new file" if old == _NO_FILE else "deleted file")
    elif old_mode != new_mode:
        output.emit_plain(f"old mode {old_mode}", f"new mode {new_mode}")
    if {_SYMLINK, _SUBMODULE}.isdisjoint((old_mode, new_mode)):
        _compare((old, new), labels)
    for mark, file, mode in (("-", old, old_mode), ("+", new, new_mode)):
        if mode == _SYMLINK:
            output.emit_plain(f"{mark} a link to {os.fsdecode(Path(file).read_bytes())}")
        elif mode == _SUBMODULE:
            output.emit_plain(f"{mark} {os.fsdecode(Path(file).read_bytes()).strip()}")


def _compare(files: tuple[str, str], labels: tuple[str, str]) -> None:
    from nircli.compare.diff import diff_graphs
    from nircli.git.driver_files import read_version
    from nircli.render.terminal.diff import diff_lines

    _use_colour_as_git_does()
    with ExitStack() as opened:
        a, b = (
            None if file == _NO_FILE else opened.enter_context(read_version(file, label))
            for file, label in zip(files, labels, strict=True)
        )
        output.emit(diff_lines(diff_graphs(a, b), output.width()))


def _use_colour_as_git_does() -> None:
    from nircli.git.process import git

    is_seen = output.is_terminal(sys.stdout) or "GIT_PAGER_IN_USE" in os.environ
    is_auto = is_seen and not os.environ.get("NO_COLOR")
    wanted = git("config", "--get-colorbool", "color.diff", str(is_auto).lower()) == "true"
    output.use_colour("always" if wanted else "never")


@click.command("textconv", hidden=True)
@click.argument("file")
def textconv(file: str) -> int:
    """For `git log -p` and `git show`: the model as text."""

    def convert() -> None:
        from nircli.git.driver_files import read_version
        from nircli.render.textconv import model_text

        with read_version(file, "this version") as graph:
            output.emit_document(model_text(graph))

    def explain(error: NirError) -> None:
        import hashlib

        # Two damaged versions must not read alike, or git would hide the commit between them.
        with Path(file).open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        output.emit_plain(*NirError(error.message, *error.details, f"sha256 {digest}").lines())

    shielded(convert, explain)
    return 0


@click.command("merge-driver", hidden=True)
@click.option("--ancestors", is_flag=True)
@click.argument("base")
@click.argument("ours")
@click.argument("theirs")
@click.argument("path")
def merge_driver(base: str, ours: str, theirs: str, path: str, ancestors: bool) -> int:
    """For `git merge`: the result replaces OURS, which a failure leaves as it was."""

    def on_failure(error: NirError) -> bool:
        if ancestors:
            _fall_back_to_base(base, ours)
        raise error

    files = PerVersion(base, ours, theirs)
    is_merged = shielded(lambda: _merge(files, path, is_quiet=ancestors), on_failure)
    if ancestors and not is_merged:
        _fall_back_to_base(base, ours)
    return 0 if is_merged else 1


def _merge(files: PerVersion[str], path: str, *, is_quiet: bool) -> bool:
    """Merge into our file, and return whether that could be done."""
    from nircli.cli.support.merging import merging
    from nircli.git.driver_files import read_version, write_merged
    from nircli.render.terminal.merge import advice_lines, merge_lines

    with merging(files.base, lambda side: read_version(files[side], f"{path} ({side})")) as merge:
        lines = merge_lines(merge, path, output.width())
        if merge.graph is not None:
            write_merged(merge.graph, files.base, files.ours, files.theirs, path)
    if not is_quiet:
        output.emit([*lines, *advice_lines(merge, output.width(), _merge_command(path))])
    return merge.graph is not None


def _fall_back_to_base(base: str, ours: str) -> None:
    """Give git the base in place of two common ancestors that could not be merged.

    Git uses OURS as the base of the real merge. Left as it is, it would hide that side's changes.
    """
    shutil.copyfile(base, ours)


def _merge_command(path: str) -> str:
    """Return the command that merges the three stages of a conflict by hand."""
    # Git runs a driver at the repository's root, and says where the user is.
    nearby = os.path.relpath(path, os.environ.get("GIT_PREFIX") or os.curdir)
    stages = [f":{stage}:{path}" for stage in (1, 2, 3)]
    words = ["nir", "merge", *stages, "-o", Path(nearby).as_posix()]
    return " ".join(map(shell_word, words))
