from pathlib import Path

import numpy as np
import pytest

from nircli.cli.support.data_options import DATA_FLAGS
from tests.support.command import run, run_json
from tests.support.data import write_heidelberg
from tests.support.models import chain, lif, linear, scale, write


@pytest.fixture
def diff(tmp_path):
    return ["diff", *(write(tmp_path / f"{v}.nir", chain(1, s=scale(v))) for v in (1, 2))]


def test_the_nearest_file_up_to_the_repository_root_is_used(diff, monkeypatch):
    Path("nir.toml").write_text("[diff]\natol = 9\n")
    Path("repo/.git").mkdir(parents=True)
    Path("repo/deep").mkdir()
    monkeypatch.chdir("repo/deep")
    assert run_json(*diff, expect=1)["config"] is None
    Path("../pyproject.toml").write_text("[tool.nir.diff]\natol = 5\n")
    Path("pyproject.toml").write_text("[tool.other]\n")
    report = run_json(*diff)
    assert (report["config"], report["atol"]) == (str(Path("../pyproject.toml")), 5)
    assert f"configuration: {Path('../pyproject.toml')}" in run(*diff).stdout
    run(*diff, "--no-config", expect=1)
    run("--no-config", *diff, expect=1)
    assert run_json(*diff, "--config", "../../nir.toml")["atol"] == 9


def test_outside_a_repository_the_search_goes_on_up(diff, monkeypatch):
    Path("nir.toml").write_text("[diff]\natol = 9\n")
    Path("deep").mkdir()
    monkeypatch.chdir("deep")
    assert run_json(*diff)["config"] == str(Path("../nir.toml"))


def test_a_flag_replaces_the_configured_value(diff):
    Path("nir.toml").write_text('[diff]\nignore = ["values", "dtype"]\nclose = true\n')
    run(*diff)
    run(*diff, "--ignore", "names", expect=1)
    run(*diff, "--ignore", "none", expect=1)
    assert run_json(*diff, "--rtol", "0.1")["close"] is False


def test_a_file_saved_on_windows(diff):
    Path("nir.toml").write_bytes(b'\xef\xbb\xbf[diff]\r\nfail_on = "none"\r\n')
    assert run_json(*diff)["same"] is False


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"[diff]\natoll = 1", "try: atol"),
        (b"[dif]\natol = 1", "[diff"),
        (b"atol = 1", "not the table"),
        (b"[show]\nfromat = 'json'", "try: format"),
        (b"[diff]\natol = '1'", "a number"),
        (b"[diff]\natol = -1", "from 0 up"),
        (b"[diff]\nclose = 'yes'", "true or false"),
        (b"[diff]\nignore = ['valeus']", "try: values"),
        (b"[diff]\noutput = 'x'", "cannot be configured"),
        (b"[data]\nlike = 'norse'", "unknown key"),
        (b"[data]\nbin = 10", "10ms"),
        (b"[date]\nbin = '1ms'", "[data"),
        (b"[diff", "not valid TOML"),
        ("[diff]".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_mistake_is_an_error_that_names_the_file(content, cause, diff):
    Path("nir.toml").write_bytes(content)
    error = run(*diff, expect=2).stderr
    assert "nir.toml" in error and cause in error
    run("diff", "--help")


@pytest.fixture
def events(monkeypatch):
    """A model, with events that are configured one folder up."""
    write_heidelberg("shd.h5", [[0, 0.05], [0.01]] * 10, [[0, 0], [1]] * 10, [0, 1] * 10)
    np.save("x.npy", np.random.default_rng(0).random((7, 3, 2)))
    Path("nir.toml").write_text('[data]\ninput = "shd.h5"\nbin = "10ms"\n')
    Path("sub").mkdir()
    monkeypatch.chdir("sub")
    return write("m.nir", chain(2, fc=linear(2 * np.eye(2)), n=lif(2, r=100)))


def size(*args):
    report = run_json("run", *args)
    return report["input"] and Path(report["input"]).name, report["steps"], report["samples"]


def test_data_serves_every_command_but_starts_no_run(events):
    assert run_json("run", events)["accuracy"] == 1
    assert not run_json("diff", events, events).get("behaviour")
    for flags in (["--run"], ["--max-drop", "1%"], ["--clip", 1]):
        assert run_json("diff", events, events, *flags)["behaviour"]["accuracy"] == [1, 1]
    assert "accuracy" in run("convert", events, "--to", "nir", "-o", "new.nir").stdout
    run("run", events, "--save", "y.npy")
    run("origin", events, "--expect", "y.npy")


def test_typed_flags_and_a_commands_table_win_over_data(events):
    assert size(events) == ("shd.h5", 6, 20)
    assert size(events, "--steps", 4) == ("shd.h5", 4, 20)
    assert size(events, "--bin", "20ms") == ("shd.h5", 3, 20)
    assert size(events, "--input", "../x.npy") == ("x.npy", 7, 3)
    assert size(events, "--samples", 5) == (None, 100, 5)
    Path("../nir.toml").write_text('[data]\nbatch-first = true\n[diff]\ninput = "x.npy"\n')
    assert size(events) == (None, 100, 16)
    assert size(events, "--input", "../x.npy") == ("x.npy", 3, 7)
    assert size(events, "--input", "../x.npy", "--time-first") == ("x.npy", 7, 3)
    assert run_json("diff", events, events)["behaviour"]["steps"] == 3


def test_steps_in_a_commands_table_are_for_random_spikes(events):
    Path("../nir.toml").write_text("[run]\nsteps = 4\n")
    assert size(events) == (None, 4, 16)
    assert size(events, "--input", "../x.npy") == ("x.npy", 7, 3)
    assert size(events, "--input", "../x.npy", "--steps", 5) == ("x.npy", 5, 3)


def test_data_takes_every_data_flag(events):
    for name in (*DATA_FLAGS, "readout", "decode"):
        Path("../nir.toml").write_text(f"[data]\n{name} = []\n")
        assert "it takes" in run("run", events, expect=2).stderr
