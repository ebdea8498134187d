"""Other ways to write a network of `spiking.network`, each of which computes the same."""

import copy

import numpy as np

from tests.support.spiking import renamed

WEIGHTED = ("Linear", "Affine", "Conv2d")


def layers(tree):
    """(name, its neurons, the weights into it, the weights out of it) for each layer."""
    nodes, edges = tree["nodes"], tree["edges"]
    for name in [name for name in nodes if name[0] == "n"]:
        into = [nodes[a] for a, b in edges if b == name]
        users = [b for a, b in edges if a == name]
        users = ["w1"] if users == ["pool"] else users
        out = [nodes[user] for user in users if nodes[user]["type"] in WEIGHTED]
        inner = nodes[name].get("nodes", {"cell": nodes[name]})
        loop = [inner["back"]] if "back" in inner else []
        yield name, inner["cell"], into + loop, out + loop


def _times(node, names, factors):
    for name in names:
        if name in node:
            shape = (-1,) + (1,) * (node[name].ndim - 1)
            node[name] = (node[name] * factors.reshape(shape)).astype(node[name].dtype)


def reordered(tree, rng):
    for _, cell, into, out in list(layers(tree))[:-1]:
        order = rng.permutation(len(cell["r"]))
        cell |= {name: values[order] for name, values in cell.items() if name != "type"}
        for node in into:
            node |= {name: node[name][order] for name in ("weight", "bias") if name in node}
        for node in out:
            blocks = node["weight"].reshape(len(node["weight"]), len(order), -1)
            node["weight"] = blocks[:, order].reshape(node["weight"].shape)


def rescaled(tree, rng):
    for _, cell, into, _ in layers(tree):
        unit, gain = rng.uniform(0.2, 5, (2, len(cell["r"])))
        _times(cell, ("v_threshold", "v_leak", "v_reset"), unit)
        _times(cell, ("w_in" if "w_in" in cell else "r",), gain)
        for node in into:
            _times(node, ("weight", "bias"), unit / gain)


def spelled_out(tree, rng):
    """Each dense layer of the top level becomes a Scale and two parallel maps, or gets a turn."""
    nodes = tree["nodes"]
    for name in [name for name, node in nodes.items() if node["type"] in WEIGHTED[:2]]:
        weight, (edge,) = nodes[name]["weight"], [e for e in tree["edges"] if e[1] == name]
        (user,) = [b for a, b in tree["edges"] if a == name]
        before, size = f"before_{name}", weight.shape[1]
        tree["edges"] = [e for e in tree["edges"] if e != edge] + [
            (edge[0], before),
            (before, name),
        ]
        if rng.random() < 0.5:
            turn = np.linalg.qr(rng.normal(size=(size, size)))[0]
            nodes[before] = {"type": "Linear", "weight": turn.astype("f4")}
            nodes[name]["weight"] = (weight @ turn.T).astype("f4")
        else:
            scale, part = rng.uniform(0.5, 2, size), rng.normal(0, 0.1, weight.shape)
            nodes[before] = {"type": "Scale", "scale": scale.astype("f4")}
            nodes[name]["weight"] = (weight / scale - part).astype("f4")
            nodes[f"beside_{name}"] = {"type": "Linear", "weight": part.astype("f4")}
            tree["edges"] += [(before, f"beside_{name}"), (f"beside_{name}", user)]
    nodes["probe"] = {"type": "Scale", "scale": np.ones(nodes["input"]["shape"], "f4")}
    tree["edges"].append(("input", "probe"))


def disguised(tree, seed, ways=(reordered, rescaled, spelled_out), renames=True):
    tree, rng = copy.deepcopy(tree), np.random.default_rng(seed)
    for way in ways:
        way(tree, rng)
    return renamed(tree, seed) if renames else tree
