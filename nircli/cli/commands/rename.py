"""`nir rename`."""

import click

from nircli.cli.base import FILE, nir_command
from nircli.cli.support.editing import Destination, carry_out, edit_options

_EXAMPLES = """
    nir rename m.nir --node 1 --to hidden --in-place
    nir rename m.nir --node lif1/w_rec --to feedback -o new.nir
"""


@nir_command("rename", examples=_EXAMPLES)
@click.argument("file", type=FILE)
@click.option("--node", required=True, metavar="PATH", help="The node to rename.")
@click.option("--to", required=True, metavar="NAME", help="Its new name, in its own graph.")
@edit_options
def command(file: str, node: str, to: str, destination: Destination) -> int:
    """Rename a node, in every edge too."""
    from nircli.rewrite.edits.rewiring import rename
    from nircli.storage.reader import read_graph

    with read_graph(file) as root:
        return carry_out(rename(root, node, to), destination)
