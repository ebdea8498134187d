import h5py
import nir
import numpy as np
import pytest

from tests.support.command import run
from tests.support.edits import edges, field, stored
from tests.support.models import affine, chain, fixture, graph, lif, port, scale, write

BASE, NESTED, CNN, OLD = map(fixture, ("snn_base", "snn_rleaky_nested", "sinabs_cnn", "v1.0.4_mlp"))


def edit(command, file, flags, *more, expect=0):
    return run(command, file, *flags.split(), *more, "-o", "out.nir", expect=expect)


# Where an edit that changes the exporter's marks keeps the old reading.
READING = ("node/metadata", "node/metadata/nir_assumed")


def changed(file):
    old, new = stored(file), stored("out.nir")
    return {
        name.removeprefix("node/nodes/")
        for name in old | new
        if old.get(name) != new.get(name) and name not in READING
    }


@pytest.mark.parametrize("name", ["snn_base", "fault_attrs_extra", "fault_unknown_field"])
def test_one_field_of_one_node_changes_though_others_equal_it(name):
    edit("replace", fixture(name), "--node 3 --set r=2")
    assert changed(fixture(name)) == {"3/r"}


def test_several_matches_are_listed_and_need_all():
    assert "1, 3, 5" in edit("replace", BASE, "--node type:LIF --set r=2", expect=2).stderr
    edit("replace", BASE, "--node type:LIF --set r=2 --all")
    assert changed(BASE) == {"1/r", "3/r", "5/r"}


def test_a_subgraph_and_its_nodes_in_one_edit():
    edit("replace", NESTED, "--node lif1* --all --set metadata/seen=1")
    subgraph = nir.read("out.nir").nodes["lif1"]
    assert all(node.metadata == {"seen": 1} for node in (subgraph, *subgraph.nodes.values()))


def test_the_root_and_a_bare_node():
    edit("replace", BASE, "--node / --set metadata/dt=0.001")
    assert nir.read("out.nir").metadata == {"dt": 0.001}
    edit("replace", write("bare.nir", lif(2)), "--node / --type IF --set r=1")
    assert {"node/r", "node/v_threshold"} < stored("out.nir").keys() - {"node/tau"}
    assert "node/nodes" not in stored("out.nir")


def test_a_new_field_takes_the_nodes_shape_and_float_dtype():
    model = write("m.nir", chain(2, n=lif(2, tau=np.ones(2), r=np.ones(2), v_leak=np.zeros(2))))
    done = edit("replace", model, "--node n --set v_reset=0.1")
    assert field("out.nir", "n", "v_reset").tolist() == [0.1, 0.1]
    assert "1.0.4" in done.stderr and "v_reset of n" in done.stderr


def test_false_for_a_bias_is_no_bias():
    edit(
        "replace",
        write("m.nir", chain(2, a=affine(2, 2) | {"bias": False})),
        "--node a --set bias=.5",
    )
    assert field("out.nir", "a", "bias").tolist() == [0.5, 0.5]


def test_fields_of_an_unknown_type():
    model = write("m.nir", chain(2, n={"type": "Izhikevich", "a": np.zeros(2, "f4")}))
    edit("replace", model, "--node n --set a=0.25")
    assert field("out.nir", "n", "a").tolist() == [0.25, 0.25]


@pytest.mark.parametrize(
    ("assignment", "expected"),
    [
        ("padding=same", b"same"),
        ("dilation=[1]", [1, 1]),
        ("input_shape=16", [16, 16]),
        ("groups=[1]", 1),
    ],
)
def test_settings_are_stored_as_upstream_reads_them(assignment, expected):
    edit("replace", CNN, f"--node 0 --set {assignment}")
    assert np.asarray(field("out.nir", "0", assignment.split("=")[0])).tolist() == expected
    assert nir.read("out.nir").nodes["0"].output_type["output"].tolist() == [4, 16, 16]


@pytest.mark.parametrize("value", ["stride=0", "stride=1.5", "stride=[1,1,1]", "padding=full"])
def test_impossible_settings_are_refused_even_by_force(value):
    assert (
        value.split("=")[0]
        in edit("replace", CNN, f"--node 0 --force --set {value}", expect=2).stderr
    )


def test_lif_to_cubalif_and_what_it_says():
    done = edit("replace", BASE, "--node 3 --type CubaLIF --set tau_syn=5e-4")
    assert changed(BASE) == {"3/type", "3/tau", "3/tau_mem", "3/tau_syn"}
    assert np.array_equal(nir.read("out.nir").nodes["3"].tau_mem, nir.read(BASE).nodes["3"].tau)
    assert "tau as tau_mem" in done.stdout and "w_in = 1" in done.stdout


def test_r_must_be_given_across_the_leak():
    error = edit("replace", CNN, "--node 5 --type LIF", expect=2).stderr
    assert "needs tau, r, v_leak" in error and "resistance" in error
    assert "dropped tau, v_leak" in edit("replace", BASE, "--node 3 --type IF --set r=1").stdout
    edit("replace", BASE, "--node 3 --type LI")
    assert changed(BASE) == {"3/type", "3/v_threshold", "3/v_reset"}


def test_a_new_type_keeps_metadata_extra_fields_and_attributes():
    model = write("m.nir", chain(2, n=lif(2) | {"extra": 1, "metadata": {"note": "kept"}}))
    with h5py.File(model, "r+") as file:
        file["node/nodes/n/tau"].attrs["unit"] = "s"
    edit("replace", model, "--node n --type CubaLIF --set tau_syn=0.1")
    assert stored("out.nir")["node/nodes/n/tau_mem@unit"] == "s"
    assert not {"n/extra", "n/metadata/note"} & changed(model)


def test_a_kernel_does_not_carry_over_as_a_matrix():
    assert "needs weight, bias" in edit("replace", CNN, "--node 0 --type Affine", expect=2).stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--node fcc1 --set bias=0", "try: fc1"),
        ("--node lif2 --set threshold=1", "try: v_threshold"),
        ("--node lif2 --type cubalif", "try: CubaLIF"),
        ("--node lif2 --type CubaLIF --set tau_sin=1", "try: tau_syn"),
        ("--node lif2 --type NIRGraph", "nir nest"),
        ("--node / --type LIF", "whole model"),
        ("--node lif2", "--set, --type or --from"),
        ("--node lif2 --from-node 5 --set r=1", "--from OTHER"),
        ("--node lif2 --from other.nir", "no node at lif2"),
        ("--node lif2 --from other.nir --type LIF", "contradict"),
        ("--node lif2 --from absent.nir", "no such file"),
    ],
)
def test_refusals(flags, cause):
    write("other.nir", chain(2))
    assert cause in edit("replace", NESTED, flags, expect=2).stderr


def test_a_node_from_another_file_with_a_field_set_on_it():
    edit("replace", BASE, "--node 3 --set r=2 --from", fixture("snn_synaptic"))
    assert changed(fixture("snn_synaptic")) == {"3/r"}


def test_a_whole_graph_becomes_a_subgraph_and_a_bare_root_a_node():
    edit("replace", BASE, "--node 3 --from-node / --from", write("g.nir", chain(16, n=lif(16))))
    assert isinstance(nir.read("out.nir").nodes["3"].nodes["n"], nir.LIF)
    edit("replace", BASE, "--node 3 --from", write("bare.nir", scale(*range(16))))
    assert isinstance(nir.read("out.nir").nodes["3"], nir.Scale)


def test_nothing_that_1_0_4_refuses_comes_along_unasked():
    size = field(OLD, "lif", "r").size
    write("other.nir", chain(size, lif=lif(size, v_reset=0)))
    run("stamp", "other.nir", "--in-place")
    assert not edit("replace", OLD, "--node lif --from other.nir").stderr
    assert stored("out.nir").keys() == stored(OLD).keys()
    write("other.nir", chain(size, lif=lif(size, v_reset=0.5)))
    assert "1.0.4" in edit("replace", OLD, "--node lif --from other.nir").stderr
    assert (field("out.nir", "lif", "v_reset") == 0.5).all()


def test_an_inserted_node_takes_its_shape_from_its_place():
    values = "--set tau=0.02 --set r=1 --set v_leak=0 --set v_threshold=1"
    edit("insert", CNN, f"--after 2 --name n --type LIF {values}")
    tau = nir.read("out.nir").nodes["n"].tau
    assert (tau.shape, tau.dtype) == ((4, 8, 8), "f4")
    assert "node/nodes/n/v_reset" not in stored("out.nir")


def test_a_node_inserted_after_an_unknown_type_takes_its_users_shape():
    edit("insert", fixture("fault_unknown_type"), "--after 1 --name n --type Scale --set scale=2")
    assert field("out.nir", "n", "scale").shape == (16,)


def test_an_inserted_node_does_not_inherit_a_batch_axis():
    batched = graph(
        chain(2, a=affine(2, 2))["nodes"] | {"input": port("Input", 9, 2)},
        [("input", "a"), ("a", "output")],
    )
    edit("insert", write("m.nir", batched), "--after input --name n --type Scale --set scale=2")
    assert field("out.nir", "n", "scale").shape == (2,)


@pytest.mark.parametrize(("kind", "extent"), [("Conv1d", (6,)), ("Conv2d", (6, 6))])
def test_an_inserted_convolution_gets_its_input_shape(kind, extent):
    ports = {"input": port("Input", 2, *extent), "output": port("Output", 2, *extent)}
    model = write("m.nir", graph(ports, [("input", "output")]))
    np.save("w.npy", np.ones((2, 2) + (3,) * len(extent)))
    flags = f"--after input --name c --type {kind} --set bias=0 --set stride=1 --set padding=1"
    flags += " --set dilation=1 --set groups=1"
    assert "shape of weight" in edit("insert", model, flags, "--set=weight=1", expect=2).stderr
    edit("insert", model, flags, "--set=weight=@w.npy")
    node = nir.read("out.nir").nodes["c"]
    assert node.input_type["input"].tolist() == [2, *extent] and node.bias.dtype == "f8"


def test_insert_inside_a_loop_of_a_subgraph():
    edit("insert", NESTED, "--after lif1/lif --name d --type Delay --set delay=1")
    assert set(edges("out.nir") - edges(NESTED)) == {
        ("lif1/lif", "lif1/d"),
        ("lif1/d", "lif1/w_rec"),
        ("lif1/d", "lif1/output"),
    }


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--after output --name n --type Scale --set scale=1", "try: --after 5"),
        ("--after 1 --name n --type Output --set shape=16", "a port"),
        ("--after 1 --name n --type LIF --set tau=1", "needs r, v_leak, v_threshold"),
        ("--after 1 --name n --set scale=1", "--type"),
        ("--after type:LIF --name n --type Scale --set scale=1", "matches 3 nodes"),
    ],
)
def test_insert_refusals(flags, cause):
    assert cause in edit("insert", BASE, flags, expect=2).stderr


def test_one_number_does_not_fill_an_absurd_shape():
    model = write("m.nir", chain(10**12))
    error = edit("insert", model, "--after input --name n --type Scale --set scale=1", expect=2)
    assert "1000000000000" in error.stderr
