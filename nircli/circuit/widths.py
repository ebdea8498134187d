"""Fix shapes that are too narrow: one value for a whole layer, or a wrong port of a subgraph."""

from collections.abc import Iterator, Mapping
from math import prod

from nircli.circuit.signals import Claim, Signal, Signals, fits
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
    """Return the fixes by path. There is a fix only where everything else agrees on a shape."""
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
        for path, name, tensor in _fixes_along(root, signal, given.get(signal, set())):
            found.setdefault(path, {})[name] = tensor
    return {path: SetFields(path, fields) for path, fields in found.items()}


def _fixes_along(
    root: Graph, signal: Signal, given: set[Shape]
) -> Iterator[tuple[str, str, Tensor]]:
    """Yield (path, field, new value) for one signal. `given` has what its producers output."""
    fixable = [claim for claim in signal.claims if _may_change(root, claim)]
    fixed_shapes = given | {claim.shape for claim in set(signal.claims).difference(fixable)}
    if len(fixed_shapes) != 1:
        return
    (shape,) = fixed_shapes
    is_sane = len(shape) <= MOST_AXES and min(shape) > 0 and prod(shape) <= MOST_BROADCAST
    if not is_sane or not all(fits(shape, demand) for demand in signal.demands):
        return
    for claim in fixable:
        if claim.shape == shape:
            continue
        stored = root[claim.path].fields[claim.field]
        if claim.field == "shape":
            yield claim.path, claim.field, setting_tensor(shape, stored)
        else:
            yield claim.path, claim.field, _repeated(stored, shape)


def _may_change(root: Graph, claim: Claim) -> bool:
    """Whether it is the shape of a subgraph's port, or of a field with one value."""
    if not claim.path:
        return False
    if claim.field == "shape":
        parent, _ = root.split(claim.path)
        return bool(parent)
    return _is_one_number(root[claim.path].fields[claim.field])


def _is_one_number(tensor: Tensor | None) -> bool:
    return bool(tensor and tensor.is_numeric and tensor.ndim and tensor.size == 1)


def _repeated(tensor: Tensor, shape: Shape) -> Tensor:
    return filled(tensor.read().item(), shape, tensor.dtype)
