"""`nir origin`."""

from typing import Any

import click

from nircli.cli import output
from nircli.cli.base import FILE, format_option, nir_command, was_typed
from nircli.cli.support import run_options
from nircli.cli.support.data_options import input_from, input_options
from nircli.cli.support.editing import Destination, carry_out

_EXAMPLES = """
    nir origin model.nir
    nir origin model.nir --trained-in snntorch --reset zero --in-place
    nir origin model.nir --input x.npy --expect spikes.npy --in-place
    nir origin model.nir --readout lif2:v --decode max --bin 10ms -o scored.nir
"""


@nir_command("origin", examples=_EXAMPLES)
@click.argument("file", type=FILE)
@run_options.reading_flags()
@input_options
@run_options.scoring_flags
@run_options.expect_flag
@click.option("-o", "--output", "out", type=FILE, metavar="OUT", help="Record it in a new file.")
@click.option("--in-place", is_flag=True, help="Record it in the file.")
@click.option("--dry-run", is_flag=True, help="Print what would be recorded, and write nothing.")
@format_option("text", "json")
def command(file: str, out: str | None, in_place: bool, dry_run: bool, **flags: Any) -> int:
    """Say how a model was trained, find that from a recording, and record it.

    A file does not hold its framework, time step or reset. This says what is known and what is
    assumed. With -o or --in-place it records the flags that you give, for every later command.
    With --input and --expect it finds the reading that reproduces the recording, or exits 1.
    """
    from nircli.data.options import DataOptions
    from nircli.git.revisions import open_model
    from nircli.render.terminal.origin import origin_lines
    from nircli.storage.reader import read_graph
    from nircli.workflows.origin import OriginRequest, origin_edit, origin_of

    if (out is not None) + in_place + dry_run > 1:
        raise click.UsageError("give only one of -o OUT, --in-place and --dry-run")
    output.refuse_stream(out)
    is_edit, is_json = out is not None or in_place or dry_run, flags["output_format"] == "json"
    if is_edit and is_json:
        raise click.UsageError(
            "--format json is for showing the origin, and an edit prints its diff"
        )
    expect = run_options.recordings_from(flags)
    # Configured input is of no use without a recording.
    data = input_from(flags) if expect or was_typed("input") else DataOptions()
    request = OriginRequest(
        run_options.reading_from(flags),
        data,
        flags["readout"],
        flags["decode"],
        flags["bin"],
        expect,
    )
    with (read_graph if is_edit else open_model)(file) as root:
        report = origin_of(root, request)
        if is_json:
            output.emit_json(report.to_dict(), None)
            return int(report.failed)
        lines = list(origin_lines(report, output.width(), has_advice=not is_edit))
        if report.failed or not is_edit:
            output.emit(lines)
            return int(report.failed)
        destination = Destination(file, file if in_place else out, force=False, log=None)
        return carry_out(origin_edit(root, request, report), destination, lines)
