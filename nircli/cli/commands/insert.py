"""`nir insert`."""

from typing import Any

import click

from nircli.cli.base import FILE, nir_command
from nircli.cli.support.editing import Destination, carry_out, edit_options
from nircli.cli.support.replacement import replacement, replacement_options

_EXAMPLES = """
    nir insert m.nir --after fc1 --name x2 --type Scale --set scale=2 -o new.nir
    nir insert m.nir --after lif1 --name fc --from b.nir --from-node 2 --dry-run
    nir insert m.nir --after lif1 --name block --from b.nir --from-node / -o n.nir
"""


@nir_command("insert", examples=_EXAMPLES)
@click.argument("file", type=FILE)
@click.option("--after", required=True, metavar="PATH", help="The node that the new one reads.")
@click.option("--name", required=True, metavar="NAME", help="The new node's name.")
@replacement_options
@edit_options
def command(file: str, after: str, name: str, destination: Destination, **wanted: Any) -> int:
    """Put a new node between a node and all its users.

    The new node takes its shape from its place, so a number is enough for each field.
    """
    from nircli.rewrite.edits.replacing import insert_node
    from nircli.storage.reader import read_graph

    with read_graph(file) as root, replacement(**wanted) as new:
        return carry_out(insert_node(root, after, name, new), destination)
