"""`nir git`: install and uninstall, and the hidden commands that git then calls."""

import click

from nircli.cli import output
from nircli.cli.base import Command
from nircli.cli.help import write_examples
from nircli.cli.support import git_drivers

_EXAMPLES = """
    nir git install
    nir git install --global
    nir git uninstall
"""
_global_option = click.option(
    "--global", "is_global", is_flag=True, help="For every repository of this user."
)


class _Group(click.Group):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_examples(formatter, _EXAMPLES)


class _Unconfigured(Command):
    """A command that reads no configuration, so that an error in nir.toml cannot stop it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return click.Command.parse_args(self, ctx, args)


@click.group("git", cls=_Group)
def command() -> None:
    """Teach git to diff and merge *.nir files."""


@command.command(cls=_Unconfigured, examples="nir git install\nnir git install --global")
@_global_option
def install(is_global: bool) -> int:
    """Make git diff, log -p, show and merge understand *.nir.

    It sets the diff.nir and merge.nir keys of git's configuration, and adds one line to
    .git/info/attributes. No tracked file changes, so each clone runs it once.
    Git LFS keeps working.
    """
    from nircli.git import settings

    scope = settings.find_scope(is_global=is_global)
    verdict = "installed" if settings.install(scope) else "already installed"
    output.emit_plain(f"{verdict} for {_scope_text(is_global)}")
    output.emit_plain("  git diff, git log -p, git show and git merge understand *.nir")
    if settings.is_overridden():
        remedy = "run `nir git install` without --global too"
        if not is_global:
            remedy = f"remove the later line from {scope.attributes_file}"
        output.warn(f"this repository's attributes set other drivers for *.nir: {remedy}")
    return 0


@command.command(cls=_Unconfigured, examples="nir git uninstall\nnir git uninstall --global")
@_global_option
def uninstall(is_global: bool) -> int:
    """Undo `nir git install`, and leave other settings alone."""
    from nircli.git import settings

    was_there = settings.uninstall(settings.find_scope(is_global=is_global))
    output.emit_plain(
        f"{'uninstalled' if was_there else 'it was not installed'} for {_scope_text(is_global)}"
    )
    return 0


def _scope_text(is_global: bool) -> str:
    return "every repository of this user" if is_global else "this repository"


command.add_command(git_drivers.diff_driver)
command.add_command(git_drivers.textconv)
command.add_command(git_drivers.merge_driver)
