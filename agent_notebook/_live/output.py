"""A run's widget in a cell's output.

Only static HTML survives reopening and export. A page that can reach the notebook's document writes that itself
(js/notebook.js), and says that the output is kept. Otherwise the widget is swapped for static HTML at the end. It stays
open either way, for a page that opens later.
"""

from __future__ import annotations

import time

from IPython.display import DisplayHandle

from .._render.parts import notice_html
from .._transcript import Notice
from . import painter
from .mirror import Mirror
from .panels import RunPanel
from .place import Place
from .protocols import Controls, PageLink
from .widget import LiveWidget

_LOST_HINT = "This page was reloaded during the run, so this output will not be saved."
_GET_IT_BACK = " To keep it, run _run in a cell (or the Run that your code got)."
_HELLO_SECONDS = 5
_INSTALL_HINT = (
    "The live view did not load. To get streaming and buttons, run pip install anywidget where the Jupyter server "
    "runs, then reload this page."
)


def show_live(controls: Controls, link: PageLink, *, expects_page: bool) -> Mirror:
    mirror = Mirror(RunPanel(controls, link), controls)
    hint = _LOST_HINT if controls.transcript.progress else _LOST_HINT + _GET_IT_BACK
    place = Place(link)
    LiveWidget(mirror, place, link, _lost_hint=hint)
    RunOutput(place, mirror, link, expects_page=expects_page).show(controls)
    return mirror


class RunOutput:
    _hinted = False

    def __init__(self, place: Place, mirror: Mirror, link: PageLink, *, expects_page: bool) -> None:
        self._place, self._mirror, self._link, self._expects_page = place, mirror, link, expects_page
        self._handle = DisplayHandle()
        self._patience = _HELLO_SECONDS

    def show(self, controls: Controls) -> None:
        self._place.show_view(self._handle, "The agent is working…")
        controls.at_end(self._end)
        controls.transcript.watch_revisions(lambda: painter.schedule(self._revise, 0))

    def _end(self) -> None:
        self._swap_unless_kept()
        if self._expects_page:
            self._hint_if_no_hello()

    def _revise(self) -> None:
        self._place.note_revision()
        self._mirror.redraw()
        self._swap_unless_kept()

    def _swap_unless_kept(self) -> None:
        if not self._place.is_kept:
            self._place.show_last_word(self._handle, self._mirror.static_bundle())
        self._mirror.flush()

    def _hint_if_no_hello(self) -> None:
        if Mirror.any_is_live or RunOutput._hinted:
            return
        if self._patience:
            if self._link.can_receive_clicks():
                self._patience -= 1
            return painter.schedule(self._hint_if_no_hello, time.monotonic() + 1)
        RunOutput._hinted, bundle = True, self._mirror.static_bundle()
        bundle["text/html"] += notice_html(Notice(_INSTALL_HINT))
        bundle["text/plain"] += f"\n{_INSTALL_HINT}"
        self._place.show_last_word(self._handle, bundle)
