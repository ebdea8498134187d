"""`nir find`."""

from typing import TYPE_CHECKING

import click

from nircli.cli import output
from nircli.cli.base import FILE, format_option, nir_command, report_option, was_typed
from nircli.cli.support.pictures import DRAWN, drawn_model
from nircli.errors import NirError

if TYPE_CHECKING:
    from nircli.analysis.patterns import WalkPattern
    from nircli.model.graph import Graph

_PAGE = 20
_EXAMPLES = """
    nir find model.nir "Conv2d @spiking SumPool2d?"
    nir find model.nir "@weights @weights"
    nir find model.nir 'Input !@spiking* Output'
    nir find model.nir "@weights _* Output" --share
    nir find model.nir "name:lif1 _+ name:lif1" -o loop.svg
"""


@nir_command("find", examples=_EXAMPLES)
@click.argument("file", type=FILE)
@click.argument("text", metavar="PATTERN")
@click.option("--share", is_flag=True, help="Give each node's share of all the matches.")
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"Show the first N matches. [default: {_PAGE} in text, else all]",
)
@format_option("text", "json", *DRAWN)
@report_option
def command(
    file: str,
    text: str,
    share: bool,
    limit: int | None,
    output_format: str,
    out: str | None,
) -> int:
    """Find the walks along a model's edges that match a pattern.

    Prints the shortest match for each first and last node. Exits 1 if there is none. Walks go
    through subgraphs. Put spaces between the terms, and quotes around the pattern: single quotes
    if it has a !, except in cmd.exe.

    \b
      Conv2d       a type             A B    A, then B
      name:fc*     a path or a glob   A|B    either (binds tighter than A B)
      @neuron      or @spiking,       A?     A or nothing
                   or @weights        A*     any number of A
      _            any node           A+     one or more
      !A           any node but A     (A B)  a group
    """
    from nircli.analysis.patterns import parse_pattern
    from nircli.git.revisions import open_model

    parse_pattern(text, None)
    if share and output_format in DRAWN and was_typed("share"):
        raise NirError(f"--share cannot be shown in {output_format}", hint="--format text or json")
    with open_model(file) as root:
        try:
            pattern = parse_pattern(text, {node.type for _, node in root.walk()})
        except NirError as error:
            raise NirError(f"{file}: {error.message}", *error.details, hint=error.hint) from None
        limit = limit or (_PAGE if output_format == "text" else None)
        return _answer(root, pattern, limit, share, output_format, out)


def _answer(
    root: "Graph",
    pattern: "WalkPattern",
    limit: int | None,
    share: bool,
    output_format: str,
    out: str | None,
) -> int:
    from nircli.analysis.find import find_walks, unmatched_names, unmatched_terms
    from nircli.analysis.share import node_shares
    from nircli.cli.support.questions import warn_of_dangling_edges
    from nircli.render.json.find import find_json
    from nircli.render.terminal.find import find_lines, no_match_lines, unknown_name_warning

    warn_of_dangling_edges(root)
    for term in unmatched_names(root, pattern):
        output.warn(unknown_name_warning(root, term))
    # Ask for one more, to learn whether any were left out.
    found = find_walks(root, pattern, limit + 1 if limit else None)
    walks = found[:limit]
    truncated = len(walks) < len(found)
    shares = node_shares(root, pattern) if share and output_format not in DRAWN else None
    if output_format == "json":
        output.emit_json(find_json(walks, truncated, shares), out)
    elif output_format in DRAWN:
        if truncated:
            output.warn(f"there are more matches than the {limit:,} marked")
        nodes = {path for walk in walks for path in walk.nodes}
        edges = {edge for walk in walks for edge in walk.edges}
        output.emit_document(drawn_model("find", root, output_format, nodes, edges), out)
    elif walks:
        output.emit(find_lines(root, walks, truncated, shares, output.width()), out)
    else:
        unmatched = unmatched_terms(root, pattern)
        output.emit(no_match_lines(root, pattern, unmatched, output.width()), out)
    return 0 if walks else 1
