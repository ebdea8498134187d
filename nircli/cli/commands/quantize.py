"""`nir quantize`."""

import click

from nircli.cli.base import FILE, nir_command
from nircli.cli.support.editing import Destination, carry_out, edit_options

_EXAMPLES = """
    nir quantize model.nir --bits 8 -o grid.nir
    nir quantize model.nir --bits 4 --node lif1 --dry-run
    nir quantize model.nir --bits 8 --integers -o chip.nir
"""


@nir_command("quantize", examples=_EXAMPLES)
@click.argument("file", type=FILE)
@click.option(
    "--bits", type=int, required=True, metavar="N", help="From 2 to 32, the sign included."
)
@click.option(
    "--node", "nodes", multiple=True, metavar="SELECTOR", help="Only these layers or weights."
)
@click.option(
    "--integers", is_flag=True, help="Store whole weights, and scale voltages and bias to fit."
)
@edit_options
def command(
    file: str, bits: int, nodes: tuple[str, ...], integers: bool, destination: Destination
) -> int:
    """Put the weights into each neuron layer on one even grid.

    The grid is symmetric about 0. Each layer's error is that of its weights, relative to their
    norm; `nir diff --run` says what it costs. Biases and thresholds are never rounded. For the
    integers of a real chip, use `nir convert --to CHIP`.
    """
    from nircli.rewrite.passes.quantize import quantize
    from nircli.storage.reader import read_graph

    with read_graph(file) as root:
        return carry_out(quantize(root, bits, nodes, integers), destination)
