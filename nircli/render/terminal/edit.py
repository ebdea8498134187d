"""What an edit has to say besides its diff."""

from collections.abc import Iterable

from nircli.errors import cut_short
from nircli.model.names import path_text
from nircli.render.terminal.lines import NOTICE, Line, flowed, line, wrapped
from nircli.render.wording import counted
from nircli.rewrite.edit import Remark, RemarkKind

_OPENINGS = {
    RemarkKind.CARRIED: "{}: carried over",
    RemarkKind.DEFAULTED: "{}: left at the default, and not stored:",
    RemarkKind.DROPPED: "{}: dropped",
    RemarkKind.CONVERTED: "{}: converted",
    RemarkKind.UNSPELLED: "{}: left out, since this file stores none:",
    RemarkKind.CUT_OFF: "no longer reaching an Output (--prune removes them):",
    RemarkKind.PRUNED: "pruned:",
    RemarkKind.LEFT_OUTSIDE: "left outside, being ports:",
    RemarkKind.NO_PLACE: "dropped from {}, since there is no place for it:",
    RemarkKind.JOINED: "joined:",
    RemarkKind.ORIGIN: "from {}:",
    RemarkKind.DEAD: "dropped, reaching no Output:",
    RemarkKind.IDLE: "dropped, since they do nothing:",
    RemarkKind.FUSED: "fused into {}:",
    RemarkKind.NOT_CARRIED: "not carried over: {}, in",
    RemarkKind.QUANTIZED: "{}:",
    RemarkKind.FIXED: "fixed {}:",
    RemarkKind.TOO_NEW: "dropped {}:",
    RemarkKind.KEPT: "left alone, since {} needs them as they are:",
    RemarkKind.FITTED: "{}:",
    RemarkKind.CHOSEN: "chosen on {}:",
    RemarkKind.READING_KEPT: "recorded in {}, so that it still runs as before:",
    RemarkKind.OFF_PATH: "dropped from {}, on no path from an Input to an Output:",
}
_MOST_ITEMS = {RemarkKind.FIXED: 20, RemarkKind.TOO_NEW: 20}


def note_lines(notes: Iterable[Remark], width: int = 80) -> list[Line]:
    lines: list[Line] = []
    for note in notes:
        if note.kind is RemarkKind.STAMPED:
            lines.append(line(f"gave an id to {counted(len(note.items), 'node')}"))
        else:
            lines += _remark_lines(note, width)
    for each in lines:
        each.rstrip()
    return lines


def _remark_lines(note: Remark, width: int) -> list[Line]:
    opening = _OPENINGS[note.kind].format(path_text(note.subject))
    *first, last = wrapped(line(), opening, width, 2, NOTICE)
    items = cut_short(note.items, _MOST_ITEMS.get(note.kind, len(note.items)))
    return [*first, *flowed(line(last, " "), map(line, items), width, 2, ", ")]
