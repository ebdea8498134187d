"""Fields of one value on a wider layer, and subgraph ports that contradict all around them."""

from collections.abc import Iterator, Mapping
from math import prod

from nircli.circuit.signals import Signal, Signals, fits
from nircli.model.blocks import Shape
from nircli.model.graph import Graph
from nircli.model.ops import SetFields
from nircli.model.primitives import MOST_AXES, Extent
from nircli.model.resolve import wanted_shape
from nircli.model.shapes import NodeShapes
from nircli.model.tensor import Tensor, filled, setting_tensor

# A few bytes can declare any shape, and a repair must not fill a disk with it.
MOST_BROADCAST = 1 << 28


def width_repairs(
    root: Graph, signals: Signals, shapes: Mapping[str, NodeShapes]
) -> dict[str, SetFields]:
    """Return the repairs by path. There is one only where everything else agrees on a shape."""
    given: dict[Signal, set[Shape]] = {}
    found: dict[str, dict[str, Tensor]] = {}
    for path, node in root.walk():
        if not node.keeps_shape and not isinstance(node, Graph) and (shape := shapes[path].output):
            given.setdefault(signals.out_of(path), set()).add(shape)
        for name, spec in node.specs.items():
            if spec.extent is Extent.EACH_OUTPUT and _is_one_number(node.fields.get(name)):
                wanted = wanted_shape(node, spec)
                if wanted and prod(wanted) > 1:
                    found[path] = {name: _repeated(node.fields[name], wanted)}
    for signal in signals:
        for path, name, tensor in _brought_into_line(root, signal, given.get(signal, set())):
            found.setdefault(path, {})[name] = tensor
    return {path: SetFields(path, fields) for path, fields in found.items()}


def _brought_into_line(
    root: Graph, signal: Signal, given: set[Shape]
) -> Iterator[tuple[str, str, Tensor]]:
    def can_yield(path: str, name: str) -> bool:
        return (
            bool(root.split(path)[0])
            if name == "shape"
            else _is_one_number(root[path].fields[name])
        )

    pliant = [claim for claim in signal.claims if claim.path and can_yield(*claim[:2])]
    firm = given | {claim.shape for claim in set(signal.claims).difference(pliant)}
    if len(firm) != 1:
        return
    (shape,) = firm
    is_sane = len(shape) <= MOST_AXES and min(shape) > 0 and prod(shape) <= MOST_BROADCAST
    if is_sane and all(fits(shape, demand) for demand in signal.demands):
        for path, name, _ in (claim for claim in pliant if claim.shape != shape):
            stored = root[path].fields[name]
            yield (
                path,
                name,
                setting_tensor(shape, stored) if name == "shape" else _repeated(stored, shape),
            )


def _is_one_number(tensor: Tensor | None) -> bool:
    return bool(tensor and tensor.is_numeric and tensor.ndim and tensor.size == 1)


def _repeated(tensor: Tensor, shape: Shape) -> Tensor:
    return filled(tensor.read().item(), shape, tensor.dtype)
