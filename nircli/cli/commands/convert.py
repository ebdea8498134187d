"""`nir convert`."""

from typing import Any

import click

from nircli.cli import output
from nircli.cli.base import FILE, nir_command
from nircli.cli.support import run_options
from nircli.cli.support.data_options import input_from, input_options
from nircli.cli.support.editing import Destination, carry_out, edit_options

_EXAMPLES = """
    nir convert model.nir --to norse -o ported.nir
    nir convert m.nir --to xylo-audio3 --input x.npy --labels y.npy -o chip.nir
    nir convert model.nir --from rockpool --to nir -o plain.nir
"""


@nir_command("convert", examples=_EXAMPLES)
@click.argument("file", type=FILE)
@click.option("--to", required=True, metavar="NAME", help=f"Port it to {run_options.TARGETS}.")
@click.option(
    "--from",
    "like",
    default="trained",
    metavar="NAME",
    help="Whose result to keep: trained (the default), nir, or an importer's.",
)
@run_options.reading_flags()
@input_options
@run_options.scoring_flags
@click.option(
    "--max-drop",
    type=run_options.AccuracyDrop(),
    metavar="D",
    help="With labels, fail if accuracy falls by more. [2%]",
)
@click.option(
    "--min-agreement",
    type=run_options.Fraction(),
    metavar="F",
    help="With input alone, fail if fewer answers agree. [90%]",
)
@edit_options
def command(file: str, destination: Destination, **flags: Any) -> int:
    """Rewrite a model so that another framework, or a chip, computes the same.

    It moves gains into weights, retimes, swaps primitives for equal ones and lays loops out. It
    then runs both, and lists what could not be carried over. If the result is much worse, it
    exits 1 and writes nothing, unless --force is given.
    """
    from nircli.render.terminal.edit import note_lines
    from nircli.render.terminal.port import fault_lines, port_lines
    from nircli.storage.reader import read_graph
    from nircli.workflows.planning import gate_of
    from nircli.workflows.porting import PortPlan, port

    plan = PortPlan(
        flags["to"],
        run_options.reading_from(flags),
        input_from(flags),
        gate_of(flags["max_drop"], flags["min_agreement"]),
        flags["readout"],
        flags["decode"],
        destination.force,
        run_options.folder_of("to"),
    )
    with read_graph(file) as root:
        found, width = port(root, plan), output.width()
        lines = list(port_lines(found, width))
        if found.fault:
            lines += fault_lines(found, width, destination.force)
        if found.fault and not destination.force:
            output.emit([*note_lines(found.edit.notes, width), *lines])
            return 1
        return carry_out(found.edit, destination, lines)
