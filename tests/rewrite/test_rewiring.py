import nir
import pytest

from tests.support.command import run
from tests.support.edits import edges, stored
from tests.support.models import chain, fixture, graph, port, scale, write

NESTED = fixture("snn_rleaky_nested")


def model(pairs):
    """`i` is the Input, `o` the Output, and every other letter a Scale."""
    kinds = {"i": port("Input", 1), "o": port("Output", 1)}
    nodes = {name: kinds.get(name, scale(1)) for name in pairs.replace(" ", "")}
    return write("m.nir", graph(nodes, map(tuple, pairs.split())))


def edit(file, command, expect=0):
    name, *flags = command.split()
    return run(name, file, *flags, "-o", "out.nir", expect=expect)


@pytest.mark.parametrize(
    ("before", "command", "after"),
    [
        ("ia ab bc co", "rewire --node b --with a", "ia ab ac co"),
        ("ia ab bc co", "rewire --node b --with a --prune", "ia ac co"),
        ("ia ab ac bo co", "rewire --node a --with b", "ia ab bc bo co"),
        ("ia ab ac bo co", "rewire --node a --with i --except c", "ia ib ac bo co"),
        ("ia ab bc co ix", "rewire --node b --with a --prune", "ia ac co ix"),
        ("ia ab ba bc co", "rewire --node b --with i --except a --prune", "ic co"),
        ("ia ib ac bd co do", "rewire --node [ab] --all --with i --prune", "ic id co do"),
        ("ia ib ax bx xc xd co do", "remove --node x", "ia ib ac ad bc bd co do"),
        ("ia ab bc co", "remove --node [ab] --all", "ic co"),
        ("ia aa ao", "remove --node a", "io"),
        ("ia ab ba ao", "remove --node b", "ia aa ao"),
        ("ia ab ba ao", "rename --node a --to x", "ix xb bx xo"),
        ("ia ao io", "remove --node a --force", "io io"),
    ],
)
def test_edges_afterwards(before, command, after):
    edit(model(before), command)
    assert sorted(map("".join, edges("out.nir").elements())) == sorted(after.split())
    nodes = {name[11] for name in stored("out.nir") if name.startswith("node/nodes/")}
    assert nodes == set(after.replace(" ", ""))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("rewire --node a --with a", "the same node"),
        ("rewire --node a --with o", "is an Output"),
        ("rewire --node a --with i --except c", "try: --except with b"),
        ("rewire --node b --with i", "c would read i twice"),
        ("remove --node [ab] --all", "c would read i twice"),
        ("remove --node i", "no Input"),
        ("remove --node /", "whole model"),
        ("rename --node a --to b", "taken"),
        ("rename --node a --to x/y", "such as x.y"),
        ("rename --node a --to=", "cannot be"),
        ("rename --node a --to .", "cannot be"),
        ("rename --node a --to x\0y", "cannot be"),
    ],
)
def test_refusals(command, cause):
    assert cause in edit(model("ia ab bc ic co"), command, expect=2).stderr


def test_rewire_says_what_it_cut_off():
    assert "--prune removes them): b" in edit(model("ia ab bo"), "rewire --node b --with a").stdout


def test_rewire_needs_equal_shapes_even_where_the_user_takes_any():
    pool = {"type": "SumPool2d", "kernel_size": 2, "stride": 2, "padding": 0}
    nodes = {"a": port("Input", 1, 4, 4), "b": port("Input", 1, 5, 5), "p": pool}
    file = write("m.nir", graph(nodes | {"o": port("Output", 1, 2, 2)}, map(tuple, ["ap", "po"])))
    error = edit(file, "rewire --node a --with b", expect=2).stderr
    assert "a gives [1, 4, 4], but b gives [1, 5, 5]" in error
    edit(file, "rewire --node a --with b --force")
    assert ("b", "p") in edges("out.nir")


def test_rewire_stays_within_one_graph():
    assert "within one graph" in edit(NESTED, "rewire --node lif1/lif --with fc1", expect=2).stderr
    edit(NESTED, "rewire --node lif1/lif --with w_rec")
    assert ("w_rec", "output") in nir.read("out.nir").nodes["lif1"].edges


def test_a_subgraph_goes_whole():
    edit(NESTED, "remove --node lif1* --all")
    assert ("fc1", "fc2") in nir.read("out.nir").edges


def test_a_rename_fixes_a_dangling_edge_and_a_name_with_a_slash():
    broken = graph(chain(1, a=scale(1))["nodes"], [("input", "b"), ("b", "output")])
    edit(write("m.nir", broken), "rename --node a --to b")
    assert set(nir.read("out.nir").nodes) == {"input", "b", "output"}
    slashed = write("m.nir", chain(1, **{"a/b": scale(1), "c": scale(2)}))
    assert "taken" in edit(slashed, "rename --node c --to a", expect=2).stderr
    edit(slashed, "rename --node a/b --to a.b")
    assert set(nir.read("out.nir").nodes) == {"input", "a.b", "c", "output"}


def test_the_diff_follows_the_node_that_was_edited_among_equal_ones():
    done = edit(model("ia ab bc co"), "remove --node b")
    assert done.stdout.startswith("- b ") and "renamed" not in done.stdout
