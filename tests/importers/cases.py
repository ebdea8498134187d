"""Small models that each meet one habit of an importer.

`tests/frameworks/record_importers.py` records what the real importers do with them.
"""

import json
from functools import cache
from itertools import pairwise

import numpy as np

import nircli
from nircli.frameworks.framework import load_framework
from nircli.frameworks.reading import ReadingOptions
from nircli.workflows.converting import converted
from nircli.workflows.preparing import program_of, runnable
from tests.support import spiking
from tests.support.models import FIXTURES, graph, port

IMPORTERS = ("snntorch", "norse", "sinabs", "rockpool", "spikingjelly", "spyx")
RECORDING = FIXTURES / "importers.json"
STEPS = 10
CASES = {}

_DT = {"snntorch": 1e-4, "spikingjelly": 1e-4, "sinabs": 1, "spyx": 1}


def case(function):
    """Register a function from an importer's name to a model."""
    CASES[function.__name__] = function
    return function


@cache
def recorded():
    return json.loads(RECORDING.read_text(encoding="utf-8"))


def input_for(tree):
    first = next(node for node in tree["nodes"].values() if node["type"] == "Input")
    return np.random.default_rng(0).random((STEPS, 1, *first["shape"]), "f4")


def short(output):
    """Return one number for each step: the values added up, each with a weight of its own."""
    steps = output.reshape(len(output), -1).astype(float)
    return [float(f"{sum(step * range(1, len(step) + 1)):.6g}") for step in steps]


def port_of(path, target, **reading):
    """Return the edit that `nir convert` makes, without its gate; None if it refuses."""
    root, options = nircli.load(path), ReadingOptions(**{"trained_in": "nir"} | reading)
    try:
        return converted(root, program_of(runnable(root), options), load_framework(target), target)
    except nircli.NirError:
        return None


def dense(outputs=3, inputs=3, seed=0, size=1.0, has_bias=True):
    rng = np.random.default_rng(seed)
    return spiking.weights(rng, outputs, inputs, size=size, has_bias=has_bias)


def conv(taken=(2, 4, 4), **changed):
    return spiking.convolution(np.random.default_rng(0), 2, taken) | changed


def neurons(kind, shape=(3,), **fields):
    arrays = {name: np.broadcast_to(value, shape).astype("f4") for name, value in fields.items()}
    return {"type": kind, **arrays}


def cuba(like, shape=(3,), **changed):
    """A CubaLIF that is made for this importer's time step."""
    dt = _DT.get(like, 1e-3)
    fields = {"tau_mem": 5 * dt, "tau_syn": 2 * dt, "r": 4 if like == "rockpool" else 5, "w_in": 2}
    return neurons("CubaLIF", shape, **fields | {"v_leak": 0, "v_threshold": 1.5} | changed)


def lif(like, shape=(3,), **changed):
    """A LIF that is made for this importer's time step."""
    fields = {"tau": 5 * _DT.get(like, 1e-3), "r": 5, "v_leak": 0, "v_threshold": 1.2}
    if like == "norse":
        fields |= {"r": 1, "v_threshold": 0.25}
    return neurons("LIF", shape, **fields | changed)


def layer(like, **changed):
    """Spiking neurons that this importer takes."""
    return cuba(like, **changed) if like == "rockpool" else lif(like, **changed)


def model(nodes, edges=None, taken=(3,), given=(3,), first="input", last="output"):
    """The nodes between two ports: in a chain, unless `edges` is text such as "a>b>c b>d"."""
    nodes = {first: port("Input", *taken), **nodes, last: port("Output", *given)}
    if edges is None:
        return graph(nodes, pairwise(nodes))
    return graph(nodes, [edge for walk in edges.split() for edge in pairwise(walk.split(">"))])


def timed(like, nodes, edges=None, **more):
    """A model that states the importer's time step as its own."""
    return model(nodes, edges, **more) | {"metadata": {"dt": _DT.get(like, 1e-3)}}


def on_images(nodes, given, taken=(2, 4, 4)):
    return model(nodes, taken=taken, given=given)


def recurrent(cell, edges="input>cell>back>cell>output", has_bias=False):
    return model({"cell": cell, "back": dense(seed=1, size=0.5, has_bias=has_bias)}, edges)


def pool(kind, side, stride, padding):
    sizes = {"kernel_size": side, "stride": stride, "padding": padding}
    return {"type": kind} | {name: np.array([size] * 2) for name, size in sizes.items()}


# Types


@case
def plain(like):
    return timed(like, {"a": dense(), "b": layer(like)})


@case
def linear(like):
    return model({"a": dense(has_bias=False), "b": dense(seed=1)})


@case
def scale(like):
    return model({"a": dense(), "b": neurons("Scale", scale=[2, 3, 4]), "c": dense(seed=1)})


@case
def scales_in_a_row(like):
    scales = {name: neurons("Scale", scale=[2, 0.5, 3]) for name in "abc"}
    return model(scales)


@case
def delay(like):
    return timed(like, {"a": dense(), "b": neurons("Delay", delay=2 * _DT.get(like, 1e-3))})


@case
def lone_threshold(like):
    return model({"a": dense(), "b": neurons("Threshold", threshold=0.5), "c": dense(seed=1)})


@case
def lone_li(like):
    return timed(like, {"a": dense(), "b": neurons("LI", tau=2.5, r=1, v_leak=0)})


@case
def cuba_layer(like):
    return timed(like, {"a": dense(), "b": cuba(like)})


# Images


@case
def convolution(like):
    return on_images({"a": conv()}, (2, 4, 4))


@case
def convolution_1d(like):
    node = spiking.weights(np.random.default_rng(0), 2, 2, 3) | {"type": "Conv1d", "groups": 1}
    node |= {"stride": 1, "padding": 1, "dilation": 1, "input_shape": 4}
    return on_images({"a": node}, (2, 4), (2, 4))


@case
def grouped_convolution(like):
    return on_images({"a": conv(weight=conv()["weight"][:, :1], groups=2)}, (2, 4, 4))


@case
def narrow_kernel(like):
    node = conv(weight=conv()["weight"][..., :1], padding=np.array([1, 0]))
    return on_images({"a": node}, (2, 4, 4))


@case
def dilated_convolution(like):
    return on_images({"a": conv(dilation=np.array([2, 2]), padding="same")}, (2, 4, 4))


@case
def same_with_a_stride(like):
    return on_images({"a": conv(stride=np.array([2, 2]), padding="same")}, (2, 4, 4))


@case
def flatten(like):
    return on_images({"a": conv(), "b": spiking.flatten(2, 4, 4), "c": dense(3, 32)}, (3,))


@case
def neurons_after_flatten(like):
    cells = layer(like, shape=(8,))
    if like in ("norse", "sinabs", "spyx"):
        cells["v_threshold"] = cells["v_threshold"] * np.linspace(0.5, 1.5, 8, dtype="f4")
    nodes = {"a": spiking.flatten(2, 2, 2), "b": cells, "c": dense(3, 8)}
    return timed(like, nodes, taken=(2, 2, 2))


@case
def flatten_into_the_output(like):
    return on_images({"a": conv(), "b": spiking.flatten(2, 4, 4)}, (32,))


@case
def partial_flatten(like):
    node = spiking.flatten(2, 4, 4) | {"start_dim": -2}
    return on_images({"a": conv(), "b": node}, (2, 16))


@case
def neurons_on_an_image(like):
    nodes = {"a": conv(), "b": cuba(like, (2, 4, 4)) if like == "spyx" else lif(like, (2, 4, 4))}
    return timed(like, nodes, taken=(2, 4, 4), given=(2, 4, 4))


@case
def average_pool(like):
    return on_images({"a": conv(), "b": pool("AvgPool2d", 2, 2, 0)}, (2, 2, 2))


@case
def padded_average_pool(like):
    return on_images({"a": conv(), "b": pool("AvgPool2d", 2, 3, 2)}, (2, 3, 3))


@case
def padded_sum_pool(like):
    return on_images({"a": conv(), "b": pool("SumPool2d", 3, 2, 1)}, (2, 2, 2))


@case
def sum_pool_padded_as_same(like):
    return on_images({"a": conv(), "b": pool("SumPool2d", 3, 1, 1)}, (2, 4, 4))


@case
def single_pool_sizes(like):
    kind = "AvgPool2d" if like in ("snntorch", "spikingjelly") else "SumPool2d"
    node = {"type": kind, "kernel_size": 2, "stride": 2, "padding": 0}
    return on_images({"a": conv(), "b": node}, (2, 2, 2))


@case
def pool_padding_in_words(like):
    return on_images(
        {"a": conv(), "b": pool("AvgPool2d", 2, 2, 0) | {"padding": "valid"}}, (2, 2, 2)
    )


# Ways of storing


@case
def bias_of_one_number(like):
    return model({"a": dense() | {"bias": np.float32(0.5)}})


@case
def bias_false(like):
    return model({"a": dense() | {"bias": False}})


@case
def three_axes(like):
    node = {name: np.stack([dense()[name]] * 2) for name in ("weight", "bias")}
    return model({"a": node | {"type": "Affine"}}, taken=(2, 3), given=(2, 3))


@case
def big_endian_weight(like):
    return model({"a": dense() | {"weight": dense()["weight"].astype(">f4")}})


@case
def big_endian_threshold(like):
    cells = layer(like)
    cells["v_threshold"] = cells["v_threshold"].astype(">f4")
    return timed(like, {"a": dense(), "b": cells})


@case
def integer_weights(like):
    return model({"a": dense() | {"weight": np.arange(9, dtype="i1").reshape(3, 3)}})


@case
def batch_axis(like):
    return model({"a": dense()}, taken=(3,), given=(1, 3))


@case
def newer_fields(like):
    cells = layer(like, v_reset=0)
    return timed(
        like, {"a": dense(has_bias=like == "sinabs") | {"metadata": {"by": "me"}}, "b": cells}
    )


# Names


def _named(name):
    return lambda like: model({name: dense(), "z": dense(seed=1)})


for _name in ("type", "values", "meta", "self", "execution_order", 'a"b', "if", "a b"):
    CASES[f"named {_name}"] = _named(_name)


@case
def names_alike_but_for_a_dot(like):
    return model({"a.b": dense(), "a_b": dense(seed=1)})


@case
def other_port_names(like):
    return model({"a": dense()}, first="input_1", last="result")


@case
def layer_named_output(like):
    return model({"a": dense(), "output": dense(seed=1)}, last="result")


# Branches


@case
def skip_connection(like):
    nodes = {"a": dense(), "b": dense(seed=1), "c": dense(seed=2), "d": dense(seed=3)}
    return model(nodes, "input>a>b>d>output a>c>d")


@case
def two_edges_into_the_output(like):
    return model({"a": dense(), "b": dense(seed=1)}, "input>a>output input>b>output")


@case
def dead_end(like):
    return model({"a": dense(), "b": dense(seed=1)}, "input>a>output a>b")


@case
def two_outputs(like):
    nodes = {"a": dense(), "b": dense(seed=1), "second": port("Output", 3)}
    return model(nodes, "input>a>second a>b>output")


@case
def two_outputs_the_other_way(like):
    nodes = {"a": dense(), "b": dense(seed=1), "second": port("Output", 3)}
    return model(nodes, "input>a>b>output a>second")


# Loops


def _loop(cell, has_bias=False):
    return {"a": dense(), "b": cell, "c": dense(seed=1, size=0.5, has_bias=has_bias)}


@case
def own_loop(like):
    return timed(like, _loop(layer(like), like == "sinabs"), "input>a>b>c>b>output")


@case
def own_loop_with_a_bias(like):
    nodes = _loop(layer(like), has_bias=True)
    nodes["c"]["bias"] = np.full(3, 0.4, "f4")
    return timed(like, nodes, "input>a>b>c>b>output")


@case
def own_loop_listed_last(like):
    return timed(like, _loop(layer(like), like == "sinabs"), "input>a>b>output b>c>b")


@case
def own_loop_without_a_leak(like):
    cell = neurons("IF", r=1 / _DT.get(like, 1e-3), v_threshold=1.2)
    return timed(like, _loop(cell, like == "sinabs"), "input>a>b>c>b>output")


@case
def loop_fed_at_two_nodes(like):
    nodes = {"a": dense(), "m": dense(seed=1, size=0.5), "n": dense(seed=2, size=0.5)}
    return model(nodes, "input>a>m>n>m a>n>output")


@case
def recurrent_subgraph(like):
    return timed(like, {"j": dense(), "k": recurrent(layer(like), has_bias=like == "sinabs")})


@case
def recurrent_subgraph_with_a_bias(like):
    inner = recurrent(layer(like), has_bias=True)
    inner["nodes"]["back"]["bias"] = np.full(3, 0.4, "f4")
    return timed(like, {"j": dense(), "k": inner})


@case
def subgraph_with_other_edges(like):
    inner = recurrent(layer(like), "input>back>cell>back cell>output", like == "sinabs")
    return timed(like, {"j": dense(size=2), "k": inner})


@case
def subgraph_named_too_early(like):
    return model({"z": dense(), "k": model({"x": dense(seed=1)})})


# Neurons


def _with(name, make=layer, **fields):
    CASES[name] = lambda like: timed(like, {"a": dense(), "b": make(like, **fields)})


_with("other_gain", r=2)
_with("gain_for_each_neuron", r=[3, 4, 5])
_with("threshold_for_each_neuron", v_threshold=[0.3, 0.6, 1.2])
_with("rest_above_zero", v_leak=0.1)
_with("reset_below_zero", v_reset=-0.3)
_with("negative_threshold", v_threshold=-0.5)
_with("cuba_rest_above_zero", cuba, v_leak=0.1)
_with("cuba_other_gain", cuba, r=2.5)
_with("cuba_other_w_in", cuba, w_in=3)
_with("cuba_w_in_for_each_neuron", cuba, w_in=[1, 2, 3])
_with("cuba_threshold_for_each_neuron", cuba, v_threshold=[1, 1.5, 2])
_with("cuba_negative_threshold", cuba, v_threshold=-0.5)


@case
def other_time_step(like):
    return plain(like) | {"metadata": {"dt": _DT.get(like, 1e-3) / 2}}


@case
def decay_for_each_neuron(like):
    steps = np.array([3, 5, 8])
    return timed(like, {"a": dense(), "b": lif(like, tau=steps * _DT.get(like, 1e-3), r=steps)})


@case
def tau_for_each_neuron(like):
    tau = np.array([3, 5, 8]) * _DT.get(like, 1e-3)
    return timed(like, {"a": dense(), "b": lif(like, tau=tau, r=1, v_threshold=0.25)})


@case
def synapse_for_each_neuron(like):
    steps = np.array([2, 3, 4])
    cells = cuba(like, tau_syn=steps * _DT.get(like, 1e-3), w_in=steps)
    return timed(like, {"a": dense(), "b": cells})


@case
def gains_equal_in_float32(like):
    dt = np.float32(_DT.get(like, 1e-3))
    tau_syn = (np.random.default_rng(0).uniform(4, 8, 2) * dt).astype("f4")
    cells = cuba(like, (2,), tau_syn=tau_syn, w_in=tau_syn / dt * np.float32(0.5))
    return timed(like, {"a": dense(2), "b": cells}, given=(2,))


@case
def tau_under_dt(like):
    dt = _DT.get(like, 1e-3)
    return timed(like, {"a": dense(), "b": lif(like, tau=0.8 * dt, r=0.8, v_threshold=0.4)})


@case
def cuba_tau_under_dt(like):
    cells = cuba(like, tau_syn=0.8 * _DT.get(like, 1e-3), w_in=0.8)
    return timed(like, {"a": dense(), "b": cells})


def _if_layer(like, **changed):
    return neurons("IF", **{"r": 1 / _DT.get(like, 1e-3), "v_threshold": 1.2} | changed)


_with("if_layer", _if_layer)
_with("if_with_r_of_one", _if_layer, r=1)
_with("if_with_other_gain", _if_layer, r=3)
_with("if_with_a_negative_threshold", _if_layer, r=1, v_threshold=-0.5)


@case
def hidden_if_layer(like):
    return timed(like, {"a": dense(), "b": _if_layer(like, r=1), "c": dense(seed=1)})


@case
def li_with_a_gain(like):
    return timed(like, {"a": dense(), "b": neurons("LI", tau=4, r=3, v_leak=0)})


@case
def li_of_one_neuron(like):
    return timed(like, {"a": dense(1), "b": neurons("LI", (1,), tau=4, r=1, v_leak=0)}, given=(1,))


@case
def li_on_two_axes(like):
    nodes = {"a": neurons("LI", (2, 2), tau=4, r=1, v_leak=0)}
    return timed(like, nodes, taken=(2, 2), given=(2, 2))
