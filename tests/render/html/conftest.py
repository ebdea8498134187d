"""A reader, in each browser."""

import re

import pytest
from selenium.webdriver import ActionChains

from tests.support.pictures import chromium, firefox


class Reader:
    def __init__(self, browser, folder):
        self.browser, self.folder = browser, folder

    def open(self, page):
        (self.folder / "page.html").write_text(page, "utf-8")
        self.browser.get((self.folder / "page.html").as_uri())

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.browser.execute_script(script, selector)

    def click_on(self, box):
        """Firefox's driver cannot click a link in a picture, but the pointer can."""
        shape = box.find_element("css selector", "rect")
        ActionChains(self.browser).move_to_element(shape).click().perform()

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def value(self, expression):
        return self.browser.execute_script(f"return {expression}")

    def emulate(self, command, settings):
        if self.browser.name == "firefox":
            pytest.skip("only Chromium emulates")
        self.browser.execute_cdp_cmd(f"Emulation.{command}", settings)

    def prefer(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.emulate("setEmulatedMedia", {"features": features})

    def use_a_phone(self):
        phone = {"width": 380, "height": 700, "deviceScaleFactor": 1, "mobile": False}
        self.emulate("setDeviceMetricsOverride", phone)

    def boxes(self, selector):
        script = """return [...document.querySelectorAll(arguments[0])]
            .map((each) => each.getBoundingClientRect().toJSON())"""
        return self.browser.execute_script(script, selector)

    def is_dark(self):
        colour = self.all("body")[0].value_of_css_property("background-color")
        return int(re.search(r"\d+", colour)[0]) < 128


@pytest.fixture(scope="module", params=[chromium, firefox])
def browser(request):
    with request.param() as started:
        yield started


@pytest.fixture
def reader(browser, tmp_path):
    yield Reader(browser, tmp_path)
    # Script errors, and anything that the page's policy had to block.
    assert browser.name == "firefox" or browser.get_log("browser") == []
    browser.set_window_size(1280, 900)
    browser.execute_script("try { localStorage.clear() } catch {}")
    if browser.name != "firefox":
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})
