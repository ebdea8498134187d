"""`nir run` beside the real frameworks, as whole processes. With a folder, it builds the inputs."""

import sys
from itertools import pairwise
from pathlib import Path

# For each model: its title, steps, samples, and the frameworks that run the file.
MODELS = {
    "mlp": ("MLP, 784-256-10", 25, 256, ("snntorch", "norse", "sinabs")),
    "nmnist": ("NMNIST CNN", 100, 16, ("norse", "sinabs")),
    "braille": ("Recurrent braille network", 256, 140, ("norse",)),
}
FACTORS = (1, 20)


def build(folder):
    import numpy as np

    from tests.support import spiking
    from tests.support.models import graph, port, write

    rng = np.random.default_rng(0)

    def counter(*shape):
        return {"type": "IF", "r": np.ones(shape, "f4"), "v_threshold": np.ones(shape, "f4")}

    def leaky(kind, size):
        return spiking.neuron(rng, kind, (size,), "snntorch")

    def dense(*shape):
        return spiking.weights(rng, *shape)

    cnn = [spiking.convolution(rng, 16, (2, 34, 34), 5, 2), counter(16, 16, 16)]
    cnn += [spiking.convolution(rng, 16, (16, 16, 16)), counter(16, 16, 16), spiking.pool()]
    cnn += [spiking.convolution(rng, 8, (16, 8, 8)), counter(8, 8, 8), spiking.pool()]
    cnn += [spiking.flatten(8, 4, 4), dense(256, 128), counter(256), dense(10, 256), counter(10)]
    layers = {
        "mlp": ((784,), [dense(256, 784), leaky("LIF", 256), dense(10, 256), leaky("LIF", 10)], 10),
        "nmnist": ((2, 34, 34), cnn, 10),
        "braille": (
            (12,),
            [dense(40, 12), leaky("CubaLIF", 40), dense(7, 40), leaky("CubaLIF", 7)],
            7,
        ),
    }
    for name, (shape, chain, outputs) in layers.items():
        nodes = {f"n{number:02}": node for number, node in enumerate(chain)}
        nodes = {"input": port("Input", *shape), **nodes, "output": port("Output", outputs)}
        edges = list(pairwise(nodes))
        if name == "braille":
            nodes["back"], edges = dense(40, 40), [("n01", "back"), ("back", "n01"), *edges]
        write(folder / f"{name}.nir", graph(nodes, edges))
        for which, changed in (("first", "n00"), ("last", f"n{len(chain) - 2:02}")):
            other = nodes[changed] | {"weight": nodes[changed]["weight"] * 1.1}
            write(folder / f"{name}_{which}.nir", graph(nodes | {changed: other}, edges))
        _, steps, samples, _ = MODELS[name]
        for factor in FACTORS:
            x = rng.integers(0, 10, (steps, samples * factor, *shape), np.uint8) == 0
            np.save(folder / f"{name}_{factor}.npy", x.astype("u1"))


def table(folder, runs, in_turn, cell):
    from tests.frameworks.calling import REAL

    print(
        "\n| Model | Samples × steps | `nir run` | Fastest framework |\n| --- | --- | --- | --- |"
    )
    for name, (title, steps, samples, frameworks) in MODELS.items():
        for factor in FACTORS:
            model, x = f"{name}.nir", f"{name}_{factor}.npy"
            # Norse takes a CNN one sample at a time, which is out of the race on many.
            racing = frameworks[-1:] if name == "nmnist" and factor > 1 else frameworks
            commands = [
                ["nir", "run", model, "--input", x],
                *([*REAL, f, model, x] for f in racing),
            ]
            ours, *others = in_turn([(command, {0}) for command in commands], folder, runs)
            best, like = min(zip(others, racing, strict=True))
            size = f"{samples * factor:,} × {steps}"
            print(f"| {title} | {size} | {cell(ours)} | {like}: {cell(best, ours)} |", flush=True)
    print("\n| Model | `nir run` | `diff --run`, first layer | Last layer | With `--blame` |")
    print("| --- | --- | --- | --- | --- |")
    for name, (title, *_) in MODELS.items():
        model, fed = f"{name}.nir", ["--input", f"{name}_{FACTORS[-1]}.npy"]
        others = [[f"{name}_first.nir"], [f"{name}_last.nir"], [f"{name}_last.nir", "--blame"]]
        commands = [["run", model, *fed], *(["diff", model, *other, *fed] for other in others)]
        one, *diffs = in_turn([(["nir", *command], {0, 1}) for command in commands], folder, runs)
        print(
            f"| {' | '.join([title, cell(one), *(cell(each, one) for each in diffs)])} |",
            flush=True,
        )


if __name__ == "__main__":
    build(Path(sys.argv[1]))
