"""Work out from its first lines how a text table is laid out."""

import csv
import re
from collections.abc import Sequence
from typing import NamedTuple

# A number, or something that stands where one should: it must not be taken for a heading.
_VALUE = re.compile(
    r"[-+\u2212(']?[$€£]?[-.,]?\d[^a-z]*((?<=[\d. ])[a-zµ]{1,2}[-+]?\d*)?"
    r"|[-+]?(nan|inf|infinity)|true|false|#?n/a|(?-i:NA)|null|none|#[a-z/0]+[!?]",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")
_COMMENT = ("#", "%", "//")


class Line(NamedTuple):
    number: int
    text: str


class Layout(NamedTuple):
    """How a text table is laid out.

    `start` is the number of the first line of values. A `delimiter` of None means spaces.

    `headings` are the rows above it with a cell for each column. `is_numeric` is for each column.
    """

    delimiter: str | None
    start: int
    headings: list[list[str]]
    is_numeric: list[bool]
    notes: tuple[str, ...]


def is_comment(text: str) -> bool:
    return text.startswith(_COMMENT) and not looks_like_value(re.split("[,;\t]", text)[0].strip())


def looks_like_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


def cells_of(text: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return text.split()
    if '"' not in text:
        return text.split(delimiter)
    return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))


def layout_of(head: Sequence[Line]) -> Layout | None:
    """Return the layout, or None if these lines have no numbers. None of them is blank."""
    lines = [line for line in head if not is_comment(line.text)]
    delimiter = _delimiter([line.text for line in lines])
    rows = {line.number: _stripped(line.text, delimiter) for line in lines}
    with_values = [row for row in rows.values() if any(map(looks_like_value, row))]
    if not with_values:
        return None
    # A row from the middle is neither a title nor a total.
    typical = with_values[len(with_values) // 2]
    is_numeric = _numeric_columns([row for row in with_values if len(row) == len(typical)])
    start = next(number for number, row in rows.items() if _is_full(row, is_numeric, typical))
    above = [number for number in rows if number < start]
    # A row with a gap or a typo in it is still a row of values.
    while above and _is_faulty_row(rows[above[-1]], is_numeric):
        start = above.pop()
    below = [row for number, row in rows.items() if number > start]
    # A row that is dropped by mistake shifts all the others, so say where they start.
    notes = [f"the values start at line {start}"] if len(above) > 1 else []
    if _is_numbered_heading(rows[start], below):
        notes.append(f"took line {start} as the numbers of the columns")
        start += 1
    candidates = (
        _heading(line.text, delimiter, len(typical)) for line in head if line.number < start
    )
    headings = [row for row in candidates if len(row) == len(typical)]
    return Layout(delimiter, start, headings, is_numeric, tuple(notes))


def _heading(text: str, delimiter: str | None, width: int) -> list[str]:
    if not is_comment(text):
        return _stripped(text, delimiter)
    text = text.lstrip("#%/ ")
    row = _stripped(text, delimiter)
    # np.savetxt writes a header as it is given, whatever the delimiter.
    return row if len(row) == width else re.split(r"\s*[,;\t]\s*|\s+", text.strip())


def _stripped(text: str, delimiter: str | None) -> list[str]:
    return [cell.strip() for cell in cells_of(text, delimiter)]


def _delimiter(texts: list[str]) -> str | None:
    """Return the first delimiter that most lines have. A comma may be a decimal one: it is last."""
    with_digits = [re.sub(r'"[^"]*"', '""', text) for text in texts if re.search(r"\d", text)]
    with_digits = with_digits or texts
    for delimiter in "\t;|,":
        if delimiter == "," and 2 * sum(map(_is_spaced_numbers, with_digits)) > len(with_digits):
            return None
        if 2 * sum(delimiter in text for text in with_digits) > len(with_digits):
            return delimiter
    is_spaced = 2 * sum(len(text.split()) > 1 for text in with_digits) > len(with_digits)
    return None if is_spaced else ","


def _is_spaced_numbers(text: str) -> bool:
    words = text.split()
    return len(words) > 1 and all(map(_NUMBER.fullmatch, words))


def _numeric_columns(rows: list[list[str]]) -> list[bool]:
    """Return for each column whether most of its filled cells are values."""
    is_numeric = []
    for column in zip(*rows, strict=True):
        filled = [cell for cell in column if cell]
        is_numeric.append(bool(filled) and 2 * sum(map(looks_like_value, filled)) >= len(filled))
    return is_numeric


def _is_full(row: list[str], is_numeric: list[bool], typical: list[str]) -> bool:
    """Return whether a row has values wherever it should."""
    if row is typical:
        return True
    if len(row) != len(is_numeric):
        return all(map(looks_like_value, row))
    return all(
        looks_like_value(cell) for cell, wanted in zip(row, is_numeric, strict=True) if wanted
    )


def _is_faulty_row(row: list[str], is_numeric: list[bool]) -> bool:
    if len(row) != len(is_numeric):
        return False
    if row == [""]:
        return True  # How pandas writes a missing value.
    values = [
        cell
        for cell, wanted in zip(row, is_numeric, strict=True)
        if wanted and looks_like_value(cell)
    ]
    # Headings such as "time,0,1,2", and the ",0" of pandas.
    is_numbered = values == row[1:] and (_counts_up(values, 0) or _counts_up(values, 1))
    if is_numbered and (len(values) > 1 or row == ["", "0"]):
        return False
    return bool(values)


def _counts_up(cells: list[str], first: int) -> bool:
    return cells == [str(number) for number in range(first, first + len(cells))]


def _is_numbered_heading(row: list[str], below: list[list[str]]) -> bool:
    """Return whether a row is the 0,1,2… of pandas, above rows that look nothing like it."""
    if len(row) < 2 or not below or not _counts_up(row, 0):
        return False
    cells = {cell.lower() for each in below for cell in each}
    are_floats = all("." in cell or "e-" in cell for cell in cells)
    return are_floats or cells <= {"true", "false"} or (len(row) > 3 and cells <= {"0", "1"})
