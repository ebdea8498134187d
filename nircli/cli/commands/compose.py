"""`nir compose`."""

import click

from nircli.cli.base import FILE, nir_command
from nircli.cli.support.editing import Destination, carry_out, edit_options

_EXAMPLES = """
    nir compose front.nir back.nir -o whole.nir
    nir compose a.nir b.nir --connect spikes=x --connect rate=y -o whole.nir
"""


@nir_command("compose", examples=_EXAMPLES)
@click.argument("file", metavar="A", type=FILE)
@click.argument("second", metavar="B", type=FILE)
@click.option(
    "--connect",
    multiple=True,
    metavar="OUT=IN",
    help="Join this Output of A to this Input of B. Repeatable.",
)
@edit_options
def command(file: str, second: str, connect: tuple[str, ...], destination: Destination) -> int:
    """Feed one model's Outputs to another's Inputs.

    Without --connect, A's only Output feeds B's only Input; if there are several, they are matched
    by name. The diff is against A, and --in-place replaces A.
    """
    from nircli.rewrite.edits.composing import compose
    from nircli.storage.reader import read_graph

    connections = [_parse_connection(text) for text in connect]
    with read_graph(file) as a, read_graph(second) as b:
        return carry_out(compose(a, b, connections), destination)


def _parse_connection(text: str) -> tuple[str, str]:
    output, equals, user = text.partition("=")
    if not equals:
        raise click.BadParameter(f"'{text}' is not OUT=IN", param_hint="--connect")
    return output, user
