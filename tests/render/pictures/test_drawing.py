import random
from collections import Counter

import pytest

from nircli.compare.diff import diff_graphs, diff_paired
from nircli.compare.options import ChangeClass
from nircli.render.pictures import drawing as drawings
from nircli.render.pictures.drawing import diff_drawing, model_drawing
from nircli.render.pictures.parts import Status
from nircli.storage.reader import read_graph
from tests.support.memory import build
from tests.support.models import chain, graph, lif, scale, write
from tests.support.pictures import compared, tangle


def edges_drawn(drawing, without=None):
    path = {key: box.path for key, box in drawing.by_key.items()}
    arrows = (arrow for arrow in drawing.arrows if arrow.status is not without)
    return Counter((path[a.source], path[a.target]) for a in arrows for _ in range(a.copies))


def nodes_drawn(drawing, without=None):
    boxes = drawing.by_key.values()
    return sorted(box.path for box in boxes if box.status not in (without, Status.MISSING))


def headings(drawing):
    return [box.lines[0] for box in drawing.by_key.values()]


def test_a_model_is_drawn_with_exactly_its_nodes_and_edges():
    for seed in range(100):
        model = build(tangle(random.Random(seed), 8))
        drawing = model_drawing(model)
        assert nodes_drawn(drawing) == sorted(model)
        assert edges_drawn(drawing) == Counter(model.all_edges())


def test_a_diff_holds_both_models(monkeypatch):
    monkeypatch.setattr(drawings, "with_unchanged_runs_folded", lambda drawing: drawing)
    for seed in range(200):
        rng = random.Random(seed)
        report = compared(tangle(rng, 6), tangle(rng, 6))
        drawing = diff_drawing(report)
        for model, other_side in ((report.a, Status.ADDED), (report.b, Status.REMOVED)):
            assert nodes_drawn(drawing, without=other_side) == sorted(model)
            assert edges_drawn(drawing, without=other_side) == Counter(model.all_edges())


def test_edge_order_does_not_change_the_drawing():
    model = tangle(random.Random(3), 12)
    reordered = {**model, "edges": model["edges"][::-1]}
    assert model_drawing(build(model)).arrows == model_drawing(build(reordered)).arrows


def test_each_kind_of_change_has_its_sign():
    a = build(chain(1, gone=scale(1), old=scale(1), tuned=scale(1), retyped=scale(1)))
    b = build(chain(1, new=scale(1), tuned=scale(2), retyped=lif(1), fresh=scale(1)))
    pairs = {name: name for name in ("input", "tuned", "retyped", "output")} | {"old": "new"}
    drawing = diff_drawing(diff_paired(a, b, pairs))
    expected = ["input", "− gone", "old → new", "~ tuned", "~ retyped", "+ fresh", "output"]
    assert headings(drawing) == expected
    assert drawing.boxes[3].lines[1:] == ["Scale 1", "scale"]
    assert drawing.boxes[4].lines[2].startswith("was Scale")
    assert Counter(arrow.label for arrow in drawing.arrows) == {"+": 3, "−": 3, "": 2}


def test_what_is_ignored_is_not_marked():
    a, b = chain(1, gone=scale(1)), chain(1, fresh=scale(1))
    drawing = diff_drawing(compared(a, b, ignore=frozenset({ChangeClass.STRUCTURE})))
    assert headings(drawing) == ["input", "fresh", "output"]
    assert drawing.boxes[1].lines[-1] == "added, but ignored"
    assert not any(arrow.label for arrow in drawing.arrows)


def test_marks_reach_into_subgraphs():
    model = build(chain(1, outer=chain(1, inner=scale(1))))
    drawing = model_drawing(model, {"outer/inner"}, {("outer/input", "outer/inner")})
    assert headings(drawing) == ["input", "outer", "input", "* inner", "output", "output"]
    assert edges_drawn(drawing, without=Status.PLAIN) == {("outer/input", "outer/inner"): 1}


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (scale(1), scale(2), ["~ /"]),
        (scale(1), chain(1), ["− /", "+ /", "+ input", "+ output"]),
        (graph({}, []), scale(1), ["+ /"]),
        (graph({}, []), graph({}, []), []),
        (chain(1), chain(1) | {"metadata": {"dt": 1}}, ["~ /", "input", "output"]),
    ],
)
def test_bare_and_empty_roots(a, b, expected):
    with read_graph(write("a.nir", a)) as old, read_graph(write("b.nir", b)) as new:
        assert headings(diff_drawing(diff_graphs(old, new))) == expected
