"""A drawing in Graphviz's language."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from nircli.render.pictures.parts import INK, LOOKS, Arrow, Drawing, DrawnNode, Form

Attributes = Mapping[str, object]


def to_dot(drawing: Drawing) -> str:
    font = {"fontname": "Helvetica", "fontsize": 11, "fontcolor": INK}
    defaults = {
        "graph": {"label": "\n".join(drawing.lines), "labelloc": "t", "ranksep": 0.3, **font},
        "node": {"shape": "box", "margin": "0.15,0.07", **font},
        "edge": {"arrowsize": 0.7, **font},
    }
    return dot_source(drawing, defaults, _box_attributes, _arrow_attributes)


def dot_source(
    drawing: Drawing,
    defaults: Mapping[str, Attributes],
    for_box: Callable[[DrawnNode], Attributes],
    for_arrow: Callable[[Arrow], Attributes],
) -> str:
    """Write the boxes and arrows with the caller's attributes. A subgraph is `cluster_KEY`."""

    def statements(boxes: Sequence[DrawnNode], indent: str) -> Iterator[str]:
        for box in boxes:
            if box.contents:
                yield f"{indent}subgraph cluster_{box.key} {{"
                yield f"{indent}  graph {_listed(for_box(box))}"
                yield from statements(box.contents, indent + "  ")
                yield f"{indent}}}"
            else:
                yield f"{indent}{box.key} {_listed(for_box(box))}"

    lines = ["digraph {", "  compound=true", "  newrank=true"]
    lines += [f"  {kind} {_listed(attributes)}" for kind, attributes in defaults.items()]
    lines += statements(drawing.boxes, "  ")
    for arrow in drawing.arrows:
        source, target = drawing.by_key[arrow.source], drawing.by_key[arrow.target]
        attributes = dict(for_arrow(arrow))
        # Graphviz joins only nodes, and then clips the line at the cluster's border.
        for name, end in (("ltail", source), ("lhead", target)):
            if end.contents and source is not target:
                attributes[name] = f"cluster_{end.key}"
        lines.append(f"  {_anchor(source, -1)} -> {_anchor(target, 0)} {_listed(attributes)}")
    return "\n".join([*lines, "}", ""])


def _anchor(box: DrawnNode, end: int) -> str:
    """Return the key that an arrow joins: the box's own, or that of its first or last port."""
    while box.contents:
        ports = [inner for inner in box.contents if inner.form is Form.PORT]
        box = (ports or box.contents)[end]
    return box.key


def _box_attributes(box: DrawnNode) -> Attributes:
    look = LOOKS[box.status]
    attributes: dict[str, object] = {"label": "\n".join(box.lines)}
    if box.form is Form.FOLD:
        attributes["shape"] = "box3d"
    styles = ["filled"]
    if box.form is Form.PORT:
        styles.append("rounded")
    if look.is_dashed:
        styles.append("dashed")
    return attributes | {
        "style": ",".join(styles),
        "color": look.stroke,
        "fillcolor": look.fill,
        "penwidth": look.thickness,
    }


def _arrow_attributes(arrow: Arrow) -> Attributes:
    look = LOOKS[arrow.status]
    attributes: dict[str, object] = {}
    if arrow.label:
        attributes["label"] = f" {arrow.label}"
    if look.is_dashed:
        attributes["style"] = "dashed"
    return attributes | {"color": look.stroke, "penwidth": look.thickness}


# In a label Graphviz reads backslash escapes, and HTML entities too.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})


def _listed(attributes: Attributes) -> str:
    pairs = (f'{name}="{str(value).translate(_ESCAPES)}"' for name, value in attributes.items())
    return f"[{' '.join(pairs)}]"
