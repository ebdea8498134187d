"""The flags for a model's input and arithmetic, shared by the commands that run one."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nircli import ledger
from nircli.cli.base import FILE, active_config, was_typed
from nircli.quantities import accuracy_drop, fraction

if TYPE_CHECKING:
    from nircli.frameworks.reading import ReadingOptions

_Command = Callable[..., int]
_TRAINERS = "snntorch, norse, sinabs, rockpool, spikingjelly, spyx"
TARGETS = f"{_TRAINERS}, nir, xylo-audio2, xylo-audio3, xylo-imu, speck, or a .toml file"


class NumberOrText(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """Text that the configuration may also give as a number."""

    name = "number"
    takes_numbers = True


class Fraction(NumberOrText):
    """0.01 or 1%."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return fraction(param.opts[0] if param else "it", value)


class AccuracyDrop(NumberOrText):
    """A fraction that is kept as it was written, since a large one needs its % sign."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        accuracy_drop(value)
        return value


def _stacked(*options: Callable[[_Command], _Command]) -> Callable[[_Command], _Command]:
    def add_all(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add_all


def reading_flags(for_two: bool = False) -> Callable[[_Command], _Command]:
    """Add --trained-in, --dt and --reset. With `for_two`, the first two take a value for each."""
    return _stacked(
        click.option(
            "--trained-in",
            metavar="A[,B]" if for_two else "NAME",
            help=f"The framework that trained it: {_TRAINERS}. [recorded or recognised]",
        ),
        click.option(
            "--dt",
            type=NumberOrText() if for_two else float,
            metavar="A[,B]" if for_two else "S",
            help="The time step. [the file's, or the framework's]",
        ),
        click.option(
            "--reset",
            multiple=True,
            metavar="[NODE=]KIND",
            help="The reset: subtract, zero, v_reset, hold or none. Repeatable.",
        ),
    )


scoring_flags = _stacked(
    click.option(
        "--readout", metavar="NODE", help="Score this node, or its membrane with NODE:v. [Output]"
    ),
    click.option(
        "--decode",
        type=click.Choice(["sum", "max", "last", "first"]),
        metavar="HOW",
        help="Answer by the sum over time, the max, the last step or the first spike. [sum]",
    ),
)
scaling_flag = click.option(
    "--scaling",
    type=click.Choice(["channel", "global"]),
    metavar="HOW",
    help="A Xylo's quantiser: channel or global. [channel]",
)
expect_flag = click.option(
    "--expect",
    type=FILE,
    multiple=True,
    metavar="[NODE=]REC",
    help="A recording of the Output, or of a node, from the same input. Repeatable.",
)


def reading_from(flags: dict[str, Any]) -> "ReadingOptions":
    from nircli.frameworks.reading import TRAINED, ReadingOptions

    like, scaling = flags.get("like") or TRAINED, flags.get("scaling")
    return ReadingOptions(
        like, flags["trained_in"], flags["dt"], flags["reset"], scaling, folder_of("like")
    )


def recordings_from(flags: dict[str, Any]) -> list[str] | None:
    """Return the values of --expect. A configured file's path starts at the configuration."""
    from nircli.workflows.expecting import split_node

    found = []
    for node, file in map(split_node, map(str, flags["expect"])):
        path = file if was_typed("expect") else str(folder_of("expect") / file)
        ledger.note_input(Path(path))
        found.append(path if node is None else f"{node}={path}")
    return found or None


def folder_of(parameter: str) -> Path:
    """Return where a parameter's relative path starts: a configured one, at the configuration."""
    config = active_config()
    return config.path.parent if config and not was_typed(parameter) else Path()


def path_flag(flags: dict[str, Any], name: str) -> str | None:
    if flags[name] is None:
        return None
    path = str(flags[name]) if was_typed(name) else str(folder_of(name) / flags[name])
    # Noted now, so that nothing is written over it even if no run opens it.
    ledger.note_input(Path(path))
    return path
