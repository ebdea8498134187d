"""`nir nest`."""

import click

from nircli.cli.base import FILE, nir_command
from nircli.cli.support.editing import (
    Destination,
    carry_out,
    edit_options,
    nodes_option,
)

_EXAMPLES = """
    nir nest m.nir --node "lif1.*" --name lif1 --in-place
    nir nest m.nir --node fc1 --node lif1 --name encoder -o new.nir
"""


@nir_command("nest", examples=_EXAMPLES)
@click.argument("file", type=FILE)
@nodes_option
@click.option("--name", required=True, metavar="NAME", help="The new subgraph's name.")
@edit_options
def command(file: str, nodes: tuple[str, ...], name: str, destination: Destination) -> int:
    """Move some nodes into a new subgraph.

    Names lose the prefix "NAME.", so this undoes `nir flatten`.
    """
    from nircli.rewrite.edits.nesting import nest
    from nircli.storage.reader import read_graph

    with read_graph(file) as root:
        return carry_out(nest(root, nodes, name), destination)
