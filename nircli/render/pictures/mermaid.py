"""A drawing as a Mermaid flowchart, within the size that Mermaid draws by default."""

import re
from collections.abc import Iterator, Sequence

from nircli.render.pictures.folds import folded_to_fit
from nircli.render.pictures.parts import (
    INK,
    LOOKS,
    UNMARKED,
    Arrow,
    Drawing,
    DrawnNode,
    Form,
    Status,
)

MOST_BYTES = 45_000

_BRACKETS = {Form.NODE: ("[", "]"), Form.PORT: ("([", "])"), Form.FOLD: ("[[", "]]")}

# Even in quotes a label is read as HTML, Markdown and maths, and is searched for icons, web
# addresses and statements. So every character that might have a meaning is escaped.
_ACTIVE = re.compile(
    r"""[^\w →×…−,/.]
    | (?<![^\W_])[_.] | [_.](?![^\W_])
    | (?<=direction)\ | ^\ | \ $ | (?<=\ )\ """,
    re.VERBOSE | re.IGNORECASE,
)
# Mermaid looks for some patterns after it has unescaped the text: version 11.4 makes a Markdown
# list of "+ name". An invisible character in such a place breaks the pattern.
_STILL_ACTIVE = re.compile(
    r"""(?<=\\) | (?<=\$)(?=\$) | (?<=ﬂ)(?=°) | (?<=¶)(?=ß) | (?<=:)(?=fa-|//) | (?<=www)(?=\.)
    | ^(?=[-+*>#]|\d+[.)]\ )""",
    re.VERBOSE,
)


def to_mermaid(drawing: Drawing, most_bytes: int = MOST_BYTES) -> str:
    return _chart(
        folded_to_fit(drawing, lambda smaller: len(_chart(smaller).encode()) <= most_bytes)
    )


def _chart(drawing: Drawing) -> str:
    lines = [*_boxes(drawing.boxes), *map(_arrow, drawing.arrows)]
    for status in Status:
        if status in UNMARKED:
            continue
        look = LOOKS[status]
        line = f"stroke:{look.stroke},stroke-width:{look.thickness}px"
        if look.is_dashed:
            line += ",stroke-dasharray:5 3"
        if keys := [key for key, box in drawing.by_key.items() if box.status is status]:
            lines.append(f"classDef {status} fill:{look.fill},color:{INK},{line}")
            lines.append(f"class {','.join(keys)} {status}")
        if numbers := [str(n) for n, arrow in enumerate(drawing.arrows) if arrow.status is status]:
            lines.append(f"linkStyle {','.join(numbers)} {line}")
    return "flowchart TB\n" + "".join(f"  {line}\n" for line in lines)


def _boxes(boxes: Sequence[DrawnNode]) -> Iterator[str]:
    for box in boxes:
        if box.contents:
            # Mermaid leaves room for one line in a subgraph's title.
            yield f'subgraph {box.key} ["{_escaped(" · ".join(box.lines))}"]'
            yield from (f"  {line}" for line in ("direction TB", *_boxes(box.contents)))
            yield "end"
        else:
            opening, closing = _BRACKETS[box.form]
            yield f'{box.key}{opening}"{"<br>".join(map(_escaped, box.lines))}"{closing}'


def _arrow(arrow: Arrow) -> str:
    look = LOOKS[arrow.status]
    if look.is_dashed:
        line = "-.->"
    elif look.thickness > 1:
        line = "==>"
    else:
        line = "-->"
    label = f'|"{_escaped(arrow.label)}"|' if arrow.label else ""
    return f"{arrow.source} {line}{label} {arrow.target}"


def _escaped(text: str) -> str:
    joined = _STILL_ACTIVE.sub("\N{WORD JOINER}", text)
    return _ACTIVE.sub(lambda found: f"#{ord(found[0])};", joined)
