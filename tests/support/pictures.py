"""Models that are hard to draw, and the programs that read what was drawn."""

from contextlib import contextmanager
from itertools import pairwise

from nircli.compare.diff import diff_graphs
from nircli.compare.options import By, Options
from tests.support.memory import build
from tests.support.models import chain, graph, port, scale
from tests.support.system import program

AWKWARD_NAMES = [
    '<img src=x onerror=alert(1)> "a" | `b`\n::error::c',
    "<b>bold<b> &amp; &#65; #quot; #35;",
    "back\\slash \\N \\n \\| ends\\",
    "*a* _b_ **c** ~~d~~ [e](f) ![g](h)",
    "`code`",
    "# heading",
    "1. item",
    "- item",
    "end",
    "subgraph x",
    "direction LR",
    "a --> b; c & d",
    "%%{init: {'theme': 'dark'}}%%",
    "fa:fa-car $$x^2$$",
    "style n0 fill:#f00;",
    "www.example.org a@example.org @someone :smile: #12",
    " two  spaces ",
    "{{ 7 * 7 }} ]]> --> <!--",
    "ﬂ°°60¶ß ﬂ°lt¶ß",
    "名前 é 🧠",
    "\x1b[31m\t\u202eevil\x7f\x85",
    "lif1.w_rec",
]


def shown(name):
    """A name as it should be seen: what is invisible is spelled out."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in name)


def named_chain(names, value=1):
    return chain(1, **{name: scale(value) for name in names})


def compared(a, b, by=By.NAME, **options):
    return diff_graphs(build(a), build(b), Options(by=by, **options))


def tangle(rng, size, depth=2):
    """Loops, repeated and dangling edges, and subgraphs that may be empty or lack ports."""
    nodes = {}
    for name in rng.sample(range(size + 2), size):
        if depth and rng.random() < 0.15:
            nodes[f"v{name}"] = tangle(rng, rng.randrange(5), depth - 1)
        else:
            choices = [scale(1), scale(1), scale(2), port("Input", 1), port("Output", 1)]
            nodes[f"v{name}"] = rng.choice(choices)
    ends = [*nodes, "ghost"]
    extra = [(rng.choice(ends), rng.choice(ends)) for _ in range(rng.randrange(size + 1))]
    return graph(nodes, [*pairwise(nodes), *extra, *extra[:1]])


@contextmanager
def firefox():
    """Headless and offline."""
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    options.add_argument("-headless")
    options.set_preference("network.dns.disabled", True)
    options.set_preference("services.settings.server", "data:,#remote-settings-dummy/v1")
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as browser:
        browser.set_window_size(1280, 900)
        yield browser


@contextmanager
def chromium():
    """Headless, and unable to resolve any host."""
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in ("headless=new", "no-sandbox", "disable-dev-shm-usage", "window-size=1280,900"):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as browser:
        yield browser
