"""The structured answer: a bounded preview, while it streams and once it is validated."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from .._limits import cut, one_line, plural
from .._transcript import Data, Json
from .code import code_html
from .safe import escape

PREVIEW_ROWS = 10
PREVIEW_COLUMNS = 30
_CELL_CHARS = 160
_OBJECT_CHARS = 4_000
_BETWEEN_ROWS = re.compile(r"[\s,]*")
_decode = json.JSONDecoder().raw_decode


class DataPreview:
    """Reads each streamed row once, and keeps only the first few."""

    def __init__(self, data: Data) -> None:
        self.data = data
        self._read = self._count = 0
        self._rows: list[Json] = []
        self._pending, self._inside = "", False

    def html(self, *, running: bool) -> str:
        data = self.data
        state = "" if data.valid else "provisional" if running else "not validated, so not kept"
        if data.columns is None:
            text = object_text(data.value) if data.valid else "".join(data.parts[:_OBJECT_CHARS])[:_OBJECT_CHARS]
            return _framed(code_html(text, "json"), ["Structured answer"], state)
        if data.valid:
            return rows_html(data.value, len(data.value), data.columns)
        self._scan()
        return rows_html(self._rows, self._count, data.columns, state)

    def _scan(self) -> None:
        new = self.data.parts[self._read :]
        self._pending += "".join(new)
        self._read += len(new)
        if not self._inside and "[" in self._pending:
            self._pending, self._inside = self._pending.partition("[")[2], True
        at = 0
        with suppress(ValueError):
            while self._inside and (gap := _BETWEEN_ROWS.match(self._pending, at)):
                row, at = _decode(self._pending, gap.end())
                self._count += 1
                if isinstance(row, dict) and len(self._rows) < PREVIEW_ROWS:
                    self._rows.append(row)
        self._pending = self._pending[at:]


def rows_html(rows: Sequence[Json], count: int, columns: dict[str, str], state: str = "") -> str:
    columns = columns or dict.fromkeys(rows[0] if rows else (), "")
    facts = [f"{plural(count, 'row')} × {plural(len(columns), 'column')}"]
    if count > PREVIEW_ROWS:
        facts.append(f"first {PREVIEW_ROWS} rows shown")
    if len(columns) > PREVIEW_COLUMNS:
        facts.append(f"first {PREVIEW_COLUMNS} columns shown")
    return _framed(grid_html(rows[:PREVIEW_ROWS], columns), facts, state)


def grid_html(rows: Sequence[Json], columns: dict[str, str]) -> str:
    shown = list(columns.items())[:PREVIEW_COLUMNS]
    align = {name: " class=anb-number" * (kind.rstrip("?") in ("int", "float")) for name, kind in shown}
    head = "".join(f"<th scope=col{align[n]}>{escape(n)} <small>{escape(kind)}</small></th>" for n, kind in shown)
    body = "".join(f"<tr>{''.join(f'<td{align[n]}>{_cell_html(row.get(n))}</td>' for n in align)}</tr>" for row in rows)
    return f"<div class=anb-scroll><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"


def cell_text(value: Any) -> str:
    if value is None or isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return one_line(str(value), _CELL_CHARS)


def object_text(value: Any) -> str:
    return cut(json.dumps(value, ensure_ascii=False, indent=2, default=str), _OBJECT_CHARS)


def _cell_html(value: Any) -> str:
    return "<i class=anb-null>null</i>" if value is None else escape(cell_text(value))


def _framed(body: str, facts: list[str], state: str) -> str:
    badge = f" <span class=anb-chip>{state}</span>" if state else ""
    caption = f'<p class=anb-caption style="font-size:.85em">{" · ".join(facts)}{badge}</p>'
    return f'<div class="anb-data{" anb-draft" * bool(state)}">{body}{caption}</div>'
