"""The flags with which `replace` and `insert` describe a node."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

import click

from nircli.cli.base import FILE

if TYPE_CHECKING:
    from nircli.rewrite.edits.replacing import Replacement

_OPTIONS = (
    click.option(
        "--set",
        "assignments",
        multiple=True,
        metavar="FIELD=VALUE",
        help="A number, a JSON list, text, or @array.npy. With *=, /=, += or -=, a number changes "
        "the field's old values. Repeatable.",
    ),
    click.option("--type", "kind", metavar="TYPE", help="A primitive, such as CubaLIF."),
    click.option("--from", "source", type=FILE, metavar="OTHER", help="Take a node of this model."),
    click.option(
        "--from-node",
        "source_node",
        metavar="PATH",
        help="Which node; / is the whole graph. [default: the same path]",
    ),
)


def replacement_options(command: Callable[..., int]) -> Callable[..., int]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@contextmanager
def replacement(
    assignments: tuple[str, ...], kind: str | None, source: str | None, source_node: str | None
) -> "Iterator[Replacement]":
    """Build the `Replacement` that the flags describe. The other model is open in the block."""
    from nircli.rewrite.assigning.assignments import parse_assignments
    from nircli.rewrite.edits.replacing import Replacement
    from nircli.storage.reader import read_graph

    fields = parse_assignments(assignments)
    with nullcontext() if source is None else read_graph(source) as other:
        yield Replacement(fields, kind, other, source_node)
