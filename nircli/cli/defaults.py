"""Turning the configuration's tables into defaults for flags, and refusing any mistake in them."""

from collections.abc import Mapping
from typing import Any

import click

from nircli.cli.registry import NAMES, load_command
from nircli.config import Config
from nircli.errors import NirError, suggest

# A file that comes with a repository must not decide what gets overwritten, or turn a check
# into a listing that always passes.
_COMMAND_LINE_ONLY = {"config", "no-config", "output", "in-place", "force", "log", "list-rules"}
_COMMAND_LINE_ONLY |= {"save"}
# The table that several commands share. A command's own table wins over it.
_DATA, _TAKE_DATA = "data", ("run", "diff", "convert", "origin")
_DATA_KEYS = {"input", "labels", "batch-first", "time-first", "hold", "bin", "clip", "steps"}
_DATA_KEYS |= {"samples", "rate", "seed", "readout", "decode"}
_AXIS_ORDERS = {"batch_first", "time_first"}


def configured_defaults(config: Config) -> dict[str, dict[str, Any]]:
    """Return each command's configured values. Every table is checked, whichever command runs."""
    defaults = {}
    for name, table in config.tables.items():
        if name not in (*NAMES, _DATA) or not isinstance(table, dict):
            hint = "put it in a table, such as [diff] or [data]"
            if isinstance(table, dict):
                hint = f"[{suggest(name, (*NAMES, _DATA))}]"
            raise config.error(f"'{name}' is not the table of a command", hint=hint)
        defaults[name] = _defaults(config, name, table)
    if shared := defaults.pop(_DATA, None):
        for name in _TAKE_DATA:
            own = defaults.get(name, {})
            if not _AXIS_ORDERS.isdisjoint(own):
                own = dict.fromkeys(_AXIS_ORDERS, False) | own
            defaults[name] = shared | own
    return defaults


def _options(command: click.Command) -> dict[str, click.Option]:
    """Return a command's options by their long flags, without the dashes."""
    return {
        flag[2:]: option
        for option in command.params
        if isinstance(option, click.Option)
        for flag in option.opts
        if flag.startswith("--")
    }


def _defaults(config: Config, name: str, table: Mapping[str, Any]) -> dict[str, Any]:
    command = load_command("run" if name == _DATA else name)
    options = _options(command)
    if name == _DATA:
        options = {key: option for key, option in options.items() if key in _DATA_KEYS}
    own_tables = getattr(command, "tables", ())
    defaults: dict[str, Any] = {}
    for written, value in table.items():
        key, place = written.replace("_", "-"), f"'{written}' in [{name}]"
        if key in own_tables:
            continue
        if key not in options:
            known = [each for each in (*options, *own_tables) if each not in _COMMAND_LINE_ONLY]
            raise config.error(f"{place} is an unknown key", hint=suggest(key, known))
        if key in _COMMAND_LINE_ONLY:
            raise config.error(f"{place} cannot be configured", hint=f"--{key} on the command line")
        option = options[key]
        if option.name in defaults:
            raise config.error(f"{place} is given twice, with - and with _", hint="keep one")
        try:
            defaults[str(option.name)] = _checked(command, option, value)
        except (click.BadParameter, NirError) as error:
            hint = error.hint if isinstance(error, NirError) else None
            raise config.error(f"{place}: {error.message}", hint=hint) from None
    return defaults


def _checked(command: click.Command, option: click.Option, value: Any) -> Any:
    values = value if option.multiple and isinstance(value, list) else [value]
    if option.is_flag:
        kinds: tuple[type, ...] = (bool,)
        wanted = "true or false"
    elif isinstance(option.type, click.types.IntParamType):
        kinds, wanted = (int,), "a whole number"
    elif isinstance(option.type, click.types.FloatParamType):
        kinds, wanted = (int, float), "a number"
    elif getattr(option.type, "takes_numbers", False):
        kinds, wanted = (int, float, str), "a number, or text"
    else:
        kinds, wanted = (str,), "text, or a list of text" if option.multiple else "text"
    if any(type(each) not in kinds for each in values):
        raise click.BadParameter(f"it takes {wanted}, not {value!r}")
    checked = values if option.multiple else value
    option.type_cast_value(click.Context(command), checked)
    return checked
