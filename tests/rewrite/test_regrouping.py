"""extract, compose, flatten and nest."""

import nir
import pytest

from tests.support.command import run
from tests.support.edits import edges, field, stored
from tests.support.models import chain, fixture, graph, port, scale, write

NESTED, FLAT, RESIDUAL = map(fixture, ("snn_rleaky_nested", "snn_rleaky_flat", "fx_residual"))


def edit(file, command, out="out.nir", expect=0):
    name, *flags = command.split()
    return run(name, file, *flags, "-o", out, expect=expect)


def two_ports(path):
    nodes = {"x": port("Input", 1), "y": port("Input", 1), "a": scale(1), "b": scale(2)}
    nodes |= {"p": port("Output", 1), "q": port("Output", 1)}
    return write(path, graph(nodes, map(tuple, ["xa", "yb", "ap", "bq"])))


def test_extract_gives_cut_edges_ports_of_their_shape():
    edit(fixture("sinabs_cnn"), "extract --node 2 --node 3")
    part = nir.read("out.nir")
    assert set(part.edges) == {("input", "2"), ("2", "3"), ("3", "output")}
    assert part.input_type["input"].tolist() == [4, 16, 16]
    assert part.output_type["output"].tolist() == [256]


def test_cut_edges_from_one_node_share_a_port():
    edit(RESIDUAL, "extract --node fc2 --node lif2 --node fc3")
    assert {("input", "fc2"), ("input", "fc3")} < set(nir.read("out.nir").edges)


def test_a_cut_through_a_skip_and_through_a_loop_joins_again_by_name():
    edit(RESIDUAL, "extract --node *1 --node fc2", "front.nir")
    edit(RESIDUAL, "extract --node lif2 --node *3", "back.nir")
    assert set(nir.read("back.nir").inputs) == {"input_lif1", "input_fc2"}
    edit("front.nir", "compose back.nir")
    assert stored("out.nir") == stored(RESIDUAL)
    edit(FLAT, "extract --node lif1.lif")
    assert set(nir.read("out.nir").inputs) == {"input_fc1", "input_lif1.w_rec"}


def test_extract_from_inside_a_subgraph():
    edit(NESTED, "extract --node lif1/lif --node lif1/w_rec")
    assert set(nir.read("out.nir").nodes) == {"input", "lif", "w_rec", "output"}
    error = edit(NESTED, "extract --node lif1/lif --node fc1", expect=2).stderr
    assert "different graphs" in error


def test_compose_makes_names_unique_and_says_where_each_node_came_from():
    write("a.nir", chain(1, s=scale(1)))
    write("b.nir", chain(1, s=scale(2), s_2=scale(3)))
    done = edit("a.nir", "compose b.nir")
    assert [field("out.nir", name, "scale").item() for name in ("s", "s_3", "s_2")] == [1, 2, 3]
    assert ("s", "s_3") in nir.read("out.nir").edges
    assert "from a.nir: input, s\nfrom b.nir: s as s_3, s_2, output\n" in done.stdout


def test_compose_drops_and_lists_what_lies_on_no_path_or_has_no_place():
    first = chain(1, s=scale(1))
    write("a.nir", graph(first["nodes"] | {"probe": scale(1)}, [*first["edges"], ("s", "probe")]))
    write("b.nir", chain(1, t=scale(2)) | {"metadata": {"dt": 0.1}})
    done = edit("a.nir", "compose b.nir")
    assert set(nir.read("out.nir").nodes) == {"input", "s", "t", "output"}
    said = " ".join(done.stdout.split())
    assert "to an Output: probe" in said and "no place for it: metadata/dt" in said


def test_compose_does_not_guess_among_ports():
    two_ports("m.nir")
    assert "--connect p=x" in edit("m.nir", "compose m.nir", expect=2).stderr
    assert "not an Input" in edit("m.nir", "compose m.nir --connect p=q", expect=2).stderr
    assert "OUT=IN" in edit("m.nir", "compose m.nir --connect p", expect=2).stderr
    edit("m.nir", "compose m.nir --connect q=x")
    joined = nir.read("out.nir")
    assert ("b", "a_2") in joined.edges and set(joined.inputs) == {"x", "y", "y_2"}
    edit("m.nir", "compose m.nir --connect p=x --connect q=x --connect p=y")
    assert {("a", "a_2"), ("b", "a_2"), ("a", "b_2")} < set(nir.read("out.nir").edges)


def test_compose_refuses_other_shapes():
    write("b.nir", chain(2, t=scale(1, 2)))
    error = edit(write("a.nir", chain(1, s=scale(1))), "compose b.nir", expect=2).stderr
    assert "s gives [1], but t takes [2]" in error


def test_flatten_and_nest_give_each_others_export():
    edit(NESTED, "flatten")
    assert stored("out.nir") == stored(FLAT)
    edit(FLAT, "nest --node lif1.* --name lif1")
    assert stored("out.nir") == stored(NESTED)


def test_flatten_lists_what_has_no_place_and_refuses_a_clash():
    inner = chain(1, s=scale(1)) | {"metadata": {"dt": 0.1}}
    assert "metadata/dt of g" in edit(write("m.nir", chain(1, g=inner)), "flatten").stdout
    clashing = write("m.nir", chain(1, g=inner, **{"g.s": scale(2)}))
    assert "both be named g.s" in edit(clashing, "flatten", expect=2).stderr


def test_nest_at_depth_under_the_name_of_a_node_that_moves():
    edit(NESTED, "nest --node lif1/w_rec --name w_rec")
    assert {("lif1/lif", "lif1/w_rec"), ("lif1/w_rec/input", "lif1/w_rec/w_rec")} < set(
        edges("out.nir")
    )
    assert isinstance(nir.read("out.nir").nodes["lif1"].nodes["w_rec"], nir.NIRGraph)


def test_nest_leaves_the_ports_outside():
    assert "x, output" in edit(RESIDUAL, "nest --node * --name all").stdout
    assert set(nir.read("out.nir").nodes) == {"x", "all", "output"}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--node lif2 --node fc3 --name g --force", "fc2 feeds lif2, but not fc3"),
        ("--node lif1 --node fc2 --node fc1 --name g", "reads"),
        ("--node fc2 --name fc1", "taken"),
        ("--node x --name g", "only ports"),
        ("--node / --name g", "no node inside"),
    ],
)
def test_nest_refusals(flags, cause):
    assert cause in edit(RESIDUAL, f"nest {flags}", expect=2).stderr
