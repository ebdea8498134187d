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
from nircli.render.html.scan import Scan, Scans
from nircli.render.pictures.parts import Status
from nircli.render.wording import scalar_text, shape_text, tensor_text

_STATUS_OF_MARK = {"+": Status.ADDED, "-": Status.REMOVED, "~": Status.CHANGED}
_MOST_CHIPS = 300
_MOST_IN_A_CELL, _MOST_IN_A_CHANGE, _MOST_WHOLE = 200, 26, 100_000


@dataclass(frozen=True, eq=False)
class Row:
    """`tensors` are those to plot: one, or the old and the new. `remark` names a pattern.

    `texts` has what is too long for a cell, each under its title.
    """

    name: str
    form: str
    cells: Sequence[str]
    remark: str = ""
    tensors: tuple[Tensor, ...] = ()
    tolerance: Tolerance = EXACT
    is_uniform: bool = False
    worst: Sequence[str] = ()
    texts: Sequence[tuple[str, Markup]] = ()
    scan: Scan | None = None


@dataclass(frozen=True, eq=False)
class Card:
    """`rows` is lazy, since a page may have no room for the card."""

    status: Status
    title: str
    caption: str = ""
    place: str = ""
    rows: Iterable[Row] = ()
    chips: Sequence[tuple[Status, str]] = ()
    is_routine: bool = False


def node_card(content: Content, path: str, status: Status) -> Card:
    root, place = content.root, ""
    if path:
        parent, name = root.split(path)
        level = root.level(parent)
        place = place_text(level.producers[name], level.users[name])
    rows = _field_rows(content, path, are_plotted=True)
    return Card(status, path_text(path), node_caption(root, path), place, rows)


def entry_cards(report: Report) -> dict[tuple[Status, str | None], Card]:
    """A card for each node that was added, removed or changed, by its box's status and path."""
    contents = {root: Content(root) for root in (report.a, report.b)}
    cards = {}
    for entry in changes_by_node(report).entries:
        (root, path), status = entry_node(report, entry), _STATUS_OF_MARK[entry.mark]
        place = place_text(entry.producers, entry.users)
        card = Card(status, entry_name(entry), node_caption(root, path), place)
        card = replace(card, is_routine=is_routine(entry))
        if status is Status.CHANGED:
            to_row = partial(_change_row, options=report.options)
            card = replace(card, rows=map(to_row, entry.changes))
        else:
            inside = [*filter(None, node)] if isinstance(node := root[path], Graph) else []
            rows = _rows_within(contents[root], path, inside)
            card = replace(card, rows=rows, chips=_chips((status, name) for name in inside))
        cards[status, entry.changes[0].node] = card
    return cards


def _rows_within(content: Content, path: str, inside: Sequence[str]) -> Iterator[Row]:
    yield from _field_rows(content, path, are_plotted=False)
    for name in inside:
        for row in _field_rows(content, join(path, name), are_plotted=False):
            yield replace(row, name=f"{name} {row.name}")


def missing_cards(root: Graph) -> dict[str, Card]:
    """A card for each name that only edges have, to say why it is drawn."""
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


def _field_rows(content: Content, path: str, are_plotted: bool) -> Iterator[Row]:
    node = content.nodes[path]
    fields = {**content.fields(path), **node.fields}
    for name in sorted(fields, key=lambda name: field_order(node, name)):
        tensor, text = fields[name], fields[name].text()
        form = "inferred" if isinstance(tensor, Inferred) else _form(tensor)
        has_plot = (
            are_plotted
            and _is_plottable(setting_spec(node, name), tensor)
            and constant_value(tensor) is None
        )
        if text is not None:
            value = scalar_text(text, most=_MOST_IN_A_CELL)
        elif tensor.ndim and setting_value(node, name, tensor) is not None:
            value = str(tensor.read().tolist())
        else:
            value = tensor_text(tensor)
        yield Row(
            name,
            form,
            [value],
            tensors=(tensor,) * has_plot,
            texts=_whole({"": tensor}, _MOST_IN_A_CELL),
        )


def _change_row(change: Change, options: Options) -> Row:
    if change.field is None:
        return Row("type", "", [f"{change.old} → {change.new}"])
    cells = detail(change)
    remark = cells.pop() if ends_in_remark(change, cells) else ""
    old, new = change.before, change.after
    texts = _whole({"before": old, "after": new}, _MOST_IN_A_CHANGE)
    if old is None or new is None or change.kind is Kind.DTYPE_CHANGED:
        return Row(field_text(change), "", cells, texts=texts)
    if not (_is_plottable(change.spec, old) and _is_plottable(change.spec, new)):
        return Row(field_text(change), _form(new), cells, remark, texts=texts)
    is_uniform = constant_value(old) is not None and constant_value(new) is not None
    worst = change.statistics.worst if change.statistics and not is_uniform else ()
    listed = [element_text(element) for element in worst]
    row = Row(field_text(change), _form(new), cells, remark, (old, new), options.tolerance)
    scan = options.watcher.begun.get((old, new)) if isinstance(options.watcher, Scans) else None
    return replace(row, is_uniform=is_uniform, worst=listed, scan=scan)


def _whole(tensors: Mapping[str, Tensor | None], most: int) -> list[tuple[str, Markup]]:
    """Return the texts in full, if one has more than `most` characters."""
    texts = {title: text for title, each in tensors.items() if each and (text := each.text())}
    if all(len(text) <= most for text in texts.values()):
        return []
    found = []
    for title, text in texts.items():
        lines = [*map(printable, text[:_MOST_WHOLE].split("\n"))]
        if rest := text[_MOST_WHOLE:]:
            lines.append(f"… and {len(rest):,} more characters; `nir show --field` writes them all")
        found.append((title, escape("\n".join(lines))))
    return found


def _is_plottable(spec: FieldSpec | None, tensor: Tensor) -> bool:
    return tensor.is_numeric and tensor.size > 1 and not (spec and spec.is_setting)


def _form(tensor: Tensor) -> str:
    return f"{tensor.dtype} [{shape_text(tensor.shape)}]" if tensor.ndim else tensor.dtype
