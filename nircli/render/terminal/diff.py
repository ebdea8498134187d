"""`nir diff` on a terminal."""

from collections.abc import Iterator, Sequence

from nircli.compare.by_node import Entry, changes_by_node
from nircli.compare.content import Content
from nircli.compare.options import By
from nircli.compare.report import Change, Kind, Report
from nircli.errors import listing
from nircli.model.graph import Graph
from nircli.model.names import join
from nircli.model.shapes import infer_shapes
from nircli.render.captions import entry_name, entry_node, place_text, plain_renames
from nircli.render.changes import detail, element_text, ends_in_remark, field_text
from nircli.render.terminal.lines import (
    ADDED,
    CHANGED,
    NOTICE,
    QUIET,
    REMOVED,
    STRONG,
    TYPE,
    Line,
    column_widths,
    fitted,
    flowed,
    line,
    wrapped,
)
from nircli.render.terminal.show import value_items
from nircli.render.verdicts import conditions, hints, moved_texts, neutral_texts, tally
from nircli.render.wording import counted, flow_text

_STYLES = {"+": ADDED, "-": REMOVED, "~": CHANGED}
_FIELD_INDENT = 6
_MOST_RENAMES = 6
_MOST_NEUTRAL = 12
_MOST_INNER = 12


def diff_lines(
    report: Report,
    width: int = 80,
    *,
    header: bool = True,
    stat: bool = False,
    verbose: bool = False,
) -> list[Line]:
    lines: list[Line] = []
    if header and report.changes:
        lines += [line((f"--- {report.a.label}", STRONG)), line((f"+++ {report.b.label}", STRONG))]
    lines += _node_lines(report, width, stat, verbose)
    lines += _edge_lines(report, width, verbose)
    lines += _rename_lines(report, width, verbose)
    if header and (moved := moved_texts(report)):
        lines += flowed(line(("moved most: ", QUIET)), map(line, moved), width, 12, ", ")
    for text in neutral_texts(report, None if verbose else _MOST_NEUTRAL):
        lines += wrapped(line(("= ", QUIET)), text, width, indent=2, style=QUIET)
    if report.behaviour:
        from nircli.render.terminal.behaviour import behaviour_lines

        lines += behaviour_lines(report.behaviour, width, stat, verbose)
    for note in hints(report):
        lines += wrapped(line(("note: ", NOTICE)), note, width, indent=6)
    return [*lines, *verdict_lines(report, width)]


def verdict_lines(report: Report, width: int = 80) -> Iterator[Line]:
    style = f"{STRONG} {ADDED}" if report.same and not report.failed else STRONG
    *first, last = wrapped(line(), tally(report), width, indent=0, style=style)
    said = [last, *(line((condition, NOTICE)) for condition in conditions(report))]
    yield from first
    yield from flowed(line(), said, width, indent=0, separator="; ")


def _node_lines(report: Report, width: int, stat: bool, verbose: bool) -> Iterator[Line]:
    entries = changes_by_node(report).entries
    heads = [_head(report, entry, stat) for entry in entries]
    fields = [[] if stat else _field_rows(entry) for entry in entries]
    head_widths = column_widths(heads)
    field_widths = column_widths(row for rows in fields for _, row in rows)
    added = Content(report.b) if any(entry.mark == "+" for entry in entries) else None
    for entry, head, rows in zip(entries, heads, fields, strict=True):
        yield from fitted(head, head_widths, width, indent=_FIELD_INDENT)
        if added and entry.mark == "+" and not stat:
            yield from _added_values(added, entry.path_b or "", width)
        for change, row in rows:
            indent = max(field_widths[0], _FIELD_INDENT) + 2
            yield from fitted(row, field_widths, width, indent=indent)
            if verbose and change.statistics and "changed" in row[1].plain:
                for element in change.statistics.worst:
                    yield line(" " * indent, (element_text(element), QUIET))


def _field_rows(entry: Entry) -> list[tuple[Change, list[Line]]]:
    return [(change, _cells(change)) for change in entry.changes if change.field]


def _added_values(content: Content, path: str, width: int) -> Iterator[Line]:
    """Yield an added node's values, or those of an added subgraph's first nodes."""
    node = content.root[path]
    inner = [name for name in node if name] if isinstance(node, Graph) else []
    for name in ["", *inner[:_MOST_INNER]]:
        if items := list(value_items(content, join(path, name) if name else path)):
            start = line(" " * _FIELD_INDENT, f"{name}  " if name else "")
            yield from flowed(start, items, width, start.cell_len, separator="  ")
    if rest := inner[_MOST_INNER:]:
        yield line(" " * _FIELD_INDENT, (f"and {counted(len(rest), 'more node')}", QUIET))


def _head(report: Report, entry: Entry, stat: bool) -> list[Line]:
    graph, path = entry_node(report, entry)
    what = line((graph[path].type, TYPE), _flow(graph, path))
    if entry.changes and entry.changes[0].kind is Kind.TYPE_CHANGED:
        what = line((f"{entry.changes[0].old} → ", TYPE), what)
    if entry.mark != "~":
        remark = line((_place(entry), QUIET))
    else:
        names = dict.fromkeys(change.field for change in entry.changes if change.field and stat)
        remark = line(listing(names, most=4))
    return [
        line((f"{entry.mark} {entry_name(entry)}", f"{STRONG} {_STYLES[entry.mark]}")),
        what,
        remark,
    ]


def _flow(graph: Graph, path: str) -> str:
    node, shapes = graph[path], infer_shapes(graph).get(path)
    flow = flow_text(node, shapes) if shapes else ""
    if isinstance(node, Graph) and path:
        flow = ", ".join(filter(None, [flow, counted(len(list(node)), "node")]))
    return f" {flow}" if flow else ""


def _place(entry: Entry) -> str:
    if entry.spliced:
        return f"between {entry.producers[0]} and {entry.users[0]}"
    return place_text(entry.producers, entry.users)


def _cells(change: Change) -> list[Line]:
    first, *rest = cells = detail(change)
    styles = [""] * len(rest)
    if ends_in_remark(change, cells):
        styles[-1] = NOTICE
    name = line(" " * _FIELD_INDENT, field_text(change))
    return [name, line(first), *(line(cell) for cell in zip(rest, styles, strict=True))]


def _edge_lines(report: Report, width: int, verbose: bool) -> Iterator[Line]:
    edges: Sequence[Change] = changes_by_node(report).edges
    if verbose:
        edges = [change for change in report.changes if change.source is not None]
    for edge in edges:
        mark = "+" if edge.kind is Kind.EDGE_ADDED else "-"
        ends = [line((text, _STYLES[mark])) for text in (edge.source or "", f"→ {edge.target}")]
        now = [report.pairs.get(end or "") for end in (edge.source, edge.target)]
        graph = report.a if mark == "-" else report.b
        if gone := [end for end in (edge.source, edge.target) if end and end not in graph]:
            verb = "was" if mark == "-" else "is"
            ends.append(line((f"(dangling: there {verb} no {gone[0]})", QUIET)))
        elif mark == "-" and None not in now and now != [edge.source, edge.target]:
            ends.append(line((f"(by their new names, {now[0]} → {now[1]})", QUIET)))
        yield from flowed(line((f"{mark} edge ", _STYLES[mark])), ends, width, indent=7)


def _rename_lines(report: Report, width: int, verbose: bool) -> Iterator[Line]:
    pairs = plain_renames(report)
    if verbose and report.options.by in (By.STRUCTURE, By.FUNCTION):
        pairs = [f"{old} → {new}" for old, new in report.renames.items()]
    if len(pairs) > _MOST_RENAMES + 1 and not verbose:
        pairs[_MOST_RENAMES:] = [f"and {len(pairs) - _MOST_RENAMES:,} more (-v lists them)"]
    if pairs:
        items = [line((pair, QUIET)) for pair in pairs]
        yield from flowed(line(("renamed only: ", QUIET)), items, width, indent=14, separator=", ")
