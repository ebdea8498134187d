"""Makes a drawing smaller by folding runs of boxes into one. Changes stay in view longest."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from nircli.render.pictures.parts import (
    UNMARKED,
    Arrow,
    Drawing,
    DrawnNode,
    Form,
    Status,
    every_box,
    legible,
)
from nircli.render.wording import counted

_SHORTEST_RUN = 4
_SMALL_ENOUGH = 12
_MOST_BOXES = 200
_MOST_ARROWS = 400


def with_unchanged_runs_folded(drawing: Drawing) -> Drawing:
    """Fold each long run of connected boxes that are unchanged, and not next to a change."""
    if len(drawing.by_key) <= _SMALL_ENOUGH:
        return drawing
    ports = [box.key for box in drawing.boxes if box.form is Form.PORT]
    return _Folder(drawing, {*_by_importance(drawing), *ports}, is_forced=False).result()


def folded_to_fit(drawing: Drawing, fits: Callable[[Drawing], bool]) -> Drawing:
    """Fold as much of the drawing as needed for it to be readable and to satisfy `fits`."""

    def is_fine(candidate: Drawing) -> bool:
        is_small = len(candidate.by_key) <= _MOST_BOXES and len(candidate.arrows) <= _MOST_ARROWS
        return is_small and fits(candidate)

    if is_fine(drawing):
        return drawing
    ends = [drawing.boxes[0].key, drawing.boxes[-1].key]
    ranked = list(dict.fromkeys([*ends, *_by_importance(drawing), *drawing.by_key]))
    drawing = replace(drawing, captions=(*drawing.captions, "Too large to draw in full."))
    kept = min(len(ranked), _MOST_BOXES // 2)
    while True:
        smaller = _Folder(drawing, set(ranked[:kept]), is_forced=True).result()
        if not kept or is_fine(smaller):
            return smaller
        kept = kept * 2 // 3


def _by_importance(drawing: Drawing) -> list[str]:
    """Return the keys worth showing: changes of structure, other changes, and their neighbours."""
    marked = {key for key, box in drawing.by_key.items() if box.status not in UNMARKED}
    structural = {key for key in marked if drawing.by_key[key].status is not Status.CHANGED}
    neighbours = set()
    for arrow in drawing.arrows:
        ends = {arrow.source, arrow.target}
        if arrow.status not in UNMARKED:
            structural |= ends
        if ends & marked:
            neighbours |= ends
    ranked = []
    for group in (structural, marked, neighbours):
        ranked += [key for key in drawing.by_key if key in group]
    return ranked


class _Folder:
    """Folds the boxes that are not `kept`. Unless forced, it folds only long, connected runs.

    A run is consecutive in dataflow order, so that a fold never turns a straight path into a loop.
    """

    def __init__(self, drawing: Drawing, kept: set[str], is_forced: bool) -> None:
        self._drawing = drawing
        self._kept = kept
        self._is_forced = is_forced
        self._producers: dict[str, list[str]] = {key: [] for key in drawing.by_key}
        for arrow in drawing.arrows:
            self._producers[arrow.target].append(arrow.source)
        for box in reversed(drawing.by_key.values()):
            if any(inner.key in kept for inner in box.contents):
                kept.add(box.key)
        self._fold_of: dict[str, str] = {}

    def result(self) -> Drawing:
        boxes = tuple(self._level(self._drawing.boxes))
        arrows: dict[Arrow, None] = {}
        for arrow in self._drawing.arrows:
            source, target = (self._fold_of.get(end, end) for end in arrow[:2])
            if (source, target) == arrow[:2]:
                arrows[arrow] = None
            elif source != target:
                arrows[Arrow(source, target, arrow.status, closes_loop=arrow.closes_loop)] = None
        return replace(self._drawing, boxes=boxes, arrows=tuple(arrows))

    def _level(self, boxes: Sequence[DrawnNode]) -> Iterator[DrawnNode]:
        for run in self._runs(boxes):
            if self._is_forced:
                is_folded = len(run) > 1 or (run[0].contents and run[0].key not in self._kept)
            else:
                is_folded = len(run) >= _SHORTEST_RUN
            if is_folded:
                yield self._fold(run)
            else:
                for box in run:
                    yield replace(box, contents=tuple(self._level(box.contents)))

    def _runs(self, boxes: Sequence[DrawnNode]) -> Iterator[list[DrawnNode]]:
        run: dict[str, DrawnNode] = {}
        for box in boxes:
            is_joined = self._is_forced or any(key in run for key in self._producers[box.key])
            if run and (box.key in self._kept or not is_joined):
                yield list(run.values())
                run = {}
            if box.key in self._kept:
                yield [box]
            else:
                run[box.key] = box
        if run:
            yield list(run.values())

    def _fold(self, run: list[DrawnNode]) -> DrawnNode:
        key = run[0].key
        self._fold_of |= dict.fromkeys((box.key for box in every_box(run)), key)
        hidden = tuple(inner for box in run for inner in box.hidden or [box])
        tally = Counter(box.status for box in every_box(hidden))
        span = " … ".join(legible(box.name, 20) for box in dict.fromkeys((hidden[0], hidden[-1])))
        statuses = [each for each in Status if tally[each] and each is not Status.PLAIN]
        counts = ", ".join(f"{tally[each]:,} {each}" for each in statuses)
        name = counted(tally.total(), "node" if self._is_forced or counts else "unchanged node")
        status = hidden[0].status if len(tally) == 1 else Status.PLAIN
        return DrawnNode(
            key, hidden[0].path, name, (span, counts), status, Form.FOLD, hidden=hidden
        )
