"""A drawing as SVG. Colours are attributes, which any viewer reads and a page's CSS overrides."""

from collections.abc import Iterator, Mapping
from html import escape
from math import copysign, hypot
from types import MappingProxyType

from rich.cells import cell_len, chop_cells

from nircli.render.pictures.folds import folded_to_fit
from nircli.render.pictures.layout import Frame, Point, Route, Size, is_quick_to_lay_out, lay_out
from nircli.render.pictures.parts import INK, LOOKS, Drawing, DrawnNode, Form, Look

# A fixed-pitch font is the only kind whose width is known without the reader's fonts.
_FONT = "ui-monospace,SFMono-Regular,Menlo,Consolas,'Liberation Mono',monospace"
_FONT_SIZE = 12
_CELL_WIDTH = 7.3
_LINE_HEIGHT = 15
_COLUMNS = 32
_MARGIN = 16
_FAINT_INK, _SUBGRAPH_FILL = "#566072", "#f5f6f8"


def to_svg(drawing: Drawing) -> str:
    """Return an SVG file, with a heading."""
    return _svg(drawing, has_heading=True)


def inline_svg(drawing: Drawing, links: Mapping[str, str]) -> str:
    """Return SVG for a page, with no heading. `links` maps a box's key to its card's id."""
    return _svg(drawing, has_heading=False, links=links)


def _svg(whole: Drawing, has_heading: bool, links: Mapping[str, str] = MappingProxyType({})) -> str:
    drawing = folded_to_fit(whole, is_quick_to_lay_out)
    layout = lay_out(drawing, _size)
    heading = drawing.lines if has_heading else drawing.lines[len(whole.lines) :]
    top = _MARGIN + _LINE_HEIGHT * (len(heading) + bool(heading))
    width = round(max([layout.width, *map(_width, heading)]) + 2 * _MARGIN)
    height = round(top + layout.height + _MARGIN)

    linked = {
        key: links[key] for key, box in drawing.by_key.items() if key in links and not box.hidden
    }
    # Several boxes may lead to one card. The card leads back to the first, which is the outermost.
    first_box_of: dict[str, str] = {}
    for key, link in linked.items():
        first_box_of.setdefault(link, key)
    homes = set(first_box_of.values())

    def boxes(are_subgraphs: bool) -> Iterator[str]:
        for key, box in drawing.by_key.items():
            if bool(box.contents) == are_subgraphs:
                yield _box(box, layout.frames[key], linked.get(key), key in homes)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" class="drawing" width="{width}"'
        f' height="{height}" viewBox="0 0 {width} {height}" font-family="{_FONT}"'
        f' font-size="{_FONT_SIZE}" text-anchor="middle" aria-label="{escape(drawing.lines[0])}">',
        '<rect class="paper" width="100%" height="100%" fill="#ffffff"/>',
        _text([[text] for text in heading], width / 2, _MARGIN),
        f'<g transform="translate({(width - layout.width) / 2:.1f} {top})">',
        *boxes(are_subgraphs=True),
        *map(_arrow, layout.routes),
        *boxes(are_subgraphs=False),
        "</g></svg>\n",
    ]
    return "\n".join(parts)


def _rows(box: DrawnNode) -> list[list[str]]:
    """Split each line of the box into pieces that fit its greatest width."""
    return [chop_cells(text, _COLUMNS) for text in box.lines]


def _width(text: str) -> float:
    return cell_len(text) * _CELL_WIDTH


def _size(box: DrawnNode) -> Size:
    rows = [row for pieces in _rows(box) for row in pieces]
    width, height = max(map(_width, rows), default=0), len(rows) * _LINE_HEIGHT
    if box.contents:
        return width + 12, height
    return max(width + 28, 96 if box.form is Form.PORT else 132), height + 12


def _box(box: DrawnNode, frame: Frame, link: str | None, is_home: bool) -> str:
    look = LOOKS[box.status]
    radius = min(frame.height / 2, 21) if box.form is Form.PORT else 7
    fill = _SUBGRAPH_FILL if box.contents and not look.sign else look.fill
    # A fold is a stack of cards.
    shapes = "".join(
        f'<rect x="{frame.x + shift:.1f}" y="{frame.y + shift:.1f}" width="{frame.width:.1f}"'
        f' height="{frame.height:.1f}" rx="{radius:g}" fill="{fill}" {_stroke(look)}/>'
        for shift in ((6, 3, 0) if box.form is Form.FOLD else (0,))
    )
    if box.contents:
        text = f'<g text-anchor="start">{_text(_rows(box), frame.x + 10, frame.y + 6)}</g>'
    else:
        text = _text(_rows(box), frame.x + frame.width / 2, frame.y + 6)
    tag, target = ("a", f' href="#{link}"') if link else ("g", "")
    if is_home:
        target += f' id="at-{link}"'
    classes = f"box {'subgraph' if box.contents else box.form} {box.status}"
    return f'<{tag} class="{classes}"{target}>{shapes}{text}</{tag}>'


def _text(lines: list[list[str]], x: float, top: float) -> str:
    """Write the first line in bold, and the others in grey."""
    texts = []
    for index, pieces in enumerate(lines):
        rows = ""
        for piece in pieces:
            top += _LINE_HEIGHT
            rows += f'<tspan x="{x:.1f}" y="{top - 4:.1f}">{escape(piece)}</tspan>'
        style = f'fill="{_FAINT_INK}"' if index else f'class="name" font-weight="600" fill="{INK}"'
        texts.append(f'<text {style} xml:space="preserve">{rows}</text>')
    return "".join(texts)


def _arrow(route: Route) -> str:
    arrow, curve, tip = route
    look = LOOKS[arrow.status]
    parts = [
        f'<path d="M{_listed(curve[:1])}C{_listed(curve[1:])}" fill="none" {_stroke(look)}/>',
        f'<polygon points="{_listed(_head(curve[-1], tip))}" fill="{look.stroke}"/>',
    ]
    if arrow.label:
        x, y = _beside(curve)
        parts.append(
            f'<text x="{x - 1:.1f}" y="{y + 4:.1f}" text-anchor="start" font-weight="700"'
            f' fill="{look.stroke}">{arrow.label}</text>'
        )
    kind = "arrow loop" if arrow.closes_loop else "arrow"
    return f'<g class="{kind} {arrow.status}">{"".join(parts)}</g>'


def _head(base: Point, tip: Point) -> list[Point]:
    dx, dy = tip[0] - base[0], tip[1] - base[1]
    scale = 4 / (hypot(dx, dy) or 1)
    return [tip, *((base[0] + side * dy * scale, base[1] - side * dx * scale) for side in (1, -1))]


def _beside(curve: list[Point]) -> Point:
    """Return the place for a label: just to the right of the middle of the curve."""
    middle = len(curve) // 2
    if middle % 3 == 0:
        before, (x, y), after = curve[middle - 1 : middle + 2]
    else:
        before, b, c, after = curve[middle - 2 : middle + 2]
        x, y = ((before[axis] + 3 * b[axis] + 3 * c[axis] + after[axis]) / 8 for axis in (0, 1))
    dx, dy = after[0] - before[0], after[1] - before[1]
    scale = copysign(7 / (hypot(dx, dy) or 1), dy)
    return x + dy * scale, y - dx * scale


def _stroke(look: Look) -> str:
    dashes = ' stroke-dasharray="5 3"' if look.is_dashed else ""
    return f'stroke="{look.stroke}" stroke-width="{look.thickness}"{dashes}'


def _listed(points: list[Point]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
