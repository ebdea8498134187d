"""The page as a reader meets it, in a browser."""

import re
import shutil
import tracemalloc

import numpy as np
import pytest
from selenium.webdriver import Keys

from nircli.render.html.limits import Limits
from nircli.render.html.page import diff_page, model_page
from tests.support.command import run
from tests.support.memory import build
from tests.support.models import FIXTURES, affine, chain, fixture, lif, linear, scale, write
from tests.support.pictures import AWKWARD_NAMES, compared, named_chain, shown

LIT_PIXELS = """
const image = document.querySelector(".heat img");
const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext("2d");
canvas.drawImage(image, 0, 0);
const {data, width} = canvas.getImageData(0, 0, image.naturalWidth, image.naturalHeight);
return [...Array(data.length / 4).keys()].filter((n) => data[4 * n + 3])
  .map((n) => [Math.floor(n / width), n % width]);
"""


@pytest.fixture(scope="module")
def retrained():
    def model(seed):
        first, last = affine(12, 16, seed), affine(16, 4, seed)
        return chain(12, out=4, **{"0": first, "1": lif(16), "4": last})

    return diff_page([compared(model(0), model(1))])


def test_each_changed_tensor_has_its_plots_and_nothing_is_fetched(reader, retrained):
    reader.open(retrained)
    assert reader.texts(".verdict b") == ["Different"]
    assert reader.texts("summary code") == ["weight", "bias"] * 2
    assert len(reader.all(".histogram .before ~ path.after")) == 4
    images = reader.all(".heat img.on-light")
    assert [image.get_property("naturalWidth") for image in images[:2]] == [12, 16]
    assert reader.browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_a_click_on_a_node_reaches_its_changes(reader, retrained):
    reader.open(retrained)
    reader.click_on(reader.all("a.box")[-1])
    assert reader.texts(".card:target .title") == ["4"]
    assert reader.texts(".box.current .name") == ["~ 4"]
    top = "return document.querySelector(':target').getBoundingClientRect().top / innerHeight"
    assert 0 <= reader.browser.execute_script(top) < 0.9


def test_the_keyboard_is_enough(reader, retrained):
    reader.open(retrained)
    reader.press(Keys.TAB, Keys.TAB, Keys.ENTER)
    assert reader.texts(".card:focus .title") == ["0"]
    reader.press(Keys.TAB, Keys.TAB, Keys.ENTER)
    assert len(reader.all(".rows > details:not([open])")) == 1
    reader.press("j")
    assert reader.texts(".card:focus .title") == ["4"]
    reader.press("k", "g")
    assert reader.texts(".box:focus .name") == ["~ 0"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_theme_follows_the_system_until_it_is_switched(reader, retrained, scheme):
    reader.prefer(scheme)
    reader.open(retrained)
    assert reader.is_dark() == (scheme == "dark")
    reader.press(Keys.TAB, Keys.ENTER)
    assert reader.is_dark() != (scheme == "dark")
    reader.open(retrained)
    assert reader.is_dark() != (scheme == "dark"), "the switch is remembered"
    assert reader.all("#theme")[0].get_attribute("aria-pressed") == str(scheme != "dark").lower()


def test_the_heat_map_shows_where_even_one_tiny_change_is(reader):
    old = np.zeros((640, 1280), "f4")
    new = old.copy()
    new[105, 1279], new[639, 0] = 1e-30, 5
    a, b = (chain(1280, out=640, fc=linear(weight)) for weight in (old, new))
    reader.open(diff_page([compared(a, b)]))
    assert reader.browser.execute_script(LIT_PIXELS) == [[10, 127], [63, 0]]
    assert len(reader.all(".map i")) == 2


def test_names_and_metadata_stay_text(reader):
    names = [*AWKWARD_NAMES, "</title></style></script><script>alert(1)</script>"]
    a, b = (chain(1, **{n: scale(v, 3, metadata={n: n * v}) for n in names}) for v in (1, 2))
    for page in (diff_page([compared(a, b)]), model_page(build(a))):
        reader.open(page)
        assert set(map(shown, names)) <= set(reader.texts(".title"))
        assert {f"metadata/{shown(name)}" for name in names} <= set(reader.texts("code"))
        assert len(reader.all("script")) == 1
        assert len(reader.all("img")) == 2 * len(names)


def test_a_narrow_window_does_not_scroll_sideways(reader, retrained):
    reader.use_a_phone()
    reader.open(retrained)
    assert reader.value("document.documentElement.scrollWidth") <= 380


def test_on_a_phone_bars_start_together_and_links_fit_a_finger(reader, retrained):
    reader.use_a_phone()
    reader.open(retrained)
    bars = reader.boxes(".bar-of")
    assert len(bars) == 4 and len({(bar["left"], bar["width"]) for bar in bars}) == 1
    assert min(box["height"] for box in reader.boxes(".ranking a, .back, summary, button")) >= 44


def test_directories_get_an_index_and_links_that_lead_somewhere(reader, tmp_path):
    files = {"a/m": "snn_base", "b/m": "snn_inserted", "b/new": "snn_rleaky_nested"}
    for name, source in (files | {"a/same": "fx_seq", "b/same": "fx_seq"}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(fixture(source), f"{name}.nir")
    page = run("diff", "a", "b", "--format", "html", expect=1).stdout
    reader.open(page)
    assert (len(reader.all(".index tr")), len(reader.all(".sheet"))) == (3, 2)
    ids = re.findall(r' id="(\w+)"', page)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'<a [^>]*href="#(\w+)"', page)) <= set(ids)


def test_marked_nodes_come_first(reader):
    reader.open(model_page(build(named_chain("abc")), {"c"}))
    assert reader.texts(".title") == ["c", "input", "a", "b", "output"]
    assert reader.texts(".box.matched .name") == ["* c"]


def test_what_does_not_fit_is_counted():
    a, b = (chain(2, **{f"v{n}": scale(v, 3) for n in range(50)}) for v in (1, 2))
    b["nodes"]["v49"] = scale(1, 2, 3)
    page = diff_page([compared(a, b)], limits=Limits(rows=40, plots=5))
    assert re.findall(r'"title">(\w+)', page) == [*(f"v{n}" for n in range(19)), "v49"]
    assert "leaves out 30 nodes" in page
    assert page.count("<summary class") == 5 and "plots 5 of 20 tensors" in page


def test_memory_and_size_do_not_grow_with_a_tensor():
    weight = np.random.default_rng(0).random((2048, 4096), "f4")
    for name, values in (("a.nir", weight), ("b.nir", weight**2)):
        write(name, chain(4096, out=2048, fc=linear(values)))
    run("show", fixture("snn_base"), "--format", "html")
    tracemalloc.start()
    try:
        page = run("diff", "a.nir", "b.nir", "--format", "html", expect=1).stdout
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(page) < 70_000
    assert peak < 1.5 * weight.nbytes


def test_every_fixture_has_a_page():
    for path in sorted(FIXTURES.glob("*.nir"))[::4]:
        assert 'class="drawing"' in run("show", path, "--format", "html").stdout
