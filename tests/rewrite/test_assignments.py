"""What `--set` takes, what it refuses, and that nothing typed there or as a selector breaks it."""

import contextlib
import random
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nircli
from nircli.rewrite.assigning.assignments import parse_assignments
from tests.support.command import run
from tests.support.edits import field, random_model
from tests.support.memory import build
from tests.support.models import chain, fixture, scale, write


def set_on(node, assignment, expect=0):
    write("m.nir", chain(2, s=node))
    return run("replace", "m.nir", "--node=s", "--set", assignment, "--in-place", expect=expect)


@pytest.mark.parametrize(
    ("dtype", "text", "expected"),
    [
        ("f4", "0.8", [0.8, 0.8]),
        ("f8", " -1E-3 ", [-0.001, -0.001]),
        ("f4", ".5", [0.5, 0.5]),
        (">f4", "[1, 2.5]", [1, 2.5]),
        ("f2", "65504", [65504, 65504]),
        ("f8", "1" + "0" * 25, [1e25, 1e25]),
        ("i1", "-128", [-128, -128]),
        ("i1", "3.0", [3, 3]),
        ("u1", "[0, 255]", [0, 255]),
        ("i8", "9007199254740993", [2**53 + 1, 2**53 + 1]),
        ("u8", "18446744073709551615", [2**64 - 1, 2**64 - 1]),
    ],
)
def test_a_value_takes_the_fields_shape_and_dtype(dtype, text, expected):
    set_on(scale(1, 2, dtype=dtype), f"scale={text}")
    new = field("m.nir", "s", "scale")
    assert new.dtype.name == np.dtype(dtype).name
    assert new.tolist() == np.array(expected, dtype).tolist()


@pytest.mark.parametrize(
    ("dtype", "text"),
    [
        ("i1", "0.8"),
        ("i1", "128"),
        ("u1", "-1"),
        ("u8", "-1"),
        ("i8", "9223372036854775808"),
        ("i2", "[1, 1.5]"),
        ("i4", "nan"),
        ("f2", "70000"),
        ("f4", "1e39"),
        ("f4", "1e-50"),
    ],
)
def test_a_value_that_the_dtype_cannot_hold_is_refused(dtype, text):
    error = set_on(scale(1, 2, dtype=dtype), f"scale={text}", expect=2).stderr
    assert f"scale is {np.dtype(dtype).name}, which cannot hold" in error


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("scale", "not FIELD=VALUE"),
        ("=1", "not FIELD=VALUE"),
        ("scale=", "empty"),
        ("scale=[1, 2", "not valid JSON"),
        ("scale=" + "[" * 100_000, "not valid JSON"),
        ("scale=[[1], 2]", "not an array"),
        ('scale=[1, "a"]', "not an array"),
        ("scale=[1, null]", "not an array"),
        ("scale=0,5", "'0,5' is not one"),
        ("scale=1_0", "'1_0' is not one"),
        ("scale=1e999", "'1e999' is not one"),
        ("scale=[1, 2, 3]", "gives [2], but s takes [3]"),
        ("scale=[]", "holds no values"),
        ("scael=1", "try: scale"),
        ("type=LIF", "--type"),
        ("metadata=1", "no field"),
        ("metadata//a=1", "cannot be a field's name"),
        ("metadata" + "/a" * 200 + "=1", "cannot be a field's name"),
        ('metadata/a="\\u0000"', "NUL"),
        ("metadata/group=1", "is a group"),
        ("metadata/group/n/inner=1", "is a value"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_assignments(assignment, cause):
    assert cause in set_on(scale(1, 2, metadata={"group": {"n": 1}}), assignment, expect=2).stderr


def test_a_field_is_set_once():
    with pytest.raises(nircli.NirError, match="set twice"):
        parse_assignments(["r=1", "r=2"])


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("new", "8", 8),
        ("new", "1e-3", 0.001),
        ("new", "true", True),
        ("new", "a=b, µs", "a=b, µs".encode()),
        ("new", "007", b"007"),
        ("new", '"@home"', b"@home"),
        ("new", '["a", "b"]', [b"a", b"b"]),
        ("release", "1.10", b"1.10"),
    ],
)
def test_metadata(name, text, expected):
    set_on(scale(1, 2, metadata={"release": "1.9"}), f"metadata/{name}={text}")
    new = np.asarray(field("m.nir", "s", f"metadata/{name}")).tolist()
    assert (type(new), new) == (type(expected), expected)


@pytest.mark.parametrize("saved", ["f4", "f8", ">f8", "i2", "fortran"])
def test_an_array_file_however_it_was_saved(saved):
    values = np.arange(16 * 12).reshape(16, 12)
    np.save(
        "w.npy", np.asfortranarray(values, "f4") if saved == "fortran" else values.astype(saved)
    )
    done = run("replace", fixture("snn_base"), "--node=0", "--set=weight=@w.npy", "-o", "out.nir")
    new = field("out.nir", "0", "weight")
    assert new.dtype == "f4" and np.array_equal(new, values)
    assert ("converted" in done.stdout) == (saved not in ("f4", "fortran"))


def test_an_array_file_of_many_blocks():
    values = np.random.default_rng(0).normal(size=(600, 600))
    np.save("w.npy", values)
    write("m.nir", chain(600, w={"type": "Linear", "weight": np.zeros((600, 600), "f4")}))
    run("replace", "m.nir", "--node=w", "--set=weight=@w.npy", "--in-place")
    assert np.array_equal(field("m.nir", "w", "weight"), values.astype("f4"))


class Unpickled:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_bad_array_files():
    np.save("pickled.npy", np.array([Unpickled(), Unpickled()]))
    np.save("complex.npy", np.ones(2, complex))
    np.save("whole.npy", np.ones(2))
    np.savez("archive.npz", scale=np.ones(2))
    Path("cut.npy").write_bytes(Path("whole.npy").read_bytes()[:-3])
    Path("text.npy").write_text("1 2")
    causes = {"pickled.npy": "pickle", "complex.npy": "complex128", "archive.npz": "zip archive"}
    causes |= {"cut.npy": "incomplete", "text.npy": "not a .npy", "absent.npy": "no such file"}
    for name, cause in causes.items():
        error = set_on(scale(1, 2), f"scale=@{name}", expect=2).stderr
        assert name in error and cause in error
    assert not Path("unpickled").exists()


@pytest.mark.filterwarnings("ignore")
def test_an_array_file_with_a_changed_byte_is_read_or_refused():
    np.save("whole.npy", np.ones(2))
    model, chance, outcomes = build(chain(2, s=scale(1, 2))), random.Random(0), set()
    for _ in range(200):
        data = bytearray(Path("whole.npy").read_bytes())
        data[chance.randrange(72)] = chance.choice(b"\0\x01\xff(),'{}:-09OUV ")
        Path("w.npy").write_bytes(data)
        try:
            outcomes.add(type(nircli.replace(model, "s", parse_assignments(["scale=@w.npy"]))))
        except nircli.NirError as error:
            outcomes.add(type(error))
    assert outcomes == {nircli.Graph, nircli.NirError}


def pieces(*words):
    return st.lists(st.sampled_from(words) | st.characters(), max_size=8).map("".join)


LISTS = st.recursive(
    st.integers() | st.floats() | st.sampled_from(["null", "true", '"a"', "{}"]),
    lambda inner: st.lists(inner, max_size=3).map(lambda items: f"[{','.join(map(str, items))}]"),
).map(str)
VALUES = LISTS | pieces(
    *[
        "[",
        "]",
        ",",
        '"',
        "@",
        "-",
        ".",
        "e",
        "0",
        "1",
        "99999999999",
        "nan",
        "same",
        "\\ud800",
        "~/",
    ],
    "\0",
    "\udc80",
)
FIELDS = [
    (node, name)
    for node, names in {
        "input": "shape metadata/new",
        "0": "weight bias stride padding groups input_shape",
        "2": "kernel_size padding",
        "3": "start_dim input_type",
        "5": "r",
    }.items()
    for name in names.split()
]


@pytest.fixture(scope="module")
def cnn():
    with nircli.load(fixture("sinabs_cnn")) as model:
        yield model


@settings(max_examples=200)
@given(st.sampled_from(FIELDS), VALUES)
def test_any_value_is_set_or_refused(cnn, place, text):
    node, name = place
    with contextlib.suppress(nircli.NirError):
        edited = nircli.replace(cnn, node, parse_assignments([f"{name}={text}"]))
        new = edited[node].fields[name]
        assert np.asarray(new).shape == new.shape
        assert all(edited[path] is cnn[path] for path in cnn if path != node)


@settings(max_examples=100)
@given(pieces("metadata", "/", ".", "=", "scale", "1", " ", "\0"))
def test_any_field_name_is_set_or_refused(text):
    model = build(chain(2, s=scale(1, 2)))
    with contextlib.suppress(nircli.NirError):
        values = parse_assignments([f"{text}=1"])
        assert set(nircli.replace(model, "s", values)["s"].fields) == {"scale", *values}


@settings(max_examples=120)
@given(
    pieces(
        *[
            "n0",
            "n1",
            "n2",
            "/",
            "*",
            "?",
            "[",
            "]",
            "!",
            "-",
            "\\",
            "type:",
            "id:",
            "LIF",
            "input",
        ],
        "\0",
        "\udc80",
    )
)
def test_any_selector_selects_or_is_refused(selector):
    model = build(random_model(random.Random(3)))
    for edit in (
        lambda: nircli.remove(model, selector, all=True, force=True),
        lambda: nircli.extract(model, selector, force=True),
        lambda: nircli.nest(model, selector, "inner", force=True),
        lambda: nircli.rewire(model, "n0", selector, force=True),
        lambda: nircli.rename(model, selector, selector),
    ):
        try:
            edited = edit()
        except nircli.NirError as error:
            assert error.hint
        else:
            assert all(end in edited for edge in edited.all_edges() for end in edge)


@pytest.mark.parametrize(
    ("assignment", "expected"),
    [
        ("scale*=10", [10, 20]),
        ("scale /= 4", [0.25, 0.5]),
        ("scale+=1", [2, 3]),
        ("scale-=-1e1", [11, 12]),
    ],
)
def test_arithmetic_works_on_each_nodes_own_values(assignment, expected):
    write("m.nir", chain(2, a=scale(1, 2), b=scale(5, 5)))
    run("replace", "m.nir", "--node", "type:Scale", "--all", "--set", assignment, "--in-place")
    run("show", "m.nir", "a", "--field", "scale", "-o", "a.npy")
    assert (np.load("a.npy").tolist(), np.load("a.npy").dtype) == (expected, "f4")


@pytest.mark.parametrize(
    ("dtype", "assignment"),
    [
        *(
            ("f4", each)
            for each in (
                "scale/=0",
                "scale*=1e60",
                "scale*=1e-60",
                "scale*=x",
                "scale*=nan",
                "metadata/note*=2",
            )
        ),
        *(("i1", each) for each in ("scale/=2", "scale*=100")),
    ],
)
def test_arithmetic_that_the_field_cannot_take(dtype, assignment):
    write("m.nir", chain(2, a=scale(1, 2, dtype=dtype, metadata={"note": "text"})))
    assert (
        "try:"
        in run("replace", "m.nir", "--node", "a", "--set", assignment, "--dry-run", expect=2).stderr
    )
