"""What every command shares: the layout of its help, colour, and configured defaults."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from nircli.cli import output
from nircli.cli.help import write_examples, write_options

if TYPE_CHECKING:
    from nircli.config import Config

# Lets the shell complete file names. The code that opens the file reports what is wrong with it.
FILE = click.Path(readable=False)
report_option = click.option(
    "-o",
    "--output",
    "out",
    type=FILE,
    metavar="FILE",
    callback=lambda _context, _option, path: output.note_report(path),
    help="Write to a file; its suffix picks the format.",
)
_CONFIG = "nircli.config"
_FORMAT_OF_SUFFIX = {
    ".json": "json",
    ".html": "html",
    ".svg": "svg",
    ".dot": "dot",
    ".md": "markdown",
    ".mmd": "mermaid",
    ".xml": "junit",
}
# `run --expect` prints flags to add to the same command, so the last of each of these wins.
_REPEATABLE_FLAGS = {"--like", "--trained-in", "--dt"}


def shared_options() -> list[click.Option]:
    colours = click.Choice(["auto", "always", "never"])
    return [
        click.Option(
            ["--color"], type=colours, metavar="WHEN", help="auto (the default), always or never."
        ),
        click.Option(["--config"], type=FILE, metavar="FILE", help="Read this configuration."),
        click.Option(["--no-config"], is_flag=True, help="Read no configuration."),
    ]


class Command(click.Command):
    """A command with examples in its help, and defaults from the configuration.

    `tables` names the sub-tables of the configuration that the command reads itself.
    """

    def __init__(
        self, *args: Any, examples: str, tables: tuple[str, ...] = (), **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.examples = examples
        self.tables = tables
        self.params += shared_options()

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:
            given, _, order = self.make_parser(ctx).parse_args(list(args))
            _refuse_repeats(ctx, order)
            help_option = self.get_help_option(ctx)
            wants_help = help_option and given.get(help_option.name or "") is True
            if not wants_help:
                self._configure(ctx, given)
        return super().parse_args(ctx, args)

    def _configure(self, ctx: click.Context, given: dict[str, Any]) -> None:
        """Take defaults from the configuration, and from the flags before the command's name."""
        from nircli.cli.defaults import configured_defaults
        from nircli.config import find_config, read_config

        outer = ctx.find_root().params
        path = given["config"] if isinstance(given.get("config"), str) else outer.get("config")
        if given.get("no_config") is True or outer.get("no_config"):
            if path:
                raise click.UsageError("--config and --no-config contradict each other", ctx)
        else:
            config = read_config(Path(path)) if path else find_config()
            if config:
                ctx.meta[_CONFIG] = config
                ctx.default_map = configured_defaults(config).get(self.name or "", {})
        if outer.get("color"):
            ctx.default_map = {**(ctx.default_map or {}), "color": outer["color"]}

    def invoke(self, ctx: click.Context) -> Any:
        output.use_colour(ctx.params.pop("color") or "auto")
        del ctx.params["config"], ctx.params["no_config"]
        self._take_format_from_suffix(ctx)
        return super().invoke(ctx)

    def _take_format_from_suffix(self, ctx: click.Context) -> None:
        """`-o report.html` needs no `--format html`."""
        named = _FORMAT_OF_SUFFIX.get(Path(ctx.params.get("out") or "").suffix.lower())
        for option in self.params:
            if option.name == "output_format" and isinstance(option.type, click.Choice):
                is_unset = ctx.get_parameter_source(option.name) is ParameterSource.DEFAULT
                if is_unset and named in option.type.choices:
                    ctx.params[option.name] = named

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_options(ctx, formatter)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_examples(formatter, self.examples)


def _refuse_repeats(ctx: click.Context, given: list[click.Parameter]) -> None:
    """Refuse a repeated flag such as `--node`, since click would silently keep only the last."""
    for option in given:
        if not isinstance(option, click.Option) or option.multiple:
            continue
        if option.type is not click.STRING or _REPEATABLE_FLAGS.intersection(option.opts):
            continue
        if given.count(option) > 1:
            advice = ": for several nodes, use a glob with --all" if option.name == "node" else ""
            raise click.UsageError(f"{option.opts[-1]} can be given only once{advice}", ctx)


def nir_command(
    name: str, *, examples: str, tables: tuple[str, ...] = ()
) -> Callable[[Callable[..., int]], Command]:
    return click.command(name, cls=Command, examples=examples, tables=tables)


def format_option(*formats: str) -> Callable[[Callable[..., int]], Callable[..., int]]:
    """Add `--format`, passed as `output_format`. The first format is the default."""
    choices = click.Choice(formats)
    names = ("--format", "output_format")
    return click.option(
        *names, type=choices, default=formats[0], metavar="FORMAT", help=", ".join(formats) + "."
    )


def active_config() -> "Config | None":
    """The configuration that the running command took its defaults from."""
    config: Config | None = click.get_current_context().meta.get(_CONFIG)
    return config


def config_path() -> str | None:
    config = active_config()
    return str(config.path) if config else None


def was_typed(parameter: str) -> bool:
    """Whether this parameter came from the command line, rather than the configuration."""
    source = click.get_current_context().get_parameter_source(parameter)
    return source is ParameterSource.COMMANDLINE
