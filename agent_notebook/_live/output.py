"""A widget in a cell's output, swapped for static HTML at the end.

Only static HTML survives reopening and export. The widget stays open, since a reloaded page misses the swap.
"""

from __future__ import annotations

import time

from IPython.display import DisplayHandle

from .._hosts import errands
from .._hosts.cells import current_cell
from .._render.parts import notice_html
from .._runs.lifecycle import Lifecycle
from .._transcript import Json, Notice
from . import painter
from .widget import LiveWidget

_HELLO_SECONDS = 5
_INSTALL_HINT = (
    "The live view did not load. To get streaming and buttons, run pip install anywidget where the Jupyter server "
    "runs, then reload this page."
)


def widget_bundle(widget: LiveWidget, text: str) -> Json:
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    return {"application/vnd.jupyter.widget-view+json": view, "text/plain": text}


class SwappedOutput:
    _hinted = False

    def __init__(self, widget: LiveWidget, lifecycle: Lifecycle) -> None:
        self._widget, self._handle = widget, DisplayHandle()
        cell = current_cell()
        self._expects_hello = bool(cell and cell.id and lifecycle.questioner.attended)
        self._patience = _HELLO_SECONDS
        self._handle.display(widget_bundle(widget, "The agent is working…"), raw=True)
        lifecycle.at_end(self._swap)

    def _swap(self) -> None:
        self._handle.update(self._widget._static_bundle(), raw=True)
        self._widget._changed()
        if self._expects_hello:
            self._hint_if_no_hello()

    def _hint_if_no_hello(self) -> None:
        if LiveWidget.any_is_live or SwappedOutput._hinted:
            return
        if self._patience:
            self._patience -= errands.can_receive_clicks()
            return painter.schedule(self._hint_if_no_hello, time.monotonic() + 1)
        SwappedOutput._hinted, bundle = True, self._widget._static_bundle()
        bundle["text/html"] += notice_html(Notice(_INSTALL_HINT))
        bundle["text/plain"] += f"\n{_INSTALL_HINT}"
        self._handle.update(bundle, raw=True)
