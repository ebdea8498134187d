"""Pieces of terminal output. Users' text must go through `line`, which escapes it."""

from collections.abc import Iterable, Iterator, Sequence

from rich.text import Text

from nircli.printable import printable

Line = Text
Part = str | tuple[str, str] | Line

ADDED = "green"
REMOVED = "red"
CHANGED = "yellow"
QUIET = "dim"
STRONG = "bold"
TYPE = "cyan"
NOTICE = "magenta"
_GAP = 2


def line(*parts: Part) -> Line:
    """Join strings, (string, style) pairs and lines. Nothing is read as markup or an escape."""
    joined = Text(end="")
    for part in parts:
        if isinstance(part, Text):
            joined.append_text(part)
        elif isinstance(part, str):
            joined.append(printable(part))
        else:
            joined.append(printable(part[0]), part[1])
    return joined


def column_widths(rows: Iterable[Sequence[Line]], most: int = 28) -> list[int]:
    """The width of each column. A cell wider than `most` does not widen its column."""
    widths: list[int] = []
    for row in rows:
        widths += [0] * (len(row) - len(widths))
        for column, cell in enumerate(row[:-1]):
            if widths[column] < (length := cell.cell_len) <= most:
                widths[column] = length
    return widths


def padded(row: Sequence[Line], widths: Sequence[int]) -> Line:
    joined, place = Text(end=""), 0
    for cell, width in zip(row, widths, strict=False):
        if cell:
            joined.append(" " * max(place - joined.cell_len, _GAP if joined else 0))
            joined.append_text(cell)
        place += width + _GAP if width or cell else 0
    return joined


def table(rows: Sequence[Sequence[Line]]) -> list[Line]:
    widths = column_widths(rows)
    return [padded(row, widths) for row in rows]


def flowed(
    start: Line, items: Iterable[Line], width: int, indent: int, separator: str = " "
) -> Iterator[Line]:
    """Yield `start` and the items, and wrap to an indented line where they would pass `width`."""
    current, gap = start.copy(), ""
    for item in items:
        used = current.cell_len
        if used > indent and used + len(gap) + item.cell_len + len(separator.rstrip()) > width:
            current.append(gap)
            current.rstrip()
            yield current
            current, gap = line(" " * indent), ""
        current.append(gap)
        current.append_text(item)
        gap = separator
    yield current


def wrapped(start: Line, prose: str, width: int, indent: int, style: str = "") -> Iterator[Line]:
    return flowed(start, (line((word, style)) for word in prose.split(" ")), width, indent)


def plain(lines: Iterable[Line]) -> str:
    return "".join(f"{each.plain}\n" for each in lines)


def fitted(row: Sequence[Line], widths: Sequence[int], width: int, indent: int) -> Iterator[Line]:
    """Yield a row in its columns if it fits. If not, drop the padding, and wrap if needed."""
    aligned = padded(row, widths)
    if aligned.cell_len <= width:
        yield aligned
    else:
        start = padded(row[:2], widths)
        cells = [start, *row[2:]] if start.cell_len <= width else row
        yield from flowed(line(), filter(None, cells), width, indent, separator="  ")
