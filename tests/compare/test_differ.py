import copy
import hashlib
import json
import random
import shutil
import struct

import h5py
import numpy as np
import pytest

from nircli import NirError, diff, load
from nircli.compare.digest import model_digest
from tests.support.graphs import residual_network, small_graph
from tests.support.memory import build
from tests.support.models import chain, fixture, graph, lif, port, scale, write

INF, NAN = float("inf"), float("nan")
CONV = {"type": "Conv2d", "weight": np.ones((1, 1, 3, 3)), "stride": 2, "padding": 0, "dilation": 1}
ODD = {"type": "Custom"}


def listed(report, *keys):
    return sorted(tuple(c.get(key, "") for key in keys) for c in report.to_dict()["changes"])


def image(node):
    return build(graph({"in": port("Input", 1, 9, 9), "x": node}, [("in", "x")]))


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        (lif(2), lif(2, v_reset=np.zeros(2, "i1")), []),
        (lif(2), lif(2, v_reset=np.zeros(())), []),
        (lif(2), lif(2, v_reset=np.zeros(7)), [("field_added", "structure")]),
        (lif(2), lif(2, v_reset=np.ones(7)), [("field_added", "structure")]),
        (lif(), lif(v_reset=np.zeros((1, 9, 9))), []),
        (lif(), lif(v_reset=np.zeros(7)), [("field_added", "structure")]),
        (lif(2, w_in=1), lif(2), [("field_removed", "structure")]),
        ({"type": "Flatten"}, {"type": "Flatten", "start_dim": 1, "end_dim": -1}, []),
        ({"type": "Flatten"}, {"type": "Flatten", "start_dim": 0}, [("field_added", "structure")]),
        (lif(2) | ODD, lif(2, v_reset=0) | ODD, [("field_added", "structure")]),
        (ODD | {"stride": [2, 2]}, ODD | {"stride": [2, 2, 2]}, [("values_changed", "structure")]),
        (lif(2), lif(2, v_reset=0.5), [("field_added", "values")]),
        (lif(2, v_reset=0), lif(2, v_reset=0.5), [("values_changed", "values")]),
        (CONV, CONV | {"stride": np.array([2, 2], "i2")}, []),
        (CONV, CONV | {"stride": [2, 1]}, [("values_changed", "structure")]),
        (CONV, CONV | {"stride": [2, 2, 2]}, [("values_changed", "structure")]),
        (CONV, CONV | {"padding": "same"}, [("values_changed", "structure")]),
        (CONV, CONV | {"input_shape": [9, 9]}, []),
        (CONV, CONV | {"input_shape": [9, 8]}, [("field_added", "structure")]),
        (scale(NAN, 0.0), scale(-NAN, -0.0), []),
        (scale(1), scale(1, dtype="f8"), [("dtype_changed", "dtype")]),
        (scale(1), scale(1, 1), [("shape_changed", "structure")]),
        (scale(1), scale(1, metadata={"nir_id": "a"}), []),
        (scale(1), scale(1, metadata={"dt": 1}), [("field_added", "metadata")]),
        (
            scale(1, note="1"),
            scale(1, note=1),
            [("dtype_changed", "dtype"), ("values_changed", "values")],
        ),
    ],
)
def test_what_counts_for_the_diff_and_the_digest(old, new, changes):
    a, b = image(old), image(new)
    assert listed(diff(a, b, by="name"), "kind", "class") == changes
    assert (model_digest(a) == model_digest(b)) == (not changes)
    assert diff(a, b, by="structure").same == diff(b, a).same == (not changes)


@pytest.mark.parametrize(
    ("old", "new", "dtypes", "options", "same"),
    [
        (1, 1.0009, "f2 f8", {"close": True}, True),
        (1, 1.0009, "f4 f8", {"close": True}, False),
        (100, 101, "f8 f8", {"rtol": 0.00995}, True),
        (100, 101, "i4 i4", {"atol": 5}, False),
        (100, 100.5, "i4 f4", {"atol": 1}, True),
        (2**62 + 1, 2**62, "i8 f8", {}, False),
        (2**64 - 1, -1, "u8 i8", {}, False),
        (1e308, INF, "f8 f8", {"rtol": 9}, False),
        (1e308, -1e308, "f8 f8", {"rtol": 0.5}, False),
        (1.7e308, -1.7e308, "f8 f8", {"rtol": 1.5}, False),
        (1.7e308, -1.7e308, "f8 f8", {"rtol": 2}, True),
        (NAN, 1, "f4 f4", {"atol": 1e30}, False),
    ],
)
def test_tolerances(old, new, dtypes, options, same):
    a, b = (image(scale(v, dtype=d)) for v, d in zip((old, new), dtypes.split(), strict=True))
    for by in ("name", "auto", "structure"):
        assert diff(a, b, by=by, ignore="dtype", **options).same == same
        assert diff(b, a, by=by, ignore="dtype", **options).same == same


@pytest.mark.parametrize("seed", range(15))
def test_a_file_equals_itself_under_any_storage_and_edge_order(seed):
    rng = random.Random(seed)
    tree = small_graph(rng) if seed % 2 else residual_network(rng, 2)
    again = {**tree, "edges": rng.sample(tree["edges"], len(tree["edges"]))}
    write("a.nir", tree)
    write("b.nir", again, "0.2.0", compression=rng.choice(["gzip", "lzf"]), shuffle=seed % 3 == 0)
    assert all(diff("a.nir", "b.nir", by=by).same for by in ("auto", "name", "structure"))


def test_swapping_the_files_mirrors_the_report():
    def mirrored(change):
        kind = change["kind"].replace("added", "?").replace("removed", "added")
        swapped = {"old": change["new"], "new": change["old"]} if "old" in change else {}
        return {**change, **swapped, "kind": kind.replace("?", "removed")}

    def facts(changes):
        one_way = ("factor", "relative", "cosine")
        return sorted(
            str(sorted((k, v) for k, v in c.items() if k not in one_way)) for c in changes
        )

    rng = random.Random(0)
    for _ in range(300):
        a, b = build(small_graph(rng)), build(small_graph(rng))
        forth, back = (diff(*pair, by="name").to_dict()["changes"] for pair in ((a, b), (b, a)))
        assert facts(map(mirrored, forth)) == facts(back)
        assert (model_digest(a) == model_digest(b)) == (not forth)


def plant(tree, name, rng):
    """Changes one node, and says how that must be reported."""
    node = tree["nodes"][name] = copy.deepcopy(tree["nodes"][name])
    field = rng.choice(sorted(set(node) - {"type"}))
    match rng.randrange(6):
        case 0:
            node[field].flat[rng.randrange(node[field].size)] += 1
            return "values_changed", name, field
        case 1:
            node[field] = node[field].astype("f8")
            return "dtype_changed", name, field
        case 2:
            node[field] = node[field][:-1]
            return "shape_changed", name, field
        case 3:
            del node[field]
            return "field_removed", name, field
        case 4:
            node["metadata"] = {"note": "x"}
            return "field_added", name, "metadata/note"
    node["type"] = "Other"
    return "type_changed", name, ""


def test_every_planted_change_is_reported_and_nothing_else():
    rng = random.Random(0)
    for _ in range(150):
        before = residual_network(rng, 2)
        after = {**before, "nodes": dict(before["nodes"]), "edges": list(before["edges"])}
        names = rng.sample([name for name in before["nodes"] if name.isdigit()], rng.randint(0, 3))
        planted = [plant(after, name, rng) for name in names]
        if rng.random() < 0.3:
            after["edges"].append(rng.choice(after["edges"]))
            planted.append(("edge_added", "", ""))
        report = diff(build(before), build(after), by="name")
        assert listed(report, "kind", "node", "field") == sorted(planted)


def test_only_top_level_ports_are_the_interface():
    a, b = (build(chain(size, sub=chain(size))) for size in (1, 2))
    assert listed(diff(a, b), "node", "class") == [
        ("input", "interface"),
        ("output", "interface"),
        ("sub/input", "structure"),
        ("sub/output", "structure"),
    ]


def test_a_subgraph_is_one_change_and_never_pairs_with_a_primitive():
    a, b = build(chain(1, x=scale(1))), build(chain(1, x=chain(1, s=scale(1))))
    for by in ("auto", "name", "structure"):
        nodes = [change for change in listed(diff(a, b, by=by), "kind", "node") if change[1]]
        assert nodes == [("node_added", "x"), ("node_removed", "x")]


def test_attributes_and_root_extras_are_metadata():
    shutil.copyfile(fixture("snn_base"), "b.nir")
    with h5py.File("b.nir", "r+") as file:
        file["notes"] = "hello"
        file["node/nodes/1/tau"].attrs["unit"] = "s"
    assert listed(diff(fixture("snn_base"), "b.nir"), "node", "field", "class") == [
        ("", "/notes", "metadata"),
        ("1", "tau@unit", "metadata"),
    ]


def test_ignores_by_place_count_what_they_hide():
    a, b = (
        build(chain(1, x=scale(v, metadata={"time": v}), sub=chain(1, y=scale(v)))) for v in (1, 2)
    )
    report = diff(a, b, ignore_nodes="sub", ignore_fields="metadata")
    assert listed(report, "node", "field") == [("x", "scale")] and report.ignored == 2
    assert diff(a, b, ignore_nodes="type:Scale").same
    assert not diff(a, b, ignore_nodes="/").same


def test_an_ignored_subgraph_stays_ignored_when_flattened():
    a, b = (build(chain(1, sub=chain(1, y=scale(v)))) for v in (1, 2))
    assert all(diff(a, b, flatten=True, ignore_nodes=s).same for s in ("sub", "sub/y", "sub.y"))


def test_ignores_that_match_nothing_are_noted():
    a, b = (build(chain(1, x=scale(v))) for v in (1, 2))
    notes = diff(a, b, ignore_nodes=["y", "input"], ignore_fields=["scael", "shape"]).notes
    assert [note[1:] for note in notes] == [
        (("y",), "--ignore-node"),
        (("scael",), "--ignore-field"),
    ]


def test_a_field_that_leaves_its_default_with_a_new_dtype():
    a, b = image(lif(2, v_reset=0)), image(lif(2, v_reset=np.full(2, 0.5)))
    assert listed(diff(a, b), "class") == [("dtype",), ("values",)]
    assert diff(a, b, ignore="values").same and not diff(a, b, ignore="dtype").same


def test_fail_on_sets_failed_and_never_same():
    report = diff(fixture("snn_base"), fixture("snn_trained"), fail_on=["interface", "structure"])
    assert not report.same and not report.failed


def stamped(**ids):
    return build(chain(1, **{n: scale(1, metadata={"nir_id": i}) for n, i in ids.items()}))


def test_identity_follows_ids_through_swapped_names():
    assert diff(stamped(p="1", q="2"), stamped(p="2", q="1"), by="identity").renames == {
        "p": "q",
        "q": "p",
    }


def test_identity_names_duplicate_ids():
    with pytest.raises(NirError, match="p, q have the same id"):
        diff(stamped(p="1", q="1"), stamped(p="1", q="2"), by="identity")


def test_the_digest_recipe_is_pinned():
    """People store digests. If this fails, fix the code, never the values."""
    digests = {}
    for name in ("snn_base", "sinabs_cnn", "snn_rleaky_nested", "fault_attrs_extra", "v1.0.8_meta"):
        with load(fixture(name)) as model:
            digests[name] = model_digest(model)[:32]
    assert digests == {
        "snn_base": "8ec9baa362ce7f74cfecdbe2c3e8171d",
        "sinabs_cnn": "07ca03787aee3e329016531f5425a552",
        "snn_rleaky_nested": "0a63162714d14b2e041509fc669d081f",
        "fault_attrs_extra": "58cf24720374391cd6f2f2d8f18aa2b0",
        "v1.0.8_meta": "b0ff634397f8ab46c9998be7910cc3ed",
    }


def test_the_digest_follows_the_recipe_in_the_docs():
    def sha(data):
        return hashlib.sha256(data).hexdigest()

    def digest(record):
        return sha(json.dumps(record, sort_keys=True, separators=(",", ":")).encode())

    values = {"dtype": "float32", "shape": [2], "values": sha(struct.pack("<2f", 0, 1.5))}
    nodes = {
        "input": digest({"type": "Input", "fields": {"shape": [2]}}),
        "s": digest({"type": "Scale", "fields": {"scale": values}}),
        "output": digest({"type": "Output", "fields": {"shape": [2]}}),
    }
    edges = [["input", "s"], ["s", "output"]]
    expected = digest({"type": "NIRGraph", "fields": {}, "nodes": nodes, "edges": edges})
    assert model_digest(build(chain(2, s=scale(-0.0, 1.5)))) == expected


@pytest.mark.parametrize("by", ["auto", "name", "structure"])
@pytest.mark.parametrize(
    ("new", "is_same"),
    [
        (scale(3, 4), True),
        (scale(1, 2, 3), False),
        (scale(1, 2, dtype="f8"), False),
        ({"type": "Scale"}, False),
    ],
)
def test_ignoring_values_keeps_shapes_dtypes_and_presence(by, new, is_same):
    assert diff(image(scale(1, 2)), image(new), by=by, ignore_values="sc*").same == is_same


def test_ignoring_every_value_keeps_the_shape_of_a_port():
    assert not diff(build(chain(2)), build(chain(3)), ignore_values="*").same
