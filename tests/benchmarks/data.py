"""Reading and binning events, beside Tonic's `ToFrame`. With a folder, it builds the inputs.

The events are random, in files with the layout and size of the real test sets.
"""

import sys
from itertools import pairwise
from math import prod
from pathlib import Path
from typing import NamedTuple


class Case(NamedTuple):
    title: str
    path: str
    shape: tuple[int, ...]
    microseconds: int
    dataset: str


CASES = {
    "shd": Case("SHD: 2,264 samples, 20 million events", "SHD/shd_test.h5", (700,), 10_000, "SHD"),
    "nmnist": Case(
        "N-MNIST: 10,000 files, 42 million events", "NMNIST/Test", (2, 34, 34), 5_000, "NMNIST"
    ),
}
# Reads and bins all events, and then takes every block as a run does.
OURS = """
from nircli.data.loading import load_samples
from nircli.data.options import DataOptions
data = load_samples(DataOptions({path!r}, bin="{microseconds}us"), {{"in": {shape}}}, 20, None)
for first in range(0, data.samples, 16):
    data.sparse_block(slice(first, min(first + 16, data.samples)))(slice(0, data.steps))
"""
# The check that the set was downloaded is left out.
TONIC = """
import tonic
kind = tonic.datasets.{dataset}
kind._check_exists = lambda self: True
frames = tonic.transforms.ToFrame(kind.sensor_size, time_window={microseconds})
dataset = kind(".", train=False, transform=frames)
for sample in range(len(dataset)):
    dataset[sample]
"""


def build(folder):
    import numpy as np

    from tests.support import spiking
    from tests.support.data import EVENT, write_heidelberg, write_nmnist
    from tests.support.models import graph, port, write

    rng = np.random.default_rng(0)
    counts = rng.integers(4_000, 13_700, 2264)
    times = [np.sort(rng.uniform(0, rng.uniform(0.5, 1.2), n)).astype("f2") for n in counts]
    units = [rng.integers(700, size=n, dtype="u2") for n in counts]
    (folder / "SHD").mkdir(exist_ok=True)
    write_heidelberg(folder / CASES["shd"].path, times, units, np.arange(2264) % 20, "f2")
    for sample in range(10_000):
        events = np.zeros(rng.integers(2_400, 6_000), EVENT)
        for name, length in (("x", 34), ("y", 34), ("p", 2), ("t", 305_000)):
            events[name] = rng.integers(length, size=len(events))
        events["t"].sort()
        path = folder / CASES["nmnist"].path / str(sample % 10) / f"{sample:05}.bin"
        path.parent.mkdir(parents=True, exist_ok=True)
        write_nmnist(path, events)
    for name, case in CASES.items():
        nodes = {"input": port("Input", *case.shape)}
        if len(case.shape) > 1:
            nodes["flat"] = spiking.flatten(*case.shape)
        nodes["fc"] = spiking.weights(rng, 20, prod(case.shape))
        nodes["lif"] = spiking.neuron(rng, "LIF", (20,), "snntorch")
        nodes["output"] = port("Output", 20)
        write(folder / f"events_{name}.nir", graph(nodes, list(pairwise(nodes))))


def table(folder, runs, in_turn, cell):
    from tests.frameworks.calling import ENVIRONMENT

    print("\n| Events | Read and binned | Tonic's `ToFrame` | `nir run`, one layer |")
    print("| --- | --- | --- | --- |")
    for name, case in CASES.items():
        flags = ["--input", case.path, "--bin", f"{case.microseconds}us"]
        commands = [
            [sys.executable, "-c", OURS.format(**case._asdict())],
            [ENVIRONMENT / "bin/python", "-c", TONIC.format(**case._asdict())],
            ["nir", "run", f"events_{name}.nir", *flags],
        ]
        ours, tonic, run = in_turn([(command, {0}) for command in commands], folder, runs)
        print(f"| {case.title} | {cell(ours)} | {cell(tonic, ours)} | {cell(run)} |", flush=True)


if __name__ == "__main__":
    build(Path(sys.argv[1]))
