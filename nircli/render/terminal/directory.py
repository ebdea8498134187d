"""`nir diff DIR DIR` on a terminal."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from nircli.compare.options import Options
from nircli.compare.report import Report, Unreadable
from nircli.render.terminal.diff import diff_lines
from nircli.render.terminal.lines import ADDED, NOTICE, QUIET, REMOVED, STRONG, Line, flowed, line
from nircli.render.verdicts import loosenings
from nircli.render.wording import configuration_texts, counted


class FileResult(NamedTuple):
    status: str
    failed: bool
    ignored: int
    lines: list[Line]


def file_lines(report: Report, status: str, width: int, stat: bool, verbose: bool) -> list[Line]:
    if status in ("added", "removed"):
        mark, style = ("+", ADDED) if status == "added" else ("-", REMOVED)
        graph = report.b if status == "added" else report.a
        size = counted(len(list(graph)), "node")
        return [
            line((f"{mark} {graph.label}", f"{STRONG} {style}"), (f"  {status}, {size}", QUIET))
        ]
    if not report.changes and not report.behaviour:
        return []
    title = [] if report.changes else [line((report.b.label, STRONG))]
    return title + diff_lines(replace(report, config=None), width, stat=stat, verbose=verbose)


def unreadable_lines(file: Unreadable) -> list[Line]:
    return [line((f"! {file.label}", f"{STRONG} {REMOVED}"), ("  not compared", QUIET))]


def directory_lines(
    results: Sequence[FileResult], options: Options, config: str | None, width: int
) -> list[Line]:
    lines = []
    for result in results:
        if result.lines:
            lines += [*result.lines, line()]
    statuses = Counter(result.status for result in results)
    order = ("added", "removed", "changed", "unreadable", "same")
    counts = ", ".join(f"{statuses[status]:,} {status}" for status in order if statuses[status])
    said = loosenings(options, sum(result.ignored for result in results))
    said += configuration_texts(config)
    items = [line((f"{counted(len(results), 'file')}: {counts}", STRONG))]
    items += [line((text, NOTICE)) for text in said]
    return [*lines, *flowed(line(), items, width, indent=0, separator="; ")]
