import shutil
from pathlib import Path

import pytest

from tests.support.command import run, run_json
from tests.support.models import chain, fixture, lif, write

GOOD, WRONG, BATCHED = map(fixture, ["snn_base", "swap_wrong_size", "norse_mlp_batch"])


def rules(*args, expect=(0, 1)):
    report = run_json("check", *args, expect=expect)
    return [[(f["rule"], f["node"]) for f in file["findings"]] for file in report["files"]]


def test_exit_status():
    assert run("check", GOOD, "--strict").stdout == "no findings in 1 file\n"
    assert "5 warnings" in run("check", BATCHED).stdout
    assert "--strict" in run("check", BATCHED, "--strict", expect=1).stdout
    assert "1 error in 2 files" in run("check", GOOD, WRONG, expect=1).stdout
    assert "name a file" in run("check", expect=2).stderr


def test_json():
    report = run_json("check", WRONG, expect=1)
    (finding,) = report["files"][0].pop("findings")
    assert report == {
        "schema": 1,
        "failed": True,
        "config": None,
        "files": [{"path": str(WRONG), "failed": True, "excepted": 0}],
    }
    assert "[16]" in finding.pop("message") and "nir replace" in finding.pop("hint")
    assert finding == {
        "rule": "shape-mismatch",
        "level": "error",
        "node": "3",
        "edge": ["2", "3"],
        "fixable": False,
    }


def test_an_unreadable_file_hides_nothing():
    Path("bad.nir").write_text("words")
    done = run("check", "bad.nir", "absent.nir", WRONG, expect=2)
    assert "not HDF5" in done.stderr and "absent.nir" in done.stderr
    assert "shape-mismatch" in done.stdout and "2 files could not be checked" in done.stdout
    bad, wrong = run_json("check", "bad.nir", WRONG, expect=2)["files"]
    assert bad["failed"] and "not HDF5" in bad["error"] and wrong["findings"]


def test_text_fits_80_columns_and_names_stay_text():
    write("m.nir", chain(2, **{"\x1b[31m[bold]": lif(3)}))
    files = [WRONG, BATCHED, fixture("snn_beta1"), fixture("snn_conv_groups")]
    for file in files:
        shutil.copy(file, ".")
    text = run("check", "m.nir", *(f.name for f in files), "--target", "speck", expect=1).stdout
    assert max(map(len, text.splitlines())) <= 80
    assert "\x1b" not in text and "\\x1b[31m[bold]" in text


def test_use_of_a_target():
    assert "of 9 cores" in run("check", fixture("sinabs_cnn"), "--target", "speck").stdout
    target = run_json("check", GOOD, "--target", "xylo-imu", expect=1)["files"][0]["target"]
    assert {"name": "hidden-neurons", "used": 32, "limit": 496, "fits": True} in target["usage"]
    assert target["not_checked"]


def test_a_report_goes_to_a_file_but_never_over_a_model():
    shutil.copy(WRONG, "m.nir")
    assert run("check", "m.nir", "--format", "junit", "-o", "r.xml", expect=1).stdout == ""
    assert "<failure" in Path("r.xml").read_text()
    assert "cannot write" in run("check", "m.nir", "-o", "m.nir", expect=2).stderr


def test_a_bad_pattern_is_refused_before_any_file_is_read():
    error = run("check", "absent.nir", "--forbid", "LIF (", expect=2).stderr
    assert "^" in error and "absent.nir" not in error


def test_list_rules_shows_configured_levels():
    Path("nir.toml").write_text('[check.levels]\ndead-end = "off"\n')
    levels = {each["rule"]: each["level"] for each in run_json("check", "--list-rules")["rules"]}
    assert len(levels) == 22 and (levels["dead-end"], levels["policy"]) == ("off", "error")
    assert all(name in run("check", "--list-rules").stdout for name in levels)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_levels_and_flags_from_the_configuration(encoding):
    text = '[tool.nir.check]\r\nstrict = true\r\nlevels = { shape-mismatch = "warning" }\r\n'
    Path("pyproject.toml").write_bytes(text.encode(encoding))
    assert "configuration: pyproject.toml" in run("check", WRONG, expect=1).stdout
    assert "1 warning" in run("check", WRONG, "--no-strict").stdout
    assert "1 error" in run("check", WRONG, "--no-config", expect=1).stdout


def test_a_flag_replaces_the_configured_list():
    Path("nir.toml").write_text(
        '[check]\nforbid = ["LIF"]\nallow-types = ["Input", "Output", "LIF", "Affine"]\n'
    )
    assert rules(GOOD) == [[("policy", "1"), ("policy", "3"), ("policy", "5")]]
    assert rules(GOOD, "--forbid", "Conv2d") == [[]]


def test_paths_in_the_configuration_are_relative_to_it(monkeypatch):
    for folder in (".git", "chips", "models/old"):
        Path(folder).mkdir(parents=True)
    Path("chips/mine.toml").write_text("[limits]\ninputs = 12\n")
    Path("nir.toml").write_text(
        '[check]\ntarget = "chips/mine.toml"\n'
        '[check.levels]\ntime-step = "off"\n'
        '[[check.exceptions]]\nrule = "batch-axis"\nnode = "type:Input"\n'
        '[[check.exceptions]]\nrule = "batch-axis"\nfile = "models/old/*"\nreason = "archived"\n'
    )
    monkeypatch.chdir("models")
    for name in ("new.nir", "old/a.nir"):
        shutil.copy(BATCHED, name)
    assert rules("new.nir", "old/a.nir") == [[("batch-axis", "output")], []]
    text = run("check", "new.nir", "old/a.nir").stdout
    assert "12 of 12 inputs" in text and "3 excepted" in text
    run("check", "new.nir", "--target", "../chips/mine.toml")


def test_an_exception_can_name_a_missing_node():
    model = chain(2)
    model["edges"].append(("input", "gone"))
    write("m.nir", model)
    Path("nir.toml").write_text('[[check.exceptions]]\nrule = "dangling-edge"\nnode = "gone"\n')
    assert rules("m.nir") == [[]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('levels = { dead-ends = "off" }', "try: dead-end"),
        ('levels = { dead-end = "none" }', "not a level"),
        ("levels = { dead-end = false }", "not a level"),
        ('levels = { dead-end = "off", dead_end = "error" }', "twice"),
        ('levels = "off"', "must be a table"),
        ('exceptions = ["dead-end"]', "list of tables"),
        ('exceptions = [{ node = "a" }]', "names no rule"),
        ('exceptions = [{ rule = "dead" }]', "not a rule"),
        ('exceptions = [{ rule = "dead-end", nodes = "a" }]', "try: node"),
        ('exceptions = [{ rule = "dead-end", node = 3 }]', "takes text"),
        ("list-rules = true", "cannot be configured"),
        ('allow-types = ""', "allowed types is empty"),
    ],
)
def test_a_mistake_in_the_configuration(text, words):
    Path("nir.toml").write_text(f"[check]\n{text}\n")
    assert words in run("check", GOOD, expect=2).stderr


def test_a_name_in_a_pattern_that_no_file_has_is_warned_of():
    a, b = write("a.nir", chain(2, hidden=lif(2))), write("b.nir", chain(2, other=lif(2)))
    done = run("check", a, b, "--forbid", "name:hiden Output", "--strict")
    assert done.stderr == "warning: name:hiden matches no node; try name:hidden\n"
    assert "name:hiden" in run("check", a, "--require", "Input !name:hiden").stderr
    for files in ((a, b), (b, a)):
        assert run("check", *files, "--forbid", "name:hidden Input").stderr == ""


def test_a_report_never_replaces_the_target():
    Path("chip.toml").write_text(limits := "[limits]\nneurons = 3\n")
    done = run("check", GOOD, "--target", "chip.toml", "-o", "chip.toml", expect=2)
    assert "one of the inputs" in done.stderr and Path("chip.toml").read_text() == limits


def test_the_rules_are_not_listed_as_text_when_another_format_was_asked_for():
    assert "text or json" in run("check", "--list-rules", "--format", "junit", expect=2).stderr
    Path("nir.toml").write_text('[check]\nformat = "github"\n')
    assert "dead-end" in run("check", "--list-rules").stdout
