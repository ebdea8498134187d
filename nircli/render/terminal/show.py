"""`nir show` on a terminal: a whole model, or one node."""

from collections.abc import Iterator

from nircli.compare.content import Content, Inferred, setting_value
from nircli.compare.nodes import field_order
from nircli.errors import listing
from nircli.model.graph import Graph
from nircli.model.names import join, path_text
from nircli.model.node import Node, is_metadata
from nircli.model.primitives import GRAPH, INPUT, OUTPUT
from nircli.model.shapes import infer_shapes
from nircli.model.summary import summarise
from nircli.model.tensor import TEXT, Tensor
from nircli.model.totals import neuron_count, parameter_count
from nircli.render.captions import values_that_matter
from nircli.render.terminal.lines import (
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
from nircli.render.wording import (
    counted,
    flow_text,
    number,
    percent,
    scalar_text,
    shape_text,
    tensor_text,
    version_text,
)

_LEAST_ROOM_FOR_VALUES = 26


def show_lines(root: Graph, width: int = 80, path: str = "") -> list[Line]:
    """One line for each node of the graph at `path`, and for the root its totals."""
    shapes = infer_shapes(root)
    nodes = [(join(path, inner), node) for inner, node in root.level(path).walk()]
    links, content = _links(root), Content(root)
    counts = [f"{n:,}" if (n := parameter_count(node)) else "" for _, node in nodes]
    count_width = max(map(len, counts), default=0)
    rows = [
        [
            line((path_text(inner), STRONG)),
            line((node.type, TYPE if node.primitive else NOTICE)),
            line(flow_text(node, shapes[inner])),
            line((count and count.rjust(count_width), QUIET)),
            line(),
        ]
        for (inner, node), count in zip(nodes, counts, strict=True)
    ]
    widths = column_widths(rows)
    column = sum(each + 2 for each in widths if each)
    indent = column if width - column >= _LEAST_ROOM_FOR_VALUES else 4
    lines: list[Line] = []
    for (inner, _), row in zip(nodes, rows, strict=True):
        *first, start = fitted(row, widths, width, indent=4)
        items = [*links.get(inner, ()), *value_items(content, inner)]
        if items:
            start.append(" " * max(2, column - start.cell_len))
        has_room = all(indent + item.cell_len <= width for item in items)
        lines += [*first, *flowed(start, items, width, indent if has_room else 4, separator="  ")]
    if not path:
        lines += _dangling_lines(root, width)
        lines += flowed(line(), _totals(root), width, indent=0, separator=", ")
        lines += _record_lines(root, width)
    return lines


def _record_lines(root: Graph, width: int) -> list[Line]:
    # Most files have no metadata, and need not wait for this import.
    if not any(is_metadata(name) for _, node in (("", root), *root.walk()) for name in node.fields):
        return []
    from nircli.render.records import record_texts

    texts = record_texts(root)
    start = line(("recorded: ", QUIET))
    return list(flowed(start, map(line, texts), width, indent=2, separator=", ")) if texts else []


def _links(root: Graph) -> dict[str, list[Line]]:
    """For each node, its edges, unless they are just from the line above and to the line below."""
    links: dict[str, list[Line]] = {}
    for path, level in root.levels():
        place = {name: index for index, name in enumerate(level.order)}
        for name, index in place.items():
            node, found = level.nodes[name], []
            producers = sorted(level.producers[name], key=lambda n: (place.get(n, -1), n))
            users = sorted(level.users[name], key=lambda n: (place.get(n, -1), n))
            if [place.get(p) for p in producers] != [index - 1] and (
                producers or node.type != INPUT
            ):
                found.append(f"← {listing(producers, most=4) or 'nothing'}")
            back = [user for user in users if place.get(user, len(place)) <= index]
            onward = [user for user in users if place.get(user, len(place)) > index]
            if (
                any(place.get(user) != index + 1 for user in onward)
                or len(onward) > 1
                or (not users and node.type != OUTPUT)
            ):
                found.append(f"→ {listing(onward, most=4) or 'nothing'}")
            if back:
                found.append(f"↺ {listing(back, most=4)}")
            links[join(path, name)] = [line((text, NOTICE)) for text in found]
    return links


def value_items(content: Content, path: str) -> Iterator[Line]:
    return (line((f"{name} ", QUIET), text) for name, text in values_that_matter(content, path))


def _dangling_lines(root: Graph, width: int) -> Iterator[Line]:
    for path, level in root.levels():
        if len(level.users) == len(level.nodes):
            continue
        for source, target in sorted(level.edges):
            if missing := [join(path, n) for n in (source, target) if n not in level.nodes]:
                edge = f"{join(path, source)} → {join(path, target)}"
                text = f"edge {edge}: there is no {' and no '.join(dict.fromkeys(missing))}"
                yield from wrapped(line(("! ", REMOVED)), text, width, indent=2, style=REMOVED)


def _totals(root: Graph) -> list[Line]:
    nodes = [node for _, node in root.walk()]
    totals = [counted(len(nodes), "node"), counted(len(list(root.all_edges())), "edge")]
    totals.append(counted(sum(map(parameter_count, nodes)), "parameter"))
    if neurons := neuron_count(root):
        totals.append(counted(neurons, "neuron"))
    return [*(line((total, STRONG)) for total in totals), line(version_text(root))]


def node_lines(root: Graph, path: str, width: int = 80) -> list[Line]:
    """Everything about one node; for a graph, its nodes too."""
    node, shapes = root[path], infer_shapes(root).get(path)
    flow = flow_text(node, shapes) if shapes else ""
    title = [line((path_text(path), STRONG)), line((node.type, TYPE)), line(flow)]
    lines = list(flowed(line(), filter(None, title), width, indent=2, separator="  "))
    if path:
        parent, name = root.split(path)
        level = root.level(parent)
        for label, names in (("from", level.producers[name]), ("to", level.users[name])):
            items = [line(join(parent, each)) for each in sorted(names)] or [line("nothing")]
            lines += flowed(line((f"  {label:6}", QUIET)), items, width, indent=8, separator=", ")
    fields = {**Content(root).fields(path), **node.fields}
    names = sorted(fields, key=lambda name: field_order(node, name))
    rows = [
        [line("  ", name), *map(line, _field_cells(node, name, fields[name]))] for name in names
    ]
    widths = column_widths(rows)
    for row in rows:
        lines += fitted(row, widths, width, indent=6)
    if node.type == GRAPH:
        lines += [line(), *show_lines(root, width, path)]
    return lines


def _field_cells(node: Node, name: str, tensor: Tensor) -> list[str]:
    cells = [tensor.dtype, shape_text(tensor.shape)]
    if isinstance(tensor, Inferred):
        return ["", "", f"absent; inferred as {tensor.read().tolist()}"]
    if tensor.dtype == TEXT and tensor.size == 1:
        return [*cells, scalar_text(tensor.text() or "", most=2000)]
    if tensor.ndim and setting_value(node, name, tensor) is not None:
        return [*cells, str(tensor.read().tolist())]
    cells.append(tensor_text(tensor))
    if tensor.is_numeric and tensor.size > 1:
        found = summarise(tensor)
        if found.mean is not None and found.low != found.high:
            cells += [f"mean {number(found.mean, 3)}", f"{percent(found.zeros, found.size)} zeros"]
    return cells
