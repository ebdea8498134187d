"""The pages of a model and of a diff: the graph, and beside it a card for each node."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

from nircli.compare.content import Content
from nircli.compare.options import By
from nircli.compare.report import Report, Unreadable
from nircli.model.graph import Edge, Graph
from nircli.model.totals import neuron_count, parameter_count
from nircli.render.captions import verdict
from nircli.render.changes import movement_text
from nircli.render.html.behaviour_panels import behaviour_section
from nircli.render.html.cards import (
    Card,
    edges_card,
    entry_cards,
    missing_cards,
    node_card,
    renames_card,
)
from nircli.render.html.limits import FILE_LIMITS, Limits
from nircli.render.html.page_builder import IndexEntry, MovedTensor, PageBuilder, Sheet
from nircli.render.html.terminal_text import terminal_html
from nircli.render.pictures.drawing import diff_drawing, model_drawing
from nircli.render.pictures.parts import DrawnNode, Status
from nircli.render.terminal.lines import Line
from nircli.render.verdicts import hints, neutral_texts, summary, tensor_name
from nircli.render.wording import counted, version_text

_MOST_RANKED = 8
_MOST_SET_ASIDE = 20


def model_page(
    graph: Graph,
    marked: Collection[str] = (),
    marked_edges: Collection[Edge] = (),
    command: str = "show",
    limits: Limits = FILE_LIMITS,
) -> str:
    """Return a page with a card for every node. The marked nodes come first."""
    content, marked = Content(graph), frozenset(marked)
    paths = [path for path in graph if path]
    if graph.is_bare or content.fields("") or "" in marked:
        paths.insert(0, "")
    cards = missing_cards(graph)
    for path in sorted(paths, key=lambda path: path not in marked):
        status = Status.MATCHED if path in marked else Status.PLAIN
        cards[path] = node_card(content, path, status, limits)

    page = PageBuilder(limits)
    shown = page.add_cards(list(cards.values()))
    drawing = model_drawing(graph, marked, marked_edges)
    text = version_text(graph)
    if marked:
        text += f" · {counted(len(marked), 'node')} marked"
    sheet = Sheet(
        labels=[graph.label],
        picture=page.picture(drawing, lambda box: cards.get(box.path)),
        summary=text,
        totals=_totals(graph),
        cards=shown,
    )
    return page.render(command, graph.label, [sheet])


def text_page(
    graph: Graph,
    marked: Collection[str],
    text: Sequence[Line],
    *,
    command: str,
    verdict: str,
    summary: str,
    mark_means: str,
    limits: Limits,
) -> str:
    """Return a page with the picture of a model beside terminal text. It reads no weights."""
    page = PageBuilder(limits)
    sheet = Sheet(
        labels=[graph.label],
        picture=page.picture(model_drawing(graph, marked), lambda box: None),
        verdict=verdict,
        summary=summary,
        mark_means=mark_means,
        totals=_totals(graph),
        terminal_text=terminal_html(text),
    )
    return page.render(command, graph.label, [sheet])


def edit_page(report: Report, remarks: Sequence[Line], limits: Limits) -> str:
    """Return the page of what an edit changed, with the remarks that the command prints."""
    page = PageBuilder(limits)
    sheet = replace(_diff_sheet(page, report), labels=[report.a.label])
    if report.changes:
        sheet = replace(sheet, verdict="Edited")
    if remarks:
        sheet = replace(sheet, terminal_text=terminal_html(remarks))
    return page.render("edit", report.a.label, [sheet])


def diff_page(
    reports: Sequence[Report], unreadable: Sequence[Unreadable] = (), limits: Limits = FILE_LIMITS
) -> str:
    """Return the page of one diff, or of several. Of several, the unchanged are only listed."""
    page = PageBuilder(limits)
    if len(reports) == 1 and not unreadable:
        sheet = _diff_sheet(page, reports[0])
        return page.render("diff", " → ".join(sheet.labels), [sheet])
    sheets, index = [], []
    for report in reports:
        number = None
        if report.changes or report.behaviour:
            sheets.append(_diff_sheet(page, report))
            number = len(sheets)
        index.append(IndexEntry(f"{report.a.label} → {report.b.label}", summary(report), number))
    different = sum(bool(each.changes) for each in reports)
    title = f"{counted(len(reports) + len(unreadable), 'file')}: {different:,} different"
    if unreadable:
        title += f", {len(unreadable):,} not compared"
    return page.render("diff", title, sheets, index, unreadable)


def _diff_sheet(page: PageBuilder, report: Report) -> Sheet:
    drawing = diff_drawing(report)
    cards = entry_cards(report, page.limits)
    missing = {box.path for box in drawing.by_key.values() if box.status is Status.MISSING}
    if missing:
        for root in (report.a, report.b):
            for path, card in missing_cards(root).items():
                if path in missing:
                    cards[Status.MISSING, path] = card
    renames = renames_card(report)
    lists = [card for card in (edges_card(report), renames) if card.chips]
    shown = page.add_cards([*cards.values(), *lists])

    def card_of(box: DrawnNode) -> Card | None:
        return renames if box.status is Status.RENAMED else cards.get((box.status, box.path))

    files = report.a.label, report.b.label
    set_aside = [f"Set aside: {text}" for text in neutral_texts(report, _MOST_SET_ASIDE)]
    return Sheet(
        labels=list(files),
        picture=page.picture(drawing, card_of),
        verdict=verdict(report),
        # The badge before it already has the first word.
        summary=re.sub(r"^(same|different):? ", "", summary(report)),
        notes=[*set_aside, *hints(report)],
        totals=[] if report.options.by is By.FUNCTION else _totals(report.a, report.b),
        cards=shown,
        behaviour=behaviour_section(report.behaviour, files) if report.behaviour else None,
        moved=_moved_most(page, report, cards),
    )


def _moved_most(
    page: PageBuilder, report: Report, cards: Mapping[tuple[Status, str | None], Card]
) -> list[MovedTensor]:
    changes = report.moved_most(_MOST_RANKED)
    bars = []
    for change in changes:
        assert change.statistics and change.relative and changes[0].relative
        bars.append(
            MovedTensor(
                name=tensor_name(report, change),
                link=page.id_of(cards.get((Status.CHANGED, change.node))),
                percent=round(100 * change.relative / changes[0].relative, 1),
                text=movement_text(change.statistics).removeprefix("moved "),
            )
        )
    return bars


def _totals(*roots: Graph) -> list[tuple[str, str]]:
    """Count the parts of one model, or of two. Where two counts differ, both are given."""
    measures: dict[str, Callable[[Graph], int]] = {
        "Nodes": lambda root: len(list(root)),
        "Edges": lambda root: len(list(root.all_edges())),
        "Parameters": lambda root: sum(parameter_count(node) for _, node in root.walk()),
        "Neurons": neuron_count,
    }
    totals = []
    for name, measure in measures.items():
        counts = dict.fromkeys(f"{measure(root):,}" for root in roots)
        totals.append((name, " → ".join(counts)))
    return totals
