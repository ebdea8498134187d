"""How far tensors moved, against numpy, and how each format says so."""

import re

import h5py
import numpy as np
import pytest

import nircli
from tests.support.command import run
from tests.support.models import chain, fixture, linear, port, scale, write
from tests.support.system import WINDOWS


def change_of(old, new, **options):
    a, b = (
        write(f"{name}.nir", chain(len(w), fc={"type": "Linear", "weight": w}), compression="gzip")
        for name, w in (("a", old), ("b", new))
    )
    (change,) = nircli.diff(a, b, **options).to_dict()["changes"]
    return change


@pytest.mark.parametrize(
    ("dtype", "size"),
    [("f4", 1), ("f4", 1e-30), ("f4", 1e30), ("f8", 1e200), ("i1", 30), ("f2", 1)],
)
@pytest.mark.parametrize("rows", [slice(None), slice(3)])
def test_the_figures_are_of_the_whole_tensor(dtype, size, rows):
    rng = np.random.default_rng(0)
    old = (rng.uniform(-1, 1, (900, 700)) * size).astype(dtype)
    new = old.copy()
    new[rows] += (rng.uniform(-1, 1, new[rows].shape) * size).astype(dtype)
    change = change_of(old, new)
    a, b = (each.ravel().astype("f8") / size for each in (old, new))
    assert change["relative"] == pytest.approx(np.linalg.norm(b - a) / np.linalg.norm(a), rel=1e-3)
    assert change["cosine"] == pytest.approx(
        a @ b / np.linalg.norm(a) / np.linalg.norm(b), abs=1e-4
    )


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [(0, 1, (None, None)), (1, 0, (1, None)), (1, np.nan, (None, None)), (1, -1, (2, -1))],
)
def test_figures_without_meaning_are_null(old, new, expected):
    change = change_of(np.full((2, 2), old, "f4"), np.full((2, 2), new, "f4"))
    assert (change["relative"], change["cosine"]) == expected


@pytest.mark.parametrize("kept", [0, 0.7])
def test_grids_after_scaling_and_pruning(kept):
    weight = np.random.default_rng(0).normal(size=(40, 40))
    mask = np.abs(weight) > kept
    whole, grid = (
        change_of(weight, np.rint(weight * 31) * mask),
        change_of(weight, np.rint(weight * 8) / 8 * mask),
    )
    assert (whole["pattern"], whole["factor"]) == ("quantised", 31)
    assert (grid["pattern"], grid["step"]) == ("quantised", 0.125)
    other = np.random.default_rng(1).normal(size=(40, 40))
    assert "pattern" not in change_of(weight, np.rint(other * 31) * mask)


def test_levels_too_far_apart_to_count():
    assert (
        change_of(np.array([[1e300, 2e-300, 1e-301]]), np.array([[1e300, 1e-300, 0]]))["count"] == 2
    )


@pytest.mark.parametrize(
    "form", ["text", "markdown", "github", "junit", "html", "svg", "dot", "mermaid"]
)
def test_every_format_names_what_moved_most(form):
    a = write("a.nir", chain(2, slight=scale(1, 2), great=scale(1, 2)))
    b = write("b.nir", chain(2, slight=scale(1, 2.1), great=scale(2, 5)))
    said = run("diff", a, b, "--format", form, expect=1).stdout
    assert re.search(r"(?is)moved most.{1,300}?scale\D{1,120}141", said)
    assert nircli.diff(a, b).to_dict()["moved_most"][0] == {"node": "great", "field": "scale"}


def test_annotations_put_the_worst_first_and_count_the_rest():
    # Windows allows no control character in a file's name.
    name = ".nir" if WINDOWS else "\x1b.nir"
    a, b = (
        write(f"{k}{name}", chain(2, **{f"n{n}": scale(1, 1 + k * n) for n in range(1, 15)}))
        for k in (0, 1)
    )
    notice, first, *rest = run("diff", a, b, "--format", "github", expect=1).stdout.splitlines()
    assert "4 more errors" in notice and "n14:" in first and "\x1b" not in "".join(rest)


def test_a_cast_is_close_down_to_zero_but_a_change_is_not():
    values = np.array([1, 3e-6, 1e-7, 1e-9], "f4")
    old = write("a.nir", chain(4, s=scale(*values)))
    for shift, is_same in ((0, True), (2e-7, False)):
        new = write("b.nir", chain(4, s=scale(*values + shift, dtype="f2")))
        assert nircli.diff(old, new, close=True, ignore="dtype").same == is_same


@pytest.mark.parametrize("size", [1, 50_000])
def test_enums_compare_by_label(size):
    def model(name, value, **labels):
        mode = np.full(size, value, h5py.enum_dtype(labels, "i1"))
        return write(name, chain(1, s=scale(1, metadata={"reset": mode})))

    a, b = model("a.nir", 0, zero=0, subtract=1), model("b.nir", 0, subtract=0, zero=1)
    assert '"zero" → "subtract"' in run("diff", a, b, "--ignore", "dtype", expect=1).stdout
    run("diff", a, model("c.nir", 0, subtract=1, zero=0))


@pytest.mark.parametrize("name", ["sub", "other"])
def test_flattening_keeps_a_port_that_contradicts_its_neighbours(name):
    sound, odd = (chain(2, fc=linear(np.eye(2))) for _ in range(2))
    odd["nodes"]["output"] = port("Output", 7)
    a, b = write("a.nir", chain(2, sub=sound)), write("b.nir", chain(2, **{name: odd}))
    assert not nircli.diff(a, b, flatten=True, by="structure").same
    assert nircli.diff(b, b, flatten=True).same


def test_an_added_node_shows_its_values():
    said = run("diff", fixture("before"), fixture("after"), expect=1).stdout
    assert "tau 0.001  r 10" in said
