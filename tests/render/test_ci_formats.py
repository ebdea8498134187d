"""GitHub annotations and JUnit XML, for `check` and `diff`."""

import re
import shutil
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

from tests.support.command import run
from tests.support.models import chain, fixture, lif, write

AWKWARD = 'a\n::error::b%0A,<c>&"\x01'
GOOD, WRONG, BATCHED = map(fixture, ["snn_base", "swap_wrong_size", "norse_mlp_batch"])


def annotations(*args, expect):
    parsed = []
    for text in run(*args, "--format", "github", expect=expect).stdout.splitlines():
        kind, properties, message = re.fullmatch(r"::(\w+) ([^:]*)::(.*)", text).groups()
        pairs = (pair.split("=") for pair in properties.split(","))
        parsed.append((kind, {key: unquote(value) for key, value in pairs}, unquote(message)))
    return parsed


def junit(*args, expect):
    return ElementTree.fromstring(run(*args, "--format", "junit", expect=expect).stdout)


def test_check_annotations():
    found = annotations("check", WRONG, BATCHED, "absent.nir", expect=2)
    assert [kind for kind, _, _ in found] == ["error", "error", *["warning"] * 5, "notice"]
    assert found[1][1] == {"file": WRONG.as_posix(), "title": "shape-mismatch"}
    assert annotations("check", BATCHED, "--strict", expect=1)[0][0] == "error"


def test_names_stay_text():
    write("a,b:c.nir", chain(2, **{AWKWARD: lif(3)}))
    write("empty.nir", chain(2))
    (_, properties, message), _ = annotations("check", "a,b:c.nir", expect=1)
    assert properties["file"] == "a,b:c.nir" and 'a\\n::error::b%0A,<c>&"\\x01' in message
    assert "<c>&" in junit("check", "a,b:c.nir", expect=1).find(".//failure").text
    assert any("b%0A," in m for _, _, m in annotations("diff", "empty.nir", "a,b:c.nir", expect=1))
    assert "<c>&" in junit("diff", "empty.nir", "a,b:c.nir", expect=1).find(".//failure").text


def test_check_junit_fails_as_the_command_does():
    tree = junit("check", GOOD, WRONG, BATCHED, "absent.nir", expect=2)
    counts = [(suite.get("tests"), suite.get("failures"), suite.get("errors")) for suite in tree]
    assert counts == [("1", "0", "0"), ("1", "1", "0"), ("5", "0", "0"), ("1", "0", "1")]
    assert junit("check", BATCHED, "--strict", expect=1).get("failures") == "5"


def test_diff_follows_fail_on():
    pair = "diff", GOOD, fixture("snn_threshold")
    assert [kind for kind, _, _ in annotations(*pair, expect=1)] == ["error", "notice"]
    assert {kind for kind, _, _ in annotations(*pair, "--fail-on", "none", expect=0)} == {"notice"}
    assert [case.get("name") for case in junit(*pair, expect=1).findall(".//failure/..")] == [
        "values"
    ]
    lenient = junit(*pair, "--fail-on", "structure", expect=0)
    assert lenient.get("failures") == "0" and "v_threshold" in "".join(lenient.itertext())


def test_a_removed_file_is_reported_under_its_own_name():
    for folder in "ab":
        Path(folder).mkdir()
    shutil.copy(GOOD, "a/m.nir")
    assert {p["file"] for _, p, _ in annotations("diff", "a", "b", expect=1)[1:]} == {"a/m.nir"}
    assert [suite.get("name") for suite in junit("diff", "a", "b", expect=1)] == ["a/m.nir"]


def test_the_notes_of_a_diff_are_shown():
    args = "diff", GOOD, GOOD, "--ignore-node", "absent"
    assert "matches nothing" in annotations(*args, expect=0)[0][2]
    assert "matches nothing" in "".join(junit(*args, expect=0).itertext())
