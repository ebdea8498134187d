"""GitHub Actions annotations: workflow commands, one on each line."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from math import inf
from pathlib import PurePath
from typing import NamedTuple

from nircli.compare.options import ChangeClass
from nircli.compare.report import Kind, Report, Unreadable
from nircli.printable import printable
from nircli.render.behaviour import sentences
from nircli.render.captions import compared_file
from nircli.render.changes import describe
from nircli.render.terminal.check import use_text, verdict
from nircli.render.verdicts import moved_most, neutral_texts, note_text, summary
from nircli.render.wording import counted
from nircli.rules.finding import Level
from nircli.rules.result import Result

_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})
_LEVELS = ("error", "warning", "notice")
# GitHub shows this many of each level for each step. The others are only in the step's log.
_MOST_SHOWN = 10
_WORST_FIRST = ("interface", "behaviour", "structure", "values", "dtype", "names", "metadata")


class _Annotation(NamedTuple):
    """One annotation. Those with a lower `rank` matter more, and come first."""

    level: str
    file: str | None
    title: str
    lines: Sequence[str]
    rank: tuple[float, ...] = ()

    def command(self) -> str:
        """Return the workflow command. Escaping keeps a node's name from acting as another."""
        properties = {"file": self.file and PurePath(self.file).as_posix(), "title": self.title}
        listed = ",".join(
            f"{key}={printable(text).translate(_IN_PROPERTY)}"
            for key, text in properties.items()
            if text
        )
        message = "\n".join(map(printable, self.lines)).translate(_IN_MESSAGE)
        return f"::{self.level} {listed}::{message}\n"


def _commands(title: str, annotations: Iterable[_Annotation]) -> str:
    """Put the worst first, and lead with a count of those that GitHub will not show."""
    ordered = sorted(annotations, key=lambda each: (_LEVELS.index(each.level), each.rank))
    counts = Counter(each.level for each in ordered)
    if max(counts.values(), default=0) > _MOST_SHOWN:
        counts["notice"] += 1
        more = (
            counted(count - _MOST_SHOWN, f"more {level}")
            for level, count in counts.items()
            if count > _MOST_SHOWN
        )
        text = f"the worst are shown first; this step's log has {', '.join(more)}"
        ordered.insert(0, _Annotation("notice", None, title, [text]))
    return "".join(each.command() for each in ordered)


def check_annotations(results: Sequence[Result], config: str | None) -> str:
    found = [each for result in results for each in _of_result(result)]
    # The verdict comes last, unless there are so many notices that GitHub would hide it there.
    is_crowded = sum(each.level == "notice" for each in found) >= _MOST_SHOWN - 1
    last = _Annotation("notice", None, "nir check", [verdict(results, config)], (not is_crowded,))
    return _commands("nir check", [*found, last])


def _of_result(result: Result) -> Iterator[_Annotation]:
    if result.error:
        yield _Annotation("error", result.path, "nir check", result.error.lines())
    # Each file's first finding comes before any file's second.
    for place, finding in enumerate(result.findings):
        level = "error" if result.fails_on(finding) else "warning"
        lines = finding.message, f"try: {finding.remedy}"
        rank = finding.level is not Level.ERROR, place
        yield _Annotation(level, result.path, finding.rule, lines, rank)
    if result.target and result.usage:
        lines_of_use = [*map(use_text, result.usage)]
        yield _Annotation(
            "notice", result.path, f"use of {result.target.name}", lines_of_use, (0.5,)
        )


def diff_annotations(reports: Sequence[Report], unreadable: Sequence[Unreadable] = ()) -> str:
    """A change that fails the run is an error, and any other a notice."""
    found = [_Annotation("error", file, "nir diff", error.lines()) for file, error in unreadable]
    for report in reports:
        found += _of_report(report)
        if report.changes or len(reports) == 1:
            lines = [summary(report), *moved_most(report)]
            found.append(_Annotation("notice", compared_file(report), "nir diff", lines))
    return _commands("nir diff", found)


def _of_report(report: Report) -> Iterator[_Annotation]:
    file = compared_file(report)
    if report.behaviour:
        level = "error" if report.fails_on(ChangeClass.BEHAVIOUR) else "notice"
        yield _Annotation(level, file, "behaviour", sentences(report.behaviour), (-1,))
    for change in report.changes:
        kind = change.change_class
        level = "error" if kind in report.options.fail_on else "notice"
        # A tensor that has no relative change was all zeros, or is no longer finite.
        rank = _WORST_FIRST.index(kind), -(change.relative or inf)
        if change.kind is not Kind.BEHAVIOUR_CHANGED:
            yield _Annotation(level, file, f"{kind} change", [describe(change)], rank)
    if neutral := neutral_texts(report):
        yield _Annotation("notice", file, "set aside", neutral, (inf,))
    for note in report.notes:
        yield _Annotation("warning", file, "nir diff", [note_text(note)])
