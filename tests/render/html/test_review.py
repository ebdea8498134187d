"""The questions that a reviewer asks of a page, in each browser."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from selenium.webdriver import ActionChains

from nircli.render.html.page import diff_page, model_page
from tests.support.command import run
from tests.support.memory import build
from tests.support.models import chain, fixture, graph, lif, linear, port, scale, write
from tests.support.pictures import compared

PIXEL = """(() => [...document.querySelectorAll(".map img.on-light")].map((image) => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d");
  canvas.drawImage(image, 0, 0);
  return canvas.getImageData(0, 0, 1, 1).data[3];
}))()"""
BRIGHTNESS = """(() => {
  const image = [...document.querySelectorAll(".map img")].find((each) => each.checkVisibility());
  const canvas = new OffscreenCanvas(image.naturalWidth, 1)
    .getContext("2d", { willReadFrequently: true });
  canvas.fillStyle = getComputedStyle(image.parentElement).backgroundColor;
  canvas.fillRect(0, 0, image.naturalWidth, 1);
  canvas.drawImage(image, 0, 0);
  return [...Array(image.naturalWidth).keys()].map((x) => {
    const [red, green, blue] = canvas.getImageData(x, 0, 1, 1).data;
    return 0.21 * red + 0.72 * green + 0.07 * blue;
  });
})()"""
IS_IN_VIEW = """((box) => box.top >= 0 && box.top < innerHeight)(
  document.querySelector("{}").getBoundingClientRect())"""


def layers(count, change=0):
    """Layer n moves by n times `change`, as a share of its values."""
    weight = np.arange(1.0, 17).reshape(4, 4)
    return chain(4, **{f"fc{n}": linear(weight * (1 + change * n)) for n in range(1, count + 1)})


def test_the_layer_that_moved_most_is_first_and_leads_to_its_card(reader):
    reader.open(diff_page([compared(layers(6), layers(6, 0.01))]))
    assert reader.texts(".ranking code")[:2] == ["fc6 weight", "fc5 weight"]
    reader.all(".ranking a")[0].click()
    assert reader.texts(".card:target .title") == ["fc6"]


def test_heat_maps_share_a_scale_and_have_ticks_and_values(reader):
    reader.open(diff_page([compared(layers(3), layers(3, 0.1))]))
    faint, middling, strong = reader.value(PIXEL)
    assert faint < middling < strong
    assert reader.texts(".heat .x.ticks span")[:4] == ["0", "1", "2", "3"]
    heat = reader.all(".map")[0]
    corner = (int(heat.size[side] * share) for side, share in (("width", 0.4), ("height", -0.1)))
    ActionChains(reader.browser).move_to_element_with_offset(heat, *corner).perform()
    assert reader.texts("#pointer") == ["[1, 3] |Δ| 0.8"]


def convolution(weight):
    settings = {"stride": 1, "padding": 0, "dilation": 1, "groups": 1}
    node = {"type": "Conv2d", "weight": weight, "bias": np.zeros(len(weight)), **settings}
    return graph({"conv": node}, [])


@pytest.mark.parametrize(
    ("shape", "index", "said"),
    [
        ((8, 4, 3, 3), (5, 2, 1, 2), "[5, 2, 1, 2]"),
        ((128, 64, 2, 2), (101, 40, 1, 0), "[100–101, 40, 1, 0–1]"),
        ((4, 256, 3, 3), (1, 77, 2, 0), "[1, 76–77, :, :]"),
    ],
)
def test_a_convolution_has_named_axes_and_its_real_index(reader, shape, index, said):
    changed = np.ones(shape)
    changed[index] = 3
    reader.open(diff_page([compared(convolution(np.ones(shape)), convolution(changed))]))
    down, across = reader.texts(".heat .label")
    assert down == "output channel" and across.startswith("input channel (")
    assert max(map(int, reader.texts(".heat .x.ticks span"))) < shape[1]
    x = (np.ravel_multi_index(index[1:], shape[1:]) + 0.5) / np.prod(shape[1:])
    y = (index[0] + 0.5) / shape[0]
    assert reader.value(f"readCell(document.querySelector('.map'), {x}, {y})") == f"{said} |Δ| 2"


@pytest.mark.parametrize(("scheme", "direction"), [("light", -1), ("dark", 1)])
def test_a_greater_change_stands_out_more_in_either_theme(reader, scheme, direction):
    changes = np.array([0, *np.logspace(-3, 0.9, 9)])
    a, b = (chain(10, s=scale(*values)) for values in (np.ones(10), 1 + changes))
    reader.prefer(scheme)
    reader.open(diff_page([compared(a, b)]))
    assert (direction * np.diff(reader.value(BRIGHTNESS)) > 0).all()


def test_a_loop_through_a_missing_node_is_marked(reader):
    tree = chain(2, n=lif(2))
    tree["edges"] += [("n", "gone"), ("gone", "n")]
    for page in (model_page(build(tree)), diff_page([compared(chain(2, n=lif(2)), tree)])):
        reader.open(page)
        assert len(reader.all(".arrow.loop")) == 1


def test_a_picture_whose_margin_alone_is_cut_has_no_more(reader):
    reader.open(model_page(build(layers(4))))
    (drawing,) = reader.boxes(".drawing")
    for cut, has_more in ((100, True), (10, False), (0, False)):
        height = f"{drawing['height'] - cut}px"
        reader.value(f"document.querySelector('.graph').style.maxHeight = '{height}'")
        reader.value("sayWhatIsCut(document.querySelector('.canvas'))")
        assert reader.all(".more span")[0].is_displayed() == has_more


def test_a_loop_is_marked_and_a_missing_node_explained(reader):
    tree = chain(2, n=lif(2))
    tree["nodes"]["back"] = scale(1, 2)
    tree["edges"] += [("n", "back"), ("back", "n"), ("n", "gone")]
    for page in (model_page(build(tree)), diff_page([compared(chain(2, n=lif(2)), tree)])):
        reader.open(page)
        assert ["↺" in text for text in reader.texts(".arrow.loop")] == [True]
        assert "closes a loop" in reader.texts(".graph figcaption")[0]
        reader.click_on(reader.all("a.box.missing")[0])
        assert "there is no node gone" in reader.texts(".card:target")[0]


def test_a_cut_picture_says_so_on_a_phone(reader):
    middle = {f"branch{n}": scale(1) for n in range(9)}
    edges = [edge for name in middle for edge in (("input", name), (name, "output"))]
    wide = graph({"input": port("Input", 1), **middle, "output": port("Output", 1)}, edges)
    reader.browser.set_window_size(500, 800)
    reader.open(model_page(build(wide)))
    assert re.search("scroll for more.*[←→]", reader.all(".more span")[0].text)
    reader.open(model_page(build(chain(1, s=scale(1)))))
    assert not reader.all(".more span")[0].is_displayed()


def test_a_card_leads_back_to_its_node(reader):
    reader.browser.set_window_size(500, 800)
    reader.open(diff_page([compared(layers(9), layers(9, 0.1))]))
    reader.all(".back")[-1].click()
    assert reader.texts(".box.current .name") == ["~ fc9"]
    assert reader.value(IS_IN_VIEW.format(".box.current"))


def test_an_added_subgraph_shows_its_fields(reader):
    reader.open(diff_page([compared(chain(2), chain(2, sub=chain(2, n=lif(2))))]))
    assert "n tau" in reader.texts(".card.added code")


def test_long_metadata_can_be_read_to_its_end(reader):
    note = "<b>" + "word " * 300 + "\nthe end"
    a, b = (chain(1, s=scale(1, metadata={"note": text})) for text in ("short", note))
    for page in (model_page(build(b)), diff_page([compared(a, b)])):
        reader.open(page)
        reader.all("summary.row")[0].click()
        assert reader.texts(".whole")[-1] == note and reader.all(".whole")[-1].is_displayed()


def test_the_summary_counts_each_node_once_and_repeats_no_word(reader):
    reader.open(
        run("diff", fixture("before"), fixture("after"), "--format", "html", expect=1).stdout
    )
    (summary,) = reader.texts(".verdict")
    assert sum(map(int, re.findall(r"(?<!\()\b\d+", summary))) == 10
    reader.open(diff_page([compared(layers(1), layers(1))]))
    assert reader.texts(".verdict") == ["Same by name: 3 nodes"]


def test_j_goes_on_from_where_the_reader_has_scrolled(reader):
    reader.open(diff_page([compared(layers(12), layers(12, 0.1))]))
    reader.press("j")
    reader.value("document.querySelector('#card6').scrollIntoView(), scrollBy(0, 60)")
    reader.press("j")
    assert reader.texts(".card:focus .title") == ["fc7"]


def test_a_folder_keeps_its_report_and_each_picture_its_start(reader):
    for folder, change in (("a", 0), ("b", 0.1)):
        Path(folder).mkdir()
        for name in "xyz":
            write(f"{folder}/{name}.nir", layers(20, change))
    shutil.copyfile("a/x.nir", "a/cut.nir")
    Path("b/cut.nir").write_bytes(Path("a/x.nir").read_bytes()[:900])
    run("diff", "a", "b", "-o", "report.html", expect=2)
    reader.open(Path("report.html").read_text("utf-8"))
    assert "cut short" in reader.texts(".unreadable td")[0]
    assert (
        reader.value("[...document.querySelectorAll('.canvas')].map((e) => e.scrollTop)") == [0] * 3
    )
