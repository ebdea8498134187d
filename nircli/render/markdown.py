"""A pull-request comment: the verdict, a table and a picture, within GitHub's size limit."""

import re
from collections.abc import Iterator, Sequence

from nircli.compare.behaviour import Behaviour
from nircli.compare.by_node import Entry, changes_by_node
from nircli.compare.content import Content
from nircli.compare.report import Change, Kind, Report, Unreadable
from nircli.errors import cut_short, listing
from nircli.render import behaviour as words
from nircli.render.captions import (
    entry_name,
    entry_node,
    is_routine,
    node_caption,
    place_text,
    plain_renames,
    values_that_matter,
    verdict,
)
from nircli.render.changes import detail, field_text
from nircli.render.pictures.drawing import diff_drawing
from nircli.render.pictures.mermaid import to_mermaid
from nircli.render.pictures.parts import legible
from nircli.render.verdicts import hints, neutral_texts, summary, tensor_name
from nircli.render.wording import counted, relative_text

# GitHub takes 65,536 characters. Counting bytes is safe however it counts, and a bot that posts
# the comment may want room for a line of its own.
_MOST_BYTES = 64_000
_MOST_PICTURE_BYTES = 20_000
_LEAST_BYTES_FOR_A_FILE = 4_000
_NOTICE_BYTES = 200
_MOST_CHARACTERS = 300
_MOST_RENAMES = 12
_MOST_LISTED = 20
_TABLE_HEAD = "| | Node | Type | Field | Change |\n| --- | --- | --- | --- | --- |"

# Text that is safe as it is. Anything else could be markup, a mention, an emoji or a link, and so
# is shown as code.
_SAFE_TEXT = re.compile(
    r"(?:[^\W_]|[ ,;%×→…Δ()?+|-]|(?<=\d)\.(?=\d)|:(?= )|(?<=tau)/(?=r\b)|(?<=\w)'(?=s\b))*"
)


def diff_markdown(reports: Sequence[Report], unreadable: Sequence[Unreadable] = ()) -> str:
    if len(reports) == 1 and not unreadable:
        return _section(reports[0], "###", _MOST_BYTES)
    different = [report for report in reports if report.changes]
    word = "Different" if different else "Same"
    files = counted(len(reports) + len(unreadable), "file")
    text = f"### {'Incomplete' if unreadable else word}: {len(different):,} of {files} changed\n"
    if unreadable:
        rows = (
            f"{_code(each.label)} cannot be compared: {_text(each.cause)}" for each in unreadable
        )
        text += "\n" + "".join(f"- {row}\n" for row in cut_short(rows, _MOST_LISTED))
    for done, report in enumerate(different):
        room = _MOST_BYTES - _size(text) - _NOTICE_BYTES
        share = max(room // (len(different) - done), _LEAST_BYTES_FOR_A_FILE)
        section = "\n" + _section(report, "####", share)
        if _size(section) > room:
            return f"{text}\n{_notice(counted(len(different) - done, 'more file'))}\n"
        text += section
    return text


def _section(report: Report, heading: str, room: int) -> str:
    blocks = [f"{heading} {verdict(report)}: {_code(report.a.label)} → {_code(report.b.label)}"]
    blocks.append("; ".join(map(_text, summary(report).split("; "))))
    if moved := report.moved_most():
        ranked = (
            f"{_code(tensor_name(report, c))} {relative_text(c.relative or 0)}" for c in moved
        )
        blocks.append(f"Moved most: {', '.join(ranked)}")
    if report.behaviour:
        blocks += _behaviour_blocks(report.behaviour)
    if neutral := neutral_texts(report, _MOST_LISTED):
        blocks.append("\n".join(["Set aside:", *(f"- {_text(text)}" for text in neutral)]))
    blocks += [f"Note: {_text(note)}" for note in hints(report)]
    if all(change.kind is Kind.BEHAVIOUR_CHANGED for change in report.changes):
        return _joined(blocks)
    closing = []
    if renames := plain_renames(report):
        closing.append(f"Renamed only: {listing(map(_code, renames), most=_MOST_RENAMES)}")
    chart = to_mermaid(diff_drawing(report), min(_MOST_PICTURE_BYTES, room // 2))
    closing.append(f"```mermaid\n{chart}```")
    room -= _size(_joined([*blocks, *closing])) + _NOTICE_BYTES
    return _joined([*blocks, *_table(report, room), *closing])


def _behaviour_blocks(behaviour: Behaviour) -> list[str]:
    facts = [f"**{_text(text)}**" for text in words.scores(behaviour)]
    facts += map(_text, words.first_text(behaviour))
    facts += [_text(text) for text, _ in words.gate_texts(behaviour)]
    title = words.heading(behaviour)
    blocks = ["\n".join([_text(title[0].upper() + title[1:]), *(f"- {fact}" for fact in facts)])]
    layers = list(behaviour.layers)
    if len(layers) > _MOST_LISTED:
        # The table will be cut, so put the layers that differ first.
        layers.sort(key=lambda layer: layer.same)
    blocks += _short_table(["Layer", "Activity", "Result"], [*map(words.layer_cells, layers)])
    blamed = [
        [name, ", ".join(rest)] for name, *rest in map(words.blame_cells, behaviour.blame or ())
    ]
    blocks += _short_table(["Node", "A with this node of B alone"], blamed)
    return blocks


def _short_table(head: list[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Yield a table whose first column has names, and a notice if rows were cut."""
    if not rows:
        return
    cells = [head, ["---"] * len(head)]
    cells += [[_code(name), *map(_text, rest)] for name, *rest in rows[:_MOST_LISTED]]
    yield "\n".join(f"| {' | '.join(row)} |" for row in cells)
    if len(rows) > _MOST_LISTED:
        yield _notice(counted(len(rows) - _MOST_LISTED, "more row"))


def _table(report: Report, room: int) -> Iterator[str]:
    """Yield the table of changes, within `room` bytes. Routine changes are cut first."""
    found = changes_by_node(report)
    content = Content(report.b)
    groups = [
        (is_routine(entry), list(_entry_rows(report, entry, content))) for entry in found.entries
    ]
    groups += [(False, [_edge_row(edge)]) for edge in found.edges]
    rows = [(routine, f"| {' | '.join(cells)} |") for routine, group in groups for cells in group]
    room -= _size(_TABLE_HEAD)
    shown = []
    for index in sorted(range(len(rows)), key=lambda index: rows[index][0]):
        room -= _size(rows[index][1]) + 1
        if room < 0:
            break
        shown.append(index)
    if shown:
        yield "\n".join([_TABLE_HEAD, *(rows[index][1] for index in sorted(shown))])
    if len(shown) < len(rows):
        yield _notice(f"{len(rows) - len(shown):,} of {counted(len(rows), 'row')}")


def _notice(what: str) -> str:
    return f"_Cut to fit GitHub's size limit: {what}. `--format text` has everything._"


def _entry_rows(report: Report, entry: Entry, content: Content) -> Iterator[list[str]]:
    head = [entry.mark, _code(entry_name(entry)), _text(node_caption(*entry_node(report, entry)))]
    for change in entry.changes:
        if change.field is not None:
            yield [*head, _code(field_text(change)), "; ".join(map(_text, detail(change)))]
        elif change.kind is Kind.TYPE_CHANGED:
            yield [*head, "type", _text(f"{change.old} → {change.new}")]
        else:
            yield [*head, "", _presence(entry)]
        head = ["", "", ""]
    if entry.mark == "+":
        for name, text in values_that_matter(content, entry.path_b or ""):
            yield [*head, _code(name), _text(text)]


def _edge_row(edge: Change) -> list[str]:
    mark, word = ("+", "added") if edge.kind is Kind.EDGE_ADDED else ("-", "removed")
    return [mark, _code(f"{edge.source} → {edge.target}"), "edge", "", word]


def _presence(entry: Entry) -> str:
    place = place_text(entry.producers, entry.users, _code)
    return ("added" if entry.mark == "+" else "removed") + (f"; {place}" if place else "")


def _text(text: str) -> str:
    """Escape words that may contain users' text."""
    if len(text) > _MOST_CHARACTERS or not _SAFE_TEXT.fullmatch(text):
        return _code(text, _MOST_CHARACTERS)
    return text.replace("|", "\\|")


def _code(text: str, most: int = 120) -> str:
    text = legible(text, most)
    if text and text == text.strip() and not set(text) & set("`|\\<"):
        return f"`{text}`"
    # Parsers disagree on pipes and backslashes between backticks, but not on character references.
    spelled = (c if c.isalnum() or c == " " or not c.isascii() else f"&#{ord(c)};" for c in text)
    return f"<code>{''.join(spelled)}</code>"


def _joined(blocks: list[str]) -> str:
    return "\n\n".join(blocks) + "\n"


def _size(text: str) -> int:
    return len(text.encode())
