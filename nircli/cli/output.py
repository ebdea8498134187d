"""Everything that the command prints goes through here."""

import codecs
import errno
import io
import json
import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TextIO

from nircli import ledger
from nircli.cli import progress_bar
from nircli.errors import NirError
from nircli.printable import printable

if TYPE_CHECKING:
    from nircli.render.terminal.lines import Line

# Each symbol that we print, and what stands for it where it cannot be encoded.
_ASCII = {"→": "->", "←": "<-", "×": "x", "Δ": "d", "…": "..", "↺": "@", "−": "-", "·": "-"}
_ASCII |= {"│": "|", "─": "-", "├": "|", "└": "`", "█": "#", "░": ".", "≥": ">=", "≤": "<="}
_ASCII |= dict(zip("▁▂▃▄▅▆▇", "_.:-=+*", strict=True))
_colour = "auto"


def prepare_streams() -> None:
    """Set how text is encoded. Without UTF-8, symbols become ASCII and other text is escaped."""
    codecs.register_error("nir-ascii", _spell_in_ascii)
    for stream in (sys.stdout, sys.stderr):
        if not isinstance(stream, io.TextIOWrapper):
            continue
        if sys.platform == "win32" and not is_terminal(stream):
            # Python would choose the code page and CRLF. Git, CI logs and our documents use these.
            encoding = stream.encoding if os.environ.get("PYTHONIOENCODING") else "utf-8"
            stream.reconfigure(encoding=encoding, newline="\n")
        stream.reconfigure(errors="nir-ascii")


def _spell_in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    characters = error.object[error.start : error.end]
    return "".join(_ASCII.get(c) or ascii(c)[1:-1] for c in characters), error.end


def is_terminal(stream: TextIO) -> bool:
    """Return whether a stream is a terminal. On Windows, `isatty` says that of NUL too."""
    try:
        os.get_terminal_size(stream.fileno())
    except (OSError, ValueError):
        return False
    return True


def use_colour(when: str) -> None:
    global _colour
    _colour = when


def _is_coloured(stream: TextIO | None) -> bool:
    """Return whether to colour what goes to a stream, or to a file if that is None."""
    if _colour == "never":
        return False
    shows_colour = stream is not None and is_terminal(stream)
    if sys.platform == "win32" and stream and shows_colour:
        from nircli.cli.windows import enable_escape_codes

        shows_colour = enable_escape_codes(stream)
    if _colour == "always":
        return True
    return shows_colour and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def width() -> int:
    """Return the columns to fit. Piped output always fits 80, so that it is the same everywhere."""
    return max(60, shutil.get_terminal_size().columns) if is_terminal(sys.stdout) else 80


def emit(lines: "Iterable[Line]", path: str | None = None) -> None:
    """Print lines of text, or write them to `path`."""
    if _is_coloured(sys.stdout if path is None else None):
        text = _with_escape_codes(lines)
    else:
        text = "".join(f"{each.plain}\n" for each in lines)
    if path in (None, "-"):
        with _printing():
            sys.stdout.write(text)
    else:
        emit_document(text, path)


def _with_escape_codes(lines: "Iterable[Line]") -> str:
    from rich.console import Console

    console = Console(force_terminal=True, color_system="standard", no_color=False)
    parts = []
    for line in lines:
        for text, style, _ in line.render(console):
            parts.append(style.render(text) if style else text)
        parts.append("\n")
    return "".join(parts)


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
        with Path(os.devnull if is_null(path) else path).open("wb") as device:
            yield device
    else:
        from nircli.storage.atomic import replacing

        note_report(path)
        with replacing(path) as file:
            yield file


@contextmanager
def _printing() -> Iterator[None]:
    """Print inside this block. Once a model is written, a failure to print is only a warning."""
    progress_bar.hide()
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        if ledger.has_written_model():
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            warn(f"the model is written, but the report cannot be printed: {error.strerror}")
        elif sys.platform == "win32" and error.errno == errno.EINVAL:
            # This is how Windows says that the reader of a pipe has gone.
            raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from None
        else:
            raise


def is_null(path: str) -> bool:
    """Return whether a name means "no file": git says /dev/null everywhere, and Windows has nul."""
    return path == "/dev/null" or path.lower() == os.devnull


def emit_plain(*lines: str) -> None:
    """Print lines without styles, and without importing rich."""
    emit_document("".join(f"{printable(each)}\n" for each in lines))


def emit_json(data: Mapping[str, Any], path: str | None = None) -> None:
    emit_document(json.dumps(data, indent=2, allow_nan=False) + "\n", path)


def note_report(path: str | None) -> str | None:
    """Tell the ledger where a report will go, so that it can refuse before the work starts."""
    if path and path != "-" and Path(path).is_file():
        from nircli.storage.source import holds_model

        ledger.note_report(Path(path), is_model=holds_model(Path(path)))
    return path


def refuse_stream(path: str | None) -> None:
    """Refuse `-` as the place for a model: HDF5 needs a file in which it can seek."""
    if path in ("", "-"):
        raise NirError("a model can only be written to a file", hint="-o OUT.nir")


def warn(message: str) -> None:
    _print_message("warning", "1;33", [message])


def tip(message: str) -> None:
    _print_message("tip", "1;36", [message])


def print_error(error: NirError) -> None:
    _print_message("error", "1;31", error.lines())


def _print_message(level: str, colour_code: str, lines: list[str]) -> None:
    progress_bar.hide()
    label = f"{level}:"
    lines = [f"{label} {lines[0]}", *lines[1:]]
    text = "".join(f"{_wrapped(printable(line))}\n" for line in lines)
    if _is_coloured(sys.stderr):
        text = text.replace(label, f"\x1b[{colour_code}m{label}\x1b[0m", 1)
    with suppress(OSError):
        sys.stderr.write(text)
        sys.stderr.flush()


def _wrapped(text: str) -> str:
    """Wrap between words for a terminal. In a log, a message stays on one line to be searched."""
    if not is_terminal(sys.stderr):
        return text
    columns = max(40, os.get_terminal_size(sys.stderr.fileno()).columns or 80)
    indent = " " * (7 if text.startswith(("  try: ", "error: ")) else 4)
    return textwrap.fill(
        text, columns, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
