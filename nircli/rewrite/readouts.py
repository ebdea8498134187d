"""Writing into a model's record which signal is scored."""

from collections.abc import Iterator

from nircli.frameworks import record
from nircli.model.graph import Graph
from nircli.model.ops import Op, SetFields
from nircli.model.primitives import Family
from nircli.model.tensor import ArrayTensor
from nircli.rewrite.edit import Paths
from nircli.simulate.backend import Signal


def set_readout(root: Graph, signal: Signal) -> Iterator[Op]:
    """Yield the ops that make this the one recorded readout."""
    for path, node in (("", root), *record.nodes_with(root, record.READOUT)):
        if record.READOUT in node.fields:
            yield SetFields(path, {record.READOUT: None})
    if root[signal.path].is_a(Family.NEURON):
        part = "v" if signal.is_membrane else "output"
        yield SetFields(signal.path, {record.READOUT: ArrayTensor(part)})
    else:
        yield SetFields("", {record.READOUT: ArrayTensor(signal.path)})


def follow_readout(before: Graph, paths: Paths, after: Graph) -> Iterator[Op]:
    """A readout that the root records by its path follows that node, or goes with it."""
    old, new = (root.fields.get(record.READOUT) for root in (before, after))
    if old is None or new is None or (path := old.text()) != new.text() or path is None:
        return
    if path in before and (moved := paths.get(path)) != path:
        yield SetFields("", {record.READOUT: None if moved is None else ArrayTensor(moved)})
