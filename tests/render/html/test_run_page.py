"""The page of a run, and the behaviour part of a diff's page, in each browser."""

import numpy as np
import pytest

import nircli
from nircli.render.html.page import diff_page
from nircli.render.html.run_page import run_page
from tests.support.command import run
from tests.support.memory import build
from tests.support.models import FIXTURES, chain, fixture, lif, linear
from tests.support.pictures import AWKWARD_NAMES, shown

DIGITS = {"input": FIXTURES / "test.npz", "labels": FIXTURES / "labels.npy"}


@pytest.fixture(scope="module")
def digits():
    return nircli.run(fixture("digits"), **DIGITS)


def wire(size):
    return build(chain(size, fc=linear(np.eye(size))))


def test_the_mistakes_are_counted_and_lead_to_their_samples(reader, digits):
    reader.open(run_page(digits))
    counts = [int(text or 0) for text in reader.texts(".hit, .miss")]
    assert counts == digits.confusion.ravel().tolist()
    wrong = np.flatnonzero(digits.labels != digits.answers[:, 0])
    assert sorted(map(int, reader.texts(".numbers > *"))) == wrong.tolist()
    link = reader.all(".numbers a")[1]
    number = int(link.text)
    link.click()
    label, answer = digits.labels[number], digits.answers[number, 0]
    heading = f"Sample {number} wrong label {label}, answer {answer}"
    assert reader.texts(".card:target [open] h2")[0].strip() == heading
    assert {"spike", "threshold"} <= set(reader.texts(".card:target .legend span"))
    assert "as trained in snnTorch" in reader.texts(".note")[0]


def test_rarer_mistakes_are_folded_and_none_is_lost(reader):
    found = nircli.run(fixture("digits"), DIGITS["input"], labels=np.arange(360) % 10)
    reader.open(run_page(found))
    counts = [int(text.split()[0]) for text in reader.texts(".wrong-samples li > small")]
    assert sum(counts) == round(360 * (1 - found.accuracy)) and counts == sorted(counts)[::-1]
    assert reader.texts(".wrong-samples summary") == [f"{sum(counts[9:])} more samples"]


def test_a_run_fits_a_phone(reader, digits):
    reader.use_a_phone()
    reader.open(run_page(digits))
    assert reader.value("document.documentElement.scrollWidth") <= 380
    assert min(box["height"] for box in reader.boxes(".numbers a, summary")) >= 44


def test_the_sample_asked_for_is_first_and_open(reader):
    flags = "--input", DIGITS["input"], "--sample", "17", "--format", "html"
    reader.open(run("run", fixture("digits"), *flags).stdout)
    assert reader.texts("[open] .title")[0] == "Sample 17"


def test_silent_neurons_are_listed_and_a_cut_trace_says_so(reader):
    gains = np.array([0, 0, 0, 9, 0, 9.0])
    model = build(chain(6, fc=linear(np.diag(gains)), n=lif(6, r=20)))
    reader.open(run_page(nircli.run(model, steps=1000, samples=2)))
    assert "Silent neurons, which never fire: 0–2, 4" in reader.texts(".sentence")
    assert "n: membranes cut to 500 of 1,000 steps: 0–499" in reader.texts("figcaption")


@pytest.mark.parametrize(
    ("steps", "decode", "reason"),
    [
        ([[3, 1, 0]], "sum", "Class 0 scored 3, and the label, class 1, scored 1."),
        ([[2, 2, 0]], "sum", "Class 0 and the label, class 1, both scored 2. A tie goes to"),
        ([[0, 0, 0]], "sum", "Every class scored 0 throughout"),
        ([[0, 4, 1]], "max", "Class 1 scored 4, and class 2 scored 1."),
        ([[0, 0, 0], [0, 0, 1], [0, 5, 0]], "first", "Class 2 fired first, by step 1."),
    ],
)
def test_a_sample_says_why_it_got_its_answer(steps, decode, reason):
    data = np.array(steps, "f4")[:, None]
    found = nircli.run(wire(3), data, labels=[1], decode=decode, time_first=True)
    assert reason in run_page(found)


def test_data_that_changed_after_the_run_is_noticed():
    data = np.array([[[3, 1, 0]]] * 2, "f4")
    found = nircli.run(wire(3), data)
    data[..., 2] = 9
    assert "its data has changed since the run" in run_page(found)


def test_many_classes_and_many_layers_keep_the_page_small(reader):
    rng = np.random.default_rng(0)
    layers = {f"n{number}": lif(300, r=200) for number in range(50)}
    data = rng.random((20, 8, 300)) < 0.3
    found = nircli.run(build(chain(300, **layers)), data, labels=rng.integers(300, size=8))
    page = run_page(found)
    reader.open(page)
    assert len(reader.all("#confusion img")) == 1 and len(page) < 1_000_000
    assert "leaves out 21 layers" in reader.texts(".cut")[0]


def test_names_stay_text(reader):
    names = AWKWARD_NAMES[:6]
    reader.open(run_page(nircli.run(build(chain(2, **{name: lif(2) for name in names})))))
    assert set(map(shown, names)) <= set(reader.texts(".title"))
    assert len(reader.all("script")) == 1 and reader.all(":not(.area) > img") == []


def test_a_behaviour_chart_shows_the_sample_of_its_heading_and_has_a_key(reader):
    a, b = (nircli.load(fixture(name)) for name in ("digits", "digits_retrained"))
    report = nircli.diff(a, b, **DIGITS)
    reader.open(diff_page([report]))
    named = [text.split()[-1] for text in reader.texts(".behaviour summary .caption")]
    drawn = [text.split()[-1] for text in reader.texts(".behaviour figcaption")]
    assert named == drawn and len(set(named)) == 2
    key = reader.texts(".behaviour .legend span")
    assert key[1:3] == ["only in A (digits.nir)", "only in B (digits_retrained.nir)"]
    assert key[3].startswith("the first difference: step ")
