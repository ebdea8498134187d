"""Sinabs' steps from a file to Speck's integers. A core has weights, and IF neurons after them."""

from collections.abc import Iterator

import numpy as np

from nircli.chips.chip_model import ChipModel
from nircli.chips.problems import Outcome, Problem, refusals
from nircli.errors import listing
from nircli.model.editable import apply
from nircli.model.graph import Graph
from nircli.model.names import bracketed
from nircli.model.ops import SetFields
from nircli.model.primitives import INPUT, Family, ShapeRule
from nircli.model.tensor import Array, ArrayTensor, filled

_WEIGHT_BITS, _STATE_BITS = 8, 16
# With a largest weight under this, a layer has lost half of its bits.
_FEWEST_LEVELS = 8


def layout_problems(model: ChipModel) -> Iterator[Problem]:
    """Yield what Sinabs refuses, besides the limits of the chip."""
    for path in model.circuit.steps:
        for verb, others in (("feeds", model.users[path]), ("sums", model.producers[path])):
            if len(others) > 1 and not model.loops:
                message = f"{path} {verb} several layers ({listing(others, most=4)}), but the way "
                message += "from a file to speck puts all nodes in one chain"
                yield Problem(path, message, "a model without branches")
    for path in model.of_type(INPUT):
        if (shape := model.shapes[path].output) and len(shape) != 3:
            message = f"{path} has the shape {bracketed(shape)}, but Sinabs needs three axes for "
            message += "speck: channels, rows and columns"
            if len(shape) == 1:  # the same cores take it as n×1×1, which a user can say by hand
                yield Problem(path, message, None, Outcome.WARNING, "shape")
            else:
                yield Problem(path, message, "an Input of that shape", field="shape")
        for user in model.users[path]:
            if user in model.of_rule(ShapeRule.POOLING):
                message = f"{user} pools the Input, but Sinabs takes a pool only after neurons"
                yield Problem(user, message, "pooling the data first, with the sensor's own pool")


class SpeckMapping:
    """What the vendor's steps make of a model whose layers and sizes the chip allows.

    `integers` is the model with the chip's whole numbers, and is None if one of the `problems` is
    a refusal. `zero_weights` counts, for each weight layer, those that rounded to 0.
    """

    def __init__(self, model: ChipModel) -> None:
        self._nodes = model.circuit.resolved
        self.problems: list[Problem] = []
        self.zero_weights: dict[str, int] = {}
        self._changes: list[SetFields] = []
        for path, node in model.circuit.steps.items():
            if path not in self._nodes:
                message = f"{path} has a fault of its own, so it cannot be mapped"
                self.problems.append(Problem(path, message, "what `nir check` says about it"))
            elif node.is_a(Family.WEIGHTS):
                neurons = [user for user in model.users[path] if user in self._nodes]
                if neurons and self._nodes[neurons[0]].node.type == "IF":
                    with np.errstate(all="ignore"):
                        self.problems += self._quantize_core(path, neurons[0])
        self.integers: Graph | None = None
        if not refusals(self.problems):
            self.integers = apply(model.circuit.root, self._changes)

    def _read(self, path: str, field: str) -> Array:
        return self._nodes[path][field].read().astype(np.float32)

    def _quantize_core(self, path: str, neurons: str) -> Iterator[Problem]:
        floats = {"weight": self._read(path, "weight")}
        if "bias" in self._nodes[path].node.specs:
            floats["bias"] = self._read(path, "bias")
        # A core has one threshold, which is that of its first neuron.
        threshold = self._read(neurons, "v_threshold").flat[0]
        if not all(np.isfinite(values).all() for values in floats.values()):
            yield Problem(path, f"{path} has values that are not finite", "`nir check` on it")
            return
        if not 0 < threshold < np.inf:
            message = f"{neurons} has a threshold of {threshold:g}, which speck does not support"
            yield Problem(neurons, message, "a threshold above 0", field="v_threshold")
            return
        rooms = {name: _room(values, _WEIGHT_BITS) for name, values in floats.items()}
        rooms["threshold"] = _room(np.array([-threshold, threshold]), _STATE_BITS)
        tightest = min(rooms, key=rooms.__getitem__)
        integers = {name: np.round(values * rooms[tightest]) for name, values in floats.items()}
        whole_threshold = float(np.round(threshold * rooms[tightest]))
        if whole_threshold == 0:
            message = f"{neurons} has a threshold that rounds to 0, beside the {tightest} of {path}"
            yield Problem(neurons, message, f"a smaller {tightest}", field="v_threshold")
            return
        weights = np.count_nonzero(floats["weight"])
        self.zero_weights[path] = int(weights - np.count_nonzero(integers["weight"]))
        largest = int(np.abs(integers["weight"]).max())
        if weights and largest < 127:
            owner = "its bias" if tightest == "bias" else f"the threshold of {neurons}"
            message = f"{path}: {owner} takes the weights' bits, since a core has one scale for "
            message += f"all; the largest weight is {largest}, of a possible 127"
            outcome = Outcome.DAMAGED if largest < _FEWEST_LEVELS else Outcome.WARNING
            yield Problem(path, message, f"training with a smaller {tightest}", outcome, "weight")
        shape = self._nodes[neurons].output
        self._changes += [
            SetFields(path, {name: ArrayTensor(values) for name, values in integers.items()}),
            SetFields(neurons, {"v_threshold": filled(whole_threshold, shape, "float32")}),
        ]


def _room(values: Array, bits: int) -> np.float32:
    """Return the largest factor with which the values fit in that many bits, as Sinabs rounds it.

    A plain division differs from this in the last bit for one set of values in eight.
    """
    top = 1 << (bits - 1)
    least, greatest = np.abs(values.min()), np.abs(values.max())
    if least <= greatest * np.float32(top / (top - 1)):
        return np.float32(np.reciprocal(greatest) * np.float32(top - 1))
    return np.float32(np.reciprocal(least) * np.float32(top))
