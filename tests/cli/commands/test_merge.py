import shutil
from pathlib import Path

import h5py
import pytest

from tests.support.command import run, run_json
from tests.support.models import fixture


def test_a_merged_model_cannot_go_to_standard_output():
    versions = map(fixture, ["snn_base", "snn_threshold", "snn_pruned"])
    assert "only be written to a file" in run("merge", *versions, "-o", "-", expect=2).stderr
    assert not Path("-").exists()


@pytest.mark.parametrize("dataset", ["version", "node/edges", "node/type", "node/nodes/1/type"])
def test_attributes_on_the_formats_own_datasets_and_the_json_report(dataset):
    with h5py.File(shutil.copyfile(fixture("snn_base"), "base.nir"), "a") as file:
        file[dataset].attrs["note"] = "kept"
    for name, node, value in (("a", "1", 2), ("b", "3", 3), ("c", "1", 4)):
        run(
            "replace",
            "base.nir",
            "--node",
            node,
            "--set",
            f"v_threshold={value}",
            "-o",
            f"{name}.nir",
        )
    merged = run_json("merge", "base.nir", "a.nir", "b.nir", "-o", "out.nir")
    assert [(each["node"], each["by"]) for each in merged["changes"]] == [
        ("1", ["ours"]),
        ("3", ["theirs"]),
    ]
    with h5py.File("out.nir") as file:
        assert file[dataset].attrs["note"] == "kept"
    (conflict,) = run_json("merge", "base.nir", "a.nir", "c.nir", "-o", "no.nir", expect=1)[
        "conflicts"
    ]
    assert (conflict["field"], conflict["ours"][0], conflict["theirs"][0]) == (
        "v_threshold",
        "2",
        "4",
    )
