"""What a classifier gets wrong: its confusion matrix, and its wrong samples."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from nircli.model.tensor import Array
from nircli.render.html.charts import (
    BLUE,
    ORANGE,
    Chart,
    Key,
    block_sums,
    downwards,
    index_axis,
    shaded_image,
)
from nircli.render.wording import percent

# With more classes, the matrix is an image and not a table of numbers.
_MOST_CLASSES_IN_A_TABLE = 20
_IMAGE_SIDE = 250
_MOST_MISTAKES, _MOST_SAMPLES_OF_A_MISTAKE = 100, 20


class Cell(NamedTuple):
    """A count in the table. `strength` is its colour's opacity, in percent."""

    samples: int
    is_right: bool
    strength: int


class ConfusionRow(NamedTuple):
    cells: list[Cell]
    accuracy: str


class Mistake(NamedTuple):
    """The samples of one label that got one wrong answer. Only the first are `listed`."""

    label: int
    answer: int
    samples: int
    listed: list[int]


class Mistakes(NamedTuple):
    table: list[ConfusionRow]
    chart: Chart | None
    wrong_samples: int
    commonest: list[Mistake]
    samples_of_rarer: int


def mistakes_of(labels: Array, answers: Array, confusion: Array | None) -> Mistakes:
    groups = defaultdict(list)
    wrong = np.flatnonzero(labels != answers)
    pairs = zip(labels[wrong].tolist(), answers[wrong].tolist(), strict=True)
    for sample, pair in zip(wrong.tolist(), pairs, strict=True):
        groups[pair].append(sample)
    ranked = sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))
    commonest = [
        Mistake(label, answer, len(samples), samples[:_MOST_SAMPLES_OF_A_MISTAKE])
        for (label, answer), samples in ranked[:_MOST_MISTAKES]
    ]
    table, chart = [], None
    if confusion is not None and len(confusion) <= _MOST_CLASSES_IN_A_TABLE:
        table = _table(confusion)
    elif confusion is not None:
        chart = _chart(confusion)
    rest = len(wrong) - sum(mistake.samples for mistake in commonest)
    return Mistakes(table, chart, len(wrong), commonest, rest)


def _table(confusion: Array) -> list[ConfusionRow]:
    """Right and wrong answers each have their own scale, so that a few mistakes still show."""
    most_right = int(confusion.diagonal().max())
    most_wrong = int((confusion - np.diag(confusion.diagonal())).max())
    rows = []
    for label, counts in enumerate(confusion.tolist()):
        cells = []
        for answer, count in enumerate(counts):
            most = most_right if answer == label else most_wrong
            strength = round(15 + 45 * count / most) if count else 0
            cells.append(Cell(count, answer == label, strength))
        rows.append(ConfusionRow(cells, percent(counts[label], sum(counts)) if any(counts) else ""))
    return rows


def _chart(confusion: Array) -> Chart:
    diagonal = np.diag(confusion.diagonal())
    right, side = block_sums(diagonal, _IMAGE_SIDE)
    wrong, _ = block_sums(confusion - diagonal, _IMAGE_SIDE)
    is_wrong = wrong > right
    amounts = np.where(is_wrong, wrong / (wrong.max() or 1), right / (right.max() or 1))
    classes = len(amounts) * side
    return Chart(
        "",
        index_axis("answer", 0, classes),
        downwards(index_axis("label", 0, classes)),
        [Key(BLUE, f"right, up to {right.max():,}"), Key(ORANGE, f"wrong, up to {wrong.max():,}")],
        shaded_image(amounts, [BLUE, ORANGE], is_wrong.astype(int)),
        height=_IMAGE_SIDE,
        width=_IMAGE_SIDE,
        remark=f"a cell sums {side} × {side} classes" if side > 1 else "",
    )
