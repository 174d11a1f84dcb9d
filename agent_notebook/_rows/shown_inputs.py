"""What the table of a map shows of its input: each row's label, and the first columns that the prompt uses."""

from __future__ import annotations

import os
from collections.abc import Container, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

from .._core.limits import TABLE_CHARS, TABLE_ROWS
from .._core.progress import Attached, ShownInputs
from .._core.transcript import Column, Excerpt
from .._output.render.grid import is_number, value_text
from .._values.sent.drawing import is_pil
from .attachments import Attachment, is_attachment
from .source import Source

_COLUMNS = 4
_SHORTEST, _LONGEST = 100, 5_000


def shown_inputs(source: Source, used: list[str], text_columns: Container[str]) -> ShownInputs:
    """Of the files in `text_columns` the model gets only the paths, so the table shows no more than that."""
    count = min(len(source), TABLE_ROWS)
    labels = source.labels(0, count)
    others = [name for name in used if name not in source.index_columns]
    columns = [column for column, _ in labels] + [Column(name, source.dtype(name)) for name in others[:_COLUMNS]]
    values = [held for _, held in labels]
    for name in others[:_COLUMNS]:
        chunks = (source.values(name, start, source.chunk_rows) for start in range(0, count, source.chunk_rows))
        cells = _without_common_folder([_cell(value) for chunk in chunks for value in chunk][:count])
        values.append([it.whole if name in text_columns and isinstance(it, Attached) else it for it in cells])
    # Long inputs must leave room for the results.
    share = TABLE_CHARS // 3 // max(count * min(len(others), _COLUMNS), 1)
    limit = max(_SHORTEST, min(share, _LONGEST))
    rows = [[_shown(value, limit) for value in row] for row in zip(*values, strict=True)]
    notes = []
    if len(others) > _COLUMNS:
        notes.append(f"{_COLUMNS} of the prompt's {len(others):,} columns shown")
    if any(isinstance(value.whole if isinstance(value, Attached) else value, Excerpt) for row in rows for value in row):
        notes.append(f"inputs cut at {limit:,} characters")
    return ShownInputs(columns, rows, notes, source.columns)


def attachments_in(value: Any) -> Iterator[Any]:
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from attachments_in(item)
    elif value is not None and not isinstance(value, str | int | float) and is_attachment(value):
        yield value


def _cell(value: Any) -> Any:
    """Only words are kept of images and bytes. A path is named later, once its column's common folder is known."""
    if isinstance(value, Path) or next(attachments_in(value), None) is None:
        return value
    text = value_text(_named(value))
    return Attached(text, text)


def _named(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_named, value))
    if isinstance(value, dict):
        return {key: _named(item) for key, item in value.items()}
    if isinstance(value, Path):
        return value.name or str(value)
    if value is None or not is_attachment(value):
        return value
    opened_from = getattr(value, "filename", None) if is_pil(value) else None
    return Path(os.fsdecode(opened_from)).name if opened_from else str(Attachment("", value))


def _without_common_folder(cells: list[Any]) -> list[Any]:
    """The folders that differ are kept, so that cats/1.jpg and dogs/1.jpg can be told apart."""
    folders = [cell.parts[:-1] for cell in cells if isinstance(cell, Path)]
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False))))
    return [Attached(str(Path(*it.parts[shared:])), str(it)) if isinstance(it, Path) else it for it in cells]


def _shown(value: Any, limit: int) -> Any:
    if isinstance(value, Attached):
        return Attached(_shown(value.name, limit), _shown(value.whole, limit))
    if value is None or is_number(value):
        return value
    text = value_text(value)
    return text if len(text) <= limit else Excerpt(f"{text[:limit]}…")
