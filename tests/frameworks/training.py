"""Builds seeded random networks in a real framework, runs them there, and exports them.

It needs the frameworks' environment, and nothing of the product.

python training.py FRAMEWORK COUNT

For each seed N it writes N.nir, and N.npz with the input, the output, and whether the network has
the framework's default neurons.
"""

import contextlib
import io
import logging
import sys
import warnings
from collections import OrderedDict
from itertools import pairwise

# This package installs code from an outside host when it is imported.
sys.modules["samna"] = None

import nir  # noqa: E402
import numpy as np  # noqa: E402
import torch  # noqa: E402

STEPS, SAMPLES, INPUTS = 40, 3, 10


def widths(rng):
    """The inputs and outputs of two or three layers."""
    sizes = [INPUTS, *rng.integers(6, 14, rng.integers(1, 3)).tolist(), 4]
    return list(pairwise(sizes))


def weights(rng, inputs, outputs, gain):
    return gain * (rng.normal(0, 0.7 / inputs**0.5, (outputs, inputs)) + 1.3 / inputs)


def linear(rng, inputs, outputs, gain=1.0, kind=torch.nn.Linear):
    layer = kind(inputs, outputs, bias=bool(rng.random() < 0.6))
    layer.weight.data = tensor(weights(rng, inputs, outputs, gain))
    if layer.bias is not None:
        layer.bias.data = tensor(rng.normal(0.03, 0.03, outputs) * gain)
    return layer


def tensor(values):
    return torch.tensor(np.asarray(values), dtype=torch.float32)


def sequence(rng, layers):
    """Half of the networks have names of their own, as a class's attributes would give."""
    if rng.random() < 0.5:
        return torch.nn.Sequential(*layers)
    names = (f"{'cell' if n % 2 else 'fc'}{n // 2}" for n in range(len(layers)))
    return torch.nn.Sequential(OrderedDict(zip(names, layers, strict=True)))


def in_snntorch(rng, x, is_default):
    import snntorch as snn
    from snntorch.export_nir import export_to_nir

    options = {}
    if not is_default:
        choices = [{"reset_mechanism": "zero"}, {"reset_mechanism": "none"}, {"reset_delay": False}]
        options = choices[rng.integers(3)]
    kinds = ["Leaky", "Synaptic"] if "reset_delay" not in options else ["Leaky"]
    layers, sizes = [], widths(rng)
    for number, (inputs, outputs) in enumerate(sizes):
        is_last = number == len(sizes) - 1
        own = dict(
            options, init_hidden=True, threshold=torch.full((outputs,), rng.uniform(0.7, 1.3))
        )
        if is_last and not is_default and rng.random() < 0.4:
            own["reset_mechanism"] = "none"
        beta = tensor(rng.uniform(0.6, 0.95, outputs))
        kind = rng.choice(kinds)
        if kind == "Synaptic":
            cell = snn.Synaptic(tensor(rng.uniform(0.3, 0.7, outputs)), beta, **own)
        elif not is_last and "reset_delay" not in options and rng.random() < 0.3:
            cell = snn.RLeaky(beta, linear_features=outputs, **own)
        else:
            cell = snn.Leaky(beta, **own)
        layers += [linear(rng, inputs, outputs, 0.5 if kind == "Synaptic" else 1), cell]
    net = sequence(rng, layers)
    y = torch.stack([net(frame).clone() for frame in x])
    return export_to_nir(net, x[0, 0]), y


def in_norse(rng, x, is_default):
    import norse.torch as norse

    layers, sizes = [], widths(rng)
    for number, (inputs, outputs) in enumerate(sizes):
        ones, zeros = torch.ones(outputs), torch.zeros(outputs)
        rates = tensor(1 / rng.uniform(0.004, 0.02, outputs))
        shared = {"v_th": ones * rng.uniform(0.7, 1.3), "v_reset": zeros}
        kind = rng.choice(["LIF", "LIFBox", "IAF"])
        if number == len(sizes) - 1 and rng.random() < 0.25:
            cell, gain = norse.LIBoxCell(norse.LIBoxParameters(rates, zeros)), 1
        elif kind == "LIF":
            synapse = tensor(1 / rng.uniform(0.002, 0.005, outputs))
            cell, gain = norse.LIFCell(norse.LIFParameters(synapse, rates, zeros, **shared)), 3
        elif kind == "LIFBox":
            cell, gain = norse.LIFBoxCell(norse.LIFBoxParameters(rates, zeros, **shared)), 9
        else:
            cell, gain = norse.IAFCell(norse.IAFParameters(**shared)), 1
        layers += [linear(rng, inputs, outputs, gain), cell]
    net, state, outputs = norse.SequentialState(*layers), None, []
    for frame in x:
        out, state = net(frame, state)
        outputs.append(out)
    return norse.to_nir(net, x[0, :1], dt=0.001 if is_default else 1.0), torch.stack(outputs)


def in_sinabs(rng, x, is_default):
    import sinabs
    import sinabs.layers as sl
    from sinabs.activation import MembraneReset, SingleSpike

    options, norm_input = {}, True
    if not is_default:
        choices = [{"spike_fn": SingleSpike}, {"reset_fn": MembraneReset()}, {"min_v_mem": 0.0}, {}]
        options = choices[rng.integers(4)]
        norm_input = bool(options) and rng.random() < 0.5
    layers, is_leaky = [], rng.random() < 0.6
    for inputs, outputs in widths(rng):
        threshold = torch.full((outputs,), rng.uniform(0.7, 1.3))
        if is_leaky:
            tau = tensor(rng.uniform(3, 12, outputs))
            cell = sl.LIF(tau, spike_threshold=threshold, norm_input=norm_input, **options)
        else:
            cell = sl.IAF(spike_threshold=threshold[0], **options)
        layers += [linear(rng, inputs, outputs, 9 if is_leaky and norm_input else 2), cell]
    net = sequence(rng, layers)
    y = net(x.transpose(0, 1)).transpose(0, 1)
    return sinabs.to_nir(net, x[:1, :1]), y


def in_rockpool(rng, x, is_default):
    from rockpool.nn.combinators import Sequential
    from rockpool.nn.modules import ExpSynTorch, LIFTorch, LinearTorch
    from rockpool.nn.modules.torch.lif_neuron_torch import LIFNeuronTorch
    from rockpool.nn.modules.torch.nir import to_nir

    options = {"dt": rng.choice([1e-3, 1e-3, 2e-3, 5e-4])}
    own = {} if is_default else {"max_spikes_per_dt": torch.tensor(1.0)}
    layers, sizes = [], widths(rng)
    for number, (inputs, outputs) in enumerate(sizes):
        tau = tensor(rng.uniform(0.005, 0.02, outputs))
        shared = dict(options, **own, tau_mem=tau, threshold=tensor(rng.uniform(0.7, 1.3, outputs)))
        if number == len(sizes) - 1 and rng.random() < 0.25:
            cell = ExpSynTorch(outputs, tau=tau, **options)
        elif rng.random() < 0.25:
            cell = LIFNeuronTorch(outputs, **shared)
        else:
            cell = LIFTorch(
                outputs, tau_syn=tensor(rng.uniform(0.002, 0.005, (outputs, 1))), **shared
            )
        layers += [
            LinearTorch((inputs, outputs), weight=tensor(weights(rng, inputs, outputs, 0.8).T)),
            cell,
        ]
    net = Sequential(*layers)
    y = net(x.transpose(0, 1))[0].transpose(0, 1)
    return to_nir(net), y


def in_spikingjelly(rng, x, is_default):
    from spikingjelly.activation_based import functional, neuron
    from spikingjelly.activation_based.nir_exchange import export_to_nir

    layers = []
    for inputs, outputs in widths(rng):
        shared = {"v_threshold": rng.uniform(0.7, 1.3), "v_reset": rng.choice([0.0, -0.1]).item()}
        tau = rng.uniform(1.5, 6)
        cell, gain = [
            (neuron.IFNode(**shared), 1),
            (neuron.LIFNode(tau, **shared), tau),
            (neuron.LIFNode(tau, decay_input=False, **shared), 1.5),
            (neuron.ParametricLIFNode(tau, **shared), tau),
            (neuron.CUBALIFNode(rng.uniform(0.3, 0.6), rng.uniform(0.5, 0.9), **shared), 1),
        ][rng.integers(5)]
        layers += [linear(rng, inputs, outputs, gain * 1.3), cell]
    net = sequence(rng, layers)
    y = torch.stack([net(frame) for frame in x])
    functional.reset_net(net)
    return export_to_nir(net, x[0, :1], dt=1e-4 if is_default else 1e-3), y


def in_spyx(rng, x, _):
    import jax.numpy as jnp
    import spyx.nn as snn
    from flax import nnx
    from spyx.nir import to_nir

    rngs, layers, sizes = nnx.Rngs(int(rng.integers(1000))), [], widths(rng)
    for number, (inputs, outputs) in enumerate(sizes):
        dense = nnx.Linear(inputs, outputs, use_bias=bool(rng.random() < 0.5), rngs=rngs)
        dense.kernel[...] = jnp.array(weights(rng, inputs, outputs, 1.5).T, "float32")
        kinds = [snn.IF, snn.LIF, snn.CuBaLIF]
        if number < len(sizes) - 1:
            kinds += [snn.RLIF, snn.RCuBaLIF]
        layers += [dense, kinds[rng.integers(len(kinds))]((outputs,), rngs=rngs)]
    net = snn.Sequential(*layers)
    y = np.array(snn.run(net, jnp.array(x.numpy()))[0])
    return to_nir(net, {"input": (INPUTS,)}, {"output": (4,)}), torch.tensor(y)


def main(framework, count):
    build = globals()[f"in_{framework}"]
    for seed in range(int(count)):
        rng, is_default = np.random.default_rng(seed), seed % 2 == 0 or framework == "spyx"
        torch.manual_seed(seed)
        x = tensor(rng.random((STEPS, SAMPLES, INPUTS)) < 0.3)
        with torch.no_grad(), contextlib.redirect_stdout(io.StringIO()):
            graph, y = build(rng, x, is_default)
            nir.write(f"{seed}.nir", graph)
        np.savez(f"{seed}.npz", x=x.numpy(), y=y.detach().numpy(), is_default=is_default)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable()
    torch.set_num_threads(1)
    main(*sys.argv[1:])
