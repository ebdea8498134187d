"""`nir rewire`."""

import click

from nircli.cli.base import FILE, nir_command
from nircli.cli.support.editing import (
    Destination,
    all_option,
    carry_out,
    edit_options,
)

_EXAMPLES = """
    nir rewire m.nir --node lif2 --with lif1 --prune -o shorter.nir
    nir rewire m.nir --node lif2 --with lif1 --except probe --dry-run
"""


@nir_command("rewire", examples=_EXAMPLES)
@click.argument("file", type=FILE)
@click.option("--node", required=True, metavar="OLD", help="The node that loses its users.")
@click.option(
    "--with", "new", required=True, metavar="NEW", help="The node that they read instead."
)
@click.option(
    "--except", "spare", multiple=True, metavar="USER", help="Do not change this user. Repeatable."
)
@click.option(
    "--prune", is_flag=True, help="Remove the nodes that this cuts off from every Output."
)
@all_option
@edit_options
def command(
    file: str,
    node: str,
    new: str,
    spare: tuple[str, ...],
    prune: bool,
    every: bool,
    destination: Destination,
) -> int:
    """Make the users of one node read another instead.

    Both must be in one graph, and have the same output shape. If NEW itself reads OLD, it still
    does afterwards.
    """
    from nircli.rewrite.edits.rewiring import rewire
    from nircli.storage.reader import read_graph

    with read_graph(file) as root:
        edit = rewire(root, node, new, spare, prune=prune, every=every, force=destination.force)
        return carry_out(edit, destination)
