"""`nir fix`."""

import click

from nircli.cli import output
from nircli.cli.base import FILE, active_config, nir_command
from nircli.cli.support.editing import Destination, carry_out, edit_options

_EXAMPLES = """
    nir fix model.nir --dry-run
    nir fix model.nir --in-place
    nir fix model.nir --for-nir 1.0.4 -o for-sinabs.nir
"""


@nir_command("fix", examples=_EXAMPLES)
@click.argument("file", type=FILE)
@click.option(
    "--for-nir",
    type=click.Choice(["1.0.4"]),
    help="Also drop the defaults and ids that this release cannot read.",
)
@edit_options
def command(file: str, for_nir: str | None, destination: Destination) -> int:
    """Fix the findings that have only one right fix.

    It broadcasts 0-d fields, strips batch and time axes, infers empty and absent shapes, fixes a
    Flatten that counted the batch axis, and redirects edges that can only mean one node. It lists
    the other findings, and does not guess at them.
    """
    from nircli.cli.support.check_config import check_config
    from nircli.render.terminal.check import left_lines
    from nircli.rewrite.passes.fix import fix_graph
    from nircli.rules.engine import check_graph
    from nircli.rules.settings import Settings
    from nircli.storage.reader import read_graph

    settings = check_config(active_config()).applied(Settings(), file)
    with read_graph(file) as graph:
        fixed = fix_graph(graph, settings, for_nir)
        left = check_graph(fixed.after, settings)
        return carry_out(fixed, destination, list(left_lines(left, output.width())))
