"""`uses-nir-read`: the importer starts with `nir.read`, and so refuses whatever that does."""

from collections.abc import Iterator

import numpy as np

from nircli.circuit.circuit import lower
from nircli.frameworks.framework import Quirk
from nircli.importers.habit import Habit, Needs, Port, Repair, has
from nircli.importers.prediction import Effect, Import, Prediction, ReadError
from nircli.model.graph import Graph
from nircli.model.ops import Op, SetFields
from nircli.model.primitives import ShapeRule
from nircli.model.shapes import infer_shapes
from nircli.model.tensor import Array, ArrayTensor, Tensor, setting_tensor


def predict(case: Import) -> Iterator[Prediction]:
    shapes_agree = bool(case.read_errors) and _shapes_agree(case)
    for error in case.read_errors:
        is_fixed = _is_fixed(error, case.stored, shapes_agree)
        yield Prediction(
            Effect.REFUSED,
            error.node,
            f"starts with nir.read, which refuses the file: {error.text}",
            None if is_fixed else f"what `nir check` says under {error.rule}",
            error.field,
            cause=("read", error.rule),
        )


def _shapes_agree(case: Import) -> bool:
    shapes = infer_shapes(case.circuit.root)
    for source, target, _ in case.circuit.wires:
        if shapes[source].output is None or shapes[source].output != shapes[target].input:
            return False
    return True


def _is_fixed(error: ReadError, stored: Graph, shapes_agree: bool) -> bool:
    """Return whether the error is about how something is written, and not a fault in the model."""
    if stored.is_bare:
        return False
    if error.rule in ("scalar-field", "shape-mismatch"):
        return shapes_agree
    if error.rule != "upstream-rejects" or not error.node or "/" in stored.split(error.node)[1]:
        return False
    weight = stored[error.node].fields.get("weight")
    sides = weight.shape[2:] if weight else ()
    # Zeros can make a kernel square only if they go evenly on both sides.
    return len(sides) != 2 or sum(sides) % 2 == 0


def plain_convolutions(graph: Graph, port: Port) -> Iterator[Op]:
    """Write groups as one, kernels square, and padding as numbers."""
    for path, resolved in lower(graph).resolved.items():
        node, window = resolved.node, resolved.window
        if node.rule is not ShapeRule.CONVOLUTION or window is None:
            continue
        missing = [max(window.kernel) - side for side in window.kernel]
        margins = [0 if sum(missing) % 2 else each // 2 for each in missing]
        fields: dict[str, Tensor] = {}
        if window.groups > 1 or any(margins):
            weight = _in_one_group(resolved["weight"].read(), window.groups)
            weight = np.pad(weight, [(0, 0), (0, 0), *((each, each) for each in margins)])
            fields = {"weight": ArrayTensor(weight), "groups": setting_tensor(1)}
        if window.before == window.after and (any(margins) or node.fields["padding"].text()):
            axes = zip(window.before, margins, window.dilation, strict=True)
            padding = tuple(before + margin * gap for before, margin, gap in axes)
            fields["padding"] = setting_tensor(padding if len(padding) > 1 else padding[0])
        if fields:
            yield SetFields(path, fields)


def _in_one_group(weight: Array, groups: int) -> Array:
    rows, columns = len(weight) // groups, weight.shape[1]
    whole = np.zeros((len(weight), columns * groups, *weight.shape[2:]), weight.dtype)
    for group in range(groups):
        outputs = slice(group * rows, (group + 1) * rows)
        whole[outputs, group * columns : (group + 1) * columns] = weight[outputs]
    return whole


HABIT = Habit(
    Quirk.USES_NIR_READ,
    has(Quirk.USES_NIR_READ),
    predict,
    (Repair(Needs.ALL_NODES, plain_convolutions),),
)
