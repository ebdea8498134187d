import re
from html import unescape

import pytest
from markdown_it import MarkdownIt

from nircli.render.markdown import diff_markdown
from tests.support.command import run
from tests.support.models import chain, fixture, graph, port, scale, write
from tests.support.pictures import AWKWARD_NAMES, compared, named_chain, shown

GITHUB_LIMIT = 65_536


def rendered(markdown):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)


def table(markdown):
    rows = re.findall(r"<tr>(.*?)</tr>", rendered(markdown), re.DOTALL)
    cells = (re.findall(r"<td>(.*?)</td>", row) for row in rows)
    return [[unescape(re.sub("</?code>", "", cell)) for cell in row] for row in cells if row]


def test_verdict_then_table_then_picture():
    pair = fixture("snn_base"), fixture("snn_threshold")
    comment = run("diff", *pair, "--format", "markdown", expect=1).stdout
    assert comment.startswith("### Different: ")
    ((*place, change),) = table(comment)
    assert place == ["~", "1", "LIF 16", "v_threshold"] and change.startswith("1 → 0.8")
    assert comment.index("| Node |") < comment.index("```mermaid\nflowchart")


def test_equal_models_take_two_lines():
    heading, verdict = diff_markdown([compared(chain(1), chain(1))]).split("\n\n")
    assert heading.startswith("### Same: ")
    assert verdict == "same by name: 2 nodes\n"


def test_a_failing_report_never_says_same():
    write("a.nir", chain(1))
    write("b.nir", graph({"x": port("Input", 1), "output": port("Output", 1)}, [("x", "output")]))
    flags = "--by", "structure", "--fail-on", "interface", "--format", "markdown"
    comment = run("diff", "a.nir", "b.nir", *flags, expect=1).stdout
    assert comment.startswith("### Different") and "`input → x`" in comment


def test_names_and_metadata_are_only_ever_code():
    a, b = (
        chain(1, **{n: scale(1, metadata={n: n[:24] + side}) for n in AWKWARD_NAMES})
        for side in "ab"
    )
    comment = diff_markdown([compared(a, b)])
    rows = table(comment)
    assert [row[1] for row in rows] == list(map(shown, AWKWARD_NAMES))
    assert [row[3] for row in rows] == [f"metadata/{shown(name)}" for name in AWKWARD_NAMES]
    page = rendered(comment)
    tags = set(re.findall(r"<(\w+)", page))
    assert tags == {"h3", "p", "code", "pre", "table", "thead", "tbody", "tr", "th", "td"}
    # GitHub finds mentions, emoji and links in any text that is not code.
    assert not re.search(r"[@#$]|www|:\w", re.sub(r"<code.*?</code>", "", page, flags=re.DOTALL))


@pytest.mark.parametrize("stem", ["v" * 100, "🧠<" * 50], ids=["plain", "escaped"])
def test_a_long_report_is_cut_and_says_by_how_much(stem):
    names = [f"{stem}{number}" for number in range(500)]
    comment = diff_markdown([compared(named_chain(names), named_chain(names, 2))])
    assert 55_000 < len(comment.encode()) < GITHUB_LIMIT
    assert f"{500 - len(table(comment)):,} of 500 rows" in comment
    assert comment.endswith("\n```\n")


def test_a_cut_spares_changes_of_structure():
    names = [f"{'v' * 100}{number}" for number in range(600)]
    comment = diff_markdown([compared(named_chain(names), named_chain([*names, "new"], 2))])
    assert "Cut to fit" in comment
    assert table(comment)[-2][:2] == ["+", "new"]
    assert "#43; new<br>" in comment


def test_many_files_are_cut_and_counted():
    changed = compared(named_chain("abc"), named_chain("abc", 2))
    comment = diff_markdown([compared(chain(1), chain(1)), *[changed] * 300])
    assert comment.startswith("### Different: 300 of 301 files changed")
    assert len(comment.encode()) < GITHUB_LIMIT
    assert f"{300 - comment.count('#### ')} more files" in comment
