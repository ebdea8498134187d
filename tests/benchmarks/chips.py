"""`nir run` on Xylo beside the vendor's simulator. With a folder, it builds the inputs."""

import sys
from pathlib import Path

CHIP, STEPS, SAMPLES = "xylo-audio2", 256, 1000
MODEL, INPUT = "xylo_braille.nir", "xylo_braille.npy"


def build(folder):
    """The shape of the NIR paper's braille network, with seeded weights."""
    import numpy as np

    from tests.support.chips import layers, weights
    from tests.support.models import write

    edges = "input>w0 w0>n0 n0>own own>n0 n0>w1 w1>n1 n1>output"
    own, last = weights(40, 40, mean=0, spread=0.05), weights(40, 7, mean=0.01, spread=0.05)
    write(folder / MODEL, layers(12, 40, 7, edges=edges, own=own, w1=last))
    x = np.random.default_rng(0).random((STEPS, SAMPLES, 12)) < 0.1
    np.save(folder / INPUT, x.astype("u1"))


def table(folder, runs, in_turn, cell):
    from tests.frameworks.calling import ENVIRONMENT, ROOT

    commands = [
        ["nir", "run", MODEL, "--input", INPUT, "--like", CHIP],
        [ENVIRONMENT / "bin/python", ROOT / "tests/frameworks/vendor.py", CHIP, MODEL, INPUT],
    ]
    ours, theirs = in_turn([(command, {0}) for command in commands], folder, runs)
    print(f"\n| Model | Samples × steps | `nir run --like {CHIP}` | xylosim through Rockpool |")
    print("| --- | --- | --- | --- |")
    size = f"{SAMPLES:,} × {STEPS}"
    print(f"| Braille, 12-40-7 | {size} | {cell(ours)} | {cell(theirs, ours)} |", flush=True)


if __name__ == "__main__":
    build(Path(sys.argv[1]))
