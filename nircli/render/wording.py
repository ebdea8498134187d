"""Numbers, shapes, values and nodes in words, the same in every format."""

from collections.abc import Sequence
from math import isfinite

import numpy as np

from nircli.model.graph import Graph
from nircli.model.node import Node
from nircli.model.shapes import NodeShapes
from nircli.model.summary import constant_value, summarise
from nircli.model.tensor import Scalar, Tensor

_MOST_LISTED = 6
_MOST_CHARACTERS = 40


def counted(amount: int, noun: str, plural: str | None = None) -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def number(value: float, digits: int = 4) -> str:
    if isinstance(value, int):
        return str(value)
    return f"{value + 0.0:.{digits}g}" if isfinite(value) else str(value).replace("nan", "NaN")


def distinct_numbers(old: float, new: float) -> tuple[str, str]:
    """Two numbers, with as many digits as it takes to tell them apart."""
    digits = next((d for d in range(4, 17) if number(old, d) != number(new, d)), 17)
    return number(old, digits), number(new, digits)


def percent(part: int, whole: int) -> str:
    """A whole percentage. It is 0% or 100% only if that is exact."""
    rounded = round(100 * part / whole) if whole else 0
    if rounded == 0 and part:
        return "<1%"
    return ">99%" if rounded == 100 and part < whole else f"{rounded}%"


def relative_text(share: float) -> str:
    """Return a share as a percentage with two digits, or a large one as a multiple."""
    if share >= 10:
        return f"{float(f'{share:.3g}'):,g}×"
    return f"{100 * share:.0f}%" if share >= 0.1 else f"{100 * share:.2g}%"


def shape_text(shape: Sequence[int] | None) -> str:
    if shape is None:
        return "?"
    return "×".join(map(str, shape)) or "scalar"


def scalar_text(value: Scalar, most: int = _MOST_CHARACTERS) -> str:
    if not isinstance(value, str):
        return number(value)
    return f'"{value}"' if len(value) <= most else f'"{value[: most - 1]}…"'


def tensor_text(tensor: Tensor) -> str:
    """A constant as one value, a few values as a list, and anything else as its range."""
    if not tensor.size:
        return "[]"
    if (constant := constant_value(tensor)) is not None:
        return scalar_text(constant)
    if tensor.size <= _MOST_LISTED and not tensor.is_float:
        return f"[{', '.join(map(scalar_text, np.ravel(tensor.read()).tolist()))}]"
    if not tensor.is_numeric:
        return counted(tensor.size, "string")
    summary = summarise(tensor)
    parts = []
    if summary.low is not None and summary.high is not None:
        parts.append(f"{number(summary.low, 3)}…{number(summary.high, 3)}")
    if summary.nans:
        parts.append(f"{summary.nans:,} NaN")
    if summary.infinities:
        parts.append(f"{summary.infinities:,} inf")
    return ", ".join(parts)


def flow_text(node: Node, shapes: NodeShapes) -> str:
    """What goes in and what comes out; one shape for a node that cannot change it."""
    if node.keeps_shape:
        return shape_text(shapes.output)
    if shapes.input is None and shapes.output is None:
        return "" if isinstance(node, Graph) else "?"
    return f"{shape_text(shapes.input)} → {shape_text(shapes.output)}"


def version_text(root: Graph) -> str:
    return f"NIR {root.version}" if root.version else "no version"


def configuration_texts(path: str | None) -> list[str]:
    """The part of a verdict that names the configuration, if there is one."""
    return [f"configuration: {path}"] if path else []
