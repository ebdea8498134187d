"""The driver that runs passes."""

import pytest

from nircli.model.graph import Graph
from nircli.model.node import Node
from nircli.model.ops import Rename, SetFields
from nircli.model.passes import Moved, Together
from nircli.model.tensor import ArrayTensor
from nircli.rewrite.draft import Draft


def draft():
    return Draft(Graph(nodes={"a": Node("Scale", {"scale": 1})}), "test it")


def value(graph):
    return graph["a"].fields["scale"].read().item()


def test_ops_that_touch_a_changed_node_wait_for_a_new_run():
    def count_to_three(graph):
        for _ in range(3 - value(graph)):
            yield Together(["a"], [SetFields("a", {"scale": ArrayTensor(value(graph) + 1)})])

    found = draft()
    assert found.run(count_to_three) and value(found.result()) == 3


def test_moves_are_followed_from_the_first_path():
    found = draft()
    for names in ({"a": "b"}, {"b": "c"}):
        found.run(lambda graph, names=names: [Rename("", names), Moved(names)])
    assert found.moved == {"a": "c"}


def test_passes_that_never_settle_are_stopped():
    with pytest.raises(RuntimeError, match="keep changing"):
        draft().settle([lambda graph: [SetFields("a", {"scale": ArrayTensor(-value(graph))})]])
