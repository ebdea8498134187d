"""`nir convert`."""

from typing import Any

import click

from nircli.cli import output
from nircli.cli.base import FILE, nir_command
from nircli.cli.support.data_options import input_from, input_options
from nircli.cli.support.editing import Destination, carry_out, edit_options
from nircli.cli.support.run_options import FRAMEWORKS, folder_of

_EXAMPLES = """
    nir convert model.nir --from snntorch --to norse -o ported.nir
    nir convert model.nir --to sinabs --input x.npy --labels y.npy -o new.nir
    nir convert model.nir --from rockpool --to nir -o plain.nir
"""


@nir_command("convert", examples=_EXAMPLES)
@click.argument("file", type=FILE)
@click.option(
    "--to", required=True, metavar="NAME", help=f"The framework to port to: {FRAMEWORKS}."
)
@click.option("--from", "like", default="nir", metavar="NAME", help="Whose result to keep. [nir]")
@click.option(
    "--dt", type=float, metavar="S", help="The time step under --from. [its own, or the file's]"
)
@input_options
@edit_options
def command(file: str, destination: Destination, **flags: Any) -> int:
    """Rewrite a model so that another framework computes the same.

    It moves gains into weights, retimes, swaps primitives for equal ones and lays loops out. It
    then runs both, says how well they agree, and lists what could not be carried over.
    """
    from nircli.frameworks.framework import load_framework
    from nircli.render.terminal.behaviour import port_lines
    from nircli.simulate.program import Arithmetic
    from nircli.storage.reader import read_graph
    from nircli.workflows.porting import agreement, converted
    from nircli.workflows.preparing import import_obstacle

    options, target = input_from(flags), load_framework(flags["to"], folder_of("to"))
    source = Arithmetic(load_framework(flags["like"], folder_of("like")), flags["dt"])
    with read_graph(file) as root:
        edit = converted(root, source, target)
        found = agreement(edit, source, target, options)
        refusing = source.framework if import_obstacle(root, source.framework) else None
        return carry_out(edit, destination, list(port_lines(found, refusing, output.width())))
