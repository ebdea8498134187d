"""`nir diff`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nircli.cli.base import (
    FILE,
    config_path,
    format_option,
    nir_command,
    report_option,
    was_typed,
)
from nircli.cli.support import run_options
from nircli.cli.support.data_options import DATA_FLAGS, asks_for_a_run, input_from, input_options
from nircli.cli.support.folders import Folder, as_folder
from nircli.compare.options import By, ChangeClass, change_classes, check_tolerance, make_options

if TYPE_CHECKING:
    from nircli.workflows.planning import RunPlan

_IMPLY_A_RUN = (
    "like",
    "trained_in",
    "dt",
    "reset",
    "scaling",
    "max_drop",
    "min_agreement",
    "blame",
)
# A [data] table sets these for every command, so they ask for a run only when they are typed.
_IMPLY_A_RUN_IF_TYPED = (*DATA_FLAGS, "readout", "decode")
_EXAMPLES = """
    nir diff before.nir after.nir
    nir diff HEAD~1:model.nir model.nir
    nir diff a.nir b.nir --close --ignore dtype,metadata
    nir diff a.nir b.nir --by structure --ignore values,dtype
    nir diff a.nir b.nir --fail-on interface,structure
    nir diff a.nir b.nir --by function
    nir diff a.nir b.nir --input test.npy --labels y.npy --max-drop 1% --blame
    nir diff m.nir m.nir --like snntorch,norse
    nir diff HEAD:models models --format html -o report.html
"""
_FORMATS = ("text", "json", "markdown", "html", "svg", "dot", "mermaid", "github", "junit")


class _Classes(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    name = "CLASS,..."

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        change_classes(value)
        return value

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> Any:
        from click.shell_completion import CompletionItem

        done, comma, _ = incomplete.rpartition(",")
        words = (done + comma + each for each in ChangeClass)
        return [CompletionItem(word) for word in words if word.startswith(incomplete)]


class _Tolerance(click.types.FloatParamType):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        check_tolerance(str(param and param.name), number)
        return number


@nir_command("diff", examples=_EXAMPLES)
@click.argument("a", type=FILE)
@click.argument("b", type=FILE)
@click.option(
    "--by",
    type=click.Choice([each.value for each in By]),
    default=By.AUTO.value,
    metavar="WAY",
    help="How nodes pair: auto (follows renames; the default), name, structure (names do not "
    "count), identity (ids from `nir stamp`) or function (what they compute, by algebra).",
)
@click.option("--close", is_flag=True, help="Allow for the rounding error of the coarser dtype.")
@click.option("--rtol", type=_Tolerance(), default=0, metavar="R", help="Relative tolerance.")
@click.option("--atol", type=_Tolerance(), default=0, metavar="T", help="Absolute tolerance.")
@click.option("--ignore", type=_Classes(), multiple=True, help="Leave these classes of change out.")
@click.option("--ignore-node", multiple=True, metavar="SELECTOR", help="Leave these nodes out.")
@click.option("--ignore-field", multiple=True, metavar="GLOB", help="Leave these fields out.")
@click.option(
    "--ignore-values",
    multiple=True,
    metavar="GLOB",
    help="Leave these fields' values out, but not their shape or dtype.",
)
@click.option(
    "--fail-on",
    type=_Classes(),
    multiple=True,
    help="Show every change, but exit 1 only for these classes (none: never).",
)
@click.option("--flatten", is_flag=True, help="Inline subgraphs first.")
@click.option(
    "--run/--no-run",
    default=None,
    help="Run both. --blame, the gates on answers, and any flag for data or arithmetic imply it.",
)
@input_options
@run_options.scoring_flags
@click.option(
    "--like",
    metavar="A[,B]",
    help=f"As trained (the default), or as an importer or chip would: {run_options.TARGETS}.",
)
@run_options.reading_flags(for_two=True)
@run_options.scaling_flag
@click.option(
    "--max-drop",
    type=run_options.AccuracyDrop(),
    metavar="D",
    help="Fail only if accuracy falls by more, such as 1%.",
)
@click.option(
    "--min-agreement",
    type=run_options.Fraction(),
    metavar="F",
    help="Fail only if fewer answers agree.",
)
@click.option("--blame", is_flag=True, help="Try each changed node alone, to find the cause.")
@click.option("-q", "--quiet", is_flag=True, help="Print only the verdict, as soon as it is known.")
@click.option("--stat", is_flag=True, help="One line for each node.")
@click.option(
    "-v", "--verbose", is_flag=True, help="Add the worst elements, all edges and renames."
)
@format_option(*_FORMATS)
@report_option
def command(a: str, b: str, output_format: str, out: str | None, **flags: Any) -> int:
    """Compare two models: exit 0 if they are the same, 1 if not.

    A and B are files, directories, or git objects such as HEAD~1:model.nir. Values are compared
    exactly unless a tolerance is given; storage, edge order and spelled-out defaults never count.

    \b
    Each change has one class:
      interface  a top-level Input or Output      values    numbers in a field
      structure  nodes, edges, shapes, settings   dtype     a field's number type
      metadata   metadata and HDF5 attributes     names     a renamed node
      behaviour  what a run showed
    """
    from nircli.cli.support.comparing import Style, compare_directories, compare_files
    from nircli.workflows.reviewing import gated

    _let_flags_win(flags, {"close": False, "rtol": 0})
    _let_flags_win(flags, {"quiet": False, "stat": False, "verbose": False})
    options = make_options(
        flags["by"],
        flags["rtol"],
        flags["atol"],
        flags["close"],
        flags["ignore"],
        flags["ignore_node"],
        flags["ignore_field"],
        flags["fail_on"] or None,
        flags["flatten"],
        flags["ignore_values"],
    )
    if flags["close"] and was_typed("rtol"):
        raise click.UsageError("--close sets the relative tolerance itself: leave out --rtol")
    options = replace(options, verdict_only=flags["quiet"] and output_format == "text")
    if output_format == "html":
        from nircli.render.html.scan import Scans

        options = replace(options, watcher=Scans(options.tolerance))
    plan = _plan(flags)
    options = gated(options, plan, bool(flags["fail_on"]))
    style = Style(
        output_format,
        out,
        flags["stat"],
        flags["verbose"],
        config_path(),
    )
    old, new = as_folder(a), as_folder(b)
    if old and new:
        return compare_directories(old, new, options, plan, style)
    a, b = _inside(old, b) if old else a, _inside(new, a) if new else b
    return compare_files(a, b, options, plan, style)


def _plan(flags: dict[str, Any]) -> "RunPlan | None":
    typed = [name for name in (*_IMPLY_A_RUN, *_IMPLY_A_RUN_IF_TYPED) if was_typed(name)]
    if flags["run"] is False and typed and was_typed("run"):
        raise click.UsageError(f"--no-run contradicts --{typed[0].replace('_', '-')}")
    is_configured = any(_is_set(flags[name]) for name in _IMPLY_A_RUN) or asks_for_a_run(flags)
    if not typed and (flags["run"] is False or not (flags["run"] or is_configured)):
        return None
    from nircli.workflows.planning import RunPlan, gate_of, readings_of

    names = ("like", "trained_in", "dt", "reset", "scaling")
    like, trained_in, dt, reset, scaling = (flags[name] for name in names)
    return RunPlan(
        input_from(flags),
        readings_of(like, trained_in, dt, reset, scaling, run_options.folder_of("like")),
        gate_of(flags["max_drop"], flags["min_agreement"]),
        flags["readout"],
        flags["decode"],
        flags["blame"],
    )


def _is_set(value: Any) -> bool:
    return value is not None and value is not False and value != ()


def _let_flags_win(flags: dict[str, Any], exclusive: dict[str, Any]) -> None:
    """If one of these flags was typed, ignore the configured values of the others."""
    if any(map(was_typed, exclusive)):
        flags.update({name: unset for name, unset in exclusive.items() if not was_typed(name)})


def _inside(folder: Folder, other: str) -> str:
    """As with diff(1), a directory beside a file stands for its own file of that name."""
    return folder.file(Path(other).name)
