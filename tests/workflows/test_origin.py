"""A model runs as it was trained. The recordings and answers come from the real frameworks."""

import shutil

import nir
import numpy as np
import pytest

import nircli
from nircli.simulate import tiling
from tests.support.command import run, run_json
from tests.support.memory import build
from tests.support.models import FIXTURES, affine, chain, fixture, lif, linear, write

NATIVE = sorted(path.stem for path in FIXTURES.glob("native/*.nir"))
# The flags that each needs, where the default is not right.
FLAGS = {
    "norse_iaf": {"trained_in": "norse"},
    "sinabs_from_model": {"trained_in": "sinabs+from-model"},
    "snntorch_leaky_no_delay": {"reset": "hold"},
    "snntorch_leaky_no_reset": {"reset": "none"},
    "snntorch_leaky_zero": {"reset": "zero"},
    "snntorch_synaptic_zero": {"reset": "zero"},
}
LOST = ["rockpool_lif_bias", "sinabs_lif_tau_syn", "snntorch_avgpool_padding"]
WHOLE = [name for name in NATIVE if name not in (*LOST, "spyx_li_readout")]
TRAINED = fixture("trained")
X, Y = np.load(FIXTURES / "x_test.npz")["x"], np.load(FIXTURES / "y_test.npy")


def native(name):
    data = np.load(FIXTURES / f"native/{name}.npz")
    return fixture(f"native/{name}"), data["input"], data["expected"]


def origin(model, **options):
    return nircli.run(model, steps=2, **options).to_dict()["origin"]


@pytest.mark.parametrize("name", WHOLE)
def test_an_export_is_recognised_and_gives_the_spikes_of_training(name):
    model, x, expected = native(name)
    found = origin(model)
    assert name.partition("_")[0] in (found["framework"], *found["also"])
    assert np.array_equal(nircli.run(model, x, **FLAGS.get(name, {})).output, expected)


@pytest.mark.parametrize("name", FLAGS)
def test_a_recording_settles_the_reading(name):
    model, x, expected = native(name)
    assert not np.array_equal(nircli.run(model, x).output, expected)
    nircli.save(nircli.origin(model, input=x, expect=expected), "out.nir")
    assert np.array_equal(nircli.run("out.nir", x).output, expected)
    assert origin("out.nir")["basis"] == "recorded"
    assert nircli.diff(model, "out.nir", ignore="metadata").same and nir.read("out.nir").nodes


@pytest.mark.parametrize("name", LOST)
def test_what_an_exporter_lost_is_named_and_nothing_is_written(name):
    model, x, expected = native(name)
    np.savez("data.npz", x=x, y=expected)
    flags = "--input", "data.npz:x", "--expect", "data.npz:y", "-o", "out.nir"
    said = " ".join(run("origin", model, *flags, expect=1).stdout.split())
    assert "the nearest is" in said and "exporter leaves out" in said
    run("show", "out.nir", expect=2)


@pytest.mark.parametrize("name", ["snntorch", "rockpool", "sinabs", "spikingjelly"])
def test_a_classifier_gives_the_answers_of_training(name):
    found = nircli.run(
        TRAINED if name == "snntorch" else fixture(f"classifiers/{name}"), X, labels=Y
    )
    answers = np.load(FIXTURES / "classifiers/answers.npz")[name]
    assert np.array_equal(found.answers[:, 0], answers)
    assert found.confusion.trace() == (answers == Y).sum() and found.confusion.sum() == len(Y)


def test_a_recorded_readout_gives_the_answers_of_training_after_edits():
    model = nircli.origin(
        fixture("classifiers/snntorch_membrane"), reset="3=none", readout="3:v", decode="max"
    )
    nircli.save(model, "m.nir")
    run("rename", "m.nir", "--node", "3", "--to", "last", "--in-place")
    run("nest", "m.nir", "--node", "2", "--node", "last", "--name", "head", "--in-place")
    answers = np.load(FIXTURES / "classifiers/answers.npz")["snntorch_membrane"]
    assert np.array_equal(nircli.run("m.nir", X).answers[:, 0], answers)
    assert "readout head/last:v" in " ".join(run("show", "m.nir").stdout.split())


def test_a_readout_of_weights_follows_a_rename():
    nircli.save(nircli.origin(TRAINED, readout="2"), "m.nir")
    run("rename", "m.nir", "--node", "2", "--to", "fc", "--in-place")
    assert run_json("run", "m.nir")["readout"] == "fc"


def test_the_record_survives_a_merge_with_a_rename():
    run("origin", TRAINED, "--reset", "3=none", "-o", "ours.nir")
    run("rename", TRAINED, "--node", "3", "--to", "last", "-o", "theirs.nir")
    run("merge", TRAINED, "ours.nir", "theirs.nir", "-o", "merged.nir")
    assert np.array_equal(nircli.run("merged.nir").output, nircli.run("ours.nir").output)


def test_an_assumption_is_recorded_only_when_it_is_confirmed():
    assert origin(nircli.origin(TRAINED, bin="1ms"))["basis"] == "recognised"
    assert origin(nircli.origin(TRAINED, reset="zero"))["framework_basis"] == "recognised"
    assert origin(nircli.origin(TRAINED)) == {
        "framework": "snntorch",
        "basis": "recorded",
        "also": [],
    }
    with pytest.raises(nircli.NirError, match="sinabs and norse both"):
        nircli.origin(fixture("classifiers/sinabs"))


def test_a_recorded_time_step_runs_as_the_flag_does():
    recorded = nircli.run(nircli.origin(TRAINED, dt=2e-4), X).output
    assert np.array_equal(recorded, nircli.run(TRAINED, X, dt=2e-4).output)


def integrator(dtype="f4"):
    return {"type": "IF", "r": np.ones(3, dtype), "v_threshold": np.ones(3, dtype)}


@pytest.mark.parametrize(
    "nodes",
    [
        {"fc": affine(3, 3), "n": lif(3)},
        {"fc": affine(3, 3), "n": lif(3, tau=0.01, r=10)},
        {"fc": affine(3, 3), "n": lif(3, tau=5)},
        {"fc": affine(3, 3), "n": lif(3, tau=2, r=0.5)},
        {"fc": affine(3, 3), "n": lif(3, tau=1e-3, r=10, v_leak=0.1)},
        {"fc": affine(3, 3), "n": integrator()},
        {"fc": affine(3, 3), "n": integrator("f8") | {"v_reset": np.zeros(3)}},
        {"0": linear(np.eye(3, dtype="f4")), "1": integrator()},
        {"_0": affine(3, 3), "_1": integrator("f8") | {"r": np.full(3, 1e4)}},
    ],
)
def test_a_file_written_by_hand_gets_no_exporter(nodes):
    assert origin(build(chain(3, **nodes))) == {"framework": None, "basis": "none", "also": []}


def test_a_gate_or_port_that_depends_on_the_exporter_asks_for_it():
    """Only Sinabs fires several times in a step, and so tells 2 from 5."""
    for name, gains in (("a", [1, 1, 1]), ("b", [1, 2, 1])):
        layer = affine(3, 3) | {"weight": np.diag(gains).astype("f4"), "bias": np.zeros(3, "f4")}
        write(f"{name}.nir", chain(3, **{"0": layer, "1": integrator()}))
    np.save("x.npy", np.tile([[2.0, 5, 0], [0, 2, 5]], (9, 1, 1)))
    np.save("y.npy", [1, 2])
    commands = [
        ("run", "a.nir", "--labels", "y.npy", "--min-accuracy", "90%"),
        ("diff", "a.nir", "b.nir", "--fail-on", "behaviour"),
        ("convert", "a.nir", "--to", "sinabs", "--dry-run"),
    ]
    for command in commands:
        assert "--trained-in" in run(*command, "--input", "x.npy", expect=2).stderr
        statuses = {
            run(*command, "--input", "x.npy", "--trained-in", name, expect=(0, 1)).returncode
            for name in ("sinabs", "norse")
        }
        assert statuses == {0, 1}


@pytest.mark.parametrize(
    ("metadata", "said"),
    [
        ({"nir_trained_in": "brian"}, "snntorch"),
        ({"nir_trained_in": 3}, "not one piece of text"),
        ({"nir_converted_for": "../mine.toml"}, "--like"),
        ({"nir_chip": "loihi"}, "xylo-imu"),
        ({"nir_assumed": "[1]"}, "not as nir writes it"),
        ({"nir_decode": "mean"}, "sum, max"),
        ({"nir_readout": "gone"}, "no node 'gone'"),
        ({"nir_bin": "soon"}, "10ms"),
        ({"reset_mechanism": "sideways"}, "subtract, zero"),
        ({"dt": "1ms"}, "--dt"),
    ],
)
def test_a_record_that_makes_no_sense_stops_only_a_run(metadata, said):
    model = write("m.nir", chain(3, n=lif(3)) | {"metadata": metadata})
    assert said in " ".join(run("run", model, expect=2).stderr.split())
    assert "recorded:" in run("show", model).stdout
    run("replace", model, "--node", "n", "--set", "tau=0.3", "-o", "out.nir")
    run("diff", model, "out.nir", expect=1)


def test_origin_replaces_a_record_that_makes_no_sense():
    metadata = {"nir_trained_in": "brian", "reset_mechanism": "sideways", "dt": "1ms"}
    shutil.copyfile(write("bad.nir", chain(3, n=lif(3)) | {"metadata": metadata}), "m.nir")
    run("origin", "m.nir", "--trained-in", "norse", "--reset", "zero", "--dt", 1e-3, "--in-place")
    assert run_json("origin", "m.nir")["origin"]["framework"] == "norse"


@pytest.mark.parametrize("decode", ["sum", "max", "last", "first"])
def test_each_decoding_is_its_plain_formula(decode, monkeypatch):
    monkeypatch.setattr(tiling, "STRETCH_VALUES", 500)
    x = np.random.default_rng(0).poisson(0.05, (40, 30, 5)).astype("f4")
    first = x[x.any(axis=2).argmax(axis=0), np.arange(30)]
    scores = {"sum": x.sum(0), "max": x.max(0), "last": x[-1], "first": first}[decode]
    found = nircli.run(build(chain(5, w=linear(np.eye(5, dtype="f4")))), x, decode=decode)
    assert np.array_equal(found.answers[:, 0], scores.argmax(1))


def test_a_hidden_recording_leaves_later_layers_alone():
    model = nircli.origin(TRAINED, reset="3=none")
    hidden = nircli.run(model, X[:, :4], reset="1=zero", record="1").arrays["1"]
    found = nircli.origin(model, input=X[:, :4], expect={"1": hidden})
    assert [found[path].fields["metadata/nir_reset"].text() for path in "13"] == ["zero", "none"]


@pytest.mark.parametrize("given", [{"trained_in": "sinabs"}, {"reset": "none"}, {"dt": 2e-4}])
def test_a_search_does_not_overrule_what_was_given(given):
    recording = nircli.run(TRAINED, X[:, :4]).output
    with pytest.raises(nircli.NirError, match="cannot find the origin"):
        nircli.origin(TRAINED, input=X[:, :4], expect=recording, **given)


def test_a_readout_of_weights_follows_a_rename_through_a_merge():
    run("origin", TRAINED, "--readout", "2", "-o", "ours.nir")
    run("rename", TRAINED, "--node", "2", "--to", "fc", "-o", "theirs.nir")
    run("merge", TRAINED, "ours.nir", "theirs.nir", "-o", "merged.nir")
    assert run_json("run", "merged.nir")["readout"] == "fc"


def test_another_recorded_scoring_is_a_change_of_behaviour():
    last = nircli.origin(TRAINED, decode="last")
    assert nircli.diff(TRAINED, last, input=X, fail_on="behaviour").failed
