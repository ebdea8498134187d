"""Puts a page together from its sheets, within its limits."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from markupsafe import Markup

from nircli.compare.report import Unreadable
from nircli.render.html.behaviour_panels import BehaviourSection
from nircli.render.html.cards import Card, Row
from nircli.render.html.limits import Limits
from nircli.render.html.plots import plot_rows
from nircli.render.html.templating import rendered
from nircli.render.pictures.parts import LOOKS, Drawing, DrawnNode, Status, every_box
from nircli.render.pictures.svg import inline_svg
from nircli.render.wording import counted


class Picture(NamedTuple):
    """A drawing as SVG, and the statuses that its key must explain."""

    svg: Markup
    legend: list[Status]


class MovedTensor(NamedTuple):
    """One bar of the list "Moved most". `link` is the id of its card."""

    name: str
    link: str | None
    percent: float
    text: str


class IndexEntry(NamedTuple):
    """One pair of files in the table that starts a folder's page."""

    name: str
    summary: str
    sheet_number: int | None


@dataclass(frozen=True, kw_only=True)
class Sheet:
    """The part of a page for one model, or for one pair of models."""

    labels: list[str]
    picture: Picture
    summary: str
    verdict: str = ""
    mark_means: str = "matched"
    notes: Sequence[str] = ()
    totals: Sequence[tuple[str, str]] = ()
    terminal_text: Markup | None = None
    cards: Mapping[str, Card] = field(default_factory=dict)
    behaviour: BehaviourSection | None = None
    moved: Sequence[MovedTensor] = ()

    @cached_property
    def drawn(self) -> set[str]:
        """The ids of the cards whose box is in the picture, and not inside a fold."""
        return set(re.findall(r'<a [^>]*id="at-(\w+)"', self.picture.svg))

    @property
    def has_loop(self) -> bool:
        return 'class="arrow loop ' in self.picture.svg


class PageBuilder:
    """Gives each card an id, and counts the cards for which there is no room."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._ids: dict[Card, str] = {}
        self._rows: list[Row] = []
        self._cards_left_out = 0

    def add_cards(self, cards: Sequence[Card]) -> dict[str, Card]:
        """Read the rows of the cards that fit, and return those cards by id."""
        added = {}
        for card in sorted(cards, key=lambda card: card.is_routine):
            room = self.limits.rows - len(self._rows) - len(self._ids)
            is_a_list = card.status is Status.PLAIN and card.chips
            if room <= 0 and not is_a_list:
                self._cards_left_out += 1
                continue
            rows = list(card.rows)
            if len(rows) > room > 0:
                rows[room:] = [Row("…", "", [f"and {counted(len(rows) - room, 'more field')}"])]
            self._rows += rows
            self._ids[card] = f"card{len(self._ids) + 1}"
            added[card] = replace(card, rows=rows)
        return {self._ids[card]: added[card] for card in cards if card in added}

    def id_of(self, card: Card | None) -> str | None:
        return self._ids.get(card) if card else None

    def picture(self, drawing: Drawing, card_of: Callable[[DrawnNode], Card | None]) -> Picture:
        """Draw the boxes, each as a link to its card."""
        links = {}
        for box in every_box(drawing.boxes):
            card_id = self.id_of(card_of(box))
            if card_id is None:
                continue
            links[box.key] = card_id
            # An added or removed subgraph has one card for all that it holds.
            if box.status in (Status.ADDED, Status.REMOVED):
                for inner in every_box(box.contents):
                    links[inner.key] = card_id
        used = {box.status for box in drawing.by_key.values()}
        used |= {arrow.status for arrow in drawing.arrows}
        legend = [status for status in Status if status in used and LOOKS[status].sign]
        return Picture(Markup(inline_svg(drawing, links)), legend)

    def render(
        self,
        command: str,
        title: str,
        sheets: Sequence[Sheet],
        index: Sequence[IndexEntry] = (),
        unreadable: Sequence[Unreadable] = (),
    ) -> str:
        to_plot = [row for row in self._rows if row.tensors]
        to_plot.sort(key=lambda row: row.is_uniform)
        return rendered(
            "page.html",
            is_in_notebook=self.limits.is_in_notebook,
            command=command,
            title=title,
            index=index,
            unreadable=unreadable,
            sheets=sheets,
            plots=plot_rows(to_plot[: self.limits.plots], self.limits.heat_map_rows),
            cuts=self._what_is_left_out(len(to_plot)),
        )

    def _what_is_left_out(self, plots_wanted: int) -> list[str]:
        sentences = []
        if self._cards_left_out:
            nodes = counted(self._cards_left_out, "node")
            how = "print() lists" if self.limits.is_in_notebook else "--format text lists"
            sentences.append(f"To stay small, this page leaves out {nodes}; {how} them all.")
        if plots_wanted > self.limits.plots:
            plotted = f"{self.limits.plots} of {plots_wanted:,} tensors"
            sentences.append(f"To stay small, this page plots {plotted}.")
        if unread := sum(row.is_too_large for row in self._rows):
            sentences.append(
                f"To be quick, this page does not read {counted(unread, 'large tensor')}. "
                "The command plots those too, with --format html."
            )
        return sentences
