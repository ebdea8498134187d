"""`nir run --like` against the real frameworks, on seeded random networks."""

import numpy as np
import pytest

import nircli
from tests.frameworks.calling import FRAMEWORKS, agree, in_the_real
from tests.support import spiking
from tests.support.models import graph, write

SEEDS = range(100)


def network(seed, like):
    """Each framework's rarer neurons take a turn as the last layer."""
    tree = spiking.network(seed, like, skips=like == "snntorch", flat_loops=like != "snntorch")
    last = next(source for source, target in tree["edges"] if target == "output")
    rare = {"snntorch": "IF", "sinabs": "LI", "rockpool": "LI"}.get(like)
    if rare and seed % 4 == 0:
        node = spiking.neuron(np.random.default_rng(seed), rare, (4,), like)
        tree["nodes"][last] = node | ({"tau": node["tau"] * 700} if like == "rockpool" else {})
    # snnTorch builds a subgraph only if its name sorts after those of the nodes that feed it.
    names = {name: name if "put" in name else f"m{n:02}" for n, name in enumerate(tree["nodes"])}
    names |= {name: f"l{name}" for name in names if name.startswith("s")}
    nodes = {names[name]: node for name, node in tree["nodes"].items()}
    return graph(nodes, [(names[a], names[b]) for a, b in tree["edges"]])


@pytest.mark.parametrize("like", FRAMEWORKS[:4])
def test_spike_for_spike(like):
    """SpikingJelly and Spyx are compared on converted networks, in `test_porting.py`."""
    trees = [network(seed, like) for seed in SEEDS]
    jobs = [(write(f"{n}.nir", tree), spiking.spikes(tree, n)) for n, tree in enumerate(trees)]
    pairs = zip(jobs, in_the_real(like, jobs), strict=True)
    results = [(model, nircli.run(model, x, like=like).output, real) for (model, x), real in pairs]
    wrong = [model for model, ours, real in results if not (ours.any() and agree(ours, real))]
    print(f"\n{like}: {len(jobs) - len(wrong)} of {len(jobs)} random networks spike alike")
    assert not wrong
