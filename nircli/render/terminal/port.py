"""What `nir convert` says besides its diff."""

from collections.abc import Iterator

from nircli.render.ports import fault_hint, fault_texts
from nircli.render.runs import import_note
from nircli.render.terminal.behaviour import behaviour_lines
from nircli.render.terminal.lines import NOTICE, REMOVED, STRONG, Line, line, wrapped
from nircli.workflows.porting import Port


def port_lines(port: Port, width: int) -> Iterator[Line]:
    """Yield how well the result agrees with its source."""
    yield from behaviour_lines(port.behaviour, width, is_brief=port.behaviour.same, verbose=False)
    notes = []
    if port.doubt:
        notes.append(f"this run shows little: {'; '.join(port.doubt.details)}")
    if port.refusing:
        notes.append(import_note(port.refusing))
    for text in notes:
        yield from wrapped(line(("note: ", NOTICE)), text, width, 6)


def fault_lines(port: Port, width: int, is_forced: bool) -> Iterator[Line]:
    title = (
        "the port fails its gate: "
        if is_forced
        else "the port fails its gate, so nothing was written: "
    )
    yield from wrapped(
        line(), title + "; ".join(fault_texts(port)), width, 2, f"{STRONG} {REMOVED}"
    )
    if not is_forced:
        yield from wrapped(line("  try: "), fault_hint(port), width, 4)
