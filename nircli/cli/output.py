"""Everything that the command prints goes through here."""

import codecs
import io
import json
import os
import shutil
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nircli.cli import progress_bar
from nircli.errors import NirError
from nircli.printable import printable

if TYPE_CHECKING:
    from nircli.render.terminal.lines import Line

_ASCII = {"→": "->", "←": "<-", "×": "x", "Δ": "d", "…": "..", "↺": "@", "−": "-", "·": "-"}
_ASCII |= {"│": "|", "─": "-", "├": "|", "└": "`", "█": "#", "░": ".", "≥": ">=", "≤": "<="}
_ASCII |= dict(zip("▁▂▃▄▅▆▇", "_.:-=+*", strict=True))
_colour = "auto"


def prepare_streams() -> None:
    """On a terminal that is not UTF-8, symbols become ASCII and other text is escaped."""
    codecs.register_error("nir-ascii", _spell_in_ascii)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="nir-ascii")


def _spell_in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    characters = error.object[error.start : error.end]
    return "".join(_ASCII.get(c) or ascii(c)[1:-1] for c in characters), error.end


def use_colour(when: str) -> None:
    global _colour
    _colour = when


def _is_coloured(is_terminal: bool) -> bool:
    if _colour != "auto":
        return _colour == "always"
    return is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def width() -> int:
    """Columns to fit. Piped output always fits 80, so that it is the same everywhere."""
    return max(60, shutil.get_terminal_size().columns) if sys.stdout.isatty() else 80


def emit(lines: "Iterable[Line]", path: str | None = None) -> None:
    """Print lines of text, or write them to `path`."""
    if _is_coloured(path is None and sys.stdout.isatty()):
        from rich.console import Console

        console = Console(force_terminal=True, color_system="standard", no_color=False)
        text = "".join(
            "".join(s.style.render(s.text) if s.style else s.text for s in each.render(console))
            + "\n"
            for each in lines
        )
    else:
        text = "".join(f"{each.plain}\n" for each in lines)
    if path in (None, "-"):
        progress_bar.hide()
        sys.stdout.write(text)
    else:
        emit_document(text, path)


def emit_document(text: str, path: str | None = None) -> None:
    """Print a finished document in UTF-8, whatever the terminal, or write it to `path`."""
    data = text.encode("utf-8", "backslashreplace")
    progress_bar.hide()
    if path is None or path == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
    elif Path(path).is_char_device() or Path(path).is_fifo():
        Path(path).write_bytes(data)
    else:
        from nircli.storage.atomic import replacing

        with replacing(path) as file:
            file.write(data)


def emit_plain(*lines: str) -> None:
    """Print unstyled lines at once, since the next thing may be a crash. It needs no rich."""
    emit_document("".join(f"{printable(each)}\n" for each in lines))
    sys.stdout.flush()


def emit_json(data: Mapping[str, Any], path: str | None = None) -> None:
    emit_document(json.dumps(data, indent=2, allow_nan=False) + "\n", path)


def refuse_to_overwrite(path: str | None, *inputs: str) -> None:
    """A report must not take the place of a file that it was made from."""
    for name in inputs:
        if path and Path(path).exists() and Path(name).exists() and Path(path).samefile(name):
            raise NirError(f"cannot write {path}", "it is one of the inputs", hint="another name")


def refuse_stream(path: str | None) -> None:
    """`-` is standard output for a report, but HDF5 needs a file that it can seek in."""
    if path in ("", "-"):
        raise NirError("a model can only be written to a file", hint="-o OUT.nir")


def warn(message: str) -> None:
    _complain("warning", "1;33", [message])


def print_error(error: NirError) -> None:
    _complain("error", "1;31", error.lines())


def _complain(level: str, colour_code: str, lines: list[str]) -> None:
    progress_bar.hide()
    label = f"\x1b[{colour_code}m{level}:\x1b[0m" if _is_coloured(sys.stderr.isatty()) else None
    sys.stderr.write(f"{label or level + ':'} " + "".join(f"{printable(x)}\n" for x in lines))
    sys.stderr.flush()
