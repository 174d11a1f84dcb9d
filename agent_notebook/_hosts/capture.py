"""What agent code prints and displays, collected within bounds instead of landing in a cell."""

from __future__ import annotations

import base64
import html
import re
from collections import deque

from .._limits import IMAGE_BYTES, RESULT_CHARS, SHOWN_HTML_CHARS, cut
from .._render.safe import clean_html
from .._transcript import Image, Json, Output
from .errors import error_text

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

    def output(self) -> Output:
        missing = self._length - len(self._head) - len(self._tail)
        label = f"\n[… {missing:,} characters cut …]\n" if missing else ""
        return Output(self._head + label + self._tail, stderr=self.stderr)


class Capture:
    def __init__(self) -> None:
        self.failed = False
        self._first: list[Output | _Printed] = []
        self._last: deque[Output | _Printed] = deque(maxlen=10)
        self._count = 0
        self._positions: dict[str, int] = {}
        self._clear_next = False

    def outputs(self) -> list[Output]:
        """Safe to call from another thread while the code runs."""
        first, last = self._first.copy(), self._last.copy()
        missing = self._count - len(first) - len(last)
        label = [Output(f"[… {missing:,} outputs cut …]")] if missing > 0 else []
        return [item.output() if isinstance(item, _Printed) else item for item in (*first, *label, *last)]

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
        return len(text)

    def display(self, bundle: Json) -> None:
        if bundle:
            self.add(output_of(bundle))

    def error(self, error: BaseException) -> None:
        self.failed = True
        self.add(Output(error_text(error), stderr=True))

    def take_message(self, message: Json) -> None:
        """A hook for a kernel's display publisher. Returning nothing keeps the message from the cell."""
        content = message["content"]
        if message["msg_type"] == "clear_output":
            self._clear_next = True
            return None if content.get("wait") else self._clear()
        output, display_id = output_of(content["data"]), (content.get("transient") or {}).get("display_id")
        if message["msg_type"] == "update_display_data" and display_id in self._positions:
            self._first[self._positions[display_id]] = output
        else:
            self.add(output)
            if display_id and self._first[-1] is output:
                self._positions[display_id] = len(self._first) - 1

    def _clear(self) -> None:
        self._first, self._count, self._positions, self._clear_next = [], 0, {}, False
        self._last.clear()


def output_of(bundle: Json) -> Output:
    text = cut(str(bundle.get("text/markdown") or bundle.get("text/plain", "")), RESULT_CHARS)
    for mime in ("image/png", "image/jpeg"):
        if data := bundle.get(mime):
            encoded = base64.b64encode(data).decode() if isinstance(data, bytes) else "".join(data.split())
            if len(encoded) * 3 // 4 > IMAGE_BYTES:
                return Output(f"{text}\n[… an image of more than {IMAGE_BYTES // 10**6} MB was cut …]")
            return Output(text, image=Image(mime, encoded))
    markup = bundle.get("text/html")
    if markup and re.fullmatch(r"<[\w.]+ (object|at) ?[\w ]*>", text):  # as for a Styler: all that it says is HTML
        import nh3

        # The mark of a line's end goes inside a row's last cell, or the parser moves it out of the table.
        marked = re.sub(r"(?i)</t[dh]>\s*</tr>|</(p|div|li)>", "\ue000\\g<0>", markup)
        plain = html.unescape(nh3.clean(marked, tags=set()))
        text = cut("\n".join(" ".join(line.split()) for line in plain.split("\ue000") if line.strip()), RESULT_CHARS)
    return Output(text, html=_shown_html(markup))


def _shown_html(markup: object) -> str | None:
    if not isinstance(markup, str) or len(markup) > SHOWN_HTML_CHARS:
        return None
    # Cleaning drops scripts and styles, but its escapes could also take the rest past the limit.
    return min(markup, clean_html(markup).strip(), key=len) or None
