"""Whatever is pinned here is promised. A change to it needs an upgrade step in CHANGELOG.md."""

import inspect

import numpy as np
import pytest

import nircli
from nircli.testing import assert_same
from tests.support.models import fixture


def test_names_and_signatures(snapshot):
    def signature(function):
        found = inspect.signature(function)
        bare = [p.replace(annotation=p.empty) for p in found.parameters.values()]
        return str(found.replace(parameters=bare, return_annotation=found.empty))

    public = {name: getattr(nircli, name) for name in nircli.__all__} | {"assert_same": assert_same}
    described = [n + (signature(v) if inspect.isfunction(v) else "") for n, v in public.items()]
    assert "\n".join(described) == snapshot


def test_a_graph_and_its_nodes():
    with nircli.load(fixture("snn_rleaky_nested")) as graph:
        assert isinstance(graph, nircli.Graph) and graph.version == "1.0.8"
        assert next(iter(graph)) == "input" and ("input", "fc1") in graph.edges
        node = graph["lif1/lif"]
        assert isinstance(node, nircli.Node) and node is graph.nodes["lif1"].nodes["lif"]
        assert node in graph and "lif1/lif" in graph and ("lif1/lif", node) in graph.walk()
        tau = node.fields["tau"]
        assert (node.type, tau.dtype, tau.shape, tau.read().shape) == (
            "LIF",
            "float64",
            (16,),
            (16,),
        )
        assert graph.to_networkx().nodes["fc1"] == {"node": graph["fc1"], "type": "Affine"}


def test_a_report():
    report = nircli.diff(fixture("before"), str(fixture("after")), fail_on="interface")
    assert (report.same, report.failed, report.ignored) == (False, False, 0)
    assert report.renames["4"] == "6"
    change = report.changes[0]
    assert (change.kind, change.node, change.field) == ("node_added", "2", None)
    assert change.to_dict() == report.to_dict()["changes"][0]


def test_errors_are_one_class():
    with pytest.raises(nircli.NirError, match="no such file"):
        nircli.diff("absent.nir", fixture("before"))
    with pytest.raises(nircli.NirError, match="try: structure"):
        nircli.diff(fixture("before"), fixture("before"), by="structur")


def test_assert_same_shows_the_diff():
    assert_same(fixture("snn_base"), fixture("snn_base_again"))
    assert_same(fixture("snn_base"), fixture("snn_trained"), ignore="values")
    with pytest.raises(AssertionError, match=r"v_threshold  1 → 0\.8"):
        assert_same(fixture("snn_base"), fixture("snn_threshold"))


def test_a_graph_is_made_of_plain_arrays_and_then_frozen():
    values = np.ones(2, "f4")
    graph = nircli.Graph(nodes={"s": nircli.Node("Scale", {"scale": values})})
    values[0] = 5
    for mapping in (graph.nodes, graph["s"].fields):
        with pytest.raises(TypeError):
            mapping["other"] = None
    nircli.save(graph, "m.nir")
    assert nircli.load("m.nir")["s"].fields["scale"].read().tolist() == [1, 1]
    assert graph.to_networkx().reverse().nodes["s"]["node"] is graph["s"]
    with pytest.raises(nircli.NirError, match="the field scale"):
        nircli.Node("Scale", {"scale": [1j]})


def test_keywords_take_the_spellings_of_the_flags():
    assert nircli.diff(fixture("trained"), fixture("retrained"), rtol="1e-3", atol="9").same
    assert nircli.run(fixture("trained"), record=None, dt="1e-4", rate="30%").output.any()
    with pytest.raises(nircli.NirError, match="norse"):
        nircli.convert(fixture("trained"), None)
