"""Files with damaged bytes: an answer or a clear error, and never a crash, hang or traceback."""

import json
import os
import random
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import h5py
import nir
import numpy as np
import pytest

from tests.support import forked
from tests.support.command import run
from tests.support.data import camera_events, write_heidelberg, write_nmnist
from tests.support.models import affine, chain, lif, scale, write

BATCH = 40
BATCHES = range(int(os.environ.get("NIR_FLIPS", BATCH)) // BATCH)
COMMANDS = [
    "diff good.nir {}",
    "check {}",
    "show {}",
    "stamp {} -o out.nir",
    "run {} --steps 3 --samples 2",
    "convert {} --to sinabs --steps 3 --samples 2 -o out.nir",
    "diff good.nir {} --by function",
]


def flipped(data, rng):
    """Half of the time in the first 200 bytes, where most formats keep their header."""
    data, end = bytearray(data), rng.choice([200, len(data)])
    data[rng.choice([i for i, byte in enumerate(data[:end]) if byte])] ^= rng.randrange(1, 256)
    return data


def assert_sound(lines):
    """Each line is (a damaged file, a command's words)."""
    done = subprocess.run(
        [sys.executable, forked.__file__],
        input=json.dumps([words for _, words in lines]),
        capture_output=True,
        text=True,
        check=True,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
    )
    for (name, words), (status, said) in zip(lines, json.loads(done.stdout), strict=True):
        assert status in (0, 1, 2) and "Traceback" not in said, (words, said)
        assert "Warning" not in said and "killed" not in said, (words, said)
        assert status != 2 or name in said or "good.nir" in said, (words, said)
    assert not list(Path().glob(".nir-*"))


@pytest.fixture
def good():
    tree = chain(2, out=300, a=scale(1, 2), fc=affine(2, 300), n=lif(300))
    return write(Path("good.nir"), tree, compression="gzip")


@pytest.mark.parametrize("batch", BATCHES)
def test_a_model_with_a_changed_byte(good, batch):
    lines, data = [], good.read_bytes()
    used = [place for place, byte in enumerate(data) if byte]
    for seed in range(batch * BATCH, (batch + 1) * BATCH):
        rng, bad = random.Random(seed), bytearray(data)
        bad[rng.choice(used)] ^= rng.randrange(1, 256)
        Path(name := f"{seed}.nir").write_bytes(bad)
        lines.append((name, COMMANDS[seed % len(COMMANDS)].format(name).split()))
    assert_sound(lines)


@pytest.mark.parametrize("batch", BATCHES)
def test_the_inputs_of_a_run_with_a_changed_byte_or_cut_short(good, batch):
    np.save("x.npy", x := np.ones((4, 3, 2), "f4"))
    np.save("y.npy", np.arange(3))
    np.savez_compressed("x.npz", input=x)
    run("run", good, "--input", "x.npy", "--record", "input", "--record", "n", "--save", "x.h5")
    run("run", good, "--input", "x.npy", "--save", "out.npy")
    np.savetxt("x.csv", x[:, 0], delimiter=",", header="a,b")
    np.savetxt("y.txt", np.arange(3))
    with h5py.File("plain.h5", "w") as file:
        file.create_dataset("test/x", data=x, compression="gzip")
        file["test/y"] = np.arange(3)
    write_heidelberg("shd.h5", [[0, 0.002], [0.001], [0.003]], [[0, 1], [1], [0]], [0, 1, 2])
    events = nir.TimeGriddedData(x.astype(bool), 1e-3).to_event(7)
    nir.write_data("events.h5", nir.NIRGraphData({"input": nir.NIRNodeData({"spikes": events})}))
    np.save("events.npy", events := camera_events(0, 20, (1, 1, 2), 4)[0])
    write_nmnist("events.bin", events)
    Path("like.toml").write_bytes((files("nircli.frameworks") / "data/nir.toml").read_bytes())
    uses = [
        ("x.npy", "--input {}"),
        ("x.npz", "--input {}"),
        ("x.h5", "--input {}"),
        ("out.npy", "--input x.npy --expect {}"),
        ("y.npy", "--input x.npy --labels {}"),
        ("like.toml", "--input x.npy --like {}"),
        ("x.csv", "--input {}"),
        ("y.txt", "--input x.npy --labels {}"),
        ("plain.h5", "--input {0} --labels {0}"),
        ("shd.h5", "--input {} --bin 1ms --steps 5"),
        ("events.h5", "--input {} --bin 1ms --steps 5"),
        ("events.npy", "--input {} --bin 1ms --steps 5"),
        ("events.bin", "--input {} --bin 1ms --steps 5"),
    ]
    for source, flags in uses:
        run("run", good, *flags.format(source).split())
    lines = []
    for seed in range(batch * BATCH, (batch + 1) * BATCH):
        rng, (source, flags) = random.Random(seed), uses[seed % len(uses)]
        data = Path(source).read_bytes()
        bad = data[: rng.randrange(len(data))] if rng.random() < 0.2 else flipped(data, rng)
        Path(name := f"{seed}{source}").write_bytes(bad)
        lines.append((name, ["run", "good.nir", *flags.format(name).split()]))
    assert_sound(lines)
