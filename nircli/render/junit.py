"""JUnit XML, with a suite for each file."""

from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO

from junitparser import Error, Failure, JUnitXml, TestCase, TestSuite

from nircli.compare.options import ChangeClass
from nircli.compare.report import Report, Unreadable
from nircli.model.names import path_text
from nircli.printable import printable
from nircli.render.behaviour import scores, sentences
from nircli.render.captions import compared_file
from nircli.render.changes import describe
from nircli.render.terminal.check import use_text
from nircli.render.verdicts import hints, moved_most, neutral_texts, summary
from nircli.render.wording import counted
from nircli.rules.result import Result


def _case(
    file: str, name: str, lines: Sequence[str], outcome: type[Failure | Error] | None = None
) -> TestCase:
    """Make a test case. Its text is made printable, since XML cannot hold control characters."""
    case = TestCase(printable(name), printable(file))
    text = "\n".join(map(printable, lines))
    if outcome:
        result = outcome(printable(lines[0]))
        result.text = text
        case.result = [result]
    elif text:
        case.system_out = text
    return case


def _document(name: str, suites: Iterable[tuple[str, Iterable[TestCase]]]) -> str:
    document = JUnitXml(name)
    for file, cases in suites:
        suite = TestSuite(printable(file))
        suite.add_testcases(list(cases))
        document.add_testsuite(suite)
    document.update_statistics()  # type: ignore[no-untyped-call]
    written = BytesIO()
    document.write(written, pretty=True)
    return written.getvalue().decode()


def check_junit(results: Sequence[Result]) -> str:
    """A case for each finding. A warning is a case that passes, with its text as output."""
    return _document("nir check", ((result.path, _result_cases(result)) for result in results))


def _result_cases(result: Result) -> Iterator[TestCase]:
    if result.error:
        yield _case(result.path, "check", result.error.lines(), Error)
        return
    # CI systems show only one of several cases with the same name.
    times: dict[str, int] = {}
    for finding in result.findings:
        name = " ".join(filter(None, (f"{finding.rule}:", path_text(finding.node), finding.field)))
        times[name] = times.get(name, 0) + 1
        if times[name] > 1:
            name += f" ({times[name]})"
        lines = [finding.message, f"try: {finding.remedy}"]
        yield _case(result.path, name, lines, Failure if result.fails_on(finding) else None)
    if result.target and result.target.is_chip:
        yield _case(result.path, f"use of {result.target.name}", [*map(use_text, result.usage)])
    if not result.findings:
        yield _case(result.path, "check", [])


def diff_junit(reports: Sequence[Report], unreadable: Sequence[Unreadable] = ()) -> str:
    """A case for each class of change, so that a case keeps its name from run to run."""
    failures = (
        (file, [_case(file, "summary", error.lines(), Error)]) for file, error in unreadable
    )
    suites = ((compared_file(report), _report_cases(report)) for report in reports)
    return _document("nir diff", [*failures, *suites])


def _report_cases(report: Report) -> Iterator[TestCase]:
    file = compared_file(report)
    for kind in ChangeClass:
        lines = [describe(change) for change in report.changes if change.change_class is kind]
        heading = [counted(len(lines), f"{kind} change")] if lines else []
        if kind is ChangeClass.BEHAVIOUR:
            if report.behaviour is None:
                continue
            has_scores = lines and report.behaviour.data
            heading = [", ".join(scores(report.behaviour))] if has_scores else []
            lines = sentences(report.behaviour)
        yield _case(file, kind, [*heading, *lines], Failure if report.fails_on(kind) else None)
    notes = [*moved_most(report), *neutral_texts(report), *hints(report)]
    yield _case(file, "summary", [summary(report), *notes])
