"""`nir stamp`."""

import click

from nircli.cli.base import FILE, nir_command
from nircli.cli.support.editing import Destination, carry_out, edit_options

_EXAMPLES = """
    nir stamp m.nir --in-place
    nir diff old.nir m.nir --by identity
"""


@nir_command("stamp", examples=_EXAMPLES)
@click.argument("file", type=FILE)
@edit_options
def command(file: str, destination: Destination) -> int:
    """Give each node an id that follows it through edits.

    `nir diff --by identity` pairs nodes by these ids. They are random, and stored at
    metadata/nir_id. A node that has one keeps it. Release 1.0.4 of the `nir` library cannot read a
    stamped file.
    """
    from nircli.rewrite.edits.stamping import stamp
    from nircli.storage.reader import read_graph

    with read_graph(file) as root:
        return carry_out(stamp(root), destination)
