"""CSV and other text tables. A row is a step of one sample; for labels, it is a sample."""

import csv
import io
import re
from array import array
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from math import isfinite, nan
from pathlib import Path

import numpy as np

from nircli import progress
from nircli.data.contents import Contents, Item, Kind
from nircli.data.readers.table_layout import (
    Layout,
    Line,
    cells_of,
    is_comment,
    layout_of,
    looks_like_value,
)
from nircli.data.samples import unusable
from nircli.errors import NirError, listing
from nircli.model.tensor import Array
from nircli.storage.arrays import opened_file, unreadable

MOST_TABLE_BYTES = 256 << 20
_HEAD_LINES, _HEAD_CHARACTERS = 200, 1 << 20
_WORDS = {"true": 1.0, "false": 0.0}
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_OPEN_QUOTE = re.compile(r'(^|[,;\t])"')
_COLUMNS = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")


def read_table(path: Path) -> Contents:
    size = path.stat().st_size
    if size > MOST_TABLE_BYTES:
        cause = f"it has {size >> 20:,} MiB, and the limit for text is {MOST_TABLE_BYTES >> 20} MiB"
        raise unreadable(path, cause, "the same numbers in a .npy file")
    # Only headings can have letters that another encoding would spell in another way.
    text = io.TextIOWrapper(opened_file(path), "utf-8-sig", errors="replace")
    with text, progress.task(f"Reading {path}", size):
        try:
            return _parsed(_lines(text, str(path)), str(path)).contents()
        except csv.Error as error:
            raise unreadable(path, f"it is not a table: {error}", "a row of numbers") from None


def _lines(text: io.TextIOBase, label: str) -> Iterator[Line]:
    """Yield the lines that are not blank."""
    numbered = enumerate(text, 1)
    for number, line in numbered:
        # A cell in quotes may go on in the next lines.
        if line.count('"') % 2 and _OPEN_QUOTE.search(line):
            line += _up_to_closing_quote(numbered)
        progress.advance(len(line))
        if "\0" in line:
            cause = "it is not UTF-8 text, nor any other form of data that is known"
            raise unreadable(label, cause, "a table saved as UTF-8, or a .npy, .npz or HDF5 file")
        if line.strip(" \t\n,;\x1a\xa0"):
            yield Line(number, line.strip(" \n"))


def _up_to_closing_quote(numbered: Iterator[tuple[int, str]]) -> str:
    lines = []
    for _, line in numbered:
        lines.append(line)
        if line.count('"') % 2:
            return "".join(lines)
    raise csv.Error("a quotation mark is never closed")


def _parsed(lines: Iterator[Line], label: str) -> "_Table":
    head = []
    rows = 0
    characters = 0
    for line in lines:
        head.append(line)
        rows += not is_comment(line.text)
        characters += len(line.text)
        if rows == _HEAD_LINES or (characters > _HEAD_CHARACTERS and len(head) > 4):
            break
    layout = layout_of(head)
    if layout is None:
        raise unreadable(label, "it holds no numbers", "a table of numbers; classes count from 0")
    table = _Table(label, layout)
    for line in chain(head, lines):
        if line.number >= layout.start and not is_comment(line.text):
            table.add(line)
    table.check_commas(head)
    return table


class _Table:
    """The numbers of a table. A cell that has none is an error only if its column is used."""

    def __init__(self, label: str, layout: Layout) -> None:
        self._label = label
        self._layout = layout
        self._width = len(layout.is_numeric)
        self._values = array("d")
        self._faults: dict[int, tuple[int, str]] = {}
        self._unclear_comma: tuple[int, str] | None = None
        self._has_decimal_comma = self._has_point = False
        self._doubts: tuple[str, ...] = ()

    def add(self, line: Line) -> None:
        cells = cells_of(line.text, self._layout.delimiter)
        if len(cells) != self._width:
            cells = self._without_empty_end(cells, line)
        self._has_point = self._has_point or "." in line.text
        try:
            numbers = list(map(float, cells))
        except ValueError:
            numbers = [nan]
        if not isfinite(sum(numbers)):
            numbers = [self._number(line, *each) for each in enumerate(map(str.strip, cells))]
        self._values.extend(numbers)

    def _without_empty_end(self, cells: list[str], line: Line) -> list[str]:
        """Return a row with as many cells as the others, if it differs only in empty ones."""
        missing = self._layout.is_numeric[len(cells) :]
        if not any(missing) and not any(cell.strip() for cell in cells[self._width :]):
            return (cells + [""] * len(missing))[: self._width]
        cause = (
            f"line {line.number:,} has {_cells(len(cells))}, but other rows have {self._width:,}"
        )
        hint = "the same number of values in every row"
        if self._layout.delimiter == "," and not self._has_point:
            hint += ", and decimal points in place of any decimal commas"
        raise unreadable(self._label, cause, hint)

    def _number(self, line: Line, column: int, cell: str) -> float:
        text = cell.replace("\u2212", "-")
        if _DECIMAL_COMMA.fullmatch(text) and self._layout.is_numeric[column]:
            if _THOUSANDS.fullmatch(text):
                self._unclear_comma = self._unclear_comma or (line.number, cell)
            else:
                self._has_decimal_comma = True
            text = text.replace(",", ".")
        try:
            number = float(text)
        except ValueError:
            number = _WORDS.get(text.lower(), nan)
        if not isfinite(number):
            self._faults.setdefault(column, (line.number, cell))
            # A word among numbers marks a row that is no step, such as a total or a new heading.
            if self._layout.is_numeric[column] and cell and not looks_like_value(cell):
                raise self._not_a_number(column, line.number, cell)
        return number

    def check_commas(self, head: Sequence[Line]) -> None:
        """Refuse commas that could be read in two ways."""
        hint = "numbers with a decimal point, and no separator of thousands"
        if self._unclear_comma and not self._has_decimal_comma:
            number, cell = self._unclear_comma
            cause = f"the comma in {cell}, on line {number:,}, may mark decimals or thousands"
            raise unreadable(self._label, cause, hint)
        layout = self._layout
        rows = [line.text for line in head if line.number >= layout.start]
        has_title = any(n < layout.start and not is_comment(text) for n, text in head)
        is_split = layout.delimiter == "," and self._width == 2 and not layout.headings
        if not (is_split and all(map(_DECIMAL_COMMA.fullmatch, rows))):
            return
        self._doubts = (f"if {rows[0]} is one number, write it with a point, not a decimal comma",)
        if has_title:
            cause = f"it has one heading, so {rows[0]} may be two values or have a decimal comma"
            raise unreadable(self._label, cause, f"{hint}; or a heading for each column")

    def contents(self) -> Contents:
        names = self._layout.headings[-1] if self._layout.headings else []
        used = [column for column, is_used in enumerate(self._layout.is_numeric) if is_used]
        notes = []
        if names and not names[0] and used[1:] and self._counts_rows(0):
            used = used[1:]  # The index of pandas.
        left_out = [
            name
            for name, is_numeric in zip(names, self._layout.is_numeric, strict=False)
            if name and not is_numeric
        ]
        if left_out:
            notes.append(f"left out the columns with no numbers: {listing(left_out, most=4)}")
        items = {}
        for column in used:
            is_named = names and names[column] and names.count(names[column]) == 1
            items[names[column] if is_named else str(column)] = self._item([column])
        whole = self._item(used, notes)
        return Contents(self._label, whole, items, self._find, noun="column", doubts=self._doubts)

    def _find(self, name: str) -> Item | None:
        """Return a column by its name in any heading, or columns by their numbers."""
        for heading in reversed(self._layout.headings):
            found = [n for n, each in enumerate(heading) if each.casefold() == name.casefold()]
            if len(found) == 1 and not _COLUMNS.fullmatch(name):
                return self._item(found)
        if match := _COLUMNS.fullmatch(name):
            first, last = int(match[1]), int(match[2] or match[1])
            if first <= last < self._width:
                return self._item(range(first, last + 1))
        return None

    def _item(self, columns: Sequence[int], notes: Sequence[str] = ()) -> Item:
        shape = len(self._values) // self._width, len(columns)
        load = partial(self._columns, columns)
        return Item(Kind.TABLE, shape, load, (*self._layout.notes, *notes))

    def _columns(self, columns: Sequence[int]) -> Array:
        if faults := [(self._faults[n], n) for n in columns if n in self._faults]:
            (number, cell), column = min(faults)
            raise self._not_a_number(column, number, cell)
        values = np.frombuffer(self._values).reshape(-1, self._width)
        return values if len(columns) == self._width else values[:, list(columns)]

    def _counts_rows(self, column: int) -> bool:
        values = np.frombuffer(self._values)[column :: self._width]
        return bool((values == np.floor(values)).all()) and len(np.unique(values)) == len(values)

    def _not_a_number(self, column: int, line: int, cell: str) -> NirError:
        has = f"has '{cell[:40]}'" if cell else "has nothing"
        cause = f"line {line:,} {has} in column {column}, where a finite number should be"
        return unusable(self._label, cause, hint="plain numbers in every row below the headings")


def _cells(count: int) -> str:
    return f"{count:,} value" if count == 1 else f"{count:,} values"
