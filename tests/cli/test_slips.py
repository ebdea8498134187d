"""What people type by mistake, or by analogy, and what they are told."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.command import run, run_json
from tests.support.models import chain, fixture, graph, lif, port, scale, write


@pytest.fixture(autouse=True)
def model():
    shutil.copyfile(fixture("snn_base"), "v1.nir")


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("compare", "`nir diff`"),
        ("chek", "`nir check`"),
        ("v1.nir", "`nir show v1.nir`"),
        ("show v1", "try: v1.nir"),
        ("diff HEAD~1 v1.nir", "HEAD~1:FILE"),
        ("show v1.nir LIF", "try: type:LIF"),
        ("remove v1.nir --node 2 --node 3 --dry-run", "only once"),
        ("check v1.nir --target speck --target xylo-imu", "only once"),
        ("replace v1.nir --node 1 --type Leaky --dry-run", "try: LIF"),
    ],
)
def test_advice(typed, advice):
    assert advice in run(*typed.split(), expect=2).stderr


def test_the_last_reading_wins():
    result = run_json("run", "v1.nir", "--like", "norse", "--like", "snntorch")
    assert result["like"] == "snntorch"


def test_the_suffix_picks_the_format_unless_one_is_given():
    run("diff", "v1.nir", "v1.nir", "-o", "r.json")
    assert json.loads(Path("r.json").read_text())["same"]
    run("diff", "v1.nir", "v1.nir", "-o", "r.json", "--format", "text")
    assert Path("r.json").read_text().startswith("same")


def test_check_takes_a_folder():
    Path("empty").mkdir()
    assert [entry["path"] for entry in run_json("check", ".")["files"]] == ["v1.nir"]
    assert "no *.nir" in run("check", "empty", expect=2).stderr


def test_a_warning_says_when_upstream_refuses_the_file():
    tree = chain(2, x=lif(2))
    tree["nodes"]["output"] = port("Output", 1, 1, 2)
    (finding,) = run_json("check", write("m.nir", tree))["files"][0]["findings"]
    assert finding["rule"] == "batch-axis" and "nir.read 1.0.8 refuses" in finding["message"]


def test_a_dangling_edge_in_a_diff_says_so():
    write("a.nir", graph({"x": scale(1)}, [("x", "y")]))
    write("b.nir", graph({"x": scale(1)}, []))
    assert "dangling: there was no y" in run("diff", "a.nir", "b.nir", expect=1).stdout
