"""One self-contained page: the graph, and beside it a card for each node worth a look."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from markupsafe import Markup

from nircli.compare.content import Content
from nircli.compare.options import By
from nircli.compare.report import Report, Unreadable
from nircli.model.graph import Edge, Graph
from nircli.model.totals import neuron_count, parameter_count
from nircli.render.captions import verdict
from nircli.render.changes import movement_text
from nircli.render.html.behaviour_panels import BehaviourSection, behaviour_section
from nircli.render.html.cards import (
    Card,
    Row,
    edges_card,
    entry_cards,
    missing_cards,
    node_card,
    renames_card,
)
from nircli.render.html.plots import plot_rows
from nircli.render.html.templating import rendered
from nircli.render.pictures.drawing import diff_drawing, model_drawing
from nircli.render.pictures.parts import LOOKS, Drawing, DrawnNode, Status, every_box
from nircli.render.pictures.svg import inline_svg
from nircli.render.verdicts import hints, neutral_texts, summary, tensor_name
from nircli.render.wording import counted, version_text

# These keep the page to a few megabytes, however large the model.
_MOST_ROWS = 6000
_MOST_PLOTS = 500
_MOST_RANKED = 8


class _Moved(NamedTuple):
    name: str
    link: str | None
    percent: float
    text: str


@dataclass(frozen=True)
class _Sheet:
    """The part of a page for one model, or for one pair. `cards` are keyed by their ids."""

    labels: list[str]
    verdict: str
    summary: str
    notes: list[str]
    totals: list[tuple[str, str]]
    svg: Markup
    legend: list[Status]
    cards: Mapping[str, Card]
    behaviour: BehaviourSection | None = None
    moved: Sequence[_Moved] = ()

    @cached_property
    def drawn(self) -> set[str]:
        """The ids of the cards whose box is in the picture, which may have folded some away."""
        return set(re.findall(r'<a [^>]*id="at-(\w+)"', self.svg))

    @property
    def has_loop(self) -> bool:
        return 'class="arrow loop ' in self.svg


def model_page(
    graph: Graph,
    marked: Collection[str] = (),
    marked_edges: Collection[Edge] = (),
    command: str = "show",
) -> str:
    content, marked = Content(graph), frozenset(marked)
    has_own_card = bool(content.fields("")) or "" in marked
    paths = dict.fromkeys([*[""] * has_own_card, *graph])
    cards = missing_cards(graph) | {
        path: node_card(content, path, Status.MATCHED if path in marked else Status.PLAIN)
        for path in sorted(paths, key=lambda path: path not in marked)
    }
    page, drawing = _Page(), model_drawing(graph, marked, marked_edges)
    shown = page.admit(list(cards.values()))
    links = page.links(drawing.boxes, lambda box: cards.get(box.path))
    said = version_text(graph) + (f" · {counted(len(marked), 'node')} marked" if marked else "")
    svg, legend = Markup(inline_svg(drawing, links)), _legend(drawing)
    sheet = _Sheet([graph.label], "", said, [], _totals(graph), svg, legend, shown)
    return page.render(command, graph.label, [sheet], [])


def diff_page(reports: Sequence[Report], unreadable: Sequence[Unreadable] = ()) -> str:
    """Of several reports, those with no change are only listed."""
    page = _Page()
    if len(reports) == 1 and not unreadable:
        sheet = _diff_sheet(page, reports[0])
        return page.render("diff", " → ".join(sheet.labels), [sheet], [])
    sheets, index = [], []
    for report in reports:
        has_sheet = bool(report.changes or report.behaviour)
        if has_sheet:
            sheets.append(_diff_sheet(page, report))
        title = f"{report.a.label} → {report.b.label}"
        index.append((title, summary(report), len(sheets) if has_sheet else None))
    different = sum(bool(each.changes) for each in reports)
    title = f"{counted(len(reports) + len(unreadable), 'file')}: {different:,} different"
    title += f", {len(unreadable):,} not compared" if unreadable else ""
    return page.render("diff", title, sheets, index, unreadable)


def _diff_sheet(page: "_Page", report: Report) -> _Sheet:
    entries, edges, renames = entry_cards(report), edges_card(report), renames_card(report)
    drawing = diff_drawing(report)
    absent = {box.path for box in drawing.by_key.values() if box.status is Status.MISSING}
    for root in (report.a, report.b) if absent else ():
        found = missing_cards(root).items()
        entries |= {(Status.MISSING, path): card for path, card in found if path in absent}
    shown = page.admit([*entries.values(), *(card for card in (edges, renames) if card.chips)])
    links = page.links(
        drawing.boxes,
        lambda box: (
            renames if box.status is Status.RENAMED else entries.get((box.status, box.path))
        ),
    )
    return _Sheet(
        [report.a.label, report.b.label],
        verdict(report),
        # The badge before it already has the first word.
        re.sub(r"^(same|different):? ", "", summary(report)),
        [*(f"Set aside: {text}" for text in neutral_texts(report, 20)), *hints(report)],
        [] if report.options.by is By.FUNCTION else _totals(report.a, report.b),
        Markup(inline_svg(drawing, links)),
        _legend(drawing),
        shown,
        behaviour_section(report.behaviour) if report.behaviour else None,
        _ranking(report, lambda path: page.id_of(entries.get((Status.CHANGED, path)))),
    )


def _ranking(report: Report, link_to: Callable[[str | None], str | None]) -> list[_Moved]:
    moved = report.moved_most(_MOST_RANKED)
    return [
        _Moved(
            tensor_name(report, change),
            link_to(change.node),
            round(100 * (change.relative or 0) / (moved[0].relative or 1), 1),
            movement_text(change.statistics).removeprefix("moved "),
        )
        for change in moved
        if change.statistics
    ]


class _Page:
    """Gives cards their ids, and room while there is any."""

    def __init__(self) -> None:
        self._ids: dict[Card, str] = {}
        self._rows: list[Row] = []
        self._cards_left_out = 0

    def admit(self, cards: Sequence[Card]) -> dict[str, Card]:
        """The cards that fit, by id, with their rows read."""
        admitted = {}
        for card in sorted(cards, key=lambda card: card.is_routine):
            room = _MOST_ROWS - len(self._rows) - len(self._ids)
            is_a_list = card.status is Status.PLAIN and card.chips
            if room <= 0 and not is_a_list:
                self._cards_left_out += 1
                continue
            rows = list(card.rows)
            if len(rows) > room > 0:
                rows[room:] = [Row("…", "", [f"and {counted(len(rows) - room, 'more field')}"])]
            self._rows += rows
            self._ids[card] = f"card{len(self._ids) + 1}"
            admitted[card] = replace(card, rows=rows)
        return {self._ids[card]: admitted[card] for card in cards if card in admitted}

    def id_of(self, card: Card | None) -> str | None:
        return self._ids.get(card) if card else None

    def links(
        self, boxes: Sequence[DrawnNode], card_of: Callable[[DrawnNode], Card | None]
    ) -> dict[str, str]:
        """The id that each box leads to. An added or removed subgraph answers for its contents."""
        found = {}
        for box in every_box(boxes):
            if (card := card_of(box)) and card in self._ids:
                is_whole = box.status in (Status.ADDED, Status.REMOVED)
                for each in every_box([box]) if is_whole else [box]:
                    found[each.key] = self._ids[card]
        return found

    def render(
        self,
        command: str,
        title: str,
        sheets: Sequence[_Sheet],
        index: Sequence[tuple[str, str, int | None]],
        unreadable: Sequence[Unreadable] = (),
    ) -> str:
        wanted = sorted((row for row in self._rows if row.tensors), key=lambda row: row.is_uniform)
        plots, cuts = plot_rows(wanted[:_MOST_PLOTS]), list(self._cuts(len(wanted)))
        return rendered(
            "page.html",
            command=command,
            title=title,
            index=index,
            unreadable=unreadable,
            sheets=sheets,
            plots=plots,
            cuts=cuts,
        )

    def _cuts(self, plots_wanted: int) -> Iterator[str]:
        if self._cards_left_out:
            nodes = counted(self._cards_left_out, "node")
            yield f"To stay small, this page leaves out {nodes}; --format text lists them all."
        if plots_wanted > _MOST_PLOTS:
            yield f"To stay small, this page plots {_MOST_PLOTS} of {plots_wanted:,} tensors."


def _totals(*roots: Graph) -> list[tuple[str, str]]:
    measures: dict[str, Callable[[Graph], int]] = {
        "Nodes": lambda root: len(list(root)),
        "Edges": lambda root: len(list(root.all_edges())),
        "Parameters": lambda root: sum(parameter_count(node) for _, node in root.walk()),
        "Neurons": neuron_count,
    }
    return [
        (name, " → ".join(f"{amount:,}" for amount in dict.fromkeys(map(measure, roots))))
        for name, measure in measures.items()
    ]


def _legend(drawing: Drawing) -> list[Status]:
    used = {box.status for box in drawing.by_key.values()} | {a.status for a in drawing.arrows}
    return [status for status in Status if status in used and LOOKS[status].sign]
