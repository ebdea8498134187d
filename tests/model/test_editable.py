import random
from collections import Counter

import pytest

from nircli.model.editable import EditableGraph, apply
from nircli.model.graph import Graph
from nircli.model.node import Node
from nircli.model.ops import AddEdge, MoveUses, RemoveNode, Rename, SetFields
from nircli.model.tensor import ArrayTensor


def editable(edges, path=""):
    pairs = tuple(tuple(edge) for edge in edges.split())
    return EditableGraph(
        Graph(nodes={n: Node("Scale") for e in pairs for n in e}, edges=pairs), path
    )


def edges_of(level):
    return " ".join(map("".join, level.finished().edges))


def test_all_users_move_and_edges_keep_their_stored_order():
    level = editable("ab xy ac", "inner")
    level.apply(MoveUses("", "a", ["x"]))
    assert edges_of(level) == "xb xy xc"
    assert level.log == [("inner/b", "inner/a", "inner/x"), ("inner/c", "inner/a", "inner/x")]


def test_a_spared_user_goes_on_reading_the_old_node():
    level = editable("ab an")
    level.apply(MoveUses("", "a", ["n"], spare={"n"}))
    assert edges_of(level) == "nb an"


def test_edges_that_a_move_makes_are_not_moved_again():
    level = editable("ab xy")
    level.apply(MoveUses("", "a", ["x", "a"]))
    assert edges_of(level) == "xb xy ab"


def test_a_loop_on_a_node_follows_its_rename_and_goes_with_its_removal():
    level = editable("ab bb bc")
    level.apply(Rename("", {"b": "x"}))
    assert edges_of(level) == "ax xx xc"
    level.apply(RemoveNode("", "x", bypass=True))
    assert edges_of(level) == "ac"


def test_a_name_that_only_an_edge_mentions_is_not_free():
    level = EditableGraph(
        Graph(nodes={"a": Node("Scale"), "b/c": Node("Scale")}, edges=(("a", "a_2"),))
    )
    assert [level.free_name(name) for name in "abc"] == ["a_3", "b_2", "c"]


@pytest.mark.parametrize("seed", range(50))
def test_producers_users_and_log_agree_with_the_edges(seed):
    chance, names = random.Random(seed), "abcdef"
    level = editable(" ".join("".join(chance.choices(names, k=2)) for _ in range(10)))
    replayed = Counter(level.graph.edges)
    for _ in range(8):
        a, b = chance.choices(names, k=2)
        new, spare = chance.sample(names, chance.randrange(3)), chance.sample(names, 1)
        removal = RemoveNode("", a, bypass=chance.random() < 0.5)
        level.apply(chance.choice([MoveUses("", a, new, spare), AddEdge("", a, b), removal]))
        now = level.finished().edges
        for name in names:
            assert level.users(name) == [user for source, user in now if source == name]
            assert level.producers(name) == [source for source, user in now if user == name]
    for user, before, after in level.log:
        assert before is None or replayed[before, user] > 0
        replayed.subtract([(before, user)] if before else [])
        replayed.update([(after, user)] if after else [])
    assert +replayed == Counter(now)


def test_two_nodes_swap_names_at_once():
    level = editable("ab bc")
    old = dict(level.nodes)
    level.apply(Rename("", {"a": "b", "b": "a"}))
    assert edges_of(level) == "ba ac" and level.nodes["a"] is old["b"]


def test_each_op_sees_what_the_last_one_left_and_the_rest_is_shared():
    inner = Graph(nodes={"s": Node("Scale", {"scale": [1.0]})})
    root = Graph(nodes={"sub": inner, "other": Node("Scale")}, edges=(("sub", "other"),))
    two = ArrayTensor([2.0])
    changes = [
        SetFields("sub/s", {"x": two}),
        Rename("", {"sub": "new"}),
        SetFields("new/s", {"scale": None}),
    ]
    result = apply(root, changes)
    assert dict(result["new/s"].fields) == {"x": two} and result.edges == (("new", "other"),)
    assert result["other"] is root["other"] and apply(root, []) is root
    assert list(root["sub/s"].fields) == ["scale"]
