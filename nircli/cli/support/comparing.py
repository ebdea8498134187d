"""Running `nir diff` on two files or two directories, and printing it in the chosen format."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from nircli.cli import output
from nircli.cli.support.folders import Folder
from nircli.cli.support.pictures import PICTURES
from nircli.compare.options import Options
from nircli.compare.report import Report, Unreadable
from nircli.errors import NirError
from nircli.git.revisions import open_model
from nircli.model.names import natural_key
from nircli.workflows.reviewing import review

if TYPE_CHECKING:
    from nircli.workflows.planning import RunPlan


@dataclass(frozen=True)
class Style:
    format: str
    out: str | None
    stat: bool
    verbose: bool
    config: str | None


def compare_files(a: str, b: str, options: Options, plan: "RunPlan | None", style: Style) -> int:
    with open_model(a) as old, open_model(b) as new:
        report = replace(review(old, new, options, plan), config=style.config)
        if style.format == "json":
            output.emit_json(report.to_dict(), style.out)
        elif style.format == "text":
            from nircli.render.terminal.diff import diff_lines, verdict_lines

            width = output.width()
            if options.verdict_only:
                lines = list(verdict_lines(report, width))
            else:
                lines = diff_lines(report, width, stat=style.stat, verbose=style.verbose)
            output.emit(lines, style.out)
        else:
            output.emit_document(_document([report], style.format), style.out)
    return int(report.failed)


def compare_directories(
    a: Folder, b: Folder, options: Options, plan: "RunPlan | None", style: Style
) -> int:
    """Every `*.nir` below either. An unreadable file exits 2, after the rest are compared."""
    from nircli.render.terminal.directory import (
        FileResult,
        directory_lines,
        file_lines,
        unreadable_lines,
    )

    if style.format in PICTURES:
        raise NirError(f"{style.format} draws one pair of files", hint="--format html")
    found = [set(a.models), set(b.models)]
    if not any(found):
        raise NirError(f"there is no *.nir file in {a.name} or {b.name}", hint="check the paths")
    results: list[FileResult] = []
    entries: list[dict[str, Any]] = []
    reports: list[Report] = []
    unreadable: list[Unreadable] = []
    with ExitStack() as kept_open:
        for path in sorted(found[0] | found[1], key=natural_key):
            status = ""
            if path not in found[0]:
                status = "added"
            elif path not in found[1]:
                status = "removed"
            try:
                with ExitStack() as files:
                    old, new = (
                        files.enter_context(open_model(name)) if name else None
                        for name in (a.models.get(path), b.models.get(path))
                    )
                    report = replace(review(old, new, options, plan), config=style.config)
                    status = status or ("same" if report.same else "changed")
                    entries.append({"path": path, "status": status, **report.to_dict()})
                    lines = []
                    if style.format == "text" and not options.verdict_only:
                        lines = file_lines(
                            report, status, output.width(), style.stat, style.verbose
                        )
                    elif style.format not in ("text", "json"):
                        reports.append(report)
                        if report.changes:
                            kept_open.push(files.pop_all())
                results.append(FileResult(status, report.failed, report.ignored, lines))
            except NirError as error:
                output.print_error(error)
                unreadable.append(Unreadable(b.models.get(path) or a.models[path], error))
                results.append(FileResult("unreadable", True, 0, unreadable_lines(unreadable[-1])))
                failure = {"same": False, "failed": True, "error": str(error)}
                entries.append({"path": path, "status": "unreadable", **failure})
        failed = any(result.failed for result in results)
        if style.format == "json":
            same = all(entry["same"] for entry in entries)
            document = {"schema": 1, "same": same, "failed": failed, "files": entries}
            output.emit_json(document, style.out)
        elif style.format == "text":
            lines = directory_lines(results, options, style.config, output.width())
            output.emit(lines, style.out)
        else:
            output.emit_document(_document(reports, style.format, unreadable), style.out)
    return 2 if any(result.status == "unreadable" for result in results) else int(failed)


def _document(
    reports: Sequence[Report], output_format: str, unreadable: Sequence[Unreadable] = ()
) -> str:
    """Each renderer is imported only for its own format: some bring large libraries."""
    match output_format:
        case "html":
            from nircli.render.html.page import diff_page

            return diff_page(reports, unreadable)
        case "markdown":
            from nircli.render.markdown import diff_markdown

            return diff_markdown(reports, unreadable)
        case "github":
            from nircli.render.github import diff_annotations

            return diff_annotations(reports, unreadable)
        case "junit":
            from nircli.render.junit import diff_junit

            return diff_junit(reports, unreadable)
        case _:
            from nircli.render.pictures.drawing import diff_drawing
            from nircli.render.pictures.formats import picture

            return picture(diff_drawing(reports[0]), output_format)
