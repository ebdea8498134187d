"""`nir show`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from nircli.cli import output
from nircli.cli.base import FILE, format_option, nir_command, report_option
from nircli.cli.support.pictures import DRAWN, drawn_model
from nircli.errors import NirError, listing, suggest

if TYPE_CHECKING:
    from nircli.model.graph import Graph

_EXAMPLES = """
    nir show model.nir
    nir show model.nir lif1/lif
    nir show model.nir fc1 --field weight -o w.npy
    nir show HEAD~1:model.nir
    nir show model.nir --format svg -o model.svg
"""


@nir_command("show", examples=_EXAMPLES)
@click.argument("file", type=FILE)
@click.argument("path", required=False)
@click.option("--field", metavar="NAME", help="With -o X.npy, write this tensor of the node.")
@format_option("text", "json", *DRAWN)
@report_option
def command(
    file: str, path: str | None, field: str | None, output_format: str, out: str | None
) -> int:
    """List a model's nodes in dataflow order, or one node's fields.

    Each line has a node's name, type, shapes, parameter count and values. A node reads the line
    above it, unless ← names its producers; → marks a branch and ↺ a loop. With PATH (/ for the
    root), every field of that node is listed, and a picture marks it.
    """
    from nircli import progress
    from nircli.git.revisions import open_model
    from nircli.model.selectors import select

    if (field is not None) != (Path(out or "").suffix.lower() == ".npy") or (
        field is not None and path is None
    ):
        raise click.UsageError("a tensor is written with all of PATH, --field NAME and -o X.npy")
    with open_model(file) as root, progress.task(f"Reading {file}", 0):
        paths = [] if path is None else select(root, path)
        if len(paths) > 1 and (field is not None or output_format == "json"):
            message = f"'{path}' matches {len(paths)} nodes of {file}: {listing(paths)}"
            raise NirError(message, hint="the path of one of them")
        if field is not None:
            _write_field(root, paths[0], field, str(out))
        elif output_format == "text":
            from nircli.render.terminal.lines import line
            from nircli.render.terminal.show import node_lines, show_lines

            width = output.width()
            views = [[line(), *node_lines(root, each, width)] for each in paths]
            lines = [each for view in views for each in view][1:] or show_lines(root, width)
            output.emit(lines, out)
        elif output_format == "json":
            from nircli.render.json.show import model_json, node_json

            output.emit_json(node_json(root, *paths) if paths else model_json(root), out)
        else:
            output.emit_document(drawn_model("show", root, output_format, paths), out)
    return 0


def _write_field(root: "Graph", path: str, field: str, out: str) -> None:
    from nircli.model.names import named
    from nircli.storage.arrays import write_tensor

    if (tensor := root[path].fields.get(field)) is None:
        message = f"{named(path)} of {root.label} has no field '{field}'"
        raise NirError(message, hint=suggest(field, root[path].fields))
    with output.opened(out) as file:
        write_tensor(file, tensor)
