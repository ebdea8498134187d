"""What a chip can rule out altogether. A new kind is one entry."""

from collections.abc import Callable, Iterator
from itertools import product

from nircli.chips.chip_model import ChipModel
from nircli.errors import listing
from nircli.model.graph import Edge
from nircli.model.names import bracketed
from nircli.model.primitives import INPUT, Family, ShapeRule
from nircli.model.summary import constant_value, is_filled_with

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


def _gains(model: ChipModel) -> Uses:
    for path in model.of_family(Family.NEURON):
        if not is_filled_with(model.nodes[path].fields["r"], 1):
            yield path, "has an r other than 1", "`nir convert`, which moves it into the weights"


def _named_padding(model: ChipModel) -> Uses:
    for path in model.of_rule(ShapeRule.CONVOLUTION):
        if word := model.nodes[path].fields["padding"].text():
            yield (
                path,
                f'has its padding as the word "{word}"',
                "`nir convert`, which writes numbers",
            )


def _split_inputs(model: ChipModel) -> Uses:
    weights = set(model.of_family(Family.WEIGHTS))
    for path in model.of_type(INPUT):
        if len(fed := sorted(weights.intersection(model.users[path]))) > 1:
            yield (
                path,
                f"feeds several weight layers ({listing(fed, most=4)})",
                "one weight layer after it",
            )


def _parallel_weights(model: ChipModel) -> Uses:
    seen: dict[Edge, str] = {}
    for path in model.of_family(Family.WEIGHTS):
        for ends in product(model.producers[path], model.users[path]):
            if seen.setdefault(ends, path) != path:
                yield (
                    path,
                    f"joins the same layers as {seen[ends]}",
                    "`nir simplify`, which adds them up",
                )


def _readout_skips(model: ChipModel) -> Uses:
    firsts = model.past_weights(model.of_type(INPUT), model.users)
    lasts = model.past_weights(model.readouts, model.producers)
    for path in firsts:
        if len(model.hidden) > 1 and path in lasts and path in model.hidden:
            yield path, "takes the input and skips to the readout", "a readout of later layers only"


FEATURES: dict[str, Callable[[ChipModel], Uses]] = {
    "cycles": _cycles,
    "recurrent-output": _recurrent_output,
    "biases": _biases,
    "varied-thresholds": _varied_thresholds,
    "shared-neurons": _shared_neurons,
    "oblong-windows": _oblong_windows,
    "sliding-pools": _sliding_pools,
    "dilation": _other_than_one("dilation"),
    "gains": _gains,
    "named-padding": _named_padding,
    "split-inputs": _split_inputs,
    "parallel-weights": _parallel_weights,
    "readout-skips": _readout_skips,
    "groups": _other_than_one("groups"),
}
