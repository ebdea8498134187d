"""`nir run` on models of the size that people train. With a folder, it builds the inputs."""

import subprocess
import sys
from itertools import pairwise
from pathlib import Path

# For each model: its title, steps, samples, the share of inputs that spike, and the quickest
# framework that runs the file.
MODELS = {
    "shd": ("Recurrent 700-512-512-20", 250, 2264, 0.04, "snntorch"),
    "dvs": ("Five convolutions on 2×128×128", 60, 32, 0.02, "norse"),
}
DEPTHS = (20, 200)
WITHOUT_THE_EXTRA = """
import sys
sys.modules["llvmlite"] = None
from nircli import progress
from nircli.cli.main import main
progress.give_tip = lambda text: None
main()
"""


def build(folder):
    """The weights are random, and of a size at which each layer fires at 1 to 8%."""
    import numpy as np

    from tests.support import spiking
    from tests.support.models import chain, graph, lif, port, write

    rng = np.random.default_rng(1)

    def weights(gain, *shape, drift=0):
        fan_in = np.prod(shape[1:])
        weight = gain * (rng.standard_normal(shape) / np.sqrt(fan_in) + drift / fan_in)
        return {"type": "Affine", "weight": weight.astype("f4"), "bias": np.zeros(shape[0], "f4")}

    def leaky(size):
        return lif(size, tau=1e-3, r=10, v_reset=0)

    def recurrent(size):
        nodes = {"input": port("Input", size), "lif": leaky(size), "back": weights(0.5, size, size)}
        edges = [("input", "lif"), ("lif", "back"), ("back", "lif"), ("lif", "output")]
        return graph(nodes | {"output": port("Output", size)}, edges)

    def counter(*shape):
        return {"type": "IF", "r": np.ones(shape, "f4"), "v_threshold": np.ones(shape, "f4")}

    speech = [weights(1.8, 512, 700), recurrent(512), weights(1.9, 512, 512), recurrent(512)]
    speech += [weights(2, 20, 512, drift=1), leaky(20)]
    vision, taken = [], (2, 128, 128)
    for channels, gain in zip((16, 32, 32, 64, 64), (1.6, 0.7, 0.5, 0.45, 0.4), strict=True):
        kernel = weights(gain, channels, taken[0], 3, 3) | {"type": "Conv2d"}
        vision += [spiking.convolution(rng, channels, taken) | kernel]
        vision += [counter(channels, *taken[1:]), spiking.pool()]
        taken = (channels, taken[1] // 2, taken[2] // 2)
    vision += [spiking.flatten(*taken), weights(0.5, 11, 1024), counter(11)]

    for name, shape, layers, classes in (
        ("shd", (700,), speech, 20),
        ("dvs", (2, 128, 128), vision, 11),
    ):
        nodes = {f"n{number:02}": node for number, node in enumerate(layers)}
        nodes = {"input": port("Input", *shape), **nodes, "output": port("Output", classes)}
        write(folder / f"{name}.nir", graph(nodes, pairwise(nodes)), compression="gzip")
        nodes["n00"] = layers[0] | {"weight": layers[0]["weight"] * np.float32(1.1)}
        write(folder / f"{name}_first.nir", graph(nodes, pairwise(nodes)), compression="gzip")
        _, steps, samples, rate, _ = MODELS[name]
        x = np.lib.format.open_memmap(folder / f"{name}.npy", "w+", "u1", (steps, samples, *shape))
        for step in x:
            step[:] = rng.random(step.shape, "f4") < rate
        x.flush()

    for depth in DEPTHS:
        nodes = {}
        for number in range(depth):
            nodes[f"w{number}"] = spiking.weights(rng, 64, 64)
            nodes[f"n{number}"] = spiking.neuron(rng, "LIF", (64,), "snntorch")
        write(folder / f"deep{depth}.nir", chain(64, **nodes))
        for number in range(depth - 10, depth):
            nodes[f"w{number}"]["weight"] *= np.float32(1.1)
        write(folder / f"deep{depth}_last.nir", chain(64, **nodes))


def table(folder, runs, in_turn, cell):
    from tests.frameworks.calling import REAL

    print("\n| Model | `nir run` | Nothing cached | Without `fast` | Framework | `diff --run` |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, (title, *_, framework) in MODELS.items():
        model, x = f"{name}.nir", f"{name}.npy"
        flags = ["--input", x, "--like", framework]
        commands = [
            ["nir", "run", model, *flags],
            # No folder can be made in there. Only Linux looks at this variable.
            ["env", "XDG_CACHE_HOME=/dev/null", "nir", "run", model, *flags],
            [sys.executable, "-c", WITHOUT_THE_EXTRA, "run", model, *flags],
            [*REAL, framework, model, x],
            ["nir", "diff", model, f"{name}_first.nir", *flags],
        ]
        in_turn([(commands[0], {0})], folder, 1)  # fills the cache
        ours, *others, real, diff = in_turn([(each, {0, 1}) for each in commands], folder, runs)
        cells = [title, *map(cell, [ours, *others]), f"{framework}: {cell(real, ours)}", cell(diff)]
        print(f"| {' | '.join(cells)} |", flush=True)
    subprocess.run([sys.executable, "-m", "tests.benchmarks.throughput", folder], check=True)

    print("\n| Layers of 64, the last 10 changed | `diff --run` | With `--blame` |")
    print("| --- | --- | --- |")
    for depth in DEPTHS:
        diff = ["nir", "diff", f"deep{depth}.nir", f"deep{depth}_last.nir", "--run"]
        plain, blame = in_turn([(diff, {1}), ([*diff, "--blame"], {1})], folder, runs)
        print(f"| {depth} | {cell(plain)} | {cell(blame, plain)} |", flush=True)


if __name__ == "__main__":
    build(Path(sys.argv[1]))
