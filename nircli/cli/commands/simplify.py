"""`nir simplify`."""

import click

from nircli.cli.base import FILE, nir_command
from nircli.cli.support.editing import Destination, carry_out, edit_options

_EXAMPLES = """
    nir simplify model.nir --dry-run
    nir simplify model.nir -o short.nir
"""


@nir_command("simplify", examples=_EXAMPLES)
@click.argument("file", type=FILE)
@edit_options
def command(file: str, destination: Destination) -> int:
    """Drop what does nothing, and fuse linear nodes.

    Neurons keep their names, order and values. The result is written only if it is the same by
    function.
    """
    from nircli.storage.reader import read_graph
    from nircli.workflows.simplifying import simplified

    with read_graph(file) as root:
        return carry_out(simplified(root), destination)
