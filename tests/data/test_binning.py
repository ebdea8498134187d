"""Which step an event counts in, against exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest

from nircli.data import binning
from nircli.data.options import bin_seconds, exact_bin
from tests.support.data import refusal

BINS = ["1us", "7us", "0.1ms", "1ms", "3ms", "10ms", "14ms", "0.35s"]


def near_edges(width, last):
    """Return whole microseconds on the edges of steps, and just before and after."""
    step = int(width * 10**6)
    edges = np.random.default_rng(0).integers(1, last // step, 3000) * step
    return np.concatenate([edges - 1, edges, edges + 1])


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("10ms", 0.01), ("0.02s", 0.02), ("500us", 5e-4), ("500 µs", 5e-4), (".5e-1MS", 5e-5)],
)
def test_spellings_of_a_bin(text, seconds):
    assert bin_seconds(text) == seconds


@pytest.mark.parametrize(
    "text", ["0ms", "soon", "-1ms", "10", 0.01, "", "1e999s", "nanms", "1,5ms"]
)
def test_bad_bins(text):
    assert "--bin" in refusal(text, by=bin_seconds)


@pytest.mark.parametrize("text", [*BINS, "2.5us", "333.333us"])
@pytest.mark.parametrize("dtype", ["i8", "u4", ">u8", "f8"])
def test_microseconds_are_divided_exactly(text, dtype):
    width = exact_bin(text) * 10**6
    times = near_edges(exact_bin(text), 10**9)
    expected = [int(time) // width for time in times]
    assert binning.steps_of(times.astype(dtype), width).tolist() == expected


@pytest.mark.parametrize("text", BINS)
@pytest.mark.parametrize(("dtype", "last"), [("f8", 10**9), ("f4", 4 * 10**6)])
@pytest.mark.parametrize("steps_of", [binning.steps_of, binning.steps_of_recorded])
def test_whole_microseconds_in_seconds(steps_of, dtype, last, text):
    width = exact_bin(text)
    times = near_edges(width, last)
    found = steps_of((times / 1e6).astype(dtype), width)
    assert (found == times // int(width * 10**6)).all()


@pytest.mark.parametrize("text", BINS[2:])
def test_a_float16_counts_as_it_stands(text):
    times = np.arange(0x4000, dtype="u2").view("f2")
    expected = [Fraction(float(time)) // exact_bin(text) for time in times]
    assert binning.steps_of(times, exact_bin(text)).tolist() == expected


@pytest.mark.parametrize("dt", [1e-4, 1e-3, 0.003, 0.01, 0.1, 1 / 3000])
def test_recorded_times_that_were_worked_out_from_steps(dt):
    steps, short = np.arange(20_000), np.float32(dt)
    products = [steps * dt, (steps * dt).astype("f4"), steps.astype("f4") * short]
    for times in (*products, steps * np.float64(short)):
        assert (binning.steps_of_recorded(times, binning.exact_seconds(dt)) == steps).all()


def test_a_recorded_event_just_before_an_edge():
    for dtype in ("f4", "f8"):
        times = np.array([9.999995, 10], dtype)
        assert binning.steps_of_recorded(times, Fraction(1, 1000)).tolist() == [9999, 10000]


def test_huge_times_do_not_wrap_around():
    for times in (np.array([2**63 - 1]), np.array([2**64 - 1], "u8"), np.array([1e308])):
        for width in (Fraction(1000), Fraction(1, 3)):
            assert binning.steps_of(times, width) == binning.LAST_STEP
