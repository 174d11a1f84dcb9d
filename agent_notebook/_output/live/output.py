"""A run's widget in a cell's output.

Only static HTML survives reopening and export. A page that can reach the notebook's document writes that itself
(js/notebook.js), and says that the output is kept. Otherwise the widget is swapped for static HTML at the end. It stays
open either way, for a page that opens later.
"""

from __future__ import annotations

import time
from collections.abc import Callable

from ..._core.progress import JobTranscript
from ..._core.transcript import Json
from . import painter
from .mirror import Mirror
from .panels import RunPanel
from .place import Place
from .protocols import Controls, PageLink
from .widget import LiveWidget

_LOST_HINT = "This page missed the end of the run, as after a reload, so this output will not be saved."
_GET_IT_BACK = " To keep it, run _run in a cell (or the Run that your code got)."
_HELLO_SECONDS = 5
# With no widget, the page cannot tell the kernel which host it is. So the stylesheet picks the cause.
_NO_LIVE_VIEW = "The live view did not load, so there is no streaming, and questions are typed."
_CURES = {
    "jupyter": "Jupyter lacks anywidget: run pip install anywidget where its server runs, then reload this page.",
    "vscode": "VS Code could not get anywidget's script: allow a source in the setting jupyter.widgetScriptSources.",
}


def show_live(controls: Controls, link: PageLink) -> None:
    mirror = Mirror(RunPanel(controls, link), controls)
    hint = _LOST_HINT if isinstance(controls.transcript, JobTranscript) else _LOST_HINT + _GET_IT_BACK
    place = Place(link)
    widget = LiveWidget(mirror, place, link, _lost_hint=hint)
    if controls.buttons:
        controls.buttons.watch(lambda offered: widget.set_trait("_buttons", list(map(list, offered))))
    RunOutput(controls, place, mirror, link, cleared=mirror.lose)


class RunOutput:
    """Making one shows the run in the running cell."""

    _hinted = False

    def __init__(
        self,
        controls: Controls,
        place: Place,
        mirror: Mirror,
        link: PageLink,
        cleared: Callable[[], None] = lambda: None,
    ) -> None:
        self._place, self._mirror, self._link = place, mirror, link
        self._patience, self._has_hint = _HELLO_SECONDS, False
        ended = controls.has_ended
        self._output = place.show("The agent is working…", self._last_word() if ended else None, cleared)
        self._expects_page = bool(self._output.home) and link.someone_can_type()
        if not ended:
            controls.at_end(self._end)
        controls.transcript.watch_revisions(lambda: painter.schedule(self._revise, 0))

    def _end(self) -> None:
        self._swap_unless_kept()
        if self._expects_page:
            self._hint_if_no_widget()

    def _revise(self) -> None:
        self._place.note_revision()
        self._mirror.redraw()
        self._swap_unless_kept()

    def _swap_unless_kept(self) -> None:
        if not self._place.is_kept:
            self._output.update(self._last_word())
        self._mirror.flush()

    def _last_word(self) -> Json:
        if not self._has_hint:
            return self._place.last_word(self._mirror.static_bundle())
        cures = "".join(f" <span class=anb-in-{host}>{cure}</span>" for host, cure in _CURES.items())
        hint = f"<div class=anb><p class=anb-notice>{_NO_LIVE_VIEW}{cures}</p></div>"
        bundle = self._mirror.static_bundle(after=hint)
        bundle["text/plain"] += f"\n{_NO_LIVE_VIEW} Either {' Or '.join(_CURES.values())}"
        return self._place.last_word(bundle)

    def _hint_if_no_widget(self) -> None:
        """Once for a kernel. If a slow page answers after all, the hint is taken back."""
        if self._link.front_end.runs_widgets:
            if self._has_hint:
                self._has_hint = False
                self._swap_unless_kept()
            return
        if RunOutput._hinted and not self._has_hint:
            return
        self._patience -= self._link.can_receive_clicks()
        if self._patience < 0 and not self._has_hint:
            RunOutput._hinted = self._has_hint = True
            self._swap_unless_kept()
        if self._patience > -60:
            painter.schedule(self._hint_if_no_widget, time.monotonic() + 1)
