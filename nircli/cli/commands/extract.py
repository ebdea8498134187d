"""`nir extract`."""

import click

from nircli.cli.base import FILE, nir_command
from nircli.cli.support.editing import (
    Destination,
    carry_out,
    edit_options,
    nodes_option,
)

_EXAMPLES = """
    nir extract m.nir --node fc1 --node "lif1*" -o front.nir
    nir extract m.nir --node "encoder/*" -o encoder.nir
"""


@nir_command("extract", examples=_EXAMPLES)
@click.argument("file", type=FILE)
@nodes_option
@edit_options
def command(file: str, nodes: tuple[str, ...], destination: Destination) -> int:
    """Keep some nodes as a model of their own.

    The nodes must be in one graph. Where an edge is cut, they get an Input or an Output.
    """
    from nircli.rewrite.edits.extracting import extract
    from nircli.storage.reader import read_graph

    with read_graph(file) as root:
        return carry_out(extract(root, nodes), destination)
