"""The `nir` group, and the one place where a failure becomes a message and exit status 2."""

import os
import signal
import sys
from collections.abc import Sequence

import click

from nircli import __version__, ledger
from nircli.cli import output
from nircli.cli.base import shared_options
from nircli.cli.failures import explain_exception
from nircli.cli.help import write_examples, write_options
from nircli.cli.registry import NAMES, SECTIONS, load_command
from nircli.errors import NirError, near_names

FAILURE = 2
INTERRUPTED = 128 + signal.SIGINT

_SYNONYMS = {
    "compare": "diff",
    "validate": "check",
    "lint": "check",
    "info": "show",
    "edit": "replace",
    "set": "replace",
    "help": "--help",
    "version": "--version",
}
_EXAMPLES = """
    nir diff before.nir after.nir                    # what changed?
    nir diff HEAD~1:model.nir model.nir              # since the last commit?
    nir show model.nir                               # what is in it?
    nir run model.nir --input x.npy --labels y.npy   # how accurate is it?
    nir check model.nir --target speck               # does it fit this chip?
    nir convert model.nir --to norse -o ported.nir   # port it
"""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(NAMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in NAMES:
            return load_command(cmd_name)
        if ctx.resilient_parsing or cmd_name.startswith("-"):
            return None
        raise NirError(f"there is no command '{cmd_name}'", hint=f"`nir {_suggest(cmd_name)}`")

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_commands(ctx, formatter)
        write_options(ctx, formatter)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(8), load_command(name).get_short_help_str(67)) for name in names]
                )

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_examples(formatter, _EXAMPLES)


def _suggest(typed: str) -> str:
    """What the user probably meant by a command that does not exist."""
    if typed.endswith(".nir"):
        return f"show {typed}"
    if typed in _SYNONYMS:
        return _SYNONYMS[typed]
    similar = near_names(typed, NAMES)
    return similar[0] if similar else "--help"


@click.group(
    "nir",
    cls=_Commands,
    params=shared_options(),
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="nir (nircli) %(version)s")
def nir(**_: object) -> None:
    """Review, run, port, edit and merge NIR spiking-network files.

    Start with `nir show FILE` or `nir diff A B`. `nir COMMAND --help` gives a command's flags
    and examples.

    Exit status: 0 same, clean, found or done; 1 different, findings, not found or conflict;
    2 no answer.
    """


def run(args: Sequence[str]) -> int:
    """Run a command line in this process, and give its exit status."""
    with ledger.keeping():
        status = _status(args)
        # Exit 2 says that nothing changed, so whatever failed after a write is only reported.
        return 0 if status == FAILURE and ledger.has_written_model() else status


def _status(args: Sequence[str]) -> int:
    try:
        status = nir.main(list(args), "nir", standalone_mode=False)
        sys.stdout.flush()
        return int(status or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.ClickException as error:
        ctx = getattr(error, "ctx", None)
        hint = f"`{ctx.command_path if ctx else 'nir'} --help`"
        output.print_error(NirError(*error.format_message().splitlines(), hint=hint))
    except (KeyboardInterrupt, click.Abort):
        output.print_error(NirError("interrupted"))
        return INTERRUPTED
    except SystemExit as exiting:
        # click ends this way after shell completion, and with status 1 on a closed pipe.
        return FAILURE if exiting.code else 0
    except BrokenPipeError:
        pass
    except (NirError, OSError, MemoryError) as error:
        output.print_error(explain_exception(error))
    except Exception as error:
        if os.environ.get("NIR_DEBUG"):
            raise
        output.print_error(explain_exception(error))
    return FAILURE
