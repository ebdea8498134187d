"""`--by function` beside `--by name`, as whole processes. With a folder, it builds the inputs."""

import sys
from pathlib import Path

# A third of the width is about a tenth of the weights.
WIDTHS = (1296, 4096)


def build(folder):
    import numpy as np

    from tests.support import disguises, spiking
    from tests.support.models import chain, write

    for width in WIDTHS:
        rng = np.random.default_rng(0)
        nodes = {}
        for number, size in enumerate([width, width, 10]):
            nodes[f"w{number}"] = spiking.weights(rng, size, width)
            nodes[f"n{number}"] = spiking.neuron(rng, "LIF", (size,))
        tree = chain(width, out=10, **nodes)
        write(folder / f"wide{width}.nir", tree, compression="gzip")
        tree = disguises.disguised(tree, 0, [disguises.reordered], renames=False)
        write(folder / f"wide{width}_reordered.nir", tree, compression="gzip")
        tree["nodes"]["w1"]["weight"][5, 5] *= 2
        write(folder / f"wide{width}_spoiled.nir", tree, compression="gzip")


def table(folder, runs, in_turn, cell):
    pairs = {"NMNIST CNN, one layer changed": ("nmnist", "nmnist_first")}
    for width in WIDTHS:
        title = f"Two hidden layers of {width:,}, reordered"
        pairs[title] = f"wide{width}", f"wide{width}_reordered"
    pairs["The same, and one weight changed"] = f"wide{width}", f"wide{width}_spoiled"
    print("\n| Models | `--by name` | `--by function` |\n| --- | --- | --- |")
    for title, (a, b) in pairs.items():
        commands = [
            (["nir", "diff", f"{a}.nir", f"{b}.nir", "--by", by], {0, 1})
            for by in ("name", "function")
        ]
        by_name, by_function = in_turn(commands, folder, runs)
        print(f"| {title} | {cell(by_name)} | {cell(by_function, by_name)} |", flush=True)


if __name__ == "__main__":
    build(Path(sys.argv[1]))
