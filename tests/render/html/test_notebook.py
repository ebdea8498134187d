"""Several results in one page, as a notebook holds them."""

import pytest
from selenium.webdriver.support.wait import WebDriverWait

import nircli
from tests.support.memory import build
from tests.support.models import fixture
from tests.support.pictures import AWKWARD_NAMES, named_chain, shown


def notebook(*results, colour="black"):
    cells = "".join(result._repr_html_() for result in results)
    head = '<meta charset="utf-8"><link rel="icon" href="data:,">'
    return f'<!doctype html>{head}<body style="color:{colour}"><h1>Notes</h1>{cells}'


def enter(reader, number):
    reader.browser.switch_to.default_content()
    reader.browser.switch_to.frame(reader.all("iframe")[number])


@pytest.fixture
def reader(reader):
    yield reader
    reader.browser.switch_to.default_content()


def test_views_leave_the_page_and_each_other_alone(reader):
    report = nircli.diff(fixture("before"), fixture("after"))
    reader.open(notebook(report, report))
    address = reader.browser.current_url
    assert reader.all("h1")[0].value_of_css_property("font-size") == "32px"
    assert not any(text.is_displayed() for text in reader.all("pre"))
    enter(reader, 0)
    reader.all(".ranking a")[0].click()
    assert reader.texts(".card:focus .title") == ["5 → 7"]
    enter(reader, 1)
    assert reader.all(".box.current") == [] and reader.value("scrollY") == 0
    assert reader.browser.current_url == address


def test_a_frame_is_as_tall_as_its_content_up_to_a_limit(reader):
    reader.open(notebook(nircli.check(build(named_chain("a"))), nircli.load(fixture("after"))))
    WebDriverWait(reader.browser, 20).until(lambda _: reader.boxes("iframe")[0]["height"] < 500)
    assert reader.boxes("iframe")[1]["height"] == 720


@pytest.mark.parametrize("colour", ["black", "white"])
def test_a_view_takes_the_theme_of_the_notebook(reader, colour):
    reader.open(notebook(nircli.load(fixture("before")), colour=colour))
    enter(reader, 0)
    assert reader.is_dark() == (colour == "white")


def test_names_stay_text(reader):
    names = [*AWKWARD_NAMES, "'></iframe></pre><script>alert(1)</script>"]
    graph = build(named_chain(names))
    reader.open(notebook(graph, nircli.check(graph, forbid="Scale")))
    assert reader.all("script, img") == [] and len(reader.all("iframe")) == 2
    assert all(shown(name) in reader.texts("pre")[0] for name in names)
    enter(reader, 0)
    assert set(map(shown, names)) <= set(reader.texts(".title"))
    enter(reader, 1)
    assert len(reader.all("script")) == 1 and names[-1] in reader.texts(".terminal")[0]
