"""The flags for a model's input and arithmetic, shared by the commands that run one."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nircli.cli.base import FILE, active_config, was_typed

if TYPE_CHECKING:
    from nircli.data.samples import DataOptions

_Command = Callable[..., int]
FRAMEWORKS = "nir, snntorch, norse, sinabs, rockpool, or a .toml file"
RANDOM = ("steps", "samples", "rate", "seed")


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


def input_options(command: _Command) -> _Command:
    options = [
        click.option(
            "--input",
            type=FILE,
            metavar="X",
            help="A .npy of steps × samples × the Input's shape, a .npz with one for each "
            "Input, or a file of nir.write_data.",
        ),
        click.option("--batch-first", is_flag=True, help="The array is samples × steps × shape."),
        click.option(
            "--hold",
            type=int,
            metavar="T",
            help="The array is samples × shape: hold each for T steps.",
        ),
        click.option(
            "--labels", type=FILE, metavar="Y.npy", help="Each sample's class, for the accuracy."
        ),
        click.option(
            "--steps",
            type=int,
            default=100,
            metavar="N",
            help="Steps of random spikes, without --input. [100]",
        ),
        click.option(
            "--samples", type=int, default=16, metavar="N", help="Samples of random spikes. [16]"
        ),
        click.option(
            "--rate",
            type=Fraction(),
            default=0.2,
            metavar="R",
            help="Their chance at each step. [0.2]",
        ),
        click.option("--seed", type=int, default=0, metavar="N", help="Their seed. [0]"),
    ]
    for option in reversed(options):
        command = option(command)
    return command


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


def input_from(flags: dict[str, Any]) -> "DataOptions":
    """Typed flags for random spikes win over a configured input, and contradict a typed one."""
    from nircli.data.samples import DataOptions

    random = {name: flags[name] for name in RANDOM}
    if typed := [name for name in RANDOM if was_typed(name)]:
        if was_typed("input"):
            raise click.UsageError(f"--{typed[0]} is for random spikes, which --input replaces")
        unset = {"input": None, "batch_first": False, "hold": None, "labels": None}
        flags = flags | {name: value for name, value in unset.items() if not was_typed(name)}
    given, labels = path_flag(flags, "input"), path_flag(flags, "labels")
    return DataOptions(given, flags["batch_first"], flags["hold"], labels=labels, **random)
