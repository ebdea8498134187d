"""The part of `nir diff --run` that says what the difference does."""

from collections.abc import Iterator

from nircli.compare.behaviour import Behaviour
from nircli.render import behaviour as words
from nircli.render.terminal.lines import (
    ADDED,
    NOTICE,
    QUIET,
    REMOVED,
    STRONG,
    Line,
    column_widths,
    fitted,
    flowed,
    line,
    wrapped,
)

_INDENT, _MOST_ROWS = 6, 12


def behaviour_lines(
    behaviour: Behaviour, width: int, is_brief: bool, verbose: bool
) -> Iterator[Line]:
    title, _, rest = words.heading(behaviour).partition(" ")
    yield from wrapped(line((title, STRONG), " "), f"{rest}:" if behaviour.data else rest, width, 2)
    margin = line(" " * _INDENT)
    for text in words.reading_texts(behaviour):
        yield from wrapped(margin, text, width, _INDENT + 2, QUIET)
    if scores := [line((text, STRONG)) for text in words.scores(behaviour)]:
        yield from flowed(margin, scores, width, _INDENT, "   ")
    for text in words.first_text(behaviour):
        yield from wrapped(margin, text, width, _INDENT, NOTICE)
    for text, is_broken in words.gate_texts(behaviour):
        yield from wrapped(margin, text, width, _INDENT, REMOVED if is_broken else ADDED)
    most = None if verbose else _MOST_ROWS
    if not is_brief:
        layers = behaviour.layers
        shown = (
            layers
            if most is None or len(layers) <= most
            else [x for x in layers if not x.same][:most]
        )
        yield from _rows([words.layer_cells(each) for each in shown], len(layers), width)
    for text in words.notes(behaviour):
        yield from wrapped(line(margin, ("note: ", NOTICE)), text, width, _INDENT + 2)
    if behaviour.blame is not None:
        what = ", by running A with one node of B:" if behaviour.blame else ": no node changed"
        yield line(("blame", STRONG), what)
        yield from _rows(
            [words.blame_cells(each) for each in behaviour.blame[:most]],
            len(behaviour.blame),
            width,
        )


def _rows(cells: list[list[str]], total: int, width: int) -> Iterator[Line]:
    rows = [[line(" " * _INDENT, name), *map(line, rest)] for name, *rest in cells]
    widths = column_widths(rows)
    for row in rows:
        yield from fitted(row, widths, width, _INDENT + 2)
    if total > len(rows):
        yield line(" " * _INDENT, (f"and {total - len(rows):,} more (-v lists them)", QUIET))
