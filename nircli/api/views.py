"""For each kind of result: its one line, its terminal text and its page."""

from collections.abc import Sequence
from typing import Protocol

from nircli.api.editing import EditRecord
from nircli.compare.report import Report
from nircli.model.graph import Graph
from nircli.render import behaviour as behaviour_words
from nircli.render.html.limits import Limits
from nircli.render.html.page import diff_page, edit_page, model_page, text_page
from nircli.render.html.run_page import run_page
from nircli.render.runs import accuracy_text, input_text
from nircli.render.terminal import check
from nircli.render.terminal.behaviour import behaviour_lines
from nircli.render.terminal.diff import diff_lines
from nircli.render.terminal.edit import note_lines
from nircli.render.terminal.lines import Line, line
from nircli.render.terminal.run import run_lines
from nircli.render.terminal.show import show_lines
from nircli.render.verdicts import summary
from nircli.render.wording import counted
from nircli.rules.result import Result
from nircli.workflows.results import Run

# A page in a notebook reads no more of a result's tensors than this.
MOST_BYTES_READ = 24 << 20
# The browser breaks the lines of a page.
_WIDTH, _WIDTH_IN_A_PAGE = 80, 10_000


class View(Protocol):
    """The ways to show one result."""

    @property
    def models(self) -> Sequence[Graph]:
        """The models whose files `lines` and `page` read."""

    def headline(self) -> str: ...

    def lines(self) -> list[Line]: ...

    def page(self, limits: Limits) -> str: ...


def view_of(result: object) -> View:
    match result:
        case Graph(made_by=EditRecord() as record):
            return _EditView(record)
        case Graph():
            return _GraphView(result)
        case Report():
            return _ReportView(result)
        case Run():
            return _RunView(result)
        case Result():
            return _CheckView(result)
    raise TypeError(f"there is no view of a {type(result).__name__}")


class _GraphView:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.models = [graph]

    def headline(self) -> str:
        nodes, edges = len(self._graph.nodes), len(self._graph.edges)
        return f"Graph of {counted(nodes, 'node')} and {counted(edges, 'edge')}"

    def lines(self) -> list[Line]:
        return show_lines(self._graph, _WIDTH)

    def page(self, limits: Limits) -> str:
        return model_page(self._graph, limits=limits)


class _EditView:
    """A graph that an edit returned shows what the edit did."""

    def __init__(self, record: EditRecord) -> None:
        self._edit, self._behaviour = record
        self.models = [self._edit.before, self._edit.after]

    def headline(self) -> str:
        text = f"{_GraphView(self._edit.after).headline()}, from the edit: {self._edit.action}"
        scores = behaviour_words.scores(self._behaviour) if self._behaviour else []
        return "; ".join([text, *scores])

    def lines(self) -> list[Line]:
        report = self._edit.report()
        lines = [] if report.same else diff_lines(report, _WIDTH, header=False)
        return [*lines, *self._remarks(_WIDTH)] or [line("nothing to change")]

    def page(self, limits: Limits) -> str:
        edit, remarks = self._edit, self._remarks(_WIDTH_IN_A_PAGE)
        if self._new_bytes() <= MOST_BYTES_READ:
            return edit_page(edit.report(), remarks, limits)
        kept = {node for _, node in edit.before.walk()}
        changed = [path for path, node in edit.after.walk() if node not in kept]
        advice = line("This edit is too large to compare here. print() lists its changes.")
        return text_page(
            edit.after,
            changed,
            [*remarks, advice],
            command="edit",
            verdict="Edited",
            summary=f"{counted(len(changed), 'node')} new or changed",
            mark_means="new or changed",
            limits=limits,
        )

    def _remarks(self, width: int) -> list[Line]:
        lines = note_lines(self._edit.notes, width)
        if self._behaviour:
            lines += behaviour_lines(self._behaviour, width, is_brief=False, verbose=False)
        return lines

    def _new_bytes(self) -> int:
        """Return the size of the tensors that the edit made. A diff must read them all."""
        before, after = (
            {tensor for _, node in model.walk() for tensor in node.fields.values()}
            for model in self.models
        )
        return sum(tensor.nbytes for tensor in after - before)


class _ReportView:
    def __init__(self, report: Report) -> None:
        self._report = report
        self.models = [report.a, report.b]

    def headline(self) -> str:
        report = self._report
        facts = behaviour_words.scores(report.behaviour) if report.behaviour else []
        verdict = "fails" if report.failed else "passes"
        return f"Report, {verdict}: {'; '.join([*facts, summary(report)])}"

    def lines(self) -> list[Line]:
        return diff_lines(self._report, _WIDTH)

    def page(self, limits: Limits) -> str:
        return diff_page([self._report], limits=limits)


class _RunView:
    def __init__(self, run: Run) -> None:
        self._run = run
        # The run has its weights in memory.
        self.models: list[Graph] = []

    def headline(self) -> str:
        run = self._run
        start = "Run"
        facts = []
        if run.min_accuracy is not None or run.expect:
            start = "Run, fails" if run.failed else "Run, passes"
        if run.accuracy is not None:
            facts.append(accuracy_text(run))
        if run.expect:
            facts.append(f"{'differs from' if run.expect.first else 'same as'} {run.expect.label}")
        return f"{start}: {'; '.join([*facts, input_text(run.data)])}"

    def lines(self) -> list[Line]:
        return run_lines(self._run, _WIDTH)

    def page(self, limits: Limits) -> str:
        return run_page(self._run, limits)


class _CheckView:
    def __init__(self, result: Result) -> None:
        self._result = result
        self.models: list[Graph] = []

    def headline(self) -> str:
        verdict = "fails" if self._result.failed else "passes"
        return f"Check, {verdict}: {check.verdict([self._result], None)}"

    def lines(self) -> list[Line]:
        findings = check.result_lines(self._result, _WIDTH)
        return [*findings, *check.verdict_lines([self._result], None, _WIDTH)]

    def page(self, limits: Limits) -> str:
        result = self._result
        assert result.graph is not None
        # The first line is the file's name, which the page has as its heading.
        findings = list(check.result_lines(result, _WIDTH_IN_A_PAGE))[1:-1]
        return text_page(
            result.graph,
            [finding.node for finding in result.findings],
            findings or [line("No findings.")],
            command="check",
            verdict="Fails" if result.failed else "Passes",
            summary=check.verdict([result], None),
            mark_means="has a finding",
            limits=limits,
        )
