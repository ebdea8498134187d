"""The flags for a model's data, shared by the commands that run one."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from nircli.cli.base import FILE, active_config, was_typed
from nircli.cli.support.run_options import Fraction, NumberOrText, path_flag

if TYPE_CHECKING:
    from nircli.data.options import DataOptions

_Command = Callable[..., int]
_RANDOM = ("samples", "rate", "seed")
DATA_FLAGS = (
    "input",
    "labels",
    "batch_first",
    "time_first",
    "hold",
    "bin",
    "clip",
    "steps",
    *_RANDOM,
)


class _Bin(NumberOrText):
    """10ms. A bare number gets as far as here, to be told that it needs a unit."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from nircli.data.options import exact_bin

        exact_bin(value)
        return str(value)


def input_options(command: _Command) -> _Command:
    options = [
        click.option(
            "--input",
            type=FILE,
            metavar="X",
            help="Steps × samples × the Input's shape, or events: a .npy, .npz, HDF5, CSV or .pt "
            "file, or a folder of classes. FILE:NAME picks an array or a column.",
        ),
        click.option("--batch-first", is_flag=True, help="The array is samples × steps × shape."),
        click.option("--time-first", is_flag=True, help="The array is steps × samples × shape."),
        click.option(
            "--bin",
            type=_Bin(),
            metavar="TIME",
            help="Count events in steps this long: 10ms, 500us.",
        ),
        click.option("--clip", type=int, metavar="N", help="The most events to count in a step."),
        click.option(
            "--hold",
            type=int,
            metavar="T",
            help="The array is samples × shape: hold each for T steps.",
        ),
        click.option(
            "--labels", type=FILE, metavar="Y", help="Each sample's class, if the input has none."
        ),
        click.option(
            "--steps",
            type=int,
            metavar="N",
            help="Crop or pad each sample to N steps. [the longest; 100 of random spikes]",
        ),
        click.option(
            "--samples",
            type=int,
            default=16,
            metavar="N",
            help="Samples of random spikes. [16]",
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
    """Return the data flags. Where typed and configured ones conflict, the typed ones win."""
    from nircli.data.options import DataOptions

    given = {name: flags[name] for name in DATA_FLAGS}
    given |= {name: path_flag(flags, name) for name in ("input", "labels")}
    if was_typed("batch_first") or was_typed("time_first"):
        _drop_configured(given, "batch_first", "time_first")
    random = [name for name in _RANDOM if was_typed(name)]
    if random and was_typed("input"):
        raise click.UsageError(f"--{random[0]} is for random spikes, which --input replaces")
    # Beside a command's own table, and with no events to bin, steps are those of random spikes.
    if given["bin"] is None and was_typed("steps"):
        if _is_in_own_table("input") and not was_typed("input"):
            random.append("steps")
    elif given["bin"] is None and _is_in_own_table("steps") and given["input"] and not random:
        given["steps"] = None
    if random or given["input"] is None:
        _drop_configured(given, "input", "labels", "batch_first", "time_first", "hold")
    return DataOptions(**given)


def asks_for_a_run(flags: dict[str, Any]) -> bool:
    """Return whether the data flags ask `diff` to run the models. `[data]` alone never does."""
    is_typed = any(was_typed(name) for name in DATA_FLAGS if name in flags)
    return is_typed or any(map(_is_in_own_table, ("input", "labels", "hold")))


def _is_in_own_table(name: str) -> bool:
    config = active_config()
    command = click.get_current_context().command.name or ""
    return config is not None and name in config.tables.get(command, {})


def _drop_configured(given: dict[str, Any], *names: str) -> None:
    for name in names:
        if not was_typed(name):
            given[name] = False if name.endswith("_first") else None
