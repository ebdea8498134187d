"""`nir flatten`."""

import click

from nircli.cli.base import FILE, nir_command
from nircli.cli.support.editing import Destination, carry_out, edit_options

_EXAMPLES = """
    nir flatten m.nir -o flat.nir
"""


@nir_command("flatten", examples=_EXAMPLES)
@click.argument("file", type=FILE)
@edit_options
def command(file: str, destination: Destination) -> int:
    """Inline every subgraph, naming its nodes outer.inner."""
    from nircli.rewrite.edits.nesting import flatten
    from nircli.storage.reader import read_graph

    with read_graph(file) as root:
        return carry_out(flatten(root), destination)
