"""Whole networks on the compiled back end: every reading, loops, events, sharing and errors."""

import numpy as np
import pytest

from nircli.data.loading import load_samples
from nircli.data.options import DataOptions
from nircli.errors import NirError
from nircli.frameworks.trainers import trainer_names
from nircli.simulate import drive, tiling
from nircli.simulate.compiled.backend import CompiledBackend
from nircli.simulate.compiled.inlet import Inlet
from nircli.simulate.numpy_backend import NumpyBackend
from tests.support import spiking
from tests.support.backends import assert_backends_agree, program, results, samples_of
from tests.support.models import chain, graph, lif, linear, port, scale

IMPORTERS = ["nir", "snntorch", "norse", "sinabs", "rockpool", "spikingjelly", "spyx"]


def with_uniform_neurons(tree):
    nodes = dict(tree["nodes"])
    for name, node in nodes.items():
        if "r" in node:
            fields = {key: np.full_like(v, v.flat[0]) for key, v in node.items() if key != "type"}
            nodes[name] = node | fields | {"v_reset": 0 * fields["r"]}
    return tree | {"nodes": nodes}


def networks_that_run(made_for, count, **reading):
    """Yield random networks and their programs, leaving out those that the reading refuses."""
    for seed in range(200):
        tree = spiking.network(seed, made_for if made_for in spiking.DT else "snntorch")
        if made_for == "spikingjelly":
            tree = with_uniform_neurons(tree)
        try:
            ran = program(tree, **reading)
        except NirError:
            continue
        yield tree, ran
        if not (count := count - 1):
            return
    pytest.fail("too few networks run")


@pytest.mark.parametrize("like", IMPORTERS)
def test_every_importer(like):
    for tree, ran in networks_that_run(like, 6, like=like):
        assert_backends_agree(ran, spiking.spikes(tree).astype(bool))


@pytest.mark.parametrize("reset", [None, "zero", "subtract", "none"])
@pytest.mark.parametrize("trainer", trainer_names())
def test_every_trainer(trainer, reset):
    reading = {"like": "trained", "trained_in": trainer, "reset": reset}
    for tree, ran in networks_that_run(trainer.partition(":")[0], 2, **reading):
        assert_backends_agree(ran, spiking.spikes(tree))


@pytest.mark.parametrize("seed", range(25))
def test_maps_wired_at_random(seed):
    """Any node may have several inputs, or none, or close a loop, in either order of memory."""
    rng, shape = np.random.default_rng(seed), (2, 4, 4)
    makers = [
        lambda: spiking.convolution(rng, 2, shape),
        lambda: spiking.neuron(rng, str(rng.choice(["LIF", "CubaLIF", "LI"])), shape),
        lambda: spiking.neuron(rng, "IF", shape),
        lambda: spiking.pool() | {"kernel_size": [3, 3], "stride": [1, 1], "padding": [1, 1]},
        lambda: {"type": "Scale", "scale": rng.random(shape)},
        lambda: {"type": "Delay", "delay": rng.integers(0, 4, shape) * 1e-3},
        lambda: {"type": "Threshold", "threshold": rng.random(shape)},
    ]
    inner = {f"n{number}": makers[rng.integers(len(makers))]() for number in range(7)}
    names = ["input", *inner]
    edges = {(names[rng.integers(max(0, n - 2), n)], names[n]) for n in range(1, len(names))}
    edges |= {(str(rng.choice(names)), str(rng.choice(names[1:]))) for _ in range(3)}
    nodes = {"input": port("Input", *shape), **inner, "output": port("Output", *shape)}
    ran = program(graph(nodes, [*sorted(edges), ("n6", "output")]), dt=1e-3)
    assert_backends_agree(ran, rng.random((12, 3, *shape)) < 0.3)


@pytest.mark.parametrize("seed", range(6))
def test_no_bit_depends_on_the_other_samples_or_on_threads(seed, monkeypatch):
    """The busy samples make their blocks take dense products, and the quiet one alone does not."""
    tree = spiking.network(seed)
    ran, x = program(tree, dt=1e-3), spiking.spikes(tree, seed, samples=70)
    x[:, 1:] += np.random.default_rng(seed).random(x[:, 1:].shape, "f4")
    alone = results(CompiledBackend(ran), samples_of(ran, x[:, :1]))
    monkeypatch.setattr(tiling, "_BLOCKS", 1)
    together = results(CompiledBackend(ran), samples_of(ran, x), stretch=30)
    monkeypatch.setattr(tiling, "_BLOCKS", 70)
    monkeypatch.setattr(drive, "CORES", 3)
    apart = results(CompiledBackend(ran), samples_of(ran, x), stretch=3)
    for name in [*ran.order, *(f"{path}:v" for path in ran.dynamics)]:
        assert np.array_equal(together[name], apart[name])
        assert np.array_equal(together[name][..., :1], alone[name])


def camera_events(folder, ran):
    rng = np.random.default_rng(0)
    for number in range(40):
        events = np.zeros(150, [(name, "i8") for name in "txyp"])
        for name, limit in {"t": 20_000, "x": 6, "y": 6, "p": 2}.items():
            events[name] = rng.integers(0, limit, len(events))
        (folder / "0").mkdir(parents=True, exist_ok=True)
        np.save(folder / "0" / f"{number:02}.npy", np.sort(events, order="t"))
    return load_samples(
        DataOptions(input=folder, bin="1ms"), {"input": ran.shape("input")}, 4, None
    )


@pytest.mark.parametrize("first", ["convolution", "flatten", "pool"])
def test_events_give_the_same_bits_as_their_array(first, tmp_path, monkeypatch):
    rng, shape = np.random.default_rng(0), (2, 6, 6)
    layers, size = {
        "convolution": ([spiking.convolution(rng, 3, shape), spiking.flatten(3, 6, 6)], 108),
        "flatten": ([spiking.flatten(*shape)], 72),
        "pool": ([spiking.pool(), spiking.flatten(2, 3, 3)], 18),
    }[first]
    layers += [spiking.weights(rng, 4, size), spiking.neuron(rng, "LIF", (4,))]
    tree = chain(1, 4, **{f"n{number}": node for number, node in enumerate(layers)})
    tree["nodes"]["input"] = port("Input", *shape)
    ran = program(tree, dt=1e-3)
    events = camera_events(tmp_path / "events", ran)
    found = assert_backends_agree(ran, events)
    array = np.moveaxis(found["input"], -1, 1).astype("u1")
    for name, values in results(CompiledBackend(ran), samples_of(ran, array)).items():
        assert np.array_equal(found[name], values), name
    assert found["output"].any()
    if first != "pool":
        monkeypatch.setattr(Inlet, "make_dense", lambda _: pytest.fail("events were made dense"))
        job = drive.Job(CompiledBackend(ran), counts_operations=True)
        drive.drive([job], events, [])
        assert job.totals.synaptic_ops == found["operations"]


def big_convolution():
    node = spiking.convolution(np.random.default_rng(0), 1, (1, 3, 3))
    nodes = {"input": port("Input", 1, 3, 3), "conv": node | {"weight": node["weight"] * 0 + 1e38}}
    nodes |= {"n": lif(1, 3, 3), "output": port("Output", 1, 3, 3)}
    return graph(nodes, [("input", "conv"), ("conv", "n"), ("n", "output")])


BIG = np.full((2, 2), 3e38, "f4")
THRESHOLD = {"type": "Threshold", "threshold": np.ones(2, "f4")}
BAD_MODELS = {
    "a product at the Output": chain(2, w=linear(BIG)),
    "a product before neurons": chain(2, w=linear(BIG), n=lif(2)),
    "a product before a threshold": chain(2, w=linear(BIG), t=THRESHOLD),
    "a convolution before neurons": big_convolution(),
    "a membrane that diverges": chain(2, n=lif(2, tau=1e-6, v_threshold=3e38)),
    "a membrane that falls": chain(2, s=scale(-3e38, 1), n=lif(2, r=1e4)),
    "a weight that is NaN": chain(2, w=linear(BIG * np.nan)),
    "a scale that is NaN": chain(2, s=scale(np.nan, 1)),
    "a threshold that is NaN": chain(2, t=THRESHOLD | {"threshold": np.full(2, np.nan, "f4")}),
}


@pytest.mark.parametrize("busy_steps", [slice(None), slice(2, 3)], ids=["always", "once"])
@pytest.mark.parametrize("name", BAD_MODELS)
def test_both_back_ends_give_the_same_error(name, busy_steps):
    ran, errors = program(BAD_MODELS[name], dt=1e-3), []
    x = np.zeros((40, 2, *ran.shape("input")), bool)
    x[busy_steps] = True
    for backend, stretch in ((NumpyBackend, 40), (CompiledBackend, 40), (CompiledBackend, 7)):
        with pytest.raises(NirError) as caught:
            drive.drive([drive.Job(backend(ran))], samples_of(ran, x), [], stretch)
        errors.append(caught.value.lines())
    assert errors[0] == errors[1] == errors[2]


@pytest.mark.parametrize("most", [63, 64, 255, 256, 70_000])
def test_a_burst_of_any_size_is_counted_and_pooled_exactly(most):
    """It comes late, so that a block has to start again after its observers saw some steps."""
    shape = (17, 2, 2)
    counter = {"type": "IF", "r": np.ones(shape, "f4"), "v_threshold": np.ones(shape, "f4")}
    tree = chain(1, n=counter, pool=spiking.pool())
    tree["nodes"] |= {"input": port("Input", *shape), "output": port("Output", 17, 1, 1)}
    x = np.ones((20, 3, *shape), "f4")
    x[15, 1, 3] = most
    found = assert_backends_agree(program(tree, "sinabs"), x, is_exact=True)
    assert found["output"].max() == 4 * most
