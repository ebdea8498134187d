"""Takes models through the chip vendor's own tools. It needs their environment, not the product.

python vendor.py JOBS.json             each job is [chip, scaling, dt, model, input, output.npz]
python vendor.py CHIP MODEL INPUT      one model on Xylo, as fast as the vendor's simulator goes
"""

import importlib
import importlib.machinery
import json
import logging
import sys
import types
import warnings
from pathlib import Path

PACKAGES = {"xylo-audio2": "syns61201", "xylo-imu": "syns63300", "xylo-audio3": "syns65302"}


class AnyClass(type):
    def __getattr__(cls, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return (lambda _: (True, "")) if name == "validate_configuration" else Settings


class Settings(metaclass=AnyClass):
    """Stands in for each of samna's classes. A field that nobody sets is 0."""

    def __getattr__(self, name):
        if name not in ("debug", "input", "reservoir", "hidden", "readout"):
            if name.startswith("_"):
                raise AttributeError(name)
            return 0
        return self.__dict__.setdefault(name, Settings())


def stand_in_for_samna():
    """The real package installs code from an outside host when it is imported."""
    names = ["samna", "samnagui"]
    for chip in ("xyloCore2", "afe2", "xyloImu", "xyloAudio3", "speck2e", "speck2f"):
        names += [f"samna.{chip}", f"samna.{chip}.configuration"]
    for name in names:
        module = sys.modules[name] = types.ModuleType(name)
        module.__path__, module.__version__ = [], "0.48.0"
        module.__spec__ = importlib.machinery.ModuleSpec(name, None)
        module.__getattr__ = lambda attribute: AnyClass.__getattr__(Settings, attribute)


stand_in_for_samna()

import nir  # noqa: E402
import numpy as np  # noqa: E402
import torch  # noqa: E402


def xylo_simulator(chip, scaling, dt, model):
    from rockpool.nn.modules.torch.nir import from_nir
    from rockpool.transform import quantize_methods

    xylo = importlib.import_module(f"rockpool.devices.xylo.{PACKAGES[chip]}")
    imported = from_nir(nir.read(model))
    for layer in imported.children():
        if dt and hasattr(layer, "tau_mem"):
            layer.dt = dt
    spec = xylo.mapper(imported.as_graph())
    spec.update(getattr(quantize_methods, f"{scaling}_quantize")(**spec))
    config, _, _ = xylo.config_from_specification(**spec)
    return xylo.XyloSim.from_config(config)


def on_xylo(chip, scaling, dt, model, x):
    """Spikes, voltages and currents, as steps × samples × neurons: the hidden, then the readout."""
    simulator, found = xylo_simulator(chip, scaling, dt, model), {"z": [], "v": [], "i": []}
    for sample in x.swapaxes(0, 1):
        simulator.reset_state()
        out, _, recorded = simulator.evolve(sample, record=True)
        found["z"].append(np.hstack([recorded["Spikes"], out]))
        found["v"].append(np.hstack([recorded["Vmem"], recorded["Vmem_out"]]))
        found["i"].append(np.hstack([recorded["Isyn"], recorded["Isyn_out"]]))
    return {name: np.stack(samples, 1) for name, samples in found.items()}


def on_speck(model, x):
    """The Output's spikes, with the nodes put in a chain, as the NIR paper does."""
    import sinabs
    from sinabs.backend.dynapcnn import DynapcnnNetwork

    graph = nir.read(model)
    imported = sinabs.from_nir(graph, batch_size=1)
    layers = [node.elem for node in imported.execution_order]
    layers = [layer for layer in layers if not isinstance(layer, torch.nn.Identity)]
    for layer in layers:
        if isinstance(layer, sinabs.layers.IAFSqueeze):
            first = layer.spike_threshold.flatten()[0]
            layer.spike_threshold = torch.nn.Parameter(first, requires_grad=False)
            layer.min_v_mem = torch.nn.Parameter(-first, requires_grad=False)
    (shape,) = graph.input_type.values()
    shape = tuple(map(int, shape))
    network = DynapcnnNetwork(torch.nn.Sequential(*layers), input_shape=shape, batch_size=1)
    outputs = []
    for sample in torch.from_numpy(x).float().unbind(1):
        sinabs.reset_states(network)
        outputs.append(network(sample).reshape(len(x), -1))
    return {"z": torch.stack(outputs, 1).numpy()}


def main(*words):
    if len(words) == 3:
        simulator, spikes = xylo_simulator(words[0], "channel", None, words[1]), 0
        for sample in np.load(words[2]).swapaxes(0, 1):
            simulator.reset_state()
            spikes += simulator.evolve(sample)[0].sum()
        print(spikes)
        return
    failures = {}
    for chip, scaling, dt, model, given, output in json.loads(Path(words[0]).read_text()):
        x = np.load(given)
        try:
            found = on_speck(model, x) if chip == "speck" else on_xylo(chip, scaling, dt, model, x)
            np.savez(output, **found)
        except Exception as error:
            failures[output] = f"{type(error).__name__}: {error}"
    Path(words[0]).write_text(json.dumps(failures))


if __name__ == "__main__":
    logging.disable()
    with torch.no_grad(), warnings.catch_warnings(record=True):
        main(*sys.argv[1:])
