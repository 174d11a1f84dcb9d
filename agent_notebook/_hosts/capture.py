"""What agent code prints and displays, collected within bounds instead of landing in a cell."""

from __future__ import annotations

import base64
import threading
from collections import deque
from dataclasses import replace
from typing import Any

from .._core.limits import DISPLAY_CHARS, IMAGE_BYTES, RESULT_CHARS, SHOWN_HTML_CHARS, cut
from .._core.transcript import Display, Image, Json, Output
from .._output.live.displays import remembered, shown_before
from .._output.render.safe import clean_html
from .._output.render.styler import STYLER
from .displays import DEFAULT_REPR, display_of, is_frame, words_in
from .errors import error_text
from .output_widgets import OutputWidgetFiller
from .printed import Printed, UnorderedLines

_MOST_OUTPUTS = 100


class Capture:
    def __init__(self, *, has_page: bool) -> None:
        self.failed = False
        self.spawned: Any = None  # set by spawned.py, which follows the threads and subprocesses of this call
        self._has_page = has_page
        self._lock = threading.RLock()
        self._fillers: list[OutputWidgetFiller] = []
        self._first: list[Output | Printed] = []
        self._last: deque[Output | Printed] = deque(maxlen=10)
        self._count = 0
        self._positions: dict[str, int] = {}
        self._clear_next = False
        self._clear_spares_displays = False
        self._cleared: list[Display] = []  # a cell's output cannot be removed, so later displays take these over
        self._unordered = UnorderedLines()
        self._spawned_displays: Capture | None = None

    def is_listening(self) -> bool:
        return True

    def outputs(self) -> list[Output]:
        """Safe to call from another thread while the code runs."""
        with self._lock:
            missing = self._count - len(self._first) - len(self._last)
            label = [Output(f"[… {missing:,} outputs cut …]")] if missing > 0 else []
            items = (*self._first, *label, *self._last)
            own = [item.output() if isinstance(item, Printed) else item for item in items]
            others = self._spawned_displays.outputs() if self._spawned_displays else []
        return [*filter(None, own), *(replace(output, spawned=True) for output in others)]

    def unordered(self) -> list[Output]:
        """For a replay to compare: what threads and subprocesses printed."""
        with self._lock:
            return self._unordered.outputs()

    def add(self, output: Output | Printed) -> None:
        self._catch_up()
        with self._lock:
            if self._clear_next:
                self._clear()
            # A figure that is also the last expression comes twice.
            if not (isinstance(output, Output) and output.image and output in self._first):
                self._append(output)

    def write(self, text: str, *, stderr: bool) -> int:
        self._catch_up()
        with self._lock:
            if self._clear_next:
                self._clear()
            last = self._last_printed()
            if last is None or last.stderr != stderr:
                self._append(last := Printed(stderr=stderr))
            last.write(text)
        if self._fillers:
            self._fillers[-1].write(text, stderr=stderr)
        return len(text)

    def write_spawned(self, text: str, *, stderr: bool) -> None:
        """It joins the last text, of either stream: to split that at a chance place would spoil a replay."""
        with self._lock:
            if (last := self._last_printed()) is None:
                self._append(last := Printed(stderr=stderr))
            last.write(text, spawned=True)
            if not stderr:
                self._unordered.add(text)

    def take_spawned(self, message: Json) -> None:
        """For the same reason, the displays of other threads are kept apart, and stand last."""
        with self._lock:
            self._spawned_displays = self._spawned_displays or Capture(has_page=self._has_page)
        self._spawned_displays.take_message(message)

    def display(self, bundle: Json) -> None:
        """For a last expression, where a plain frame is most often the agent's own look at the data."""
        if bundle:
            output = self._output({"data": bundle})
            self.add(replace(output, in_view=output.in_view and bool(STYLER.match(bundle["text/html"]))))

    def error(self, error: BaseException) -> None:
        self.failed = True
        self.add(Output(error_text(error), stderr=True))

    def enter_widget(self, widget: object) -> None:
        """Until `leave_widget`, output is for this ipywidgets `Output` too."""
        self._fillers.append(OutputWidgetFiller(widget))

    def leave_widget(self, _widget: object, _kind: object, error: BaseException | None, _traceback: object) -> bool:
        if not self._fillers:  # a task of the user's entered it, and goes on while agent code awaits
            return False
        filler = self._fillers.pop()
        if error:
            self.error(error)
            filler.write(error_text(error), stderr=True)
        filler.flush()
        return isinstance(error, Exception)  # the widget swallows errors, but must not swallow Stop

    def clear_output(self, wait: bool = False) -> None:
        """Stands in for a display publisher's own, which on ipykernel 6.17 goes to the cell past the hooks."""
        self.take_message({"msg_type": "clear_output", "content": {"wait": wait}})

    def take_message(self, message: Json) -> Json | None:
        """A hook for a kernel's display publisher. Returning nothing keeps the message from the cell."""
        kind, content = message["msg_type"], message["content"]
        display_id = (content.get("transient") or {}).get("display_id")
        if self._fillers:
            self._fillers[-1].take(kind, content, display_id)
        if kind == "clear_output":
            self._clear_next, self._clear_spares_displays = True, bool(self._fillers)
            if not content.get("wait"):
                self._clear()
            return None
        if kind == "update_display_data" and display_id in self._positions:
            at = self._positions[display_id]
            self._first[at] = self._output(content, display_id, updates=_display_in(self._first[at]))
            return None
        earlier = shown_before(display_id) if kind == "update_display_data" else None
        output = self._output(content, display_id, updates=earlier)
        if earlier and output.display:
            output = replace(output, display=remembered(replace(output.display, is_update=True)))
        self.add(output)
        if display_id and self._first[-1] is output:
            self._positions[display_id] = len(self._first) - 1
        return None

    def _catch_up(self) -> None:
        if self.spawned:
            self.spawned.catch_up()

    def _append(self, output: Output | Printed) -> None:
        (self._first if len(self._first) < _MOST_OUTPUTS else self._last).append(output)
        self._count += 1

    def _last_printed(self) -> Printed | None:
        last = self._last[-1] if self._last else self._first[-1] if self._first else None
        return last if isinstance(last, Printed) else None

    def _output(self, content: Json, display_id: str | None = None, updates: Display | None = None) -> Output:
        output = output_of(content["data"])
        if self._fillers:
            return replace(output, display=Display("", output.text))  # the widget shows it, so the row must not
        if not self._has_page:
            return output
        if self._clear_next and not updates:
            self._clear()
        held = [display for display in map(_display_in, (*self._first, *self._last)) if display]
        room = DISPLAY_CHARS - sum(len(display.bundle) for display in held if display is not updates)
        display = display_of(content, display_id, updates, room=room)
        if display and display.bundle and not updates:
            display = self._in_cleared_place(display)
        return replace(output, display=display, in_view=not (display or output.image) and is_frame(content["data"]))

    def _in_cleared_place(self, display: Display) -> Display:
        old = self._cleared.pop(0) if self._cleared else None
        if old is None or display.display_id or old.metadata != display.metadata:
            self._cleared.clear()  # what comes later must stand below this
            return display
        return remembered(replace(display, key=old.key, version=old.version + 1))

    def _clear(self) -> None:
        with self._lock:
            displays = [each for each in map(_display_in, (*self._first, *self._last)) if each and each.bundle]
            self._first = []
            if self._clear_spares_displays:
                # Clearing an Output widget must not take away the widget. Its text goes, since a replay compares that.
                self._first += [Output("", display=display) for display in displays]
            else:
                self._cleared[:0] = [display for display in displays if not display.display_id]
            self._count, self._positions, self._clear_next = len(self._first), {}, False
            self._last.clear()


def _display_in(item: Output | Printed) -> Display | None:
    return item.display if isinstance(item, Output) else None


def output_of(bundle: Json) -> Output:
    text = cut(str(bundle.get("text/markdown") or bundle.get("text/plain", "")), RESULT_CHARS)
    for mime in ("image/png", "image/jpeg"):
        if data := bundle.get(mime):
            encoded = base64.b64encode(data).decode() if isinstance(data, bytes) else "".join(data.split())
            if len(encoded) * 3 // 4 > IMAGE_BYTES:
                return Output(f"{text}\n[… an image of more than {IMAGE_BYTES // 10**6} MB was cut …]")
            return Output(text, image=Image(mime, encoded))
    markup = bundle.get("text/html")
    if markup and DEFAULT_REPR.fullmatch(text):  # as for a Styler: all that it says is HTML
        text = words_in(markup)
    return Output(text, html=_shown_html(markup))


def _shown_html(markup: object) -> str | None:
    if not isinstance(markup, str) or len(markup) > SHOWN_HTML_CHARS:
        return None
    # Cleaning drops scripts and styles, but its escapes could also take the rest past the limit.
    return min(markup, clean_html(markup).strip(), key=len) or None
