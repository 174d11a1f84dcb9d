"""A comparison's verdict, leaderboard, charts and disagreements, kept up to date on a `Page`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..._core.limits import plural
from ..._core.progress import Board, Progress
from ..._core.search_state import SearchState
from ..._core.standings import Standings
from ..._core.transcript import Column, Transcript, Update
from . import search_view
from .compare_charts import breakdowns_html, confusion_html, leaderboard_html
from .compare_marks import colour, name_html
from .cost_plot import cost_plot_html
from .grid import Grid
from .page import Page
from .run_view import RunView
from .safe import escape

_OPEN_MATRICES = 4
_ANSWER = (
    '<div class=anb-answer style="display:inline-block;vertical-align:top;box-sizing:border-box;width:{:.1%};'
    'min-width:15em;margin:0 1% 10px 0;padding:8px 12px;border:1px solid rgba(128,128,128,.25);border-radius:6px">'
    "<div class=anb-title>{}</div><div data-slot></div></div>"
)


class CompareView:
    def __init__(self, board: Board, page: Page, key: str, parent: str, changed: Callable[[Update], None]) -> None:
        self._board, self._page, self._key, self._changed = board, page, key, changed
        self._drawn: Standings | None = None
        self._search_drawn: SearchState | None = None
        self._grid: Grid | None = None
        self._rows: list[tuple[list[Any], set[int]]] = []
        self._answers: dict[int, tuple[Transcript, RunView]] = {}
        page.put(key, parent, "<div data-slot></div>")
        self._show_search()
        for part in ("answers", "verdict", "board", "charts", "title", "grid"):
            page.put(f"{key}{part}", key, "<div data-slot></div>")
        width = 1 / min(len(board.slots) or 1, 3) - 0.011
        for slot, (number, label) in enumerate(board.slots):
            page.put(f"{key}a{slot}_", f"{key}answers", _ANSWER.format(width, name_html(label, number)))

    def show(self, progress: Progress) -> None:
        self._show_search()
        self._show_answers()
        if (standings := self._board.standings) and standings is not self._drawn:
            self._drawn = standings
            self._show_standings(standings, has_replays=bool(progress.replayed))

    def _show_search(self) -> None:
        if (search := self._board.search) is self._search_drawn or search is None:
            return
        self._search_drawn = search
        parts = search_view.verdict_html, search_view.rounds_html, search_view.prompt_html, search_view.offer_html
        for number, html_of in enumerate(parts):
            self._page.put(f"{self._key}search{number}", self._key, html_of(search))

    def _show_answers(self) -> None:
        for slot, transcript in self._board.answers.items():
            if slot not in self._answers or self._answers[slot][0] is not transcript:
                self._page.clear(parent := f"{self._key}a{slot}_")
                view = RunView(
                    transcript, self._page, key=f"{parent}r", parent=parent, changed=self._changed, has_footer=False
                )
                self._answers[slot] = transcript, view
            self._answers[slot][1].refresh()

    def _show_standings(self, standings: Standings, *, has_replays: bool) -> None:
        key, page = self._key, self._page
        facts = [] if self._board.slots and not standings.score_name else facts_of(standings)
        if search := self._board.search:  # which has the verdict
            title = search_view.title_html(search_view.held_out_title(search))
            page.put(f"{key}verdict", key, f"<div class=anb-held-out>{title}</div>")
        elif facts:  # otherwise the answers above say it all
            page.put(f"{key}verdict", key, f"<p class=anb-verdict><b>{escape(standings.verdict)}</b></p>")
        if has_replays:
            facts.append("Costs include replayed answers")
        lines = "".join(f"<li>{escape(fact)}</li>" for fact in facts)
        caveats = f"<ul class=anb-caveats>{lines}</ul>" if facts else ""
        page.put(f"{key}board", key, f"<div>{leaderboard_html(standings)}{caveats}</div>")
        with_other = any(counts[-1] for confusion in standings.confusions for counts in confusion.counts)
        charts = cost_plot_html(standings) + breakdowns_html(standings)
        matrices = [
            confusion_html(confusion, variant, with_other=with_other)
            for confusion, variant in zip(standings.confusions, standings.variants, strict=False)
        ]
        charts += f"<div>{''.join(matrices[:_OPEN_MATRICES])}</div>"
        if folded := matrices[_OPEN_MATRICES:]:
            summary = (
                f"<summary><span>Confusion matrices of the other {plural(len(folded), 'variant')}</span></summary>"
            )
            charts += f"<details style=margin-bottom:10px>{summary}{''.join(folded)}</details>"
        page.put(f"{key}charts", key, f"<div>{charts}</div>")
        if standings.disagreements.count or self._grid:
            self._show_disagreements(standings)

    def _show_disagreements(self, standings: Standings) -> None:
        key, found = self._key, standings.disagreements
        self._page.put(f"{key}title", key, f"<div class=anb-title>{escape(found.title)}</div>")
        self._grid = grid = self._grid or Grid(self._page, f"{key}grid", key)
        ranks = {variant.number: rank for rank, variant in enumerate(standings.variants)}
        order = sorted(range(len(found.columns)), key=lambda at: ranks.get(found.variant_at.get(at, -1), -1))
        columns = [Column(*found.columns[at]) for at in order]
        rows = [([values[at] for at in order], set(map(order.index, wrong))) for values, wrong in found.rows]
        if grid.columns != columns or len(rows) < len(self._rows):
            grid.start_over(columns, {order.index(at): colour(number) for at, number in found.variant_at.items()})
            self._rows = []
        for place, row in enumerate(rows):
            if self._rows[place : place + 1] != [row]:
                grid.put_row(place, *row)
        self._rows = rows
        grid.draw(found.count, notes=found.notes, lacks_thumbnails=found.lacks_thumbnails)


def facts_of(standings: Standings) -> list[str]:
    rows = plural(standings.variants[0].n, "row")
    facts = [f"{standings.score_name}, on the same {rows}" if standings.score_name else f"On the same {rows}"]
    if standings.lower_is_better:
        facts[0] += "; lower is better"
    if standings.pairs > 1:
        facts.append(f"p corrected for {standings.pairs:,} pairs of variants")
    return facts + standings.notes
