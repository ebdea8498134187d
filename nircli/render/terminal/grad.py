"""`nir grad` in words: a line for each node, then what to prepare before training."""

from collections.abc import Iterable, Iterator, Sequence

from nircli.analysis.grad import Gradients, NodeGradient
from nircli.errors import cut_short
from nircli.model.names import path_text
from nircli.model.primitives import OUTPUT, Family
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
    flowed,
    line,
    padded,
)
from nircli.render.wording import counted

_MOST_LISTED = 24
_MOST_LOOPS = 10
_INDENT = 4


def grad_lines(gradients: Gradients, width: int = 80) -> list[Line]:
    nodes = gradients.nodes
    table = [*_table(nodes, width), line()] if nodes else []
    return [*table, *_parameters(nodes, width), *_needs(gradients, width), *_faults(nodes, width)]


def _table(nodes: Sequence[NodeGradient], width: int) -> Iterator[Line]:
    rows = [
        (line((path_text(each.path), STRONG)), line((each.node.type, TYPE)), _mode(each), line())
        for each in nodes
    ]
    widths = column_widths(rows)
    for each, row in zip(nodes, rows, strict=True):
        start = padded(row, widths)
        if notes := list(_notes(each)):
            start.pad_right(max(2, sum(widths[:3]) + 6 - start.cell_len))
        yield from flowed(start, notes, width, _INDENT, ", ")


def _mode(each: NodeGradient) -> Line:
    if not each.mode:
        return line(("no gradient", QUIET))
    if not each.on_path:
        return line(("reaches no Output", QUIET))
    if each.mode > 0:
        return line(f"forward, chain of {each.mode:,}")
    return line(f"reverse, {counted(-each.mode, 'operand')}")


def _notes(each: NodeGradient) -> Iterator[Line]:
    if each.trained:
        yield line((f"trains {' and '.join(each.trained)}", ADDED if each.on_path else REMOVED))
    if each.frozen:
        yield line(("frozen", QUIET))
    if each.surrogate:
        yield line(("surrogate", CHANGED))
    if each.through_time:
        yield line(("through time", NOTICE))


def _parameters(nodes: Sequence[NodeGradient], width: int) -> Iterator[Line]:
    trained = [each.node.fields[name] for each in nodes for name in each.trained]
    frozen = [each.node.fields[name] for each in nodes for name in each.frozen]
    amount = counted(sum(tensor.size for tensor in trained), "parameter")
    found = f"{amount} in {counted(len(trained), 'tensor')}" if trained else "nothing"
    yield line(("Trainable: ", STRONG), found)
    if frozen:
        amount = counted(sum(tensor.size for tensor in frozen), "parameter")
        yield from _listed("Frozen", _paths(n for n in nodes if n.frozen), width, f"{amount}, in ")


def _needs(gradients: Gradients, width: int) -> Iterator[Line]:
    on_path = [each for each in gradients.nodes if each.on_path]
    spiking = _paths(each for each in on_path if each.surrogate)
    yield from _listed("Need a surrogate gradient", spiking or ["none"], width)
    stateful = _paths(each for each in on_path if each.node.is_a(Family.STATEFUL))
    yield from _listed("Keep state, so unroll in time", stateful, width)
    for loop in gradients.loops[:_MOST_LOOPS]:
        yield from _listed("Loop to unroll in time", loop, width)
    if more := gradients.loops[_MOST_LOOPS:]:
        yield line(f"and {counted(len(more), 'more loop')}")
    unknown = _paths(each for each in on_path if each.node.primitive is None)
    yield from _listed("Of unknown type, so may need a surrogate or unrolling", unknown, width)


def _faults(nodes: Sequence[NodeGradient], width: int) -> Iterator[Line]:
    trained = [(each, name) for each in nodes for name in each.trained]
    not_floats = [
        f"{name} of {path_text(each.path)} ({tensor.dtype})"
        for each, name in trained
        if not (tensor := each.node.fields[name]).is_float
    ]
    yield from _listed("Not stored as floats", not_floats, width, style=CHANGED)
    lost = [f"{name} of {path_text(each.path)}" for each, name in trained if not each.on_path]
    yield from _listed("No gradient can reach", lost, width, style=REMOVED)
    if lost:
        has_output = any(each.node.type == OUTPUT for each in nodes)
        cause = "no walk leads from there to an Output" if has_output else "the model has no Output"
        yield line(" " * _INDENT, f"({cause})")


def _paths(nodes: Iterable[NodeGradient]) -> list[str]:
    return [path_text(each.path) for each in nodes]


def _listed(
    title: str, items: Sequence[str], width: int, lead: str = "", style: str = STRONG
) -> Iterator[Line]:
    """Yield a title and its items, or nothing if there are no items."""
    if shown := cut_short(items, _MOST_LISTED):
        start = line((f"{title}: ", style), lead)
        yield from flowed(start, map(line, shown), width, _INDENT, ", ")
