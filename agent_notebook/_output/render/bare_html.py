"""An output's words and tables, in the few tags that nbconvert's sanitiser allows. It prints the others as text."""

from __future__ import annotations

import html
import re
from html.parser import HTMLParser
from itertools import count

from .maths import with_only_tex

_TABLE_ROWS, _ROW_CHARS = 20, 5_000
_GRID_ROW = re.compile(r"(?s)<table|<tr data-n=.*?</tr>")
_THUMBNAIL = re.compile(r'<img class="anb-thumb"[^>]*>')  # its file's name stands beside it
_ALLOWED = ("b", "blockquote", "code", "em", "i", "li", "ol", "pre", "strong", "table", "td", "tr", "ul")
_BLANK_LINE = "<div>\xa0</div>"
_WRITTEN_AS = {
    **{tag: (f"<{tag}>", f"</{tag}>") for tag in _ALLOWED},
    **dict.fromkeys(("div", "summary", "figure", "dl"), ("<div>", "</div>")),
    **dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6"), ("<div><b>", "</b></div>")),
    "p": ("<div>", f"</div>{_BLANK_LINE}"),
    "th": ("<td><b>", "</b></td>"),
    "dt": ("", ": "),
    "dd": ("", "<div></div>"),
}
_LEFT_OUT = ("button", "script", "style")
_VOID = ("area", "br", "col", "hr", "img", "input", "wbr")


def bare_html(markup: str) -> str:
    writer = _Writer()
    writer.feed(_first_rows(with_only_tex(_THUMBNAIL.sub("", markup))))
    writer.close()
    return "".join(writer.parts)


def _first_rows(markup: str) -> str:
    rows = count()

    def kept(found: re.Match[str]) -> str:
        nonlocal rows
        if found[0] == "<table":
            rows = count()
        elif (number := next(rows)) >= _TABLE_ROWS:
            return "<tr><td>…</td></tr>" * (number == _TABLE_ROWS)
        return found[0] if len(found[0]) <= _ROW_CHARS else "<tr><td>[A row that is too long to show here]</td></tr>"

    return _GRID_ROW.sub(kept, markup)


class _Writer(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._open: list[tuple[str, str, int]] = []  # each tag, what ends it, and where its content starts in `parts`
        self._left_out = 0  # how deep inside something that is left out

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given, around = dict(attrs), [name for name, _, _ in self._open]
        if tag in _VOID:
            picture = f"<div>[Picture: {html.escape(given.get('alt') or '')}]</div>"
            self.parts += [] if self._left_out else [{"img": picture, "br": "<div></div>"}.get(tag, "")]
        elif self._left_out or tag in _LEFT_OUT or _is_decoration(tag, given, around):
            self._left_out += 1
        else:
            start, end = _WRITTEN_AS.get(tag, ("", ""))
            if tag == "a" and given.get("href"):
                start, end = f'<a href="{html.escape(given["href"] or "")}">', "</a>"
            self.parts.append(start)
            is_shut = tag == "details" and "open" not in given and "td" not in around
            self._open.append(("shut" if is_shut else tag, end, len(self.parts)))

    def handle_endtag(self, tag: str) -> None:
        if tag in _VOID:
            return
        if self._left_out:
            self._left_out -= 1
        elif self._open:
            _, end, first = self._open.pop()
            if end == "</div>" and first == len(self.parts):
                self.parts.pop()
            else:
                self.parts.append(end)

    def handle_data(self, data: str) -> None:
        if not self._left_out:
            self.parts.append(html.escape(data, quote=False))


def _is_decoration(tag: str, given: dict[str, str | None], around: list[str]) -> bool:
    """A drawing; the code behind Copy code; what a shut fold hides; and the gist of a long value in a table."""
    if given.get("role") == "img" or "aria-hidden" in given or (tag == "code" and "style" in given):
        return True
    return "td" in around if tag == "summary" else around[-1:] == ["shut"]
