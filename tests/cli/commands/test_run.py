from pathlib import Path

import nir
import numpy as np
import pytest

import nircli
from nircli.storage import arrays
from tests.support.command import run, run_json
from tests.support.models import FIXTURES, chain, fixture, graph, lif, linear, port, scale, write

MODEL, LABELS = fixture("digits"), FIXTURES / "labels.npy"
X = np.load(FIXTURES / "test.npz")["input"]
DATA = ("--input", FIXTURES / "test.npz", "--labels", LABELS)


def saved(*flags, model=MODEL):
    run("run", model, *flags, "--save", "y.npy")
    return np.load("y.npy")


def npy(array, name="x.npy"):
    np.save(name, array)
    return name


# As measured in the real frameworks.
@pytest.mark.parametrize(
    ("like", "right"), [("nir", 346), ("snntorch", 346), ("norse", 46), ("sinabs", 46)]
)
def test_accuracy(like, right):
    assert run_json("run", MODEL, *DATA, "--like", like)["accuracy"] == pytest.approx(right / 360)


def test_a_gate_that_is_met_exactly_passes():
    run("run", MODEL, *DATA, "--reset", "zero", "--min-accuracy", f"{34600 / 360!r}%")
    assert "below" in run("run", MODEL, *DATA, "--min-accuracy", "0.99", expect=1).stdout


@pytest.mark.parametrize("is_large", [False, True])
def test_every_form_of_input(is_large, monkeypatch):
    if is_large:
        monkeypatch.setattr(arrays, "_KEPT_MAPPED_BYTES", 0)
    x = X[:, :6]
    expected = nircli.run(MODEL, x).output
    for form in (x.astype(bool), x.astype(">f8"), np.asfortranarray(x.astype("i2"))):
        assert (saved("--input", npy(form)) == expected).all()
    assert (saved("--input", npy(x.swapaxes(0, 1)), "--batch-first") == expected).all()
    held = nircli.run(MODEL, np.repeat(x[:1], 9, 0)).output
    assert (saved("--input", npy(x[0]), "--hold", 9) == held).all()
    grid = nir.TimeGriddedData(x.swapaxes(0, 1).astype(bool), 1e-4)
    events = grid.to_event(25 * 64)
    valued = nir.ValuedEventData(
        events.idx, events.time.astype("f4"), 64, 0.0025, np.ones(events.shape)
    )
    for data in (grid, events, valued):
        nir.write_data("x.h5", nir.NIRGraphData({"input": nir.NIRNodeData({"spikes": data})}))
        assert (saved("--input", "x.h5", "--dt", 1e-4) == expected).all()


def test_labels_may_be_one_hot():
    hot = npy(np.eye(10)[np.load(LABELS)], "hot.npy")
    assert run_json("run", MODEL, *DATA[:2], "--labels", hot) == run_json("run", MODEL, *DATA)


def test_what_is_saved_is_what_the_library_returns():
    model = fixture("snn_rleaky_nested")
    expected = nircli.run(model, record="lif1/lif", rate=0.9).arrays
    for name in ("all.npz", "all.h5"):
        run("run", model, "--record", "lif1/lif", "--rate", 0.9, "--save", name)
    found = np.load("all.npz")
    assert set(found) == {"output", "lif1/lif", "lif1/lif:v"} and found["lif1/lif"].any()
    assert all((found[name] == array).all() for name, array in expected.items())
    observed = nir.read_data("all.h5").nodes["lif1"].nodes["lif"].observables
    assert (observed["v"].data.swapaxes(0, 1) == expected["lif1/lif:v"]).all()
    assert (observed["spikes"].to_event(5000).idx >= 0).sum() == expected["lif1/lif"].sum()


def test_several_inputs_and_outputs():
    nodes = {"p": port("Input", 2), "q": port("Input", 2), "s": scale(2, 3)}
    nodes |= {"sum": port("Output", 2), "copy": port("Output", 2)}
    model = write("m.nir", graph(nodes, [("p", "s"), ("s", "sum"), ("q", "sum"), ("q", "copy")]))
    p, q = np.random.default_rng(0).random((2, 4, 3, 2))
    assert np.allclose(nircli.run(model, {"p": p, "q": q}).arrays["sum"], p * [2, 3] + q)
    assert "named p, q" in run("run", model, "--input", npy(p), expect=2).stderr
    assert ".npz" in run("run", model, "--save", "y.npy", expect=2).stderr


def test_a_recording_names_its_arithmetic():
    x = X[:, :8]
    theirs, ours = (nircli.run(MODEL, x, like=like).output for like in ("sinabs", "trained"))
    flags = ("--input", npy(x), "--expect", npy(theirs, "rec.npy"))
    found = run_json("run", MODEL, *flags, expect=1)["expect"]
    assert [found["step"], found["sample"]] == np.argwhere(theirs != ours)[0, :2].tolist()
    assert "sinabs" in found["matches"] and "snntorch" not in found["matches"]
    assert run_json("run", MODEL, *flags, "--like", "sinabs")["expect"]["same"]


@pytest.mark.parametrize(("gap", "step"), [(0.009, None), (0.011, 1)])
def test_each_value_is_expected_to_a_share_of_its_own_largest(gap, step):
    x = np.array([[1.0, 1e6], [1, 1e6], [100, 1e6]])
    recording = x + np.array([[0, 1], [gap, 1], [0, 1]])
    found = nircli.run(write("m.nir", chain(2, s=scale(1, 1))), x, expect=recording)
    assert found.to_dict()["expect"]["step"] == step


def test_a_framework_of_ones_own_and_paths_from_the_configuration(monkeypatch):
    Path("sub").mkdir()
    Path("chip.toml").write_text(
        'dt = 1\n[neurons.LIF]\ndecay = "1 - 2 ** -round(log(tau) / log(2))"\n'
    )
    Path("nir.toml").write_text('[run]\nlike = "chip.toml"\ninput = "x.npy"\n')
    npy([[0.5], [0], [0]])
    model = Path(write("m.nir", chain(1, n=lif(1, tau=5)))).resolve()
    monkeypatch.chdir("sub")
    run("run", model, "--record", "n", "--save", "v.npz")
    assert np.load("v.npz")["n:v"].ravel().tolist() == [0.5, 0.375, 0.28125]
    assert run_json("run", model, "--steps", 7)["input"] is None


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "no neuron"),
        ("[neurons.LFI]", "LIF"),
        ("[neurons.LI]\nthreshold = 1", "unknown key"),
        ('[neurons.IF]\ndecay = "1 - m"', "'m' in decay"),
        ('[neurons.IF]\ndecay = "r.real"', "not a formula"),
        ('[neurons.IF]\ndecay = "open(r)"', "'open'"),
        ("dt = -1\n[neurons.IF]", "dt cannot"),
        ('order = "any"\n[neurons.IF]', "depth-first"),
    ],
)
def test_mistakes_in_a_frameworks_file(text, said):
    Path("chip.toml").write_text(text)
    assert said in run("run", MODEL, "--like", "chip.toml", expect=2).stderr


@pytest.mark.parametrize(
    ("array", "flags", "said"),
    [
        (X[..., :63], (), "[25, 360, 63], but input needs steps × samples × [64]"),
        (X, ("--hold", 3), "leaving out --hold"),
        (X[0, 0], (), "--hold T"),
        (X.reshape(25, 360, 8, 8), (), "np.reshape"),
        (X[0], ("--labels", LABELS), "--hold T"),
        (X[:2, :2] + np.array([0, np.inf]).reshape(2, 1), (), "step 0 of sample 1"),
        (X[:0], (), "empty"),
        (X[:1].astype(object), (), "pickle"),
        (X[:1] * 1j, (), "complex"),
        (X, ("--dt", 0), "dt cannot"),
        (X, ("--samples", 3), "random"),
        (X, ("--trained-in", "sntorch"), "snntorch, spikingjelly"),
        (X, ("--trained-in", "sinabs+flor"), "sinabs+floor-zero"),
        (X, ("--trained-in", "sinabs+from-model+floor-zero"), "exclude each other"),
        (X, ("--reset", "half"), "subtract, zero"),
        (X, ("--reset", "fc1=zero"), "lif1, lif2"),
        (X, ("--readout", "fc1:v"), "lif1:v"),
        (X, ("--readout", "type:LIF"), "one node"),
        (X, ("--sample", 1), "run.html"),
        (X, ("--min-accuracy", 0.5), "--labels"),
        (X, ("--labels", LABELS, "--min-accuracy", 90), "90%"),
        (X, ("--like", "rockpool"), "lif1: Rockpool refuses every LIF"),
        (X, ("--expect", LABELS), "[25, 360, 10]"),
        (X, ("--record", "lif1"), "y.npz"),
    ],
)
def test_bad_input_writes_nothing(array, flags, said):
    done = run("run", MODEL, "--input", npy(array), *flags, "--save", "y.npy", expect=2)
    assert said in " ".join(done.stderr.split()) and [p.name for p in Path().iterdir()] == ["x.npy"]


@pytest.mark.parametrize(
    ("node", "flags", "said"),
    [
        ({"type": "Custom"}, (), "bad (Custom)"),
        (lif(3, tau=1e-3, v_threshold=np.inf), ("--dt", 1), "bad overflows"),
        (lif(3, r=np.nan), (), "bad: its fields give no finite gain"),
        (linear(np.full((3, 3), np.inf)), (), "bad: its weights"),
        (linear(np.eye(3)), ("--like", "sinabs"), "bad: Sinabs cuts out"),
        (lif(3, v_leak=1), ("--like", "snntorch"), "bad: snnTorch needs v_leak"),
        (lif(4), (), "bad takes [4]"),
        (lif(3, tau=-0.02), (), "bad has a negative time constant"),
        (lif(3, v_threshold=0), ("--trained-in", "sinabs"), "bad: Sinabs divides by the threshold"),
        ({"type": "Delay", "delay": np.full(3, 0.005)}, (), "--dt"),
        ({"type": "Delay", "delay": np.full(3, 1e30)}, (), "bad delays by"),
    ],
)
def test_a_node_without_a_result_is_named(node, flags, said):
    assert said in run("run", write("m.nir", chain(3, bad=node)), *flags, expect=2).stderr


@pytest.mark.parametrize("name", ["rockpool_mlp", "norse_mlp_batch", "sinabs_mlp_nir104"])
def test_faults_that_fix_fixes_do_not_stop_a_run(name):
    assert run_json("run", fixture(name), "--steps", 3)["nodes"]


def test_an_input_is_never_overwritten():
    run("run", MODEL, "--input", npy(X), "--save", "x.npy", expect=2)
    assert (np.load("x.npy") == X).all()
