"""`nir run` against models as they run in training, after each framework's own exporter."""

import os
import re
import site
import subprocess
from pathlib import Path

import numpy as np
import pytest

import nircli
from tests.frameworks.calling import REAL, ROOT

COUNT = 60
TRAINERS = ("snntorch", "norse", "sinabs", "rockpool", "spikingjelly", "spyx")


def differs_by_rounding(model, x, y):
    """Whether the first wrong spike is of a neuron that was within rounding of its threshold."""
    graph = nircli.load(model)
    last = next(source for source, target in graph.edges if target == "output")
    arrays = nircli.run(graph, x, record=last).arrays
    place = tuple(np.argwhere(arrays[last] != y)[0])
    v, threshold = arrays[f"{last}:v"][place], graph[last].fields["v_threshold"].read()[place[-1]]
    return min(abs(v), abs(threshold - v)) < 2e-5


@pytest.mark.parametrize("framework", TRAINERS)
def test_an_export_gives_the_spikes_of_training(framework):
    subprocess.run(
        [REAL[0], Path(__file__).with_name("training.py"), framework, str(COUNT)], check=True
    )
    without_flags = after_origin = rounded = 0
    for seed in range(COUNT):
        model, data = f"{seed}.nir", np.load(f"{seed}.npz")
        x, y = data["x"], data["y"]
        assert y.any(), f"seed {seed} is silent, and shows nothing"
        found = nircli.run(model, x, expect=y)
        origin = found.to_dict()["origin"]
        assert origin["framework"] is None or framework in (origin["framework"], *origin["also"])
        if not found.failed:
            without_flags += 1
            continue
        if data["is_default"] and not origin["also"]:
            assert differs_by_rounding(model, x, y), f"seed {seed} has default neurons"
            rounded += 1
            continue
        recorded = nircli.origin(model, input=x, expect=y)
        assert not nircli.run(recorded, x, expect=y).failed
        after_origin += 1
    print(
        f"\n{framework}: {without_flags} of {COUNT} without a flag, {after_origin} after `origin`"
    )
    print(f"{rounded} differ by rounding at a threshold")
    assert rounded <= 1


BEFORE_THE_EXAMPLE = """
import site, sys
for folder in sys.argv[1:]:
    site.addsitedir(folder)
import snntorch, torch
torch.manual_seed(0)
beta = torch.full((5,), 0.9)
cell = snntorch.Leaky(beta, torch.ones(5), reset_mechanism="zero", init_hidden=True)
net, x = torch.nn.Sequential(torch.nn.Linear(8, 5), cell), 3 * torch.rand(30, 4, 8)
"""


def test_the_manuals_end_of_a_training_script():
    (example,) = re.findall(
        r"^```py\n(.*?)^```", (ROOT / "docs/run.md").read_text("utf-8"), re.M | re.S
    )
    # The packages that nir needs come last, from the environment of the tests.
    command = [REAL[0], "-c", BEFORE_THE_EXAMPLE + example, *site.getsitepackages()]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": str(ROOT)})
    assert nircli.load("model.nir")["1"].fields["metadata/nir_reset"].text() == "zero"
