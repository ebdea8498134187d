"""Seeded random spiking networks that are active, and a plain simulator to hold ours against."""

from itertools import pairwise, product

import numpy as np

from tests.support.models import graph, port

DT = {"nir": 1e-3, "snntorch": 1e-4, "norse": 1e-3, "sinabs": 1, "rockpool": 1e-3}
NEURONS = {
    "nir": ("IF", "LIF", "CubaLIF"),
    "snntorch": ("LIF", "CubaLIF"),
    "norse": ("IF", "LIF", "CubaLIF"),
    "sinabs": ("IF", "LIF"),
    "rockpool": ("CubaLIF",),
}


def neuron(rng, kind, shape, like="nir"):
    """Fields that this framework takes, and under which an input of 1 adds about 1."""
    dt, channels = DT[like], (shape[0],) + (1,) * (len(shape) - 1)
    tau, tau_syn = rng.uniform(4, 20, channels) * dt, rng.uniform(1.5, 3, channels) * dt
    is_free = like in ("nir", "norse", "rockpool")
    fields = {"r": 1 if like == "snntorch" else 1 / dt}
    if kind not in ("I", "IF"):
        fields = {"r": tau / dt, "v_leak": rng.choice([0, 0.05]) * is_free}
        fields |= {"tau_mem": tau, "tau_syn": tau_syn} if "Cuba" in kind else {"tau": tau}
    if "Cuba" in kind:
        fields["w_in"] = tau_syn / dt if like == "snntorch" else rng.uniform(0.8, 1.5, channels)
    if kind.endswith("F"):
        threshold = rng.uniform(0.7, 1.3, () if like == "snntorch" else channels)
        threshold *= 0.1 if (like, kind) == ("norse", "LIF") else 1
        fields |= {"v_threshold": threshold, "v_reset": rng.choice([0, -0.2])}
    if (like, kind) == ("sinabs", "LI"):
        fields["r"] = 1
    return {"type": kind, **{k: np.broadcast_to(v, shape).astype("f4") for k, v in fields.items()}}


def weights(rng, *shape, size=1.0, has_bias=True):
    fan_in = np.prod(shape[1:])
    weight = size * (rng.normal(0, 0.7 / np.sqrt(fan_in), shape) + 1.3 / fan_in)
    node = {"type": "Linear", "weight": weight.astype("f4")}
    bias = {"type": "Affine", "bias": rng.normal(0.03, 0.03, shape[0]).astype("f4")}
    return node | bias if has_bias else node


def convolution(rng, outputs, taken, kernel=3, stride=1, padding=1):
    settings = {"stride": stride, "padding": padding, "dilation": 1}
    node = weights(rng, outputs, taken[0], kernel, kernel) | {"type": "Conv2d", "groups": 1}
    node |= {name: np.array([value] * 2) for name, value in settings.items()}
    return node | {"input_shape": np.array(taken[1:])}


def pool(kind="SumPool2d"):
    return {"type": kind, "kernel_size": [2, 2], "stride": [2, 2], "padding": [0, 0]}


def flatten(*taken):
    return {"type": "Flatten", "start_dim": 0, "end_dim": -1, "input_type": np.array(taken)}


def network(seed, like="nir", skips=True, kinds=None, flat_loops=True):
    """Neuron layers are named n0, n1, ..., and the weights into them w0, w1, ...."""
    rng = np.random.default_rng(seed)
    kinds = kinds or NEURONS[like]
    nodes, more, shape = {"input": port("Input", 10)}, [], (10,)

    def dense(*shape, size=1.0):
        return weights(rng, *shape, size=size, has_bias=like == "sinabs" or rng.random() < 0.5)

    first = 0
    if like != "rockpool" and rng.random() < 0.3:
        kind = "IF" if like == "sinabs" and "IF" in kinds else str(rng.choice(kinds))
        nodes = {"input": port("Input", 2, 6, 6), "w0": convolution(rng, 3, (2, 6, 6))}
        averages = like in ("nir", "snntorch") and rng.random() < 0.5
        nodes |= {"n0": neuron(rng, kind, (3, 6, 6), like)}
        nodes |= {"pool": pool("AvgPool2d" if averages else "SumPool2d"), "flat": flatten(3, 3, 3)}
        shape, first = (27,), 1
    main, last = list(nodes), int(rng.integers(first + 1, 3))
    for layer in range(first, last + 1):
        size, name = 4 if layer == last else int(rng.integers(5, 14)), f"n{layer}"
        nodes[f"w{layer}"] = dense(size, *shape)
        nodes[name] = neuron(rng, str(rng.choice(kinds)), (size,), like)
        if layer < last and rng.random() < 0.5:
            loop, edges = dense(size, size, size=0.3), [("cell", "back"), ("back", "cell")]
            if rng.random() < 0.5 or not flat_loops:
                ports = {"input": port("Input", size), "output": port("Output", size)}
                edges = [("input", "cell"), *edges, ("cell", "output")]
                nodes[name] = graph({"cell": nodes[name], "back": loop, **ports}, edges)
            else:
                nodes[f"r{layer}"] = loop
                more += [(name, f"r{layer}"), (f"r{layer}", name)]
        if skips and layer and not first and rng.random() < 0.3:
            nodes[f"s{layer}"] = dense(size, 10, size=0.3)
            more += [("input", f"s{layer}"), (f"s{layer}", name)]
        main, shape = [*main, f"w{layer}", name], (size,)
    nodes["output"] = port("Output", 4)
    return graph(nodes, [*more, *pairwise([*main, "output"])])


def spikes(tree, seed=0, steps=30, samples=3):
    shape = (steps, samples, *tree["nodes"]["input"]["shape"])
    return (np.random.default_rng(seed).random(shape) < 0.3).astype("f4")


def renamed(tree, seed):
    """The same network under other names, with its edges in another order."""
    rng = np.random.default_rng(seed)
    hidden = [name for name in tree["nodes"] if name not in ("input", "output")]
    names = dict(zip(hidden, (f"x{n}" for n in rng.permutation(len(hidden))), strict=True))
    nodes = {
        names.get(name, name): renamed(node, seed) if "nodes" in node else node
        for name, node in tree["nodes"].items()
    }
    edges = [tuple(names.get(end, end) for end in edge) for edge in tree["edges"]]
    return graph(nodes, [edges[i] for i in rng.permutation(len(edges))])


def plain_window(x, kernel, stride, dilation, before, after, visit, channels):
    """`visit(channel, patch)` gives one output from the values under the window."""
    x = np.pad(x, [(0, 0), *zip(before, after, strict=True)])
    spans = [d * (k - 1) + 1 for k, d in zip(kernel, dilation, strict=True)]
    places = [(n - span) // s + 1 for n, span, s in zip(x.shape[1:], spans, stride, strict=True)]
    out = np.zeros((channels, *places))
    for channel, *place in product(*map(range, out.shape)):
        sides = zip(place, stride, spans, dilation, strict=True)
        patch = x[(slice(None), *(slice(p * s, p * s + span, d) for p, s, span, d in sides))]
        out[(channel, *place)] = visit(channel, patch)
    return out
