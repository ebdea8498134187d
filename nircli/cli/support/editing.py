"""What the commands that write a model share: where it goes, the guard, the diff and the log."""

import functools
import json
import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nircli import ledger
from nircli.cli import output
from nircli.cli.base import FILE
from nircli.errors import NirError, listing

if TYPE_CHECKING:
    from nircli.render.terminal.lines import Line
    from nircli.rewrite.edit import Edit

_Command = Callable[..., int]
_SELECTOR = "A path, a glob, type:TYPE or id:PREFIX."

node_option = click.option("--node", required=True, metavar="SELECTOR", help=_SELECTOR)
nodes_option = click.option(
    "--node",
    "nodes",
    required=True,
    multiple=True,
    metavar="SELECTOR",
    help=f"{_SELECTOR} Repeatable.",
)
all_option = click.option(
    "--all", "every", is_flag=True, help="Edit every node that --node matches."
)


@dataclass(frozen=True)
class Destination:
    """Where the result of an edit goes.

    `path` is None for a dry run.
    """

    file: str
    path: str | None
    force: bool
    log: str | None


def edit_options(command: _Command) -> _Command:
    """For a command with the argument `file`: adds the shared flags, passed as `destination`."""

    @click.option("-o", "--output", "out", type=FILE, metavar="OUT", help="Write the result here.")
    @click.option("--in-place", is_flag=True, help="Replace the file with the result.")
    @click.option("--dry-run", is_flag=True, help="Print the diff, and write nothing.")
    @click.option("--force", is_flag=True, help="Write it even if it adds an error.")
    @click.option(
        "--log", type=FILE, metavar="FILE", help="List changed connections as JSON lines."
    )
    @functools.wraps(command)
    def with_destination(
        out: str | None, in_place: bool, dry_run: bool, force: bool, log: str | None, **rest: Any
    ) -> int:
        if (out is not None) + in_place + dry_run != 1:
            raise click.UsageError("give exactly one of -o OUT, --in-place and --dry-run")
        output.refuse_stream(out)
        path = rest["file"] if in_place else out
        if log is not None and log != "-":
            _check_log(log, [rest["file"], path, rest.get("source"), rest.get("second")])
        return command(destination=Destination(rest["file"], path, force, log), **rest)

    return with_destination


def _check_log(log: str, models: Iterable[str | None]) -> None:
    """Refuse a log that cannot be written, before any work is done."""
    if any(model and os.path.realpath(model) == os.path.realpath(log) for model in models):
        raise NirError(f"cannot write the log to {log}", "that is a model", hint="another name")
    path = Path(log)
    holder = path if path.exists() else path.parent
    if path.is_dir() or not path.parent.is_dir() or not os.access(holder, os.W_OK):
        cause = "it is not a writable file in a folder that exists"
        raise NirError(f"cannot write the log to {log}", cause, hint="another path")


def carry_out(edit: "Edit", destination: Destination, more: "Iterable[Line]" = ()) -> int:
    """Guard the edit, write it, and print its diff and notes, then `more`."""
    from nircli.render.terminal.diff import diff_lines
    from nircli.render.terminal.edit import note_lines
    from nircli.render.terminal.lines import QUIET, line
    from nircli.rewrite.edit import RemarkKind, storage_details
    from nircli.rewrite.guard import guard, newly_unknown_to_1_0_4
    from nircli.rewrite.keeping import with_reading_kept
    from nircli.storage.writer import write_graph

    # The diff is of what was asked for. A note tells of a reading that had to be recorded.
    report = edit.report()
    width = output.width()
    path = destination.path
    edit = with_reading_kept(edit)
    if not destination.force:
        guard(edit)
    unchanged = report.same and storage_details(edit.before) == storage_details(edit.after)
    diff = [] if report.same else diff_lines(report, width, header=False)
    notes = [*note_lines(edit.notes, width), *more]
    is_logged = destination.log == "-" or bool(destination.log and path)
    with ExitStack() as stack:
        if is_logged:
            # It takes its place after the model, but whatever can fail fails before.
            log = stack.enter_context(output.opened(destination.log))
            entries = "".join(json.dumps(each._asdict()) + "\n" for each in edit.connections)
            log.write(entries.encode())
            log.flush()
        if path is None:
            outcome = "nothing to change" if unchanged else "dry run: nothing was written"
        elif unchanged and os.path.realpath(path) == os.path.realpath(destination.file):
            outcome = f"nothing to change: {path} is left alone"
        else:
            write_graph(edit.after, path)
            ledger.note_written_model()
            outcome = f"nothing to change: wrote a copy to {path}" if unchanged else f"wrote {path}"
    output.emit([*diff, *notes, line((outcome, QUIET))])
    if any(note.kind is RemarkKind.STAMPED for note in edit.notes):
        output.warn("nir 1.0.4, which Sinabs and Rockpool pin, cannot read a stamped file")
    elif unknown := newly_unknown_to_1_0_4(edit):
        output.warn(f"nir 1.0.4 cannot read the result, because of {listing(unknown, 3)}")
    return 0
