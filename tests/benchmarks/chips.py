"""`nir run` on Xylo beside the vendor's simulator. With a folder, it builds the inputs."""

import sys
from pathlib import Path

CHIP, STEPS, SAMPLES = "xylo-audio2", 256, 1000
# For each model: its title, and the number of its recurrent neurons.
MODELS = {"xylo_braille": ("Braille network, 12-40-7", 40), "xylo_full": ("12-500-7", 500)}


def build(folder):
    import numpy as np

    from tests.support.chips import layers, weights
    from tests.support.models import write

    edges = "input>w0 w0>n0 n0>own own>n0 n0>w1 w1>n1 n1>output"
    for name, (_, size) in MODELS.items():
        spread = 0.3 / size**0.5
        own, last = weights(size, size, 1, 0, spread), weights(size, 7, 2, 0.5 / size, spread)
        write(folder / f"{name}.nir", layers(12, size, 7, edges=edges, own=own, w1=last))
    x = np.random.default_rng(0).random((STEPS, SAMPLES, 12)) < 0.1
    np.save(folder / "xylo.npy", x.astype("u1"))


def table(folder, runs, in_turn, cell):
    from tests.frameworks.calling import ENVIRONMENT, ROOT

    vendor = [ENVIRONMENT / "bin/python", ROOT / "tests/frameworks/vendor.py", CHIP]
    print(f"\n| Model | Samples × steps | `nir run --like {CHIP}` | xylosim through Rockpool |")
    print("| --- | --- | --- | --- |")
    for name, (title, _) in MODELS.items():
        model = f"{name}.nir"
        commands = [
            ["nir", "run", model, "--input", "xylo.npy", "--like", CHIP],
            [*vendor, model, "xylo.npy"],
        ]
        ours, theirs = in_turn([(command, {0}) for command in commands], folder, runs)
        print(
            f"| {title} | {SAMPLES:,} × {STEPS} | {cell(ours)} | {cell(theirs, ours)} |", flush=True
        )


if __name__ == "__main__":
    build(Path(sys.argv[1]))
