"""What agent code prints and displays, collected within bounds instead of landing in a cell."""

from __future__ import annotations

import base64
from collections import deque
from dataclasses import replace

from .._limits import DISPLAY_CHARS, IMAGE_BYTES, RESULT_CHARS, SHOWN_HTML_CHARS, cut
from .._live.displays import remembered, shown_before
from .._render.safe import clean_html
from .._transcript import Display, Image, Json, Output
from .displays import DEFAULT_REPR, display_of, words_in
from .errors import error_text
from .output_widgets import OutputWidgetFiller

_MOST_OUTPUTS = 100


class _Printed:
    """The start and the end of a run of printed text."""

    def __init__(self, *, stderr: bool) -> None:
        self.stderr = stderr
        self._head = self._tail = ""
        self._length = 0

    def write(self, text: str) -> None:
        self._length += len(text)
        room = RESULT_CHARS * 2 // 3 - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-RESULT_CHARS // 4 :]

    def is_empty(self) -> bool:
        """IPython 7's %%bash, for one, writes to stderr even when it has nothing to say."""
        return not self._length

    def output(self) -> Output:
        missing = self._length - len(self._head) - len(self._tail)
        label = f"\n[… {missing:,} characters cut …]\n" if missing else ""
        return Output(self._head + label + self._tail, stderr=self.stderr)


class Capture:
    def __init__(self, *, has_page: bool) -> None:
        self.failed = False
        self._has_page = has_page
        self._fillers: list[OutputWidgetFiller] = []
        self._first: list[Output | _Printed] = []
        self._last: deque[Output | _Printed] = deque(maxlen=10)
        self._count = 0
        self._positions: dict[str, int] = {}
        self._clear_next = False
        self._clear_spares_displays = False

    def outputs(self) -> list[Output]:
        """Safe to call from another thread while the code runs."""
        first, last = self._first.copy(), self._last.copy()
        missing = self._count - len(first) - len(last)
        label = [Output(f"[… {missing:,} outputs cut …]")] if missing > 0 else []
        items = [item for item in (*first, *label, *last) if not (isinstance(item, _Printed) and item.is_empty())]
        return [item.output() if isinstance(item, _Printed) else item for item in items]

    def add(self, output: Output | _Printed) -> None:
        if self._clear_next:
            self._clear()
        if isinstance(output, Output) and output.image and output in self._first:
            return  # a figure that is also the last expression comes twice
        (self._first if len(self._first) < _MOST_OUTPUTS else self._last).append(output)
        self._count += 1

    def write(self, text: str, *, stderr: bool) -> int:
        last = self._last[-1] if self._last else self._first[-1] if self._first else None
        if self._clear_next or not isinstance(last, _Printed) or last.stderr != stderr:
            self.add(last := _Printed(stderr=stderr))
        last.write(text)
        if self._fillers:
            self._fillers[-1].write(text, stderr=stderr)
        return len(text)

    def display(self, bundle: Json) -> None:
        if bundle:
            self.add(self._output({"data": bundle}))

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

    def take_message(self, message: Json) -> None:
        """A hook for a kernel's display publisher. Returning nothing keeps the message from the cell."""
        kind, content = message["msg_type"], message["content"]
        display_id = (content.get("transient") or {}).get("display_id")
        if self._fillers:
            self._fillers[-1].take(kind, content, display_id)
        if kind == "clear_output":
            self._clear_next, self._clear_spares_displays = True, bool(self._fillers)
            return None if content.get("wait") else self._clear()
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
        return replace(output, display=display_of(content, display_id, updates, room=room))

    def _clear(self) -> None:
        # Clearing an Output widget must not take away the widget itself. Its text goes, since a replay compares that.
        displays = map(_display_in, (*self._first, *self._last)) if self._clear_spares_displays else ()
        self._first = [Output("", display=display) for display in displays if display and display.bundle]
        self._count, self._positions, self._clear_next = len(self._first), {}, False
        self._last.clear()


def _display_in(item: Output | _Printed) -> Display | None:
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
