"""A widget in a cell's output, swapped for static HTML at the end.

Only static HTML survives reopening and export. The widget stays open, since a reloaded page misses the swap.
"""

from __future__ import annotations

import time

from IPython.display import DisplayHandle

from .._render.parts import notice_html
from .._transcript import Json, Notice
from . import painter
from .mirror import Mirror
from .panels import RunPanel
from .protocols import Controls, PageLink
from .widget import LiveWidget

_LOST_HINT = "This page was reloaded during the run, so this output will not be saved."
_GET_IT_BACK = " To keep it, run _run in a cell (or the Run that your code got)."
_HELLO_SECONDS = 5
_INSTALL_HINT = (
    "The live view did not load. To get streaming and buttons, run pip install anywidget where the Jupyter server "
    "runs, then reload this page."
)


def widget_bundle(widget: LiveWidget, text: str) -> Json:
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    return {"application/vnd.jupyter.widget-view+json": view, "text/plain": text}


def show_live(controls: Controls, link: PageLink, *, expects_page: bool) -> Mirror:
    mirror = Mirror(RunPanel(controls, link), controls)
    hint = _LOST_HINT if controls.transcript.progress else _LOST_HINT + _GET_IT_BACK
    SwappedOutput(mirror, link, expects_page=expects_page).show(LiveWidget(mirror, link, _lost_hint=hint), controls)
    return mirror


class SwappedOutput:
    _hinted = False

    def __init__(self, mirror: Mirror, link: PageLink, *, expects_page: bool) -> None:
        self._mirror, self._link, self._expects_page = mirror, link, expects_page
        self._handle = DisplayHandle()
        self._patience = _HELLO_SECONDS

    def show(self, widget: LiveWidget, controls: Controls) -> None:
        self._handle.display(widget_bundle(widget, "The agent is working…"), raw=True)
        controls.at_end(self._swap)
        controls.transcript.watch_revisions(lambda: painter.schedule(self._revise, 0))

    def _revise(self) -> None:
        self._mirror.redraw()
        self._handle.update(self._mirror.static_bundle(), raw=True)

    def _swap(self) -> None:
        self._handle.update(self._mirror.static_bundle(), raw=True)
        self._mirror.changed()
        if self._expects_page:
            self._hint_if_no_hello()

    def _hint_if_no_hello(self) -> None:
        if Mirror.any_is_live or SwappedOutput._hinted:
            return
        if self._patience:
            if self._link.can_receive_clicks():
                self._patience -= 1
            return painter.schedule(self._hint_if_no_hello, time.monotonic() + 1)
        SwappedOutput._hinted, bundle = True, self._mirror.static_bundle()
        bundle["text/html"] += notice_html(Notice(_INSTALL_HINT))
        bundle["text/plain"] += f"\n{_INSTALL_HINT}"
        self._handle.update(bundle, raw=True)
