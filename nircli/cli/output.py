"""Everything that the command prints goes through here."""

import codecs
import io
import json
import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from nircli import ledger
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
        with _printing():
            sys.stdout.write(text)
    else:
        emit_document(text, path)


def emit_document(text: str, path: str | None = None) -> None:
    """Print a finished document in UTF-8, whatever the terminal, or write it to `path`."""
    data = text.encode("utf-8", "backslashreplace")
    with opened(path) as file:
        file.write(data)


@contextmanager
def opened(path: str | None) -> Iterator[BinaryIO]:
    """Open standard output, a device, or a file that is written all at once when the block ends."""
    if path is None or path == "-":
        with _printing():
            sys.stdout.flush()
            yield sys.stdout.buffer
    elif is_null(path) or Path(path).is_char_device() or Path(path).is_fifo():
        with Path(path).open("wb") as device:
            yield device
    else:
        from nircli.storage.atomic import replacing

        note_report(path)
        with replacing(path) as file:
            yield file


@contextmanager
def _printing() -> Iterator[None]:
    """Once a model is written, output that cannot be printed must not change the exit status."""
    progress_bar.hide()
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        if not ledger.has_written_model():
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        warn(f"the model is written, but the report cannot be printed: {error.strerror}")


def is_null(path: str) -> bool:
    """Return whether a name means "no file": git says /dev/null everywhere, and Windows has nul."""
    return path == "/dev/null" or path.lower() == os.devnull


def emit_plain(*lines: str) -> None:
    """Print unstyled lines at once, since the next thing may be a crash. It needs no rich."""
    emit_document("".join(f"{printable(each)}\n" for each in lines))


def emit_json(data: Mapping[str, Any], path: str | None = None) -> None:
    emit_document(json.dumps(data, indent=2, allow_nan=False) + "\n", path)


def note_report(path: str | None) -> str | None:
    """Tell the ledger where a report will go, so that it can refuse before the work starts."""
    if path and path != "-" and Path(path).is_file():
        from nircli.storage.source import holds_model

        ledger.note_report(Path(path), is_model=holds_model(Path(path)))
    return path


def refuse_to_overwrite(path: str | None, *inputs: str) -> None:
    """A report must not take the place of a file that it is made from, or of any model."""
    if not path or path == "-" or not Path(path).is_file():
        return
    from nircli.storage.source import holds_model

    if any(Path(name).exists() and Path(path).samefile(name) for name in inputs):
        raise NirError(f"cannot write {path}", "it is one of the inputs", hint="another name")
    if holds_model(Path(path)):
        raise NirError(f"cannot write {path}", "that is a model", hint="another name")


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
    text = "".join(f"{_fitted(printable(x))}\n" for x in [f"{level}: {lines[0]}", *lines[1:]])
    with suppress(OSError):
        sys.stderr.write(text.replace(f"{level}:", label, 1) if label else text)
        sys.stderr.flush()


def _fitted(text: str) -> str:
    """Wrap between words for a terminal. In a log, a message stays on one line to be searched."""
    if not sys.stderr.isatty():
        return text
    columns = max(40, os.get_terminal_size(sys.stderr.fileno()).columns or 80)
    indent = " " * (7 if text.startswith(("  try: ", "error: ")) else 4)
    return textwrap.fill(
        text, columns, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
