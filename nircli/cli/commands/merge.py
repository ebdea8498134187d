"""`nir merge`."""

import click

from nircli import ledger
from nircli.cli import output
from nircli.cli.base import FILE, nir_command

_EXAMPLES = """
    nir merge base.nir ours.nir theirs.nir -o merged.nir
    nir merge v1.0:model.nir main:model.nir tuning:model.nir -o model.nir
    nir merge :1:model.nir :2:model.nir :3:model.nir --prefer ours -o model.nir
"""


@nir_command("merge", examples=_EXAMPLES)
@click.argument("base", type=FILE)
@click.argument("ours", type=FILE)
@click.argument("theirs", type=FILE)
@click.option(
    "-o", "--output", "out", type=FILE, metavar="OUT", required=True, help="Write the result here."
)
@click.option(
    "--prefer",
    type=click.Choice(["ours", "theirs"]),
    help="Take this side where both changed one thing, or one changed what the other removed.",
)
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json"]),
    default="text",
    help="How to print the result.",
)
def command(
    base: str, ours: str, theirs: str, out: str, prefer: str | None, output_format: str
) -> int:
    """Combine two sets of changes to one model.

    OURS and THEIRS both started from BASE. Each is a file or a git object (REV:path). The merge
    goes field by field and edge by edge, and follows renames. On a conflict it lists what each
    version holds, writes nothing and exits 1.
    """
    from nircli.cli.support.merging import merging
    from nircli.git.revisions import open_model
    from nircli.merge.versions import PerVersion, Version
    from nircli.render.json.merge import merge_json
    from nircli.render.terminal.merge import advice_lines, merge_lines
    from nircli.storage.writer import write_graph

    output.refuse_stream(out)
    files = PerVersion(base, ours, theirs)
    preferred = Version(prefer) if prefer else None
    with merging(base, lambda side: open_model(files[side]), preferred) as merge:
        # Make the text first, since writing may close the files that it reads from.
        document = merge_json(merge, out) if output_format == "json" else None
        lines = [] if document else merge_lines(merge, out, output.width())
        if merge.graph is not None:
            write_graph(merge.graph, out)
            ledger.note_written_model()
    if document:
        output.emit_json(document)
    else:
        output.emit([*lines, *advice_lines(merge, output.width())])
    return 0 if merge.graph is not None else 1
