"""Runs the examples of the README and the docs, page by page, in a copy of the fixtures."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.models import FIXTURES
from tests.support.system import program

ROOT = FIXTURES.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(console|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
EXAMPLE = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def as_pattern(expected):
    """A line of `...` stands for any lines."""
    lines = expected.splitlines()
    return "".join(r"(?:.*\n)*" if line == "..." else re.escape(line) + "\n" for line in lines)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text(encoding="utf-8"))], ids=lambda p: p.name
)
def test_examples_are_real_output(page):
    for model in FIXTURES.glob("*.n[ip]?"):
        shutil.copyfile(model, model.name)
    shutil.copytree(FIXTURES / "classifiers", "classifiers")
    environment = {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    for role in ("AUTHOR", "COMMITTER"):
        environment |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.org"}

    def printed(*command):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run(command, encoding="utf-8", env=environment, **pipes)

    for language, body in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            done = printed(sys.executable, "-c", body)
            assert done.returncode == 0, done.stdout
        for command, expected in EXAMPLE.findall(body) if language == "console" else ():
            actual = printed(program("bash"), "-c", command).stdout
            assert re.fullmatch(as_pattern(expected), actual), f"$ {command}\n{actual}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(
        r"^```.*?^```$", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL
    )
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
