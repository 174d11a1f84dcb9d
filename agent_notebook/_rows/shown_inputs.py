"""What the table of a map shows of its input: each row's label, and the first columns that the prompt uses."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .._core.limits import TABLE_CHARS, TABLE_ROWS, file_size
from .._core.progress import ShownInputs
from .._core.transcript import Column, Excerpt
from .._output.render.grid import is_number, value_text
from .attachments import Attachment, is_attachment
from .source import Source

_COLUMNS = 4
_SHORTEST, _LONGEST = 100, 5_000


def shown_inputs(source: Source, used: list[str]) -> ShownInputs:
    count = min(len(source), TABLE_ROWS)
    labels = source.labels(0, count)
    others = [name for name in used if name not in source.index_columns]
    columns = [column for column, _ in labels] + [Column(name, source.dtype(name)) for name in others[:_COLUMNS]]
    values = [held for _, held in labels]
    for name in others[:_COLUMNS]:
        chunks = (source.values(name, start, source.chunk_rows) for start in range(0, count, source.chunk_rows))
        values.append([_named(value) for chunk in chunks for value in chunk][:count])
    # Long inputs must leave room for the results.
    share = TABLE_CHARS // 3 // max(count * min(len(others), _COLUMNS), 1)
    limit = max(_SHORTEST, min(share, _LONGEST))
    rows = [[_shown(value, limit) for value in row] for row in zip(*values, strict=True)]
    notes = []
    if len(others) > _COLUMNS:
        notes.append(f"{_COLUMNS} of the prompt's {len(others):,} columns shown")
    if any(isinstance(value, Excerpt) for row in rows for value in row):
        notes.append(f"inputs cut at {limit:,} characters")
    return ShownInputs(columns, rows, notes, source.columns)


def _named(value: Any) -> Any:
    """`value`, with a few words in place of each image, PDF or run of bytes."""
    if isinstance(value, list):
        return list(map(_named, value))
    if isinstance(value, dict):
        return {key: _named(item) for key, item in value.items()}
    if not isinstance(value, Path) and is_attachment(value):
        return str(Attachment("", value))
    return f"[{file_size(len(value))}]" if isinstance(value, bytes | bytearray) else value


def _shown(value: Any, limit: int) -> Any:
    if value is None or is_number(value):
        return value
    text = value_text(value)
    return text if len(text) <= limit else Excerpt(f"{text[:limit]}…")
