"""The one table that answers, maps and `Table` share, kept up to date on a `Page`.

It is plain HTML that reads well with no script or stylesheet. Where scripts run, grid.js adds the controls, and takes
the values from that HTML.
"""

from __future__ import annotations

import json
import re
from collections.abc import Container, Mapping, Sequence
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

from ..._core.limits import TABLE_CHARS, TABLE_COLUMNS, TABLE_ROWS, one_line, plural
from ..._core.progress import Attached
from ..._core.transcript import Column, Excerpt, OrderedDtype
from .page import Page
from .safe import attribute, escape, image_html, visible

# The tags and classes that grid.js adds, whose rules a saved table needs too.
SCRIPT_MARKUP = frozenset({"anb-button", "anb-explored", "anb-grid-tools", "button", "input", "span", "tbody"})
THUMBNAIL_MARKUP = frozenset({"anb-larger", "div"})  # likewise, for thumbnails.js
_THUMBNAIL_STYLE = "max-width:72px;max-height:48px;margin-right:8px;vertical-align:middle"
_FAILED = ' class=anb-row-failed style="background-color:rgba(229,72,77,0.12)"'
_PIECE_ROWS = 25  # a new row redraws only its own piece
_FOLD_CHARS, _FOLD_LINES = 140, 3
_GIST_CHARS = 90
_NUMERIC = re.compile(r"(u?int|float|decimal)\d*\b", re.IGNORECASE)
_SCROLLER = (
    '<div class=anb-scroll tabindex=0 role=group aria-label="Rows" style="max-height:27em;overflow:auto">'
    "<table data-slot></table></div>"
)


class Grid:
    """Rows may come in any order, and are shown in the order of their numbers."""

    def __init__(self, page: Page, key: str, parent: str) -> None:
        self._page, self._key = page, key
        self.columns: list[Column] = []
        self._rows: dict[int, str] = {}
        self._with_thumbnails: dict[int, str] = {}  # the same rows, for as many as there is room for
        self._lacks_thumbnails = False
        self._drawn: list[list[str]] = []
        self._changed = False
        self._first_left_out = TABLE_ROWS
        page.put(key, parent, "<div class=anb-grid data-slot></div>")
        page.put(f"{key}s", key, _SCROLLER)
        page.put(f"{key}h", f"{key}s", "<thead></thead>")
        page.put(f"{key}c", key, "<p></p>")

    def start_over(self, columns: list[Column], colours: Mapping[int, str] | None = None) -> None:
        """`colours` underline the headings at those places."""
        self.columns, self._rows, self._changed, self._first_left_out = columns, {}, True, TABLE_ROWS
        self._with_thumbnails = {}
        head = "".join(_heading_html(it, (colours or {}).get(at)) for at, it in enumerate(columns[:TABLE_COLUMNS]))
        self._page.put(f"{self._key}h", f"{self._key}s", f"<thead><tr>{head}</tr></thead>")

    def put_row(self, number: int, values: Sequence[Any], wrong: Container[int] = (), *, failed: bool = False) -> None:
        """`wrong` are the places of the values to mark."""
        if number < self._first_left_out:
            cells = map(_cell_html, values[:TABLE_COLUMNS], self.columns)
            marked = [f"<td data-wrong{cell[3:]}" if place in wrong else cell for place, cell in enumerate(cells)]
            start = f"<tr data-n={number}{_FAILED if failed else ''}>"
            self._rows[number] = f"{start}{''.join(marked)}</tr>"
            self._with_thumbnails.pop(number, None)
            if any(isinstance(value, Attached) and value.thumbnails for value in values):
                self._with_thumbnails[number] = f"{start}{''.join(map(_pictured_html, marked, values))}</tr>"
            self._changed = True

    def draw(
        self,
        count: int,
        *,
        expected: int = 0,
        state: str = "",
        notes: Sequence[str] = (),
        lacks_thumbnails: bool = False,
    ) -> None:
        """`count` is how many rows there are, shown or not; `expected`, how many there should be in the end."""
        if self._changed:
            self._draw_rows()
        facts = [f"{plural(count, 'row')} × {plural(len(self.columns), 'column')}"]
        if count > len(self._rows):
            facts.append(f"first {plural(len(self._rows), 'row')} shown" if self._rows else "too large to show")
        if len(self.columns) > TABLE_COLUMNS:
            facts.append(f"first {TABLE_COLUMNS} columns shown")
        if lacks_thumbnails or self._lacks_thumbnails:
            facts.append("later images have no thumbnail")
        sizes = f" data-rows={max(count, expected)} data-columns={len(self.columns)}"
        self._page.put(f"{self._key}c", self._key, caption_html([*facts, *notes], state, sizes))

    def _draw_rows(self) -> None:
        pieces: list[list[str]] = []
        size = 0
        # Thumbnails get only the room that the rows leave.
        room, self._lacks_thumbnails = TABLE_CHARS - sum(map(len, self._rows.values())), False
        for number in sorted(self._rows):
            size += len(self._rows[number])
            if size > TABLE_CHARS:
                self._first_left_out = min(self._first_left_out, number)
                del self._rows[number]
                continue
            while len(pieces) <= number // _PIECE_ROWS:
                pieces.append([])
            row = self._rows[number]
            if pictured := self._with_thumbnails.get(number):
                room -= len(pictured) - len(row)
                row, self._lacks_thumbnails = row if room < 0 else pictured, room < 0
            pieces[-1].append(row)
        for index, rows in enumerate(pieces):
            if index >= len(self._drawn) or rows != self._drawn[index]:
                self._page.put(f"{self._key}p{index}", f"{self._key}s", f"<tbody>{''.join(rows)}</tbody>")
        for index in range(len(pieces), len(self._drawn)):
            self._page.drop(f"{self._key}p{index}")
        self._drawn, self._changed = pieces, False


def caption_html(facts: Sequence[str], state: str, attributes: str = "") -> str:
    badge = f" <span class=anb-chip>{state}</span>" if state else ""
    return f'<p class=anb-caption style="font-size:.85em"{attributes}>{escape(" · ".join(facts))}{badge}</p>'


def value_text(value: Any) -> str:
    if value is None or isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def shown_text(value: Any) -> str:
    """A float has at most six decimals, as in pandas; a small one keeps six digits instead."""
    if not isinstance(value, float):
        return value_text(value)
    return repr(float(f"{value:.6g}" if abs(value) < 1e-4 else f"{round(float(value), 6):.15g}"))


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


@cache
def grid_script(*, thumbnails: bool = True) -> str:
    """Defines `exploreGrid`, for the live view and for saved output."""
    names = ["grid.js", "thumbnails.js"] if thumbnails else ["grid.js"]
    code = "".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in names)
    lines = map(str.strip, code.splitlines())
    return "".join(f"{line}\n" for line in lines if line and not line.startswith("//"))


def _alignment(column: Column) -> str:
    return " class=anb-number" if _NUMERIC.match(column.dtype) else ""


def _heading_html(column: Column, colour: str | None) -> str:
    name, dtype = escape(str(column.name)), escape(column.dtype)
    look = "white-space:pre-wrap" * ("\n" in name) + (f";border-bottom:3px solid {colour}" if colour else "")
    style = f' style="{look.lstrip(";")}"' if look else ""
    return f"<th scope=col{_alignment(column)}{style}><span>{name}</span> <small>{dtype}</small></th>"


def _pictured_html(cell: str, value: Any) -> str:
    if not (isinstance(value, Attached) and value.thumbnails):
        return cell
    name = one_line(value.name, _GIST_CHARS)
    images = "".join(image_html(image, name, "anb-thumb", _THUMBNAIL_STYLE) for image in value.thumbnails)
    return cell.replace(">", f">{images}", 1)


def _cell_html(value: Any, column: Column) -> str:
    if isinstance(value, Attached):
        marks = f' data-json="{attribute(json.dumps(value.whole))}"' + " data-cut" * isinstance(value.whole, Excerpt)
        return f'<td{marks} style="text-align:left"><span>{escape(one_line(value.name, _FOLD_CHARS))}</span></td>'
    if value is None:
        return f"<td{_alignment(column)}><i class=anb-null>null</i></td>"
    whole_text = value_text(value)
    text = shown_text(value) if isinstance(value, float) else whole_text
    marks = " data-cut" if isinstance(value, Excerpt) else ""
    if isinstance(column.dtype, OrderedDtype) and whole_text in column.dtype.ranks:
        marks += f" data-rank={column.dtype.ranks[whole_text]}"
    if visible(text) != whole_text:  # the page rounds floats and spells out control characters; a copy does neither
        marks += f' data-json="{attribute(json.dumps(whole_text))}"'
    if is_number(value):
        return f"<td class=anb-number{marks}>{escape(text)}</td>"
    if len(text) <= _FOLD_CHARS and text.count("\n") < _FOLD_LINES:
        style = ' style="white-space:pre-wrap"' if "\n" in text else ""
        return f"<td{marks}{style}>{escape(text)}</td>"
    gist = f"<summary><span>{escape(one_line(text, _GIST_CHARS)) or '…'}</span></summary>"
    whole = f'<div style="white-space:pre-wrap">{escape(text)}</div>'
    return f'<td{marks} style="text-align:left"><details>{gist}{whole}</details></td>'
