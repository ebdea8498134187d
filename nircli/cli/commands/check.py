"""`nir check`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from nircli.cli import output
from nircli.cli.base import (
    FILE,
    active_config,
    config_path,
    format_option,
    nir_command,
    report_option,
    was_typed,
)
from nircli.cli.support.folders import with_folders_listed
from nircli.cli.support.policy_names import IdleNames
from nircli.cli.support.run_options import reading_flags
from nircli.errors import NirError

if TYPE_CHECKING:
    from collections.abc import Mapping

    from nircli.rules.chips.target import Target
    from nircli.rules.finding import Level
    from nircli.rules.result import Result
    from nircli.rules.settings import Settings

_EXAMPLES = """
    nir check model.nir
    nir check models/*.nir --strict --format github
    nir check model.nir --target speck
    nir check model.nir --target norse --trained-in snntorch --reset zero
    nir check model.nir --allow-types Input,Output,Linear,CubaLIF
    nir check model.nir --forbid '@weights @weights'
"""
_CHIPS = "speck, xylo-audio2, xylo-audio3, xylo-imu"
_IMPORTERS = "snntorch, norse, sinabs, rockpool, spikingjelly, spyx"


@nir_command("check", examples=_EXAMPLES, tables=("levels", "exceptions"))
@click.argument("files", metavar="FILE...", nargs=-1, type=FILE)
@click.option("--strict/--no-strict", help="Fail on warnings too.")
@click.option(
    "--target",
    metavar="NAME",
    help=f"A chip ({_CHIPS}), an importer ({_IMPORTERS}) or a .toml file.",
)
@reading_flags()
@click.option("--allow-types", metavar="A,B", multiple=True, help="Allow no other node types.")
@click.option("--forbid", metavar="PATTERN", multiple=True, help="No walk may match; see `find`.")
@click.option("--require", metavar="PATTERN", multiple=True, help="Some walk must match.")
@click.option("--list-rules", is_flag=True, help="List the rules and their levels.")
@format_option("text", "json", "github", "junit")
@report_option
def command(
    files: tuple[str, ...],
    strict: bool,
    target: str | None,
    trained_in: str | None,
    dt: float | None,
    reset: tuple[str, ...],
    allow_types: tuple[str, ...],
    forbid: tuple[str, ...],
    require: tuple[str, ...],
    list_rules: bool,
    output_format: str,
    out: str | None,
) -> int:
    """Find every fault that would break a model in use.

    Exits 1 for errors, and for warnings under --strict. A file that cannot be read exits 2, after
    the rest are checked. A folder stands for every *.nir in it.
    """
    from nircli.cli.support.check_config import check_config
    from nircli.rules.checks.policy import patterns, type_names
    from nircli.rules.settings import Settings, target_file, training_options

    files = tuple(with_folders_listed(files))
    configured = check_config(active_config())
    if list_rules:
        _list_rules(configured.levels, output_format, out)
        return 0
    if not files:
        raise click.UsageError("name a file to check, or give --list-rules")
    folder = Path() if was_typed("target") else configured.folder
    settings = Settings(
        strict=strict,
        target=_target(target, folder),
        allow_types=type_names(allow_types) if allow_types else None,
        forbid=patterns(forbid),
        require=patterns(require),
        training=training_options(trained_in, dt, reset),
        target_file=target_file(target, folder),
    )
    idle = IdleNames()
    results = [_checked(file, configured.applied(settings, file), idle) for file in files]
    idle.warn()
    _report(results, output_format, out)
    return 2 if any(result.error for result in results) else int(any(r.failed for r in results))


def _target(name: str | None, folder: Path) -> "Target | None":
    if name is None:
        return None
    from nircli.rules.chips.target import load_target

    return load_target(name, folder)


def _checked(file: str, settings: "Settings", idle: IdleNames) -> "Result":
    from nircli.git.revisions import open_model
    from nircli.rules.engine import check_graph
    from nircli.rules.result import Result

    try:
        with open_model(file) as graph:
            idle.see(graph, settings)
            return check_graph(graph, settings)
    except NirError as error:
        output.print_error(error)
        return Result(file, error=error)


def _report(results: "list[Result]", output_format: str, out: str | None) -> None:
    config = config_path()
    if output_format == "json":
        failed = any(result.failed for result in results)
        files = [result.to_dict() for result in results]
        output.emit_json({"schema": 1, "failed": failed, "config": config, "files": files}, out)
    elif output_format == "github":
        from nircli.render.github import check_annotations

        output.emit_document(check_annotations(results, config), out)
    elif output_format == "junit":
        from nircli.render.junit import check_junit

        output.emit_document(check_junit(results), out)
    else:
        from nircli.render.terminal.check import result_lines, verdict_lines

        width = output.width()
        lines = [each for result in results for each in result_lines(result, width)]
        output.emit([*lines, *verdict_lines(results, config, width)], out)


def _list_rules(levels: "Mapping[str, Level]", output_format: str, out: str | None) -> None:
    from nircli.render.terminal.check import rule_lines
    from nircli.rules.engine import RULES

    rules = [(each, levels.get(each.name, each.level)) for each in RULES]
    if output_format == "json":
        listed = [{"rule": r.name, "level": level, "summary": r.summary} for r, level in rules]
        output.emit_json({"schema": 1, "rules": listed}, out)
    elif output_format == "text" or not was_typed("output_format"):
        output.emit(rule_lines(rules, output.width()), out)
    else:
        hint = "--format text or json"
        raise NirError(f"--list-rules cannot be shown in {output_format}", hint=hint)
