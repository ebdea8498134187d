"""`nir replace`."""

from typing import Any

import click

from nircli.cli.base import FILE, nir_command
from nircli.cli.support.editing import (
    Destination,
    all_option,
    carry_out,
    edit_options,
    node_option,
)
from nircli.cli.support.replacement import replacement, replacement_options

_EXAMPLES = """
    nir replace m.nir --node lif1 --set v_threshold=0.8 --in-place
    nir replace m.nir --node type:LIF --all --set "tau*=10" --dry-run
    nir replace m.nir --node fc1 --set weight=@trained.npy -o new.nir
    nir replace m.nir --node lif1 --type CubaLIF --set tau_syn=5e-3 -o new.nir
    nir replace m.nir --node fc1 --from retrained.nir -o new.nir
"""


@nir_command("replace", examples=_EXAMPLES)
@click.argument("file", type=FILE)
@node_option
@all_option
@replacement_options
@edit_options
def command(file: str, node: str, every: bool, destination: Destination, **wanted: Any) -> int:
    """Set a node's fields, change its type, or swap it for another.

    A number fills the whole field, which keeps its shape and dtype. With --type, the fields that
    both types have are kept.
    """
    from nircli.rewrite.edits.replacing import replace_nodes
    from nircli.storage.reader import read_graph

    with read_graph(file) as root, replacement(**wanted) as new:
        return carry_out(replace_nodes(root, node, new, every), destination)
