"""What agent code displays, as ordinary outputs of the run's own cell, which any front end draws, saves and exports.

A view that has no such outputs beside it asks for each bundle, and draws it in the row: see js/displays.js.
"""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable
from weakref import WeakKeyDictionary, WeakSet, WeakValueDictionary

from ..._core.transcript import Call, Data, Display, Json, Transcript, Update, walk_calls
from . import painter
from .protocols import Controls

_BLANK: Json = {"data": {"text/plain": ""}}
_STREAM_SECONDS = 0.2  # between messages of printed text, of which the server lets only so many through
# Only what code has displayed in this process is ever here, so nothing from a record can reach a renderer.
_by_key: WeakValueDictionary[str, Display] = WeakValueDictionary()
_by_display_id: WeakValueDictionary[str, Display] = WeakValueDictionary()
_late_outputs: WeakKeyDictionary[Transcript, _LateOutputs] = WeakKeyDictionary()
_shown_in_a_cell: WeakSet[Transcript] = WeakSet()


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


def send_to_cell(transcript: Transcript, kind: str, content: Json) -> bool:
    """Add an output to the cell that shows this run, and say whether there is one."""
    if late := _late_outputs.get(transcript):
        late.add(kind, content)
    return late is not None


def send_late_outputs(transcript: Transcript, send: Callable[[str, Json], None]) -> None:
    """Name the cell for `send_to_cell`."""
    _late_outputs[transcript] = _LateOutputs(send)


def show_in_cell_once(controls: Controls, send: Callable[[str, Json], None]) -> None:
    """For a view that cannot draw displays. Nothing happens if some cell has them already."""
    if controls.transcript not in _shown_in_a_cell:
        CellDisplays(controls, send)


def _content_of(display: Display) -> Json:
    """The page knows it again by the key in the metadata. VS Code loses outputs if an update changes any of that."""
    data, metadata = (json.loads(text, parse_constant=lambda _nan: None) for text in (display.bundle, display.metadata))
    return {"data": data, "metadata": metadata | {"agent_notebook_display": {"key": display.key}}}


def _displays_in(transcript: Transcript) -> list[Display]:
    with transcript.lock:
        outputs = [output for call in walk_calls(transcript.blocks) for output in call.outputs]
        outputs += (transcript.data and transcript.data.figures) or []
    return [output.display for output in outputs if output.display and output.display.bundle]


class _LateOutputs:
    """From threads and subprocesses that outlast their call."""

    def __init__(self, send: Callable[[str, Json], None]) -> None:
        self._send = send
        self._lock = threading.Lock()
        self._waiting: list[tuple[str, Json]] = []

    def add(self, kind: str, content: Json) -> None:
        with self._lock:
            last_kind, last = self._waiting[-1] if self._waiting else ("", {})
            if kind == last_kind == "stream" and content["name"] == last["name"]:
                last["text"] += content["text"]
            else:
                self._waiting.append((kind, content))
        painter.schedule(self._publish, time.monotonic() + _STREAM_SECONDS)

    def _publish(self) -> None:
        with self._lock:
            waiting, self._waiting = self._waiting, []
        for message in waiting:
            self._send(*message)


class CellDisplays:
    """Keeps a cell's outputs in step with a run. `send` takes a message's type and content, on any thread."""

    def __init__(self, controls: Controls, send: Callable[[str, Json], None]) -> None:
        self._transcript, self._send = controls.transcript, send
        self._sending = threading.Lock()
        self._shown: dict[str, Display | None] = {}  # by key. An output cannot be removed, so it is emptied
        _shown_in_a_cell.add(self._transcript)
        send_late_outputs(self._transcript, send)
        self._transcript.watch(self._note)
        painter.schedule(self._publish, 0)
        controls.at_end(self._publish)

    def _note(self, change: Update) -> None:
        """At once, since a page draws in the row any display that the cell lacks when the page asks for it."""
        if isinstance(part := change.part, Call | Data):
            outputs = part.outputs if isinstance(part, Call) else part.figures or []
            if self._shown or any(output.display for output in outputs):
                painter.schedule(self._publish, 0)

    def _publish(self) -> None:
        with self._sending:
            wanted = {display.key: display for display in _displays_in(self._transcript)}
            for key, shown in self._shown.items():
                if shown and key not in wanted:
                    self._shown[key] = None
                    self._put("update_display_data", shown, _content_of(shown) | _BLANK)
            for key, display in wanted.items():
                if self._shown.get(key) is not display:
                    kind = "update_display_data" if key in self._shown or display.is_update else "display_data"
                    self._shown[key] = display
                    self._put(kind, display, _content_of(display))

    def _put(self, kind: str, display: Display, content: Json) -> None:
        self._send(kind, {**content, "transient": {"display_id": display.display_id or display.key}})
