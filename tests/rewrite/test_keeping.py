"""An edit's result is read as its source was."""

import shutil

import h5py
import numpy as np
import pytest

import nircli
from tests.support.command import run, run_json
from tests.support.models import affine, chain, fixture, lif, scale, write

TRAINED = fixture("trained")


def reading(model):
    report = run_json("run", model, "--steps", 2)
    return report["origin"], report["dt"]


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("trained", "replace --node 3 --set r=2"),
        ("trained", "replace --node 3 --set v_leak=0.1"),
        ("classifiers/rockpool", "replace --node 1_LIFTorch --set tau_mem=0.03"),
        ("classifiers/spikingjelly", "rename --node input_1 --to input"),
        ("native/spyx_if", "rename --node layer_0 --to fc"),
        ("native/sinabs_iaf", "nest --node 0 --node 1 --name first"),
        ("v1.0.8_mlp", "replace --node type:LIF --all --set tau=0.001 --set r=10"),
    ],
)
def test_an_edit_keeps_the_exporter_and_the_time_step(name, edit):
    command, *flags = edit.split()
    run(command, fixture(name), *flags, "--force", "-o", "out.nir")
    assert reading("out.nir") == reading(fixture(name))


def test_the_assumption_goes_when_it_is_not_needed():
    assert (
        "nir_assumed" in run("replace", TRAINED, "--node", 3, "--set", "r=2", "-o", "m.nir").stdout
    )
    assert [
        change["field"] for change in run_json("diff", TRAINED, "m.nir", expect=1)["changes"]
    ] == ["r"]
    run("replace", "m.nir", "--node", 3, "--set", "r=10", "--in-place")
    assert not nircli.load("m.nir").fields


def test_equal_nodes_under_another_assumption_differ():
    run("replace", TRAINED, "--node", 3, "--set", "r=2", "-o", "m.nir")
    shutil.copyfile("m.nir", "plain.nir")
    with h5py.File("plain.nir", "r+") as file:
        del file["node/metadata"]
    assert not np.array_equal(nircli.run("m.nir").output, nircli.run("plain.nir").output)
    assert not nircli.diff("m.nir", "plain.nir").same


def test_compose_takes_the_reading_of_the_model_with_neurons():
    first = write("first.nir", chain(16, s=scale(*[1] * 16)))
    second = nircli.origin(TRAINED, trained_in="snntorch", reset="zero")
    assert np.array_equal(
        nircli.run(nircli.compose(first, second)).output, nircli.run(second).output
    )


def test_compose_refuses_to_change_how_a_known_model_runs():
    first = write("first.nir", chain(16, fc=affine(16, 16), n=lif(16)))
    said = run("compose", first, TRAINED, "-o", "out.nir", expect=2).stderr
    assert "as trained in snnTorch" in " ".join(said.split())
    for number, model in enumerate((first, TRAINED)):
        run("convert", model, "--to", "norse", "--force", "-o", f"{number}.nir")
    run("compose", "0.nir", "1.nir", "-o", "out.nir")


def test_compose_is_scored_as_its_second_model_is():
    first = nircli.origin(nircli.extract(TRAINED, ["0", "1"]), readout="1:v", decode="last")
    second = nircli.extract(TRAINED, ["2", "3"])
    for scoring in ({}, {"readout": "2", "decode": "max"}, {"readout": "3:v"}):
        scored = nircli.origin(second, **scoring) if scoring else second
        found = nircli.run(nircli.compose(first, scored))
        assert np.array_equal(found.answers, nircli.run(TRAINED, **scoring).answers)


def test_a_merge_of_two_harmless_renames_keeps_the_exporter():
    base = fixture("native/sinabs_lif")
    run("rename", base, "--node", "1", "--to", "lif1", "-o", "ours.nir")
    run("rename", base, "--node", "output", "--to", "out", "-o", "theirs.nir")
    run("merge", base, "ours.nir", "theirs.nir", "-o", "merged.nir")
    assert reading("merged.nir") == reading(base)


def test_a_layout_that_the_framework_reads_in_its_own_way_is_not_broken_up():
    model = fixture("native/spyx_rlif")
    assert "--to nir" in " ".join(run("flatten", model, "-o", "out.nir", expect=2).stderr.split())
    plain = nircli.convert(model, "nir", force=True)
    assert np.array_equal(nircli.run(nircli.flatten(plain)).output, nircli.run(plain).output)
    run("rename", model, "--node", "layer_1", "--to", "loop", "-o", "out.nir")
