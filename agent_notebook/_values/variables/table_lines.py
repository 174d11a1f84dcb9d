"""The rows of a pandas, Polars or Arrow table, as lines of text."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from typing import Any

from ..optional_types import is_a


def is_table(value: Any) -> bool:
    return (
        is_a(value, "pandas", "DataFrame", "Series", "Index")
        or is_a(value, "polars", "DataFrame", "Series")
        or is_a(value, "pyarrow", "Table", "RecordBatch", "Array", "ChunkedArray")
    )


def as_frame(table: Any) -> Any:
    if is_a(table, "pandas", "Series", "Index") or is_a(table, "polars", "Series"):
        return table.to_frame()
    if is_a(table, "pyarrow", "Array", "ChunkedArray"):
        return sys.modules["pyarrow"].table({"value": table})
    return table


def table_lines(frame: Any, start: int, stop: int, width: int, cell_text: Callable[[Any], str]) -> list[str]:
    """A header and those rows, with bars between the cells."""
    if is_a(frame, "pandas", "DataFrame"):
        part = frame.iloc[start:stop, :width]
        levels = ["(index)" if level is None else f"{level} (index)" for level in part.index.names]
        rows: list[Any] = [[*levels, *part.columns]]
        rows += [[*(key if len(levels) > 1 else [key]), *cells] for key, *cells in part.itertuples(name=None)]
    elif is_a(frame, "polars", "DataFrame"):
        part = frame[start:stop, :width]
        rows = [part.columns, *part.rows()]
    else:
        part = frame.slice(start, stop - start).select(range(min(frame.num_columns, width)))
        rows = [part.column_names, *zip(*(column.to_pylist() for column in part.columns), strict=True)]
    return [" | ".join(_quoted(cell_text(cell)) for cell in row) for row in rows]


def _quoted(text: str) -> str:
    ambiguous = "|" in text or text.startswith('"') or text != " ".join(text.split())
    return json.dumps(text, ensure_ascii=False) if ambiguous else text
