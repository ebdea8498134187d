"""Findings, use of a chip, and the list of rules, for the terminal."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from nircli.render.terminal.lines import ADDED, CHANGED, QUIET, REMOVED, STRONG, Line, flowed, line
from nircli.render.wording import configuration_texts, counted
from nircli.rules.finding import Finding, Level
from nircli.rules.result import Result
from nircli.rules.rule import Rule

if TYPE_CHECKING:
    from nircli.chips.limits import Use

_STYLES = {Level.ERROR: f"bold {REMOVED}", Level.WARNING: f"bold {CHANGED}", Level.OFF: QUIET}
# A shape or a short command stays on one line.
_WORD = re.compile(r"(?:\[[0-9, ]{1,40}\]|`[^`]{1,60}`|[^ ])+")


def _prose(start: Line, text: str, width: int, indent: int, style: str = "") -> Iterator[Line]:
    return flowed(start, (line((word, style)) for word in _WORD.findall(text)), width, indent)


def result_lines(result: Result, width: int) -> Iterator[Line]:
    """Nothing for a clean file, unless there is a target to report on."""
    if result.findings or (result.target and result.target.is_chip):
        yield line((result.path, STRONG))
        yield from _finding_lines(result.findings, width)
        yield from _usage_lines(result, width)
        yield line()


def _finding_lines(findings: Iterable[Finding], width: int) -> Iterator[Line]:
    for finding in findings:
        effect = f" ({finding.effect})" if finding.effect else ""
        start = line("  ", (finding.level, _STYLES[finding.level]), f" {finding.rule}{effect}: ")
        yield from _prose(start, finding.message, width, 4)
        yield from _prose(line(("    try: ", QUIET)), finding.remedy, width, 9, QUIET)


def use_text(use: "Use") -> str:
    if isinstance(use.limit, tuple):
        return f"{use.noun} {use.used:,} (one of {', '.join(map(str, use.limit))})"
    if use.name == "cores" and not use.fits and use.used <= use.limit:
        return (
            f"{use.used:,} cores needed; no placement on the {use.limit:,} gives each enough room"
        )
    if use.is_minimum:
        return f"{use.used:,} {use.noun} (at least {use.limit:,})"
    return f"{use.used:,} of {use.limit:,} {use.noun}"


def _usage_lines(result: Result, width: int) -> Iterator[Line]:
    if (target := result.target) and target.is_chip:
        yield line("  use of ", (target.name, STRONG), ":")
        for use in result.usage:
            yield line(f"    {use_text(use)}" if use.fits else (f"  ! {use_text(use)}", REMOVED))
        if target.not_checked:
            start = line(("    not checked: ", QUIET))
            yield from _prose(start, "; ".join(target.not_checked), width, 6, QUIET)


def _tally(findings: Sequence[Finding]) -> str:
    levels = Counter(finding.level for finding in findings)
    return ", ".join(counted(levels[level], level) for level in Level if levels[level])


def verdict(results: Sequence[Result], config: str | None) -> str:
    read = [result for result in results if not result.error]
    findings = [finding for result in read for finding in result.findings]
    parts = [f"{_tally(findings) or 'no findings'} in {counted(len(read), 'file')}"] if read else []
    if len(read) < len(results):
        parts.append(f"{counted(len(results) - len(read), 'file')} could not be checked")
    if fixable := sum(finding.fixable for finding in findings):
        parts.append(f"`nir fix` fixes {fixable:,}")
    if convertible := sum(finding.is_convertible for finding in findings):
        parts.append(f"`nir convert` fixes {convertible:,}")
    if excepted := sum(result.excepted for result in read):
        parts.append(f"{excepted:,} excepted")
    if any(finding.level is Level.WARNING for finding in findings) and read[0].strict:
        parts.append("warnings fail under --strict")
    return "; ".join([*parts, *configuration_texts(config)])


def verdict_lines(results: Sequence[Result], config: str | None, width: int) -> Iterator[Line]:
    colour = REMOVED if any(result.failed for result in results) else ADDED
    return _prose(line(), verdict(results, config), width, 2, f"bold {colour}")


def left_lines(left: Result, width: int) -> Iterator[Line]:
    """List what `nir fix` could not fix."""
    if left.findings:
        yield line((f"left, since a repair would be a guess: {_tally(left.findings)}", STRONG))
        yield from _finding_lines(left.findings, width)


def rule_lines(rules: Iterable[tuple[Rule, Level]], width: int) -> Iterator[Line]:
    for each, level in rules:
        start = line((each.name.ljust(18), STRONG), (level.ljust(9), _STYLES[level]))
        yield from _prose(start, each.summary, width, start.cell_len)
