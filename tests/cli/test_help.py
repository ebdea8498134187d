import re

import click
import pytest

from nircli.cli.help import MOST_FLAGS_IN_A_LIST
from nircli.cli.registry import NAMES, load_command
from tests.support.command import run


@pytest.mark.parametrize("name", NAMES)
def test_every_flag_is_listed_once_in_a_short_section(name):
    printed = run(name, "--help").stdout
    # The text above the first heading may have a line that starts with a flag.
    _, *sections = re.split(r"(?m)^\S.*:$", printed)
    listed = [re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", section) for section in sections]
    assert max(map(len, listed)) <= MOST_FLAGS_IN_A_LIST

    options = [each for each in load_command(name).params if isinstance(each, click.Option)]
    flags = [max(option.opts, key=len) for option in options if not option.hidden]
    assert sorted(flag for section in listed for flag in section) == sorted([*flags, "--help"])


def test_commands_come_before_options():
    printed = run("--help").stdout
    assert printed.index("\n  diff ") < printed.index("Options:")
