"""GitHub Actions annotations: workflow commands, one on each line."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

from nircli.compare.options import ChangeClass
from nircli.compare.report import Kind, Report
from nircli.printable import printable
from nircli.render.behaviour import sentences
from nircli.render.captions import compared_file
from nircli.render.changes import describe, neutral_texts, note_text, summary
from nircli.render.terminal.check import use_text, verdict
from nircli.rules.result import Result

_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({"\r": "%0D", ":": "%3A", ",": "%2C"})


def _annotation(kind: str, file: str | None, title: str, *lines: str) -> str:
    """All output is inside a command, so no name in a model can pose as another command."""
    properties = {"file": file and PurePath(file).as_posix(), "title": title}
    listed = ",".join(f"{k}={v.translate(_IN_PROPERTY)}" for k, v in properties.items() if v)
    message = "\n".join(map(printable, lines)).translate(_IN_MESSAGE)
    return f"::{kind} {listed}::{message}\n"


def check_annotations(results: Sequence[Result], config: str | None) -> str:
    found = (text for result in results for text in _of_result(result))
    return "".join(found) + _annotation("notice", None, "nir check", verdict(results, config))


def _of_result(result: Result) -> Iterator[str]:
    if result.error:
        yield _annotation("error", result.path, "nir check", *result.error.lines())
    for finding in result.findings:
        kind = "error" if result.fails_on(finding) else "warning"
        yield _annotation(
            kind, result.path, finding.rule, finding.message, f"try: {finding.remedy}"
        )
    if result.target and result.usage:
        title = f"use of {result.target.name}"
        yield _annotation("notice", result.path, title, *map(use_text, result.usage))


def diff_annotations(reports: Sequence[Report]) -> str:
    """A change that fails the run is an error, and any other a notice."""
    texts = []
    for report in reports:
        file = compared_file(report)
        if report.behaviour:
            kind = "error" if report.fails_on(ChangeClass.BEHAVIOUR) else "notice"
            texts.append(_annotation(kind, file, "behaviour", *sentences(report.behaviour)))
        for change in report.changes:
            kind = "error" if change.change_class in report.options.fail_on else "notice"
            if change.kind is not Kind.BEHAVIOUR_CHANGED:
                texts.append(
                    _annotation(kind, file, f"{change.change_class} change", describe(change))
                )
        if neutral := neutral_texts(report):
            texts.append(_annotation("notice", file, "set aside", *neutral))
        texts += (_annotation("warning", file, "nir diff", note_text(n)) for n in report.notes)
        if report.changes or len(reports) == 1:
            texts.append(_annotation("notice", file, "nir diff", summary(report)))
    return "".join(texts)
