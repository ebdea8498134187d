"""Seeded random networks, written with the names and fields that each exporter gives them."""

from itertools import pairwise

import numpy as np

from tests.support.models import graph, port

EXPORTERS = ("snntorch", "norse", "sinabs", "rockpool", "spikingjelly", "spyx", "by hand")
INPUTS = 8


def _neurons(exporter, size, rng, is_readout):
    """Return a layer, and the size of weights that make it fire."""
    steps = float(rng.uniform(3, 12))
    dtype, gain = "f4", 1
    fields = {"v_leak": 0, "v_threshold": 1}
    if exporter == "snntorch":
        fields |= {"type": "LIF", "tau": steps * 1e-4, "r": steps}
    elif exporter == "norse":
        fields |= {"type": "CubaLIF", "tau_mem": 1e-5, "tau_syn": 5e-6, "r": 1, "w_in": 1}
        gain = 2
    elif exporter == "sinabs":
        fields, gain = fields | {"type": "LIF", "tau": steps, "r": 1}, 5
    elif exporter == "rockpool":
        fields |= {"type": "CubaLIF", "tau_mem": steps * 1e-3, "tau_syn": 2e-3, "w_in": 1}
        fields["r"] = steps * np.exp(-1 / steps)
    elif exporter == "spikingjelly":
        fields, dtype, gain = fields | {"type": "LIF", "tau": 2e-4, "r": 1, "v_reset": 0}, "f8", 2
    elif exporter == "spyx":
        fields |= {"type": "LIF", "tau": steps, "r": 1 - 1 / steps}
    else:
        fields |= {"type": "LIF", "tau": steps * 2e-3, "r": steps, "v_reset": -0.2}
    if is_readout and exporter in ("sinabs", "by hand"):
        fields = {"type": "LI", **{name: fields[name] for name in ("tau", "r", "v_leak")}}
    kind = fields.pop("type")
    return {"type": kind, **{k: np.full(size, v, dtype) for k, v in fields.items()}}, gain


def _name(exporter, number, node):
    if exporter == "rockpool":
        return f"{number}_{'LinearTorch' if 'weight' in node else 'LIFTorch'}"
    prefixes = {"spikingjelly": "_", "spyx": "layer_", "by hand": "part"}
    return f"{prefixes.get(exporter, '')}{number}"


def exported(exporter, seed):
    """Return a chain of layers, some of which are fed by two dense layers in a row."""
    rng, parts, width = np.random.default_rng(seed), [], INPUTS

    def dense(weight):
        bias = rng.normal(0.02, 0.02, len(weight)).astype("f4")
        if exporter == "rockpool":
            return {"type": "Linear", "weight": weight.astype("f4")}
        return {"type": "Affine", "weight": weight.astype("f4"), "bias": bias}

    for is_last in (False, True):
        size = 3 if is_last else int(rng.integers(5, 9))
        if not is_last or rng.random() < 0.5:
            parts.append(dense(np.eye(width) + rng.normal(0, 0.05, (width, width))))
        layer, gain = _neurons(exporter, size, rng, is_last and seed % 2)
        parts += [dense(gain * rng.normal(2 / width, 0.15, (size, width))), layer]
        width = size
    nodes = {"input_1" if exporter == "spikingjelly" else "input": port("Input", INPUTS)}
    nodes |= {_name(exporter, number, node): node for number, node in enumerate(parts)}
    nodes["output"] = port("Output", width)
    return graph(nodes, pairwise(nodes))
