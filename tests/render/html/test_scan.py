from itertools import product

import numpy as np
import pytest

from nircli.compare.options import EXACT, Tolerance
from nircli.model import blocks
from nircli.model.tensor import ArrayTensor
from nircli.render.html import scan as scanning

pytestmark = pytest.mark.filterwarnings("error")


def change_map(old, new, tolerance, most_rows):
    return scanning.Scan([old, new], most_rows, tolerance).finished()[1]


def histogram(tensors):
    return scanning.histogram([scanning.Scan([each], 1).finished()[0][0] for each in tensors])


class Chunked(ArrayTensor):
    """Chunks make boxes that cut across every axis."""

    chunks = property(lambda self: (3,) * self.ndim)

    def read(self, box=None):
        assert box is not None, "a tensor was read whole"
        return super().read(box)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 40)
    monkeypatch.setattr("nircli.model.tensor._MOST_VALUES_READ_AT_ONCE", 0)


@pytest.mark.parametrize("shape", [(5,), (300,), (7, 5), (41, 33), (9, 4, 5, 7), (50, 1)])
def test_a_heat_map_agrees_with_a_loop_over_the_values(shape):
    rng = np.random.default_rng(0)
    old = rng.normal(size=shape)
    new = old + rng.normal(size=shape) * (rng.random(shape) < 0.3)
    found = change_map(Chunked(old), Chunked(new), EXACT, most_rows=8)
    gaps = np.abs(new - old).reshape(shape[0] if len(shape) > 1 else 1, -1)
    rows, columns = gaps.shape
    height, width = min(rows, 8), min(columns, 16)
    expected = np.zeros((height, width))
    for row, column in product(range(rows), range(columns)):
        cell = row * height // rows, column * width // columns
        expected[cell] = max(expected[cell], gaps[row, column])
    assert (found.rows, found.columns) == (rows, columns)
    np.testing.assert_array_equal(found.cells, expected)


@pytest.mark.parametrize(
    ("old", "new", "tolerance", "expected"),
    [
        ([np.nan, np.inf, 0.0, 1], [np.nan, np.inf, -0.0, np.nan], EXACT, [0, 0, 0, np.inf]),
        ([1.0, 1.0], [1.25, 3.0], Tolerance(atol=0.5), [0, 2]),
        ([2**62, 5], [2**62 + 1, 5], EXACT, [1, 0]),
        (np.uint8([0, 255]), np.uint8([255, 0]), EXACT, [255, 255]),
        ([True, False], [True, True], EXACT, [0, 1]),
    ],
)
def test_a_heat_map_lights_what_the_diff_counts(old, new, tolerance, expected):
    found = change_map(ArrayTensor(old), ArrayTensor(new), tolerance, most_rows=8)
    assert found.cells.tolist() == [expected]


def test_the_most_negative_integer_has_a_magnitude():
    assert scanning.Scan([ArrayTensor(np.int8([-128, 3]))], 8).finished()[1].cells.tolist() == [
        [128, 3]
    ]


def test_histograms_agree_with_numpy():
    rng = np.random.default_rng(0)
    arrays = rng.normal(size=(30, 40)), rng.uniform(-5, 1, size=500)
    found = histogram([Chunked(array) for array in arrays])
    assert (found.low, found.high) == (arrays[1].min(), arrays[0].max())
    for counts, array in zip(found.counts, arrays, strict=True):
        expected, _ = np.histogram(array, len(counts), (found.low, found.high))
        np.testing.assert_array_equal(counts, expected)


def test_integer_bins_hold_equally_many_integers():
    (counts,) = histogram([ArrayTensor(np.tile(np.arange(-128, 128, dtype="i1"), 5))]).counts
    assert len(set(counts[:-1])) == 1


@pytest.mark.parametrize(
    "values",
    [
        [-1.7e308, 1.7e308],
        [0.0, 5e-324],
        [1.0, 1.0],
        [1.0, np.nan, np.inf, 2.0],
        np.float16([-65504, 65504]),
        np.int64([-(2**63), 2**63 - 1]),
        np.uint64([2**64 - 1, 2**64 - 2]),
        [True, False],
    ],
)
def test_extreme_values_are_each_counted_once(values):
    (counts,) = histogram([ArrayTensor(values)]).counts
    assert counts.sum() == 2


def test_no_finite_value_gives_no_histogram():
    assert histogram([ArrayTensor([np.nan, np.inf])]) is None


def test_a_large_tensor_is_sampled_but_keeps_its_outlier(monkeypatch):
    monkeypatch.setattr(scanning, "_MOST_BINNED", 100)
    values = np.r_[np.random.default_rng(0).random(998), 50, 0]
    found = histogram([Chunked(values)])
    assert found.is_sampled and found.counts[0][-1] and found.summaries[0].zeros == 1
