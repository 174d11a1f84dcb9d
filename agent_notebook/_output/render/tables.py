"""The structured answer, while it streams and once it is validated."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ..._core.limits import TABLE_ROWS, cut, one_line
from ..._core.transcript import Column, Data, Json
from .call_outputs import figure_html
from .code import code_html
from .grid import Grid, caption_html, shown_text
from .page import Page

_CELL_CHARS = 160
_OBJECT_CHARS = 4_000
_BETWEEN_ROWS = re.compile(r"[\s,]*")
_decode = json.JSONDecoder().raw_decode


class DataView:
    """One table serves every attempt and the validated answer, so the user's sort, filter and scrolling stay."""

    def __init__(self, page: Page, key: str, parent: str) -> None:
        self._page, self._key, self._parent = page, key, parent
        self._grid: Grid | None = None
        self._data: Data | None = None
        self._reader = _RowReader()
        self._count = 0

    def show(self, data: Data, *, running: bool) -> None:
        state = "" if data.valid else "provisional" if running else "not validated, so not kept"
        if data.columns is None:
            self._page.put(self._key, self._parent, _object_html(data, state))
            return
        self._grid = grid = self._grid or Grid(self._page, self._key, self._parent)
        if data is not self._data:
            self._data, self._reader, self._count = data, _RowReader(), 0
            grid.start_over([Column(*column) for column in data.columns.items()])
            if data.valid:
                self._add(grid, data.value)
        self._add(grid, self._reader.new_rows(data.parts))
        grid.draw(data.count or self._count, state=state, notes=origin_of(data))

    def _add(self, grid: Grid, rows: Sequence[Json]) -> None:
        if rows and not grid.columns:
            grid.start_over([Column(name, "") for name in rows[0]])
        for number, row in zip(range(self._count, TABLE_ROWS), rows, strict=False):
            grid.put_row(number, [row.get(column.name) for column in grid.columns])
        self._count += len(rows)


class _RowReader:
    """Reads each streamed row once."""

    def __init__(self) -> None:
        self._read = 0
        self._pending, self._inside = "", False

    def new_rows(self, parts: list[str]) -> list[Json]:
        new = parts[self._read :]
        self._pending += "".join(new)
        self._read += len(new)
        if not self._inside and "[" in self._pending:
            self._pending, self._inside = self._pending.partition("[")[2], True
        rows, at = [], 0
        with suppress(ValueError):
            while self._inside and (gap := _BETWEEN_ROWS.match(self._pending, at)):
                row, at = _decode(self._pending, gap.end())
                if isinstance(row, dict):
                    rows.append(row)
        self._pending = self._pending[at:]
        return rows


def origin_of(data: Data) -> list[str]:
    if data.variable:
        return [f"computed in Python as {data.variable}"]
    return ["written by the model"] if data.by_model else []


def cell_text(value: Any) -> str:
    return one_line(shown_text(value), _CELL_CHARS)


def object_text(value: Any) -> str:
    return cut(json.dumps(value, ensure_ascii=False, indent=2, default=str), _OBJECT_CHARS)


def _object_html(data: Data, state: str) -> str:
    if data.variable:
        looks = code_html(data.value) if data.figures is None else "".join(map(figure_html, data.figures))
        notes = ["Object", *origin_of(data), *(["shown by its call above"] if data.figures == [] else [])]
        return f'<div class="anb-data">{looks}{caption_html(notes, "")}</div>'
    text = object_text(data.value) if data.valid else "".join(data.parts[:_OBJECT_CHARS])[:_OBJECT_CHARS]
    kind = "anb-data anb-draft" if state else "anb-data"
    return f'<div class="{kind}">{code_html(text, "json")}{caption_html(["Structured answer"], state)}</div>'
