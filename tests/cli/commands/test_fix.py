import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import nircli
from tests.support.checking import upstream_reads
from tests.support.command import run
from tests.support.models import chain, fixture, graph, lif, port, write


@pytest.mark.parametrize("name", ["norse_mlp_batch", "rockpool_mlp", "sinabs_mlp_nir104"])
def test_upstream_reads_the_result_and_a_second_run_leaves_it_alone(name):
    path = Path(shutil.copy(fixture(name), "m.nir"))
    path.chmod(0o644)
    assert not upstream_reads(path)
    assert "~ " in run("fix", path, "--in-place").stdout
    assert upstream_reads(path)
    assert {each.rule for each in nircli.check(path).findings} <= {"time-step"}
    before = path.stat().st_ino, path.read_bytes()
    assert "nothing to change" in run("fix", path, "--in-place").stdout
    assert (path.stat().st_ino, path.read_bytes()) == before


def test_what_is_left_is_listed():
    write("m.nir", chain(2, n=lif(2, tau=-1, r=np.array(1.0))))
    text = run("fix", "m.nir", "-o", "out.nir").stdout
    assert "fixed scalar-field (r): n" in text and "error non-positive-tau" in text


def test_redirected_edges_are_logged():
    nodes = {"input": port("Input", 2), "n": lif(2), "output": port("Output", 2)}
    write("m.nir", graph(nodes, [("input", "old"), ("old", "output")]))
    run("fix", "m.nir", "-o", "out.nir", "--log", "log")
    assert list(map(json.loads, Path("log").read_text().splitlines())) == [
        {"user": "n", "before": None, "after": "input"},
        {"user": "output", "before": "old", "after": "n"},
    ]


def test_an_excepted_finding_is_not_repaired():
    Path("nir.toml").write_text('[[check.exceptions]]\nrule = "batch-axis"\nnode = "input"\n')
    text = run("fix", fixture("norse_mlp_batch"), "--dry-run").stdout
    assert "fixed batch-axis (shape): output\n" in text


def test_fields_dropped_for_an_old_release_are_listed():
    text = run("fix", fixture("snn_base"), "--for-nir", "1.0.4", "-o", "out.nir").stdout
    assert "dropped v_reset: 1, 3, 5" in text
    run("diff", fixture("snn_base"), "out.nir")
