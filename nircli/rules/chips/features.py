"""What a target can rule out altogether. A new kind is one entry."""

from collections.abc import Callable, Iterator

from nircli.errors import listing
from nircli.model.names import bracketed
from nircli.model.primitives import Family, ShapeRule
from nircli.model.summary import constant_value, is_filled_with
from nircli.rules.chips.chip_model import ChipModel

# (a node's path; what it has; what to try)
Uses = Iterator[tuple[str, str, str]]


def _cycles(model: ChipModel) -> Uses:
    for loop in model.loops:
        yield loop[0], f"is in a cycle ({listing(loop, most=4)})", "a feed-forward model"


def _recurrent_output(model: ChipModel) -> Uses:
    recurrent = {path for loop in model.loops for path in loop}
    for path in model.readouts:
        if path in recurrent:
            yield path, "is a recurrent output layer", "a weight layer and a neuron layer after it"


def _biases(model: ChipModel) -> Uses:
    for path in model.of_family(Family.WEIGHTS):
        if (bias := model.nodes[path].fields.get("bias")) and not is_filled_with(bias, 0):
            yield path, "has a bias that is not zero", "training it without a bias"


def _varied_thresholds(model: ChipModel) -> Uses:
    for path in model.of_family(Family.NEURON):
        threshold = model.nodes[path].fields.get("v_threshold")
        if threshold and constant_value(threshold) is None:
            yield path, "has more than one threshold", "one v_threshold for the whole layer"


def _shared_neurons(model: ChipModel) -> Uses:
    weights, neurons = (set(model.of_family(f)) for f in (Family.WEIGHTS, Family.NEURON))
    for path in model.nodes:
        if path in neurons:
            verb, partners = "sums", weights.intersection(model.producers[path])
        else:
            verb, partners = "feeds", neurons.intersection(model.users[path])
        if len(partners) > 1 and (path in neurons or path in weights):
            hint = "one weight layer for each neuron layer; a weight layer may sum several inputs"
            yield path, f"{verb} several layers ({listing(sorted(partners), most=4)})", hint


def _oblong_windows(model: ChipModel) -> Uses:
    for layer in model.layers:
        if len(set(layer.kernel)) > 1:
            yield layer.path, f"needs a {bracketed(layer.kernel)} kernel", "a square one"
    for path in model.of_rule(ShapeRule.POOLING):
        if len(set(size := model.window(path).kernel)) > 1:
            yield path, f"has a {bracketed(size)} window", "a square one"


def _sliding_pools(model: ChipModel) -> Uses:
    for path in model.of_rule(ShapeRule.POOLING):
        size, stride, _, _, padding, _ = model.window(path)
        if stride != size or any(padding):
            has = f"has stride {bracketed(stride)} and padding {bracketed(padding)}"
            yield path, has, f"stride {bracketed(size)}, the size of its window, and no padding"


def _other_than_one(name: str) -> Callable[[ChipModel], Uses]:
    def uses(model: ChipModel) -> Uses:
        for path in model.of_rule(ShapeRule.CONVOLUTION):
            if (value := max(model.nodes[path].integers(name) or ())) > 1:
                yield path, f"has {name} {value}", f"a convolution with {name} 1"

    return uses


FEATURES: dict[str, Callable[[ChipModel], Uses]] = {
    "cycles": _cycles,
    "recurrent-output": _recurrent_output,
    "biases": _biases,
    "varied-thresholds": _varied_thresholds,
    "shared-neurons": _shared_neurons,
    "oblong-windows": _oblong_windows,
    "sliding-pools": _sliding_pools,
    "dilation": _other_than_one("dilation"),
    "groups": _other_than_one("groups"),
}
