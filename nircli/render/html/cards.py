"""What the page says of each node: a card with a row for each field."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from markupsafe import Markup, escape

from nircli.compare.by_node import changes_by_node
from nircli.compare.content import Content, Inferred, setting_value
from nircli.compare.nodes import field_order
from nircli.compare.options import EXACT, Options, Tolerance
from nircli.compare.report import Change, Kind, Report
from nircli.model.graph import Graph
from nircli.model.names import join, path_text
from nircli.model.node import Node
from nircli.model.primitives import FieldSpec
from nircli.model.resolve import setting_spec
from nircli.model.summary import constant_value
from nircli.model.tensor import Tensor
from nircli.printable import printable
from nircli.render.captions import (
    entry_name,
    entry_node,
    is_routine,
    node_caption,
    place_text,
    plain_renames,
)
from nircli.render.changes import detail, element_text, ends_in_remark, field_text
from nircli.render.html.limits import Limits
from nircli.render.html.scan import Scan, Scans
from nircli.render.pictures.parts import Status
from nircli.render.wording import counted, scalar_text, shape_text, tensor_text

_STATUS_OF_MARK = {"+": Status.ADDED, "-": Status.REMOVED, "~": Status.CHANGED}
_MOST_CHIPS = 300
# Characters of a text that fit in a row: alone, and as one side of a change.
_MOST_IN_A_CELL, _MOST_IN_A_CHANGE = 200, 26


@dataclass(frozen=True, eq=False)
class Row:
    """One field of a node, or one change to a field."""

    name: str
    form: str
    cells: Sequence[str]
    # The pattern of a change, such as "pruned".
    remark: str = ""
    # What to plot: one tensor, or the old and the new.
    tensors: tuple[Tensor, ...] = ()
    # What the tensor's first two axes mean, where that is known.
    axis_names: tuple[str, str] | None = None
    tolerance: Tolerance = EXACT
    is_uniform: bool = False
    is_too_large: bool = False
    largest_changes: Sequence[str] = ()
    # Texts that are too long for a cell, each with its title.
    texts: Sequence[tuple[str, Markup]] = ()
    scan: Scan | None = None


@dataclass(frozen=True, eq=False)
class Card:
    """One node. `rows` is lazy, since a page may have no room for the card."""

    status: Status
    title: str
    caption: str = ""
    place: str = ""
    rows: Iterable[Row] = ()
    chips: Sequence[tuple[Status, str]] = ()
    is_routine: bool = False


def node_card(content: Content, path: str, status: Status, limits: Limits) -> Card:
    root, place = content.root, ""
    if path:
        parent, name = root.split(path)
        level = root.level(parent)
        place = place_text(level.producers[name], level.users[name])
    rows = _field_rows(content, path, limits, with_plots=True)
    return Card(status, path_text(path), node_caption(root, path), place, rows)


def entry_cards(report: Report, limits: Limits) -> dict[tuple[Status, str | None], Card]:
    """Return a card for each added, removed or changed node, by its box's status and path."""
    contents = {root: Content(root) for root in (report.a, report.b)}
    cards = {}
    for entry in changes_by_node(report).entries:
        root, path = entry_node(report, entry)
        node, status = root[path], _STATUS_OF_MARK[entry.mark]
        place = place_text(entry.producers, entry.users)
        card = Card(status, entry_name(entry), node_caption(root, path), place)
        card = replace(card, is_routine=is_routine(entry))
        if status is Status.CHANGED:
            to_row = partial(_change_row, node=node, options=report.options, limits=limits)
            card = replace(card, rows=map(to_row, entry.changes))
        else:
            inside = [name for name in node if name] if isinstance(node, Graph) else []
            rows = _rows_within(contents[root], path, inside, limits)
            card = replace(card, rows=rows, chips=_chips((status, name) for name in inside))
        cards[status, entry.changes[0].node] = card
    return cards


def _rows_within(
    content: Content, path: str, inside: Sequence[str], limits: Limits
) -> Iterator[Row]:
    """Yield the fields of a node, and those of the nodes inside it."""
    yield from _field_rows(content, path, limits, with_plots=False)
    for name in inside:
        for row in _field_rows(content, join(path, name), limits, with_plots=False):
            yield replace(row, name=f"{name} {row.name}")


def missing_cards(root: Graph) -> dict[str, Card]:
    """Return a card for each name that an edge uses and no node has."""
    if all(len(level.users) == len(level.nodes) for _, level in root.levels()):
        return {}
    from nircli.rules.checks.structure import dangling_edge
    from nircli.rules.engine import check_graph

    return {
        each.node: Card(
            Status.MISSING,
            each.node,
            "no such node",
            rows=[Row("fault", "", [each.message]), Row("try", "", [each.remedy])],
        )
        for each in check_graph(root, rules=[dangling_edge]).findings
    }


def edges_card(report: Report) -> Card:
    chips = _chips(
        (Status.ADDED if c.kind is Kind.EDGE_ADDED else Status.REMOVED, f"{c.source} → {c.target}")
        for c in changes_by_node(report).edges
    )
    return Card(Status.PLAIN, "Edges", chips=chips)


def renames_card(report: Report) -> Card:
    chips = _chips((Status.RENAMED, rename) for rename in plain_renames(report))
    return Card(Status.PLAIN, "Renamed only", chips=chips)


def _chips(chips: Iterable[tuple[Status, str]]) -> list[tuple[Status, str]]:
    listed = list(chips)
    if len(listed) > _MOST_CHIPS:
        listed[_MOST_CHIPS:] = [(Status.PLAIN, f"and {len(listed) - _MOST_CHIPS:,} more")]
    return listed


def _field_rows(content: Content, path: str, limits: Limits, with_plots: bool) -> Iterator[Row]:
    node = content.nodes[path]
    fields = {**content.fields(path), **node.fields}
    for name in sorted(fields, key=lambda name: field_order(node, name)):
        tensor = fields[name]
        if tensor.nbytes > limits.tensor_bytes:
            yield Row(name, _form(tensor), [counted(tensor.size, "value")], is_too_large=True)
            continue
        form = "inferred" if isinstance(tensor, Inferred) else _form(tensor)
        texts = _long_texts({"": tensor}, _MOST_IN_A_CELL, limits)
        row = Row(name, form, [_value_text(node, name, tensor)], texts=texts)
        can_plot = with_plots and _is_plottable(setting_spec(node, name), tensor)
        if can_plot and constant_value(tensor) is None:
            row = replace(row, tensors=(tensor,), axis_names=_axis_names(node, name, tensor))
        yield row


def _value_text(node: Node, name: str, tensor: Tensor) -> str:
    if (text := tensor.text()) is not None:
        return scalar_text(text, most=_MOST_IN_A_CELL)
    if tensor.ndim and setting_value(node, name, tensor) is not None:
        return str(tensor.read().tolist())
    return tensor_text(tensor)


def _change_row(change: Change, node: Node, options: Options, limits: Limits) -> Row:
    if change.field is None:
        return Row("type", "", [f"{change.old} → {change.new}"])
    old, new = change.before, change.after
    if any(tensor and tensor.nbytes > limits.tensor_bytes for tensor in (old, new)):
        return _large_change_row(change)
    cells = detail(change)
    remark = cells.pop() if ends_in_remark(change, cells) else ""
    texts = _long_texts({"before": old, "after": new}, _MOST_IN_A_CHANGE, limits)
    if old is None or new is None or change.kind is Kind.DTYPE_CHANGED:
        return Row(field_text(change), "", cells, texts=texts)
    row = Row(field_text(change), _form(new), cells, remark, texts=texts)
    if not (_is_plottable(change.spec, old) and _is_plottable(change.spec, new)):
        return row

    row = replace(row, tensors=(old, new), tolerance=options.tolerance)
    row = replace(row, axis_names=_axis_names(node, change.field, new))
    if isinstance(options.watcher, Scans):
        row = replace(row, scan=options.watcher.begun.get((old, new)))
    if constant_value(old) is not None and constant_value(new) is not None:
        return replace(row, is_uniform=True)
    worst = change.statistics.worst if change.statistics else ()
    return replace(row, largest_changes=[element_text(element) for element in worst])


def _large_change_row(change: Change) -> Row:
    """Describe a change from what the diff found, without reading all the values again."""
    old, new = change.before, change.after
    if old is None or new is None:
        cells = ["added" if old is None else "removed"]
    else:
        cells = detail(replace(change, pattern=None))
    tensor = new or old
    assert tensor
    remark = change.pattern.name if change.pattern else ""
    return Row(field_text(change), _form(tensor), cells, remark, is_too_large=True)


def _long_texts(
    tensors: Mapping[str, Tensor | None], most: int, limits: Limits
) -> list[tuple[str, Markup]]:
    """Return the texts in full, if one has more than `most` characters."""
    texts = {title: text for title, each in tensors.items() if each and (text := each.text())}
    if all(len(text) <= most for text in texts.values()):
        return []
    found = []
    for title, text in texts.items():
        lines = [printable(line) for line in text[: limits.text_characters].split("\n")]
        if rest := text[limits.text_characters :]:
            lines.append(f"… and {len(rest):,} more characters; `nir show --field` writes them all")
        found.append((title, escape("\n".join(lines))))
    return found


def _axis_names(node: Node, field: str, tensor: Tensor) -> tuple[str, str] | None:
    if field != "weight":
        return None
    if node.spatial_axes and tensor.ndim == 2 + node.spatial_axes:
        if node.integers("groups") == (1,):
            return "output channel", "input channel"
        return "output channel", "input channel in its group"
    if tensor.ndim == 2 and node.primitive:
        return "output", "input"
    return None


def _is_plottable(spec: FieldSpec | None, tensor: Tensor) -> bool:
    return tensor.is_numeric and tensor.size > 1 and not (spec and spec.is_setting)


def _form(tensor: Tensor) -> str:
    return f"{tensor.dtype} [{shape_text(tensor.shape)}]" if tensor.ndim else tensor.dtype
