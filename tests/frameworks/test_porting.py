"""`nir convert` and `nir check --target` against the real importers."""

import copy

import numpy as np
import pytest

import nircli
from nircli.model.shapes import infer_shapes
from tests.frameworks.calling import FRAMEWORKS, ROOT, agree, in_the_real
from tests.importers.cases import port_of
from tests.support import spiking
from tests.support.disguises import disguised, rescaled
from tests.support.models import FIXTURES, write


def obstacles(model, like):
    findings = nircli.check(model, target=like).findings
    return [
        each
        for each in findings
        if each.effect in ("refused", "dropped") or "3.1.3" in each.message
    ]


def with_one_decay(tree):
    """SpikingJelly holds only layers whose neurons all have the same time constants."""
    for node in tree["nodes"].values():
        if "nodes" in node:
            with_one_decay(node)
        for name in node.keys() & {"tau", "tau_mem", "tau_syn"}:
            node[name] = np.full_like(node[name], node[name].flat[0])
    return tree


@pytest.mark.parametrize("like", FRAMEWORKS)
def test_converted_networks_give_the_promised_spikes(like):
    jobs = []
    for seed in range(80):
        tree = spiking.network(seed, skips=like in ("snntorch", "spikingjelly"))
        tree = with_one_decay(tree) if like == "spikingjelly" else tree
        source = write(f"source{seed}.nir", disguised(tree, seed, [rescaled]))
        if edit := port_of(source, like, dt=1e-3):
            nircli.save(edit.after, f"{seed}.nir")
            jobs.append((f"{seed}.nir", spiking.spikes(tree, seed)))
    pairs = zip(jobs, in_the_real(like, jobs), strict=True)
    wrong = [
        (m, real) for (m, x), real in pairs if not agree(nircli.run(m, x, like=like).output, real)
    ]
    print(f"\n{like}: {len(jobs) - len(wrong)} of {len(jobs)} converted networks spike as promised")
    assert not wrong and len(jobs) > 40


def mispredicted(like, models):
    """A model that raises must be refused or cut, and one that runs must not be called refused."""
    jobs = []
    for model in models:
        with nircli.load(model) as graph:
            shapes = [infer_shapes(graph)[name].input for name in graph.inputs or graph.order]
            jobs.append((model, np.ones((2, 1, *(next(iter(shapes), None) or (1,))), "f4")))
    wrong = []
    for model, real in zip(models, in_the_real(like, jobs), strict=True):
        found = obstacles(model, like)
        is_refused = any(each.effect == "refused" for each in found)
        if (not found) if isinstance(real, str) else is_refused:
            wrong.append((str(model), real[:150] if isinstance(real, str) else found[0].message))
    return wrong


def opens(path):
    try:
        nircli.load(path).close()
    except nircli.NirError:
        return False
    return True


@pytest.mark.parametrize("like", FRAMEWORKS)
def test_each_importer_is_predicted_on_real_files(like):
    corpus = sorted(ROOT.parent.glob("shared/corpus/*/*.nir")) or sorted(FIXTURES.glob("*.nir"))
    models = list(filter(opens, corpus))
    wrong = mispredicted(like, models)
    print(f"\n{like}: {len(models) - len(wrong)} of {len(models)} real files predicted")
    assert not wrong


def mutated(seed, like):
    """A network that the framework takes, with one field or name stored in another way."""
    rng = np.random.default_rng(seed)
    fields_for = {"spikingjelly": "snntorch", "spyx": "sinabs"}.get(like, like)
    tree = copy.deepcopy(spiking.network(seed, fields_for if seed % 4 else "nir"))
    tree = with_one_decay(tree) if like == "spikingjelly" else tree
    tree = spiking.renamed(tree, seed) if seed % 3 == 0 else tree
    node = list(tree["nodes"].values())[rng.integers(len(tree["nodes"]))]
    names = [
        name
        for name in node
        if name not in ("type", "nodes", "edges", "shape", "input_type", "input_shape")
    ]
    if names:
        value = np.asarray(node[name := names[rng.integers(len(names))]])
        ways = [value.flat[0], value + 1]
        if value.dtype.kind == "f":
            ways += [value.astype("f8"), value.astype("f2"), (value + 1).astype("i4"), False]
        node[name] = ways[rng.integers(len(ways))]
    return tree


@pytest.mark.parametrize("like", FRAMEWORKS)
def test_each_importer_is_predicted_on_odd_files(like):
    models = [write(f"{seed}.nir", mutated(seed, like)) for seed in range(250)]
    wrong = mispredicted(like, models)
    print(f"\n{like}: {len(models) - len(wrong)} of {len(models)} odd files predicted")
    assert not wrong, "\n".join(map(str, wrong))
