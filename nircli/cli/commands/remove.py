"""`nir remove`."""

import click

from nircli.cli.base import FILE, nir_command
from nircli.cli.support.editing import (
    Destination,
    all_option,
    carry_out,
    edit_options,
    node_option,
)

_EXAMPLES = """
    nir remove m.nir --node gain --in-place
    nir remove m.nir --node type:Delay --all --dry-run
"""


@nir_command("remove", examples=_EXAMPLES)
@click.argument("file", type=FILE)
@node_option
@all_option
@edit_options
def command(file: str, node: str, every: bool, destination: Destination) -> int:
    """Remove a node, and join its producers to its users."""
    from nircli.rewrite.edits.rewiring import remove
    from nircli.storage.reader import read_graph

    with read_graph(file) as root:
        return carry_out(remove(root, node, every), destination)
