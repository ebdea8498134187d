"""Models for the chips: plain ones, and seeded random ones that go to the edge of each rule."""

from itertools import pairwise

import numpy as np

from nircli.chips.xylo.stepping import Stepper
from tests.support.models import FIXTURES, graph, linear, port

XYLOS = ("xylo-audio2", "xylo-imu", "xylo-audio3")
DT = 1e-3
RECORDED = sorted(path.with_suffix("") for path in (FIXTURES / "chips").glob("*.nir"))


def recording(case):
    """Return how a recorded case was run, its input, and the z, v and i that the vendor gave."""
    with np.load(case.with_suffix(".npz")) as stored:
        arrays = dict(stored)
    how = {name: arrays.pop(name).item() or None for name in ("like", "scaling", "dt")}
    return how, arrays.pop("x"), arrays


def states_on_xylo(network, x, stepper=Stepper):
    """Return our z, v and i for an input, in the form of a recording."""
    steps = stepper(network, x.shape[1]).advance(np.minimum(x, 15).swapaxes(1, 2), True)
    return {name: values.swapaxes(1, 2) for name, values in zip("zvi", steps, strict=True)}


def cuba(size, dt=DT, **changed):
    """A layer from which Rockpool reads the time step `dt`."""
    values = {"tau_syn": 4 * dt, "tau_mem": 8 * dt, "v_leak": 0, "v_threshold": 1} | changed
    values.setdefault("r", np.divide(values["tau_mem"], dt) - 1)
    return {"type": "CubaLIF", **{name: np.full(size, v, "f4") for name, v in values.items()}}


def weights(inputs, outputs, seed=0, mean=0.05, spread=0.15):
    rng = np.random.default_rng([seed, inputs, outputs])
    return linear(rng.normal(mean, spread, (outputs, inputs)).astype("f4"))


def network(inputs, outputs, edges=None, /, **nodes):
    """A chain from Input to Output, or else joined by `edges`, written as "input>a a>output"."""
    inputs, outputs = np.atleast_1d(inputs), np.atleast_1d(outputs)
    nodes = {"input": port("Input", *inputs), **nodes, "output": port("Output", *outputs)}
    return graph(nodes, [tuple(e.split(">")) for e in edges.split()] if edges else pairwise(nodes))


def layers(*sizes, edges=None, **changed):
    """Weights w0, w1, ... and neurons n0, n1, ... in turn, between layers of these sizes."""
    nodes = {}
    for number, (inputs, outputs) in enumerate(pairwise(sizes)):
        nodes |= {f"w{number}": weights(inputs, outputs, number), f"n{number}": cuba(outputs)}
    return network(sizes[0], sizes[-1], edges, **nodes | changed)


def random_xylo(seed, is_wild=False):
    """Return a model and an input. A wild one may break any of the mapper's rules."""
    rng = np.random.default_rng(seed)

    def chance(share):
        return rng.random() < share

    def slip(share=0.03):
        return is_wild and chance(share)

    is_loud, dtype = chance(0.4), "f8" if chance(0.2) else "f4"
    sizes = [int(size) for size in rng.integers(1 if slip(0.1) else 2, 9, rng.integers(3, 6))]
    if chance(0.06):
        sizes[int(rng.choice([1, -2]))] = int(rng.integers(127, 132))

    def dense(inputs, outputs):
        spread = 0.3 if chance(0.8) else 10 ** rng.uniform(-4, 3)
        values = rng.normal(rng.uniform(-0.3, 0.8), 1, (outputs, inputs)) * spread
        node = linear((values * (rng.random(values.shape) < 0.9)).astype(dtype))
        if chance(0.1):
            node |= {"type": "Affine", "bias": rng.normal(size=outputs) * rng.integers(2)}
        return node

    def neurons(size):
        dt = DT * (2 if slip() else 1)
        least = -1 if slip(0.05) else 0.05 if chance(0.15) else 0.6
        taus = dt * 2 ** rng.uniform(least, 12 if is_loud else 4, (2, size))
        thresholds = rng.uniform(0.3, 2, size) * (10 ** rng.uniform(0, 3) if chance(0.25) else 1)
        leak = rng.normal(0, 0.1, size) * chance(0.3)
        return cuba(size, dt, tau_syn=taus[0], tau_mem=taus[1], v_threshold=thresholds, v_leak=leak)

    names = ["input", *(f"n{number}" for number in range(len(sizes) - 1))]
    size_of = dict(zip(names, sizes, strict=True))
    nodes = {name: neurons(size_of[name]) for name in names[1:]}
    hidden, links = names[1:-1], []
    for name in hidden:
        if chance(0.2):
            inside = "input>cell cell>own own>cell cell>output"
            size = size_of[name]
            nodes[name] = network(size, size, inside, cell=nodes[name], own=dense(size, size))
        elif chance(0.3):
            links.append((name, name))
        if chance(0.15):  # a layer to the side, which needs a way back
            side = f"side_{name}"
            size_of[side] = int(rng.integers(2, 6))
            nodes[side] = neurons(size_of[side])
            links += [(name, side), (side, name)][: 1 if slip(0.2) else 2]
        links += [(name, earlier) for earlier in hidden[: hidden.index(name)] if chance(0.3)]
    links = [links[n] for n in rng.permutation(len(links))] + list(pairwise(names))
    if slip(0.15):
        links.insert(rng.integers(len(links) + 1), (rng.choice(names), rng.choice(names[1:])))
    edges = []
    for number, (source, target) in enumerate(links):
        nodes[f"w{number}"] = dense(size_of[source], size_of[target])
        edges += [(str(source), f"w{number}"), (f"w{number}", str(target))]
    edges.append((names[-1], "output"))
    if slip(0.2):
        edges = [edges[n] for n in rng.permutation(len(edges))]
    nodes |= {"input": port("Input", sizes[0]), "output": port("Output", sizes[-1])}
    if slip():
        old = str(rng.choice(["input", "output"]))
        nodes["port"] = nodes.pop(old)
        edges = [tuple("port" if end == old else end for end in edge) for edge in edges]
    x = rng.poisson(12 if is_loud else 0.5, (40, 2, sizes[0])).astype("u1")
    return graph(nodes, edges), x


def random_speck(seed):
    """Return a chain of one to three cores, and an input."""
    rng = np.random.default_rng(seed)
    shape = first = (int(rng.integers(1, 3)), *[int(rng.integers(6, 13))] * 2)
    nodes = {}

    def core(name, kind, *weight_shape):
        spread = 10 ** rng.uniform(-1.3, 0)
        weight = rng.normal(0.3, 1, weight_shape) * spread
        bias = rng.normal(0, spread, weight_shape[0]) * rng.choice([0, 0.3, 4])
        nodes[name] = {"type": kind, "weight": weight.astype("f4"), "bias": bias.astype("f4")}

    def neurons(name):
        threshold = rng.uniform(0.5, 2) * (300 if rng.random() < 0.1 else 1)
        varied = rng.uniform(1, 2, shape) if rng.random() < 0.1 else np.ones(shape)
        fields = {"r": np.ones(shape, "f4"), "v_threshold": (threshold * varied).astype("f4")}
        nodes[name] = {"type": "IF", **fields}

    for number in range(rng.integers(1, 3)):
        channels, kernel = int(rng.integers(2, 5)), int(rng.integers(1, min(3, shape[1]) + 1))
        stride, padding = int(rng.integers(1, 3)), int(rng.integers(2))
        core(f"c{number}", "Conv2d", channels, shape[0], kernel, kernel)
        settings = {"stride": stride, "padding": padding, "dilation": 1, "input_shape": shape[1]}
        nodes[f"c{number}"] |= {key: np.array([value] * 2) for key, value in settings.items()}
        nodes[f"c{number}"]["groups"] = 1
        shape = (channels, *[(shape[1] + 2 * padding - kernel) // stride + 1] * 2)
        neurons(f"n{number}")
        if shape[1] > 3 and rng.random() < 0.5:
            window = {"kernel_size": np.array([2, 2]), "stride": np.array([2, 2])}
            nodes[f"p{number}"] = {"type": "SumPool2d", **window, "padding": np.array([0, 0])}
            shape = (channels, shape[1] // 2, shape[2] // 2)
    if rng.random() < 0.6:
        flat = {"start_dim": 0, "end_dim": -1, "input_type": np.array(shape)}
        nodes["flat"] = {"type": "Flatten", **flat}
        core("dense", "Affine", 4, int(np.prod(shape)))
        shape = (4,)
        neurons("last")
    return network(first, shape, **nodes), rng.poisson(0.6, (20, 2, *first)).astype("u1")


def random_source(seed, is_chain=False):
    """Return a model as people train one, with biases and any kind of neuron, and an input."""
    rng = np.random.default_rng([seed, 1])
    sizes = [int(size) for size in rng.integers(1, 9, rng.integers(2, 5))]
    if len(sizes) > 2 and rng.random() < 0.15:
        sizes[1] = 140

    def dense(inputs, outputs, spread=0.5):
        weight = rng.normal(0.3, 1, (outputs, inputs)) * spread / np.sqrt(inputs)
        bias = rng.normal(0, 0.05, outputs) * rng.integers(2)
        return {"type": "Affine", "weight": weight.astype("f4"), "bias": bias.astype("f4")}

    def neurons(size):
        steps, synapse = rng.uniform(1.1, 20, (2, size))
        leaky = {"r": steps, "v_leak": np.zeros(size)}
        kind, fields = [
            ("IF", {"r": np.full(size, 1 / DT)}),
            ("LIF", {"tau": steps * DT, **leaky}),
            ("CubaLIF", {"tau_mem": steps * DT, "tau_syn": synapse * DT, **leaky}),
        ][rng.integers(3)]
        fields["v_threshold"] = rng.uniform(0.5, 1.5, size)
        return {"type": kind, **{name: values.astype("f4") for name, values in fields.items()}}

    names = ["input", *(f"n{number}" for number in range(len(sizes) - 1))]
    size_of, links = dict(zip(names, sizes, strict=True)), list(pairwise(names))
    if not is_chain:
        extra = [(a, b) for a in names for b in names[1:] if (a, b) not in links]
        links += [link for link in extra if rng.random() < 0.15]
    nodes = {name: neurons(size_of[name]) for name in names[1:]}
    edges = [(names[-1], "output")]
    for number, (source, target) in enumerate(links):
        nodes[f"w{number}"] = dense(size_of[source], size_of[target])
        edges += [(source, f"w{number}"), (f"w{number}", target)]
    nodes |= {"input": port("Input", sizes[0]), "output": port("Output", sizes[-1])}
    x = (rng.random((40, 6, sizes[0])) < 0.4).astype("u1")
    return graph(nodes, edges, metadata={"dt": DT}), x
