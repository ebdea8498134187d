import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from jsonschema import Draft202012Validator

from tests.support.command import run, run_json
from tests.support.models import FIXTURES, chain, fixture, graph, lif, scale, write

SCHEMA = Draft202012Validator(json.loads((FIXTURES.parent / "docs/diff.schema.json").read_text()))
RUNS = [
    "before after",
    "before after -v",
    "before after --stat",
    "before after -q",
    "before after --by name",
    "before after --fail-on interface",
    "snn_base snn_base_again",
    "snn_base snn_base_again --by identity",
    "snn_base snn_renamed --by structure",
    "snn_base snn_removed",
    "snn_base snn_trained --ignore-field bias --atol 0.04",
    "snn_base snn_synaptic",
    "snn_base snn_int8",
    "snn_base snn_fakequant",
    "snn_base fault_attrs_extra",
    "fx_noskip fx_residual",
    "norse_mlp norse_mlp_batch",
    "snn_conv_square snn_conv_stride2",
    "snn_rleaky_flat snn_rleaky_nested",
    "snn_rleaky_flat snn_rleaky_nested --flatten",
]


def arguments(text):
    a, b, *flags = text.split()
    return ["diff", *(shutil.copyfile(fixture(name), f"{name}.nir") for name in (a, b)), *flags]


@pytest.mark.parametrize("text", RUNS)
def test_text(text, snapshot):
    printed = run(*arguments(text), expect=(0, 1)).stdout
    assert printed == snapshot
    assert max(map(len, printed.splitlines())) <= 80


@pytest.mark.parametrize("text", RUNS)
def test_json_fits_the_schema_and_the_exit_status(text):
    report = run_json(*arguments(text), expect=(0, 1))
    SCHEMA.validate(report)
    run(*arguments(text), expect=int(report["failed"]))


def test_json_stays_strict_with_non_finite_values():
    write("a.nir", chain(1, x=scale(1, stride=1.0)))
    write("b.nir", chain(1, x=scale(np.inf, stride=np.nan)))
    report = run_json("diff", "a.nir", "b.nir", expect=1)
    SCHEMA.validate(report)
    assert [change["max_abs"] for change in report["changes"]] == [None, None]


def test_names_stay_text_and_colour_is_obeyed():
    name = "[bold]\x1b[2J\n\u202e"
    for value in (1, 2):
        write(f"{value}.nir", chain(1, **{name: scale(value, metadata={name: name * value})}))
    plain = run("diff", "1.nir", "2.nir", expect=1).stdout
    assert r"[bold]\x1b[2J\n\u202e" in plain and "\x1b" not in plain
    coloured = run("diff", "1.nir", "2.nir", "--color", "always", expect=1).stdout
    assert "\x1b[1;33m" in coloured and "\x1b[2J" not in coloured


def test_long_names_wrap_within_80_columns():
    long = "backbone.layer4.block2.downsample.neuron"
    write("a.nir", chain(9, **{f"{long}1": lif(9), f"{long}2": lif(9)}))
    write("b.nir", chain(9, **{f"{long}1": lif(9, tau=np.arange(9.0)), "new": scale(1)}))
    assert max(map(len, run("diff", "a.nir", "b.nir", expect=1).stdout.splitlines())) <= 80


def test_a_new_branch_is_told_from_an_insertion():
    before = chain(1, x=scale(1))
    nodes = {**before["nodes"], "y": lif(1)}
    write("a.nir", before)
    write("b.nir", graph(nodes, [*before["edges"], ("x", "y"), ("y", "output")]))
    assert "from x; to output" in run("diff", "a.nir", "b.nir", expect=1).stdout


def test_a_report_goes_to_a_file_but_never_over_an_input():
    command = arguments("before after")
    assert run(*command, "-o", "report.txt", expect=1).stdout == ""
    assert Path("report.txt").read_text(encoding="utf-8") == run(*command, expect=1).stdout
    assert "cannot write" in run(*command, "-o", "after.nir", expect=2).stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--ignore valeus", "try: values"),
        ("--close --rtol 0.1", "--close"),
        ("--rtol -1", "from 0 up"),
        ("--atol nan", "from 0 up"),
        ("--by colour", "--by"),
        ("--nonsense", "--nonsense"),
    ],
)
def test_bad_flags(flags, cause):
    assert cause in run(*arguments(f"before after {flags}"), expect=2).stderr


@pytest.fixture
def folders():
    files = {"a/same": "snn_base", "b/same": "snn_base_again", "a/gone": "v1.0.8_mlp"}
    files |= {"a/deep/m": "snn_base", "b/deep/m": "snn_threshold", "b/new": "sinabs_cnn"}
    for path, name in files.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(fixture(name), f"{path}.nir")


def test_directories(folders, snapshot):
    assert run("diff", "a", "b", expect=1).stdout == snapshot
    report = run_json("diff", "a", "b", expect=1)
    SCHEMA.validate(report)
    assert [entry["status"] for entry in report["files"]] == ["changed", "removed", "added", "same"]
    run("diff", "a/deep", "b/deep", "--ignore", "values")
    run("diff", "a/same.nir", "b")


@pytest.mark.parametrize("output_format", ["markdown", "html", "github", "junit"])
def test_directories_in_other_formats(folders, output_format):
    printed = run("diff", "a", "b", "--format", output_format, expect=1).stdout
    assert "v_threshold" in printed and "new.nir" in printed and "gone.nir" in printed


def test_an_unreadable_file_does_not_hide_the_others(folders):
    Path("b/same.nir").write_text("not a model")
    done = run("diff", "a", "b", expect=2)
    assert "b/same.nir" in done.stderr and "v_threshold" in done.stdout
    SCHEMA.validate(run_json("diff", "a", "b", expect=2))


def test_hash_goes_on_after_a_bad_file():
    done = run("hash", fixture("snn_base"), "absent.nir", fixture("snn_base_again"), expect=2)
    first, second = (line.split()[0] for line in done.stdout.splitlines())
    assert first == second and "absent.nir" in done.stderr


@pytest.mark.parametrize("second", ["new", "new/m.nir"])
def test_a_report_never_replaces_a_model_inside_a_directory(second):
    for folder, name in (("old", "before"), ("new", "after")):
        Path(folder).mkdir()
        shutil.copy(fixture(name), f"{folder}/m.nir")
    assert "cannot write" in run("diff", "old", second, "-o", "old/m.nir", expect=2).stderr
    assert Path("old/m.nir").read_bytes() == fixture("before").read_bytes()
