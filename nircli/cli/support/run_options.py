"""The flags for a model's input and arithmetic, shared by the commands that run one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from nircli.cli.base import active_config, was_typed

_Command = Callable[..., int]
FRAMEWORKS = "nir, snntorch, norse, sinabs, rockpool, or a .toml file"


class NumberOrText(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """Text that the configuration may also give as a number."""

    name = "number"
    takes_numbers = True


class Fraction(NumberOrText):
    """0.01 or 1%."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        text = str(value).strip()
        try:
            return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            self.fail(f"'{value}' is not a fraction such as 0.01 or 1%", param, ctx)


reset_option = click.option(
    "--reset",
    type=click.Choice(["subtract", "zero", "v_reset"]),
    metavar="HOW",
    help="Override the reset, which files do not record: subtract, zero or v_reset.",
)


def folder_of(parameter: str) -> Path:
    """Return where a parameter's relative path starts: a configured one, at the configuration."""
    config = active_config()
    return config.path.parent if config and not was_typed(parameter) else Path()


def path_flag(flags: dict[str, Any], name: str) -> str | None:
    if flags[name] is None or was_typed(name):
        return flags[name] and str(flags[name])
    return str(folder_of(name) / flags[name])
