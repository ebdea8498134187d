"""Terminal output inside a page, in the page's own colours."""

from collections.abc import Iterable

from markupsafe import Markup
from rich.console import Console
from rich.style import Style

from nircli.render.terminal.lines import Line


def terminal_html(lines: Iterable[Line]) -> Markup:
    """Return the lines as the content of a <pre>. Styles become classes such as `ansi-red`."""
    console = Console()
    rows = []
    for line in lines:
        row = Markup()
        for text, style, _ in line.render(console):
            row += Markup('<span class="{}">{}</span>').format(_classes(style or Style()), text)
        rows.append(Markup('<span class="line">{}\n</span>').format(row))
    return Markup().join(rows)


def _classes(style: Style) -> str:
    names = []
    if style.color:
        names.append(style.color.name)
    if style.bold:
        names.append("bold")
    if style.dim:
        names.append("dim")
    return " ".join(f"ansi-{name}" for name in names)
