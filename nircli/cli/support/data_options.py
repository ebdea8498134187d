"""The flags for a model's data, shared by the commands that run one."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from nircli.cli.base import FILE, was_typed
from nircli.cli.support.run_options import Fraction, path_flag

if TYPE_CHECKING:
    from nircli.data.options import DataOptions

_Command = Callable[..., int]
RANDOM = ("steps", "samples", "rate", "seed")
DATA_FLAGS = ("input", "labels", "batch_first", "time_first", "hold", "bin", "clip", *RANDOM)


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
        click.option("--time-first", is_flag=True, help="The array is steps × samples × shape."),
        click.option("--bin", metavar="TIME", help="Count events in steps this long: 10ms, 500us."),
        click.option("--clip", type=int, metavar="N", help="The most events to count in a step."),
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


def input_from(flags: dict[str, Any]) -> "DataOptions":
    """Typed flags for random spikes win over a configured input, and contradict a typed one."""
    from nircli.data.options import DataOptions

    random = {name: flags[name] for name in RANDOM}
    if typed := [name for name in RANDOM if was_typed(name)]:
        if was_typed("input"):
            raise click.UsageError(f"--{typed[0]} is for random spikes, which --input replaces")
        unset = {"input": None, "batch_first": False, "hold": None, "labels": None}
        flags = flags | {name: value for name, value in unset.items() if not was_typed(name)}
    given, labels = path_flag(flags, "input"), path_flag(flags, "labels")
    return DataOptions(
        given,
        labels,
        flags["batch_first"],
        flags["time_first"],
        flags["hold"],
        flags["bin"],
        flags["clip"],
        **random,
    )
