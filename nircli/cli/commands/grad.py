"""`nir grad`."""

import click

from nircli.cli import output
from nircli.cli.base import FILE, format_option, nir_command

_EXAMPLES = """
    nir grad model.nir
    nir grad model.nir --train fc2
    nir grad model.nir --train type:Conv2d --train "head/*" --format json
"""


@nir_command("grad", examples=_EXAMPLES)
@click.argument("file", type=FILE)
@click.option(
    "--train",
    multiple=True,
    metavar="SELECTOR",
    help="Train these nodes, and freeze the rest. Repeatable. [default: all]",
)
@format_option("text", "json")
def command(file: str, train: tuple[str, ...], output_format: str) -> int:
    """Say where gradients pass when a model is trained.

    Lists what is trained and what is frozen, the neurons that need a surrogate gradient, what
    must be unrolled in time, and any trained tensor that no gradient can reach. The tensors that
    train are those named weight, bias and scale.
    """
    from nircli.analysis.grad import trace_gradients, trainable_nodes
    from nircli.cli.support.questions import warn_of_dangling_edges
    from nircli.git.revisions import open_model
    from nircli.render.json.grad import grad_json
    from nircli.render.terminal.grad import grad_lines

    with open_model(file) as root:
        selected = {selector: trainable_nodes(root, selector) for selector in train}
        warn_of_dangling_edges(root)
        for selector, paths in selected.items():
            if not paths:
                output.warn(f"--train {selector} selects no weight, bias or scale")
        gradients = trace_gradients(root, set().union(*selected.values()) if train else None)
        if output_format == "json":
            output.emit_json(grad_json(gradients))
        else:
            output.emit(grad_lines(gradients, output.width()))
    return 0
