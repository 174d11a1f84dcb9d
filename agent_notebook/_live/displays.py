"""What agent code displays, as ordinary outputs of the run's own cell, which any front end draws, saves and exports.

A view that has no such outputs beside it asks for each bundle, and draws it in the row: see js/displays.js.
"""

from __future__ import annotations

import json
import threading
from collections.abc import Callable
from weakref import WeakValueDictionary

from .._transcript import Call, Display, Json, Transcript, Update, walk_calls
from . import painter
from .protocols import Controls

_BLANK: Json = {"data": {"text/plain": ""}, "metadata": {}}
# Only what code has displayed in this process is ever here, so nothing from a record can reach a renderer.
_by_key: WeakValueDictionary[str, Display] = WeakValueDictionary()
_by_display_id: WeakValueDictionary[str, Display] = WeakValueDictionary()


def remembered(display: Display) -> Display:
    """It can be found for as long as a transcript holds it."""
    _by_key[display.key] = display
    if display.display_id:
        _by_display_id[display.display_id] = display
    return display


def shown_before(display_id: str | None) -> Display | None:
    return _by_display_id.get(display_id or "")


def reply_for(key: str) -> Json:
    """For a page that has asked for one."""
    display = _by_key.get(key)
    return {"display": key, "content": _content_of(display) if display and display.bundle else None}


def _content_of(display: Display) -> Json:
    """Its data and metadata. The page knows it again by the key in the metadata."""
    content: Json = json.loads(display.bundle, parse_constant=lambda _nan: None)
    content["metadata"]["agent_notebook_display"] = {"key": display.key, "version": display.version}
    return content


def _displays_in(transcript: Transcript) -> list[Display]:
    with transcript.lock:
        outputs = [output for call in walk_calls(transcript.blocks) for output in call.outputs]
    return [output.display for output in outputs if output.display and output.display.bundle]


class CellDisplays:
    """Keeps a cell's outputs in step with a run. `send` takes a message's type and content, on any thread."""

    def __init__(self, controls: Controls, send: Callable[[str, Json], None]) -> None:
        self._transcript, self._send = controls.transcript, send
        self._sending = threading.Lock()
        self._shown: dict[str, tuple[str, Display]] = {}  # by key, with the display id of the output that holds it
        self._blank: list[str] = []  # an output cannot be removed, so it is emptied and used again
        self._transcript.watch(self._note)
        painter.schedule(self._publish, 0)
        controls.at_end(self._publish)

    def _note(self, change: Update) -> None:
        call = change.part
        if isinstance(call, Call) and (self._shown or any(output.display for output in call.outputs)):
            painter.schedule(self._publish, 0)

    def _publish(self) -> None:
        with self._sending:
            wanted = {display.key: display for display in _displays_in(self._transcript)}
            for key in [key for key in self._shown if key not in wanted]:
                place, gone = self._shown.pop(key)
                self._put("update_display_data", place, _BLANK)
                if not gone.display_id:
                    self._blank.append(place)
            for display in wanted.values():
                self._show(display)

    def _show(self, display: Display) -> None:
        kind = "update_display_data"
        if display.key in self._shown:
            place, shown = self._shown[display.key]
            if shown is display:
                return
        elif display.is_update:
            place = display.display_id or display.key
        elif self._blank and not display.display_id:
            place = self._blank.pop(0)
        else:
            kind, place = "display_data", display.display_id or display.key
            self._blank.clear()  # what comes later must stand below this
        self._shown[display.key] = place, display
        self._put(kind, place, _content_of(display))

    def _put(self, kind: str, place: str, content: Json) -> None:
        self._send(kind, {**content, "transient": {"display_id": place}})
