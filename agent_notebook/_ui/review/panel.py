"""A review, drawn.

The next row is drawn by the thread that saved the label. The figures and the list of what is done take longer, so
another thread draws them once the keys pause. The painter only sends what these two have made.
"""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

from ..._core.limits import one_line, plural
from ..._core.transcript import Json
from ..._measure.review.labelling import Labelling
from ..._output.live import painter
from ..._output.render.page import Page
from ..._output.render.parts import ROOT
from ..._output.render.safe import attribute, escape
from .controls import control_html, key_html, value_words
from .desk import Desk
from .figures import prepare_figures
from .row import beside_html, gist, row_html
from .summary import ReviewSummary, head_html, summary_of

_PAUSE_SECONDS = 0.12
_MOST_LISTED = 500
_actions = ThreadPoolExecutor(1, "agent-notebook-review")  # one thread, so they keep their order
_figures = ThreadPoolExecutor(1, "agent-notebook-estimates")


class ReviewPanel:
    """`summarised` is given each new summary."""

    def __init__(self, labelling: Labelling, summarised: Callable[[ReviewSummary], None]) -> None:
        self._labelling, self._desk, self._summarised = labelling, Desk(labelling), summarised
        self._gist = cache(partial(gist, labelling.source, columns=labelling.columns.shown))
        self._changed: Callable[[bool], None] = lambda urgent: None
        self._card, self._card_turn = "", -1
        self._quick: dict[str, str] = {}
        self._slow = {"figures": "<div></div>", "done": "<div></div>"}
        self._entries: dict[int, tuple[object, str]] = {}
        self._is_summary_due = False

    def open(self, page: Page, changed: Callable[[bool], None]) -> Callable[[], bool]:
        self._changed = changed

        def refresh() -> bool:
            if quick := self._quick:
                page.put("review", "", ROOT.format("Review").replace("anb ", "anb anb-review ", 1))
                for key, html in (quick | self._slow).items():
                    page.put(key, "review", html)
            return False

        return refresh

    def start(self) -> None:
        """Nothing is drawn until a page has spoken."""
        if not self._quick:
            self._in_turn(lambda: _figures.submit(_logged, partial(prepare_figures, self._labelling)))

    def act(self, message: Json) -> None:
        if "id" in message:
            self._in_turn(partial(self._desk.act, message))

    def note_label(self, position: int) -> None:
        if self._quick:
            self._in_turn(partial(self._desk.note_label, position))
        else:
            self._desk.note_label(position)

    def text(self) -> str:
        return summary_of(self._labelling).text

    def summarise_soon(self) -> None:
        if not self._is_summary_due:
            self._is_summary_due = True
            painter.schedule(self._start_summary, time.monotonic() + _PAUSE_SECONDS)

    def _in_turn(self, change: Callable[[], object]) -> None:
        def work() -> None:
            with self._desk.lock:
                change()
                self._quick = self._draw()
            self._changed(True)
            self.summarise_soon()

        _actions.submit(_logged, work)

    def _draw(self) -> dict[str, str]:
        desk = self._desk
        if self._card_turn != desk.turn:
            self._card_turn = desk.turn
            self._card = self._finished_html() if desk.position is None else self._card_html(desk.position)
        return {
            "head": head_html(self._labelling, desk.done),
            "card": self._card,
            "note": self._note_html(),
            "moves": self._moves_html(),
            "outcome": self._outcome_html(),  # after the card, so the page has the next row when it hears of the last
        }

    def _card_html(self, position: int) -> str:
        labelling, desk = self._labelling, self._desk
        answers = {} if labelling.is_random else desk.answers_at(position)
        beside = () if labelling.is_random else labelling.columns.beside_answers
        start = desk.start_values(position)
        controls = "".join(control_html(field, start, answers) for field in labelling.fields.values())
        return (
            f"<div class=anb-card data-id={desk.turn} data-position={position}>"
            f"{row_html(labelling.source, position, labelling.columns.shown)}"
            f"<div class=anb-fields>{beside_html(labelling.source, position, beside)}{controls}</div></div>"
        )

    def _finished_html(self) -> str:
        last = "estimate" if self._labelling.is_random else "corrected"
        return (
            f'<div class="anb-card anb-finished" data-id={self._desk.turn}>'
            f"<b>Nothing left to review</b><p>{plural(len(self._labelling.rows), 'row')} done. Go on with"
            f" <code>{last}()</code> or <code>to_frame()</code>.</p></div>"
        )

    def _note_html(self) -> str:
        position = self._desk.position
        note = "" if position is None else self._labelling.mark_at(position).note
        return (
            f'<textarea class=anb-note data-id={self._desk.turn} rows=1 aria-label="Note on this row"'
            f"{' disabled' * (position is None)}"
            f' placeholder="A note on this row. Enter saves it.">{escape(note)}</textarea>'
        )

    def _moves_html(self) -> str:
        desk, has_row = self._desk, self._desk.position is not None
        fields = list(self._labelling.fields.values())
        takes_one_key = len(fields) == 1 and fields[0].kind.name in ("enum", "bool") and self._labelling.is_random
        moves = [
            ("back", "Back", "←", "ArrowLeft", desk.can_go_back),
            ("forward", "Next", "→", "ArrowRight", desk.can_go_forward),
            ("skip", "Skip", "s", "s", has_row),
            ("note", "Note", "c", "c", has_row),
            *[("label", "Save", "Enter", "Enter", has_row)] * (not takes_one_key),
        ]
        buttons = "".join(
            f"<button type=button class=anb-move data-do={action} aria-keyshortcuts={shortcut}"
            f"{' aria-disabled=true' * (not is_possible)}>{words}{key_html(key)}</button>"
            for action, words, key, shortcut, is_possible in moves
        )
        return f"<div class=anb-moves>{buttons}<span class=anb-idle>Click here to use the keys</span></div>"

    def _outcome_html(self) -> str:
        desk = self._desk
        words = escape(desk.outcome if desk.has_failed else one_line(desk.outcome, 100))
        if desk.agreed is not None:
            verdict = "agreed" if desk.agreed else "differed"
            words += f" <span class=anb-{verdict}>The model {verdict}</span>"
        kind = "anb-refused" if desk.has_failed else "anb-stored" * bool(words)
        acknowledged = attribute(" ".join(desk.acknowledged))
        return f'<div class="anb-outcome {kind}" role=status data-acknowledged="{acknowledged}">{words}</div>'

    def _start_summary(self) -> None:
        _figures.submit(_logged, self._summarise)

    def _summarise(self) -> None:
        self._is_summary_due = False
        summary = summary_of(self._labelling)
        if self._quick:
            self._slow = {"figures": f"<div>{summary.figures}</div>", "done": self._done_html()}
            self._changed(True)
        self._summarised(summary)

    def _done_html(self) -> str:
        if not (done := self._desk.done):
            return "<div></div>"
        entries = "".join(map(self._entry_html, done[-_MOST_LISTED:]))
        count = f"{len(done):,}" + f", of which the last {_MOST_LISTED} are listed" * (len(done) > _MOST_LISTED)
        return (
            f"<details class=anb-done-list><summary>Done <span class=anb-meta>· {count}</span></summary>"
            f"<div class=anb-entries>{entries}</div></details>"
        )

    def _entry_html(self, position: int) -> str:
        mark = self._labelling.mark_at(position)
        said = dict(mark.values), mark.note
        if self._entries.get(position, (None,))[0] != said:
            values = (value_words(mark.values[name]) for name in self._labelling.fields if name in mark.values)
            words = escape(one_line("; ".join(values), 60)) if mark.values else "<i>skipped</i>"
            differed = "<span class=anb-differed>model differed</span>" * bool(self._desk.differing(position))
            note = f'<span class=anb-chip title="{attribute(mark.note)}">note</span>' * bool(mark.note)
            html = (
                f"<button type=button data-do=open data-to={position}>"
                f"<small>{escape(self._labelling.source.label(position))}</small>"
                f"<span class=anb-entry-text>{escape(self._gist(position))}</span>"
                f"{note}{differed}<b>{words}</b></button>"
            )
            self._entries[position] = said, html
        return self._entries[position][1]


def _logged(work: Callable[[], None]) -> None:
    try:
        work()
    except Exception:
        logging.getLogger("agent_notebook").exception("agent-notebook could not draw a review")
